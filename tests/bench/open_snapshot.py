"""Times `oplens memory FILE` beside Python's `pickle.load`, on a memory snapshot as it is grown."""

import argparse
import multiprocessing
import pickle
import statistics
import sys
import tempfile
from pathlib import Path

from measure import OPLENS, run_once

# It leaves at once, since freeing the objects is no part of loading them.
LOAD = "import os, pickle, sys; data = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"


def grow(source: Path, target: Path, size: int) -> None:
    """Repeats the history. Each copy has lists of frames of its own, as later steps would."""
    snapshot = pickle.loads(source.read_bytes())
    for trace in snapshot["device_traces"]:
        entries = list(trace)
        period = entries[-1]["time_us"] - entries[0]["time_us"] + 1 if entries else 0
        for copy in range(1, size // source.stat().st_size):
            lists = {id(entry["frames"]): list(entry["frames"]) for entry in entries}
            trace += [
                entry
                | {
                    "time_us": entry["time_us"] + copy * period,
                    "frames": lists[id(entry["frames"])],
                }
                for entry in entries
            ]
    with target.open("wb") as file:
        pickle.dump(snapshot, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a snapshot that you trust: Python unpickles it")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 60, 200])
    options = parser.parse_args()

    print("   size   oplens   s/GB    peak   pickle      peak  times as fast  share of memory")
    with tempfile.TemporaryDirectory() as folder:
        grown = Path(folder) / "grown.pickle"
        for megabytes in options.megabytes:
            # A child's peak counts its parent's memory, so the growing is done elsewhere.
            with multiprocessing.Pool(1) as pool:
                pool.apply(grow, (options.source, grown, megabytes * 10**6))
            size = grown.stat().st_size
            pairs = [
                (run_once([OPLENS, "memory", grown]), run_once([sys.executable, "-c", LOAD, grown]))
                for _ in range(5)
            ]
            sides = list(zip(*pairs, strict=True))
            ours, theirs = (statistics.median(each.seconds for each in side) for side in sides)
            our_peak, their_peak = (max(each.peak_bytes for each in side) for side in sides)
            print(
                f"{size / 1e6:4.0f} MB {ours:6.2f} s {ours / size * 1e9:6.2f} "
                f"{our_peak / 1e6:4.0f} MB {theirs:6.2f} s {their_peak / 1e6:6.0f} MB "
                f"{theirs / ours:14.1f} {our_peak / their_peak:16.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
