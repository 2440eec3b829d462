"""Times whole processes, and reads their peak memory."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
OPLENS = Path(os.environ.get("OPLENS", ROOT / "build" / "oplens"))


@dataclass
class Cost:
    seconds: float
    peak_bytes: int  # Linux counts the forking process too, so it is never below this script's.
    cpu_seconds: float = 0


def run_once(command: list[str | Path]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return Cost(seconds, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime)


def ratio_of_times(command: list[str | Path], baseline: list[str | Path], runs: int = 7) -> float:
    """The median ratio. The two take turns, since a machine's speed drifts."""
    return statistics.median(
        run_once(command).seconds / run_once(baseline).seconds for _ in range(runs)
    )


def open_by_op(path: Path, runs: int = 5) -> Cost:
    """The median time, and the highest peak, of `oplens lp PATH --by op`."""
    costs = [run_once([OPLENS, "lp", path, "--by", "op"]) for _ in range(runs)]
    return Cost(
        statistics.median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs)
    )
