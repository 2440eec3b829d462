"""Measures `top` on many ranks, `lp --job` on a long log, and a watched process over many steps.

usage: PYTHON watch_costs.py top [RANKS] | day [RANKS] | memory [STEPS]
For `memory`, PYTHON must have PyTorch.
"""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measure import OPLENS, ROOT

STEPS_SO_FAR = 900
STEPS_A_SECOND = 20
REFRESHES = 15
WORKERS = GPUS = 8  # Of a rank, and of a host.
STEP_NS = 50_000_000


def recorder(module: str) -> Any:
    sys.path.insert(0, str(ROOT / "src/record/python"))
    return importlib.import_module(f"oplens_record.log.{module}")


def costs_of(nanos: int, lines: int) -> Any:
    costs = {
        ((("train.py", "step", line),), "call", "forward"): [nanos // lines, 1]
        for line in range(1, lines + 1)
    }
    return costs | {((("data.py", "load", 7),), "worker", ""): [WORKERS * nanos // 2, WORKERS]}


def gpu(index: int) -> dict[str, int]:
    figures = {"index": index, "busy": 97, "memory": 60 << 30, "capacity": 80 << 30}
    return figures | {"power": 612_000, "temperature": 61, "slowed": 0, "reasons": 0}


def simulate_day(folder: Path, ranks: int) -> None:
    """Its records are as full as the log allows. Copies of one log stand for the other ranks."""
    day, at_once = 24 * 3600 * STEPS_A_SECOND, 60 * STEPS_A_SECOND
    stretch_of, reading_of = recorder("costs").Stretch, recorder("machine").Reading
    os.environ["RANK"] = "0"
    log = recorder("light_log").LightLog(str(folder))
    for first in range(0, day, at_once):
        nanos, end = at_once * STEP_NS, first + at_once
        stretch = stretch_of(
            first, nanos, "plain", costs_of(nanos, 99), log.start_ns + end * STEP_NS
        )
        stretch.last, stretch.count = end - 1, at_once
        log.add_reading(reading_of(first, end, nanos, 50, None, 0, [gpu(0)]))
        log.add([stretch])
    text = Path(log.file.path).read_text()
    for rank in range(1, ranks):
        own = text.replace('{"rank":0}', f'{{"rank":{rank}}}')
        (folder / f"rank{rank}.oplens-light").write_text(own)

    def seconds(view: str) -> float:
        began = time.perf_counter()
        subprocess.run([OPLENS, view, folder, "--job"], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    load = min(seconds("info") for _ in range(3))
    print(f"{ranks} logs of {len(text) / 1e6:.1f} MB load in {load:.3f} s")
    for view in ("lp", "steps", "advise"):
        took = min(seconds(view) for _ in range(3))
        print(f"{view}: {took:.3f} s, {took / load:.2f} times the load")


def simulate(folder: Path, ranks: int) -> None:
    """The recorder's own code writes the logs, and each refresh finds a second more in each."""
    stretch_of, reading_of = recorder("costs").Stretch, recorder("machine").Reading
    (folder / "oplens-watch").write_text("oplens-watch version 1\n")
    logs = [recorder("light_log").LightLog(str(folder)) for _ in range(ranks)]
    worker = {"pid": 1000, "memory": 1 << 28, "busy": 50, "stack": (("data.py", "load", 7),)}
    around: dict[str, Any] = {
        "workers": [worker | {"worker": number} for number in range(WORKERS)],
        "gpus": [gpu(index) for index in range(GPUS)],
    }

    def advance(first: int, count: int) -> None:
        for rank, log in enumerate(logs):
            os.environ["RANK"] = str(rank)
            for start in range(first, first + count, STEPS_A_SECOND):
                steps = range(start, start + STEPS_A_SECOND)
                stretches = [
                    stretch_of(
                        at, STEP_NS, "plain", costs_of(STEP_NS, 5), log.start_ns + at * STEP_NS
                    )
                    for at in steps
                ]
                log.add_pulse({"ns": 10**9, "steps": steps.stop, **around}, costs_of(10**9, 5))
                own = [gpu(rank % GPUS)]
                log.add_reading(reading_of(start, steps.stop, 10**9, 50, None, 0, own))
                log.add(stretches)
            log.file.close()  # A process has too few descriptors for all. The next write opens it.
        for log in logs:
            os.utime(log.file.path)

    so_far = STEPS_SO_FAR - REFRESHES * STEPS_A_SECOND
    advance(0, so_far)
    command = [ROOT / "build/tests/refresh_top", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as top:
        assert top.stdin and top.stdout
        whole, refreshes = float(top.stdout.readline()), []
        for turn in range(REFRESHES):
            advance(so_far + turn * STEPS_A_SECOND, STEPS_A_SECOND)
            top.stdin.write(b"\n")
            refreshes.append(float(top.stdout.readline()))
    usual = statistics.median(refreshes)
    print(
        f"{ranks} ranks: a refresh takes {usual:.0f} ms (at most {max(refreshes):.0f}), "
        f"{usual / whole:.3f} of the {whole:.0f} ms for reading the logs whole"
    )


def take_steps(steps: int) -> None:
    torch: Any = __import__("torch")
    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], lr=0.1)
    folder = Path(os.environ["OPLENS_RECORD_FOLDER"])
    loader = torch.utils.data.DataLoader(range(steps // 1000), num_workers=4)
    for step in (1000 * int(batch) + each for batch in loader for each in range(1, 1001)):
        optimizer.step()
        if step % (steps // 5) == 0:
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf(
                "SC_PAGE_SIZE"
            )
            stored = sum(each.stat().st_size for each in folder.glob("*.oplens-*"))
            print(f"step {step}: {resident / 1e6:.1f} MB resident, {stored / 1e3:.0f} kB stored")


if __name__ == "__main__":
    mode, *size = sys.argv[1:]
    if "oplens_record" in sys.modules:
        take_steps(int(size[0]) if size else 1_000_000)
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch:
        if mode == "top":
            simulate(Path(scratch), int(size[0]) if size else 1000)
        elif mode == "day":
            simulate_day(Path(scratch), int(size[0]) if size else 1)
        else:
            watch: list[Any] = [OPLENS, "watch", "-O", scratch, "--"]
            subprocess.run([*watch, sys.executable, *sys.argv], check=True)
