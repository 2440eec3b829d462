"""Measures `top` on many simulated ranks, and a watched process's memory over many steps.

usage: PYTHON watch_costs.py top [RANKS] | memory [STEPS]. For `memory`, PYTHON must have PyTorch.
"""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import OPLENS, ROOT

STEPS_SO_FAR = 900
STEPS_A_SECOND = 20
REFRESHES = 15


def simulate(folder: Path, ranks: int) -> None:
    """The recorder's own code writes the logs, and each refresh finds a second more in each."""
    sys.path.insert(0, str(ROOT / "src/record/python"))
    recorder: Any = importlib.import_module("oplens_record.log.light_log")
    (folder / "oplens-watch").write_text("oplens-watch version 1\n")
    logs = [recorder.LightLog(str(folder)) for _ in range(ranks)]

    def costs(nanos: int) -> Any:
        return {((("train.py", "step", line),), "call"): [nanos // 5, 1] for line in range(1, 6)}

    def advance(first: int, count: int) -> None:
        for rank, log in enumerate(logs):
            os.environ["RANK"] = str(rank)
            for start in range(first, first + count, STEPS_A_SECOND):
                steps = range(start, start + STEPS_A_SECOND)
                stretches = [
                    recorder.Stretch(at, 50_000_000, "plain", costs(50_000_000), 0) for at in steps
                ]
                for stretch in stretches:
                    stretch.end_ns = log.start_ns + stretch.last * 50_000_000
                log.add_pulse({"ns": 10**9, "steps": steps.stop}, costs(10**9))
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
    for step in range(1, steps + 1):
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
        else:
            watch: list[Any] = [OPLENS, "watch", "-O", scratch, "--"]
            subprocess.run([*watch, sys.executable, *sys.argv], check=True)
