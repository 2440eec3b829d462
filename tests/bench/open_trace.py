"""Times `oplens lp TRACE --by op` beside Python's json.load, and on other forms of the same trace.

TRACE is a plain PyTorch trace in Kineto's layout. Without one, 1 GB is generated from the example.
The other forms are written to a temporary folder, one at a time.
"""

import argparse
import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import OPLENS, ROOT, Cost, open_by_op, ratio_of_times, run_once

BLOCK = 1 << 24
JSON_LOAD = """
import gc, json, sys, time
gc.disable()
with open(sys.argv[1]) as file:
    start = time.perf_counter()
    trace = json.load(file)
print(time.perf_counter() - start, flush=True)
import os; os._exit(0)
"""
# The numbers that must differ between the copies of a step, and how far each copy moves them.
MOVING = re.compile(rb'("ts": |"Sequence number": |"correlation": |ProfilerStep#)(\d+)')
STRIDES = {b'"ts": ': 10**7, b"ProfilerStep#": 3}
OTHER_STRIDE = 10**5


def generate(path: Path, size: int) -> None:
    """Repeats the example's three steps, each copy later than the last."""
    text = gzip.decompress((ROOT / "examples/pytorch/recording/trace.json.gz").read_bytes())
    begin = text.index(b"[", text.index(b'"traceEvents"')) + 1
    end = text.rindex(b"}", 0, text.rindex(b"]")) + 1
    events = text[begin:end].replace(b"%", b"%%")
    numbers = [(int(n), STRIDES.get(key, OTHER_STRIDE)) for key, n in MOVING.findall(events)]
    template = MOVING.sub(rb"\1%d", events)
    with path.open("wb") as file:
        file.write(text[:begin])
        for copy in range(max(1, round(size / len(events)))):
            file.write(b"," if copy else b"")
            file.write(template % tuple(base + copy * stride for base, stride in numbers))
        file.write(text[end:])


def blocks(path: Path) -> Iterator[bytes]:
    """The file in blocks that end with a line."""
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            yield block + file.readline()


def as_gzip(source: Path, target: Path) -> None:
    with source.open("rb") as plain, gzip.open(target, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed, BLOCK)


def on_one_line(source: Path, target: Path) -> None:
    with target.open("wb") as file:
        file.writelines(block.replace(b"\n", b" ") for block in blocks(source))


def with_invalid_names(source: Path, target: Path) -> None:
    """Puts bare quotes in the name of the optimizer's annotation, which every step has."""
    name = b'"name": "Optimizer.step'
    count = 0
    with target.open("wb") as file:
        for block in blocks(source):
            count += block.count(name)
            file.write(block.replace(name, name + b' "x" '))
    if count == 0:
        print("(the trace has no Optimizer.step, so no name was made invalid)")


FORMS: dict[str, Callable[[Path, Path], None]] = {
    "gzip": as_gzip,
    "on one line": on_one_line,
    "an invalid name in every step": with_invalid_names,
}


def report(name: str, cost: Cost, size: int, comparison: str) -> None:
    memory = f"{cost.peak_bytes / 1e6:6.0f} MB ({cost.peak_bytes / size:.2f} of the text)"
    print(f"{name:30} {cost.seconds:6.2f} s  {memory}  {comparison}", flush=True)


def uncompressed_size(path: Path) -> int:
    if path.is_dir():
        return sum(uncompressed_size(file) for file in path.iterdir())
    if path.suffix != ".gz":
        return path.stat().st_size
    with gzip.open(path) as file:
        return sum(len(block) for block in iter(lambda: file.read(BLOCK), b""))


def report_critical_path(trace: Path) -> None:
    ratio = ratio_of_times([OPLENS, "lp", trace, "--top", "critical_ns"], [OPLENS, "lp", trace])
    print(f"the critical path adds {ratio - 1:.2f} of the load", flush=True)


def compare(trace: Path, scratch: Path, options: argparse.Namespace) -> None:
    size = trace.stat().st_size
    run_once(["cat", trace])  # Both sides then read from the page cache.
    baseline = float(subprocess.check_output([sys.executable, "-c", JSON_LOAD, trace]))
    print(f"{trace.name}: {size / 1e9:.2f} GB; json.load takes {baseline:.2f} s")
    plain = open_by_op(trace)
    report("plain", plain, size, f"{baseline / plain.seconds:.1f} times as fast as json.load")
    for view in ("overview", "roofline"):
        ratio = ratio_of_times([OPLENS, view, trace], [OPLENS, "lp", trace])
        print(f"{view} takes {ratio:.2f} times as long as lp", flush=True)
    if options.against:
        ratio = ratio_of_times([OPLENS, "lp", trace], [options.against, "lp", trace])
        print(f"lp takes {ratio:.2f} times as long as with {options.against}", flush=True)

    report_critical_path(trace)

    for name, write in {} if options.plain_only else FORMS.items():
        write(trace, scratch / "form")
        cost = open_by_op(scratch / "form")
        report(name, cost, size, f"{cost.seconds / plain.seconds:.2f} times plain")
    for larger in options.larger:
        scale = uncompressed_size(larger) / size
        cost = open_by_op(larger, runs=3)
        time_ratio = cost.seconds / scale / plain.seconds
        memory_ratio = cost.peak_bytes / scale / plain.peak_bytes
        ratios = f"per GB, {time_ratio:.2f} times plain's time and {memory_ratio:.2f} its memory"
        report(larger.name, cost, round(scale * size), ratios)
        report_critical_path(larger)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", type=Path)
    parser.add_argument("--size", type=float, default=1.0, help="GB to generate")
    parser.add_argument("--against", type=Path, help="another build of oplens, to compare with")
    parser.add_argument("--plain-only", action="store_true", help="skip the other forms")
    parser.add_argument(
        "--larger",
        type=Path,
        action="append",
        default=[],
        help="a file or folder to compare per GB",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        trace = options.trace or scratch / "generated.json"
        if not options.trace:
            generate(trace, round(options.size * 1e9))
        compare(trace, scratch, options)


if __name__ == "__main__":
    main()
