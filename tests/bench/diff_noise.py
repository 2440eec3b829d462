"""Records one program many times, and counts the pairs of runs that fail a gate of 5%.

usage: PYTHON diff_noise.py [RUNS [STEPS]], with a Python that has PyTorch
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import OPLENS

FAILED_GATE = 3


def train(steps: int, batch: int) -> None:
    torch: Any = __import__("torch")
    torch.set_num_threads(1)
    net = torch.nn.Sequential(
        torch.nn.Linear(512, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 10)
    )
    optimizer = torch.optim.AdamW(net.parameters())
    for _ in range(steps):
        net(torch.randn(batch, 512)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def count_failures(pairs: list[tuple[Path, ...]], *flags: str) -> str:
    commands: list[list[Any]] = [
        [OPLENS, "diff", *pair, "--fail_above=5%", *flags] for pair in pairs
    ]
    statuses = [subprocess.run(each, capture_output=True).returncode for each in commands]
    return f"{statuses.count(FAILED_GATE)} of {len(pairs)}"


def measure(folder: Path, runs: int, steps: int) -> None:
    """Every fourth run is followed by one with half as large a batch again, which should fail."""

    def record(name: str, batch: int) -> Path:
        command: list[Any] = [OPLENS, "record", "-O", folder / name, "--", sys.executable, __file__]
        subprocess.run([*command, str(steps), str(batch)], check=True, capture_output=True)
        return folder / name

    same, slower = [], []
    for run in range(runs):
        same.append(record(f"same-{run}", 256))
        if run % 4 == 0:
            slower.append(record(f"slower-{run}", 384))
    twins = list(itertools.permutations(same, 2))
    print(f"twins that fail: {count_failures(twins)}")
    print(f"by the traced steps alone: {count_failures(twins, '--filter=step:0-9')}")
    print(f"slower runs that fail: {count_failures(list(itertools.product(same, slower)))}")


if __name__ == "__main__":
    numbers = [int(each) for each in sys.argv[1:]]
    if "oplens_record" in sys.modules:
        train(*numbers)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), *numbers, *[12, 200][len(numbers) :])
