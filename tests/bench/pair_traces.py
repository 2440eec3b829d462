"""Times `--lines_from` against the loads of its two traces, and measures the largest alignment."""

import argparse
import json
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

from measure import OPLENS, run_once

RUNS = 5
KERNELS = 50_000
NAMES = 200


def write_step(path: Path, names: list[str], is_replayed: bool) -> None:
    def event(category: str, name: str, start: int, length: int, correlation: int) -> Any:
        place = {"pid": 0, "tid": 7} if category == "kernel" else {"pid": 1, "tid": 1}
        times = {"ts": 1000 + start, "dur": length, "args": {"correlation": correlation}}
        return {"ph": "X", "cat": category, "name": name} | place | times

    with path.open("w") as file:
        step = event("user_annotation", "ProfilerStep#1", 0, 10 * len(names) + 20, 0)
        file.write('{"schemaVersion": 1, "traceEvents": [\n' + json.dumps(step))
        for number, name in enumerate(names, 1):
            events = [event("kernel", name, 10 * number + 2, 5, 1 if is_replayed else number)]
            if number == 1 or not is_replayed:
                call = "cudaGraphLaunch" if is_replayed else "cudaLaunchKernel"
                events.append(event("cuda_runtime", call, 10 * number, 1, number))
            file.writelines(",\n" + json.dumps(each) for each in events)
        file.write("]}")


def compare(title: str, replays: Path, eager: Path) -> None:
    commands: list[list[str | Path]] = [
        [OPLENS, "lp", replays, "--by", "op", "--lines_from", eager],
        [OPLENS, "lp", replays, "--by", "op"],
        [OPLENS, "lp", eager, "--by", "op"],
    ]
    runs = [[run_once(command) for command in commands] for _ in range(RUNS)]
    ratio = statistics.median(both.seconds / (a.seconds + b.seconds) for both, a, b in runs)
    seconds = statistics.median(both.seconds for both, _, _ in runs)
    peak = max(both.peak_bytes for both, _, _ in runs)
    print(f"{title}: {seconds:.2f} s, {ratio:.2f} times the two loads, in {peak / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pair", nargs="*", type=Path, help="a trace with replays, and an eager one")
    pair = parser.parse_args().pair
    if pair:
        compare(pair[0].name, *pair)
        return
    chance = random.Random(0)
    names = [f"kernel{chance.randrange(NAMES)}" for _ in range(KERNELS)]
    with tempfile.TemporaryDirectory() as folder:
        replays, eager = Path(folder, "replays.json"), Path(folder, "eager.json")
        write_step(replays, names, is_replayed=True)
        for changed in (0, 0.02, 1):
            others = [chance.choice(names) if chance.random() < changed else each for each in names]
            write_step(eager, others, is_replayed=False)
            compare(f"{KERNELS:,} kernels, {changed:.0%} of them changed", replays, eager)


if __name__ == "__main__":
    main()
