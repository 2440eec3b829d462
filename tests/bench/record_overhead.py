"""Times the steps of the example's transformer under `oplens record`, and without it.

usage: PYTHON record_overhead.py [ROUNDS], with a Python that has PyTorch
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

from measure import OPLENS, ROOT

SKIPPED, RECORDED, AFTER = 30, 30, 30
SETTLING = 3  # The steps left out at each edge of a stretch, where a profiler starts or saves.
STRETCHES = {
    "before": (0, SKIPPED),
    "during": (SKIPPED, SKIPPED + RECORDED),
    "after": (SKIPPED + RECORDED, SKIPPED + RECORDED + AFTER),
}


def train(mode: str) -> None:
    """Prints each step's seconds. In mode "profiler", torch.profiler covers the same steps."""
    sys.path.insert(0, str(ROOT / "examples/pytorch"))
    torch: Any = __import__("torch")
    torch.set_num_threads(1)
    model = __import__("model").Transformer(512, width=128)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    tokens = torch.randint(512, (2, 64))  # Small, so that Python is a large part of a step.
    profiler = torch.profiler.profile(record_shapes=True, profile_memory=True, with_stack=True)

    seconds = []
    for step in range(SKIPPED + RECORDED + AFTER):
        if mode == "profiler" and step in STRETCHES["during"]:
            (profiler.start if step == SKIPPED else profiler.stop)()
        start = time.perf_counter()
        optimizer.zero_grad()
        model(tokens).square().mean().backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


def medians(mode: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command: list[Any] = [sys.executable, __file__]
        if mode == "record":
            flags = ["-O", folder, "--skip", str(SKIPPED), "--steps", str(RECORDED)]
            command = [OPLENS, "record", *flags, "--", *command]
        environment = {**os.environ, "OVERHEAD_MODE": mode}
        output = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)
    seconds = json.loads(output)
    return {
        name: statistics.median(seconds[begin + SETTLING : end - SETTLING])
        for name, (begin, end) in STRETCHES.items()
    }


def compare(rounds: int) -> None:
    # The modes take turns, since a machine's speed drifts.
    runs = [
        {mode: medians(mode) for mode in ("plain", "profiler", "record")} for _ in range(rounds)
    ]
    for stretch, baseline in (
        ("during", "profiler"),
        ("before", "plain"),
        ("after", "plain"),
        ("after", "profiler"),
    ):
        ratios = sorted(run["record"][stretch] / run[baseline][stretch] for run in runs)
        step = statistics.median(run[baseline][stretch] for run in runs)
        print(
            f"{stretch:6} the window: {statistics.median(ratios):.3f} times {baseline}'s "
            f"{1000 * step:.2f} ms (rounds from {ratios[0]:.2f} to {ratios[-1]:.2f})"
        )


if __name__ == "__main__":
    if "OVERHEAD_MODE" in os.environ:
        train(os.environ["OVERHEAD_MODE"])
    else:
        compare(int(sys.argv[1]) if len(sys.argv) > 1 else 9)
