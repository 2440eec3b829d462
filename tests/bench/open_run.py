"""Times how a load grows with threads and with ranks, and what a pack saves.

TRACE is a large plain PyTorch trace, and RANK one of about 40 MB that states its rank. Without
them, both are generated from the example. It needs two cores.
"""

import argparse
import gzip
import re
import statistics
import tempfile
import zlib
from pathlib import Path

from measure import OPLENS, open_by_op, ratio_of_times, run_once
from open_trace import generate

HEAD = 1 << 16  # Bytes. The members of a trace that come before its events are within these.


def write_ranks(trace: Path, folder: Path, count: int) -> None:
    """Only the head differs between ranks, so the rest is one gzip member, compressed once."""
    folder.mkdir()
    with trace.open("rb") as file:
        head = re.sub(rb'"distributedInfo"', b'"formerInfo"', file.read(HEAD))
        packer = zlib.compressobj(6, wbits=31)  # In blocks, to keep this process small.
        rest = b"".join(map(packer.compress, iter(lambda: file.read(HEAD), b""))) + packer.flush()
    for rank in range(count):
        own = head.replace(b"{", b'{"distributedInfo": {"rank": %d},' % rank, 1)
        (folder / f"rank{rank}.json.gz").write_bytes(gzip.compress(own) + rest)


def report_threads(name: str, path: Path) -> None:
    one: list[str | Path] = [OPLENS, "overview", path, "--threads", "1"]
    two: list[str | Path] = [OPLENS, "overview", path, "--threads", "2"]
    # While one thread works alone a core idles: that is twice the wall time less the CPU time.
    costs = [run_once(two) for _ in range(7)]
    serial = statistics.median(2 * cost.seconds / cost.cpu_seconds - 1 for cost in costs)
    speed = ratio_of_times(one, two)
    print(f"{name}: two threads are {speed:.2f} times as fast; {serial:.1%} of the CPU is serial")


def report_ranks(rank: Path, scratch: Path, counts: list[int]) -> None:
    first = None
    for count in counts:
        folder = scratch / f"{count}-ranks"
        write_ranks(rank, folder, count)
        cost = open_by_op(folder, runs=3 if count <= 100 else 1)
        first = first or cost
        share = cost.peak_bytes / (count * rank.stat().st_size)
        print(
            f"{count} gzip ranks: {cost.seconds:.2f} s, {cost.seconds / first.seconds:.1f} times "
            f"the first; {cost.peak_bytes / 1e6:.0f} MB, {share:.3f} of the JSON",
            flush=True,
        )


def report_pack(trace: Path, folder: Path) -> None:
    packing = run_once([OPLENS, "pack", trace, "-O", folder])
    (pack,) = folder.glob("*.oplens-pack")
    speed = ratio_of_times([OPLENS, "lp", trace], [OPLENS, "lp", pack])
    print(
        f"a pack takes {packing.seconds:.1f} s to write, opens {speed:.0f} times as fast, and is "
        f"{trace.stat().st_size / pack.stat().st_size:.0f} times as small"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", type=Path)
    parser.add_argument("rank", nargs="?", type=Path)
    parser.add_argument("--ranks", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--against", type=Path, help="another build of oplens, to compare with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        trace, rank = options.trace or scratch / "trace.json", options.rank or scratch / "rank.json"
        for path, size in ((trace, 10**9), (rank, 40 * 10**6)):
            if path.parent == scratch:
                generate(path, size)
        if options.against:
            speed = ratio_of_times([options.against, "lp", trace], [OPLENS, "lp", trace])
            print(f"{speed:.2f} times as fast as {options.against}")
        report_threads("one file", trace)
        write_ranks(rank, scratch / "twelve", 12)
        report_threads("12 gzip ranks", scratch / "twelve")
        report_pack(trace, scratch / "pack")
        report_ranks(rank, scratch, options.ranks)


if __name__ == "__main__":
    main()
