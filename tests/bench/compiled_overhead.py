"""Times a compiled transformer's compilation and traced steps under two builds of `oplens record`.

usage: PYTHON compiled_overhead.py OTHER_OPLENS [ROUNDS], with a Python that has PyTorch
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measure import OPLENS, ROOT

SKIPPED, RECORDED = 5, 100
SETTLING = 3  # The steps left out at each edge of the trace.


def train() -> None:
    """Prints each step's seconds. The first is nearly all compilation."""
    sys.path.insert(0, str(ROOT / "examples/pytorch"))
    torch: Any = __import__("torch")
    torch.set_num_threads(1)
    net = __import__("model").Transformer(512, width=128)
    model = torch.compile(net)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
    tokens = torch.randint(512, (2, 64))  # Small, so that the kernels are short.
    seconds = []
    for _ in range(SKIPPED + RECORDED):
        start = time.perf_counter()
        model(tokens).square().mean().backward()
        seconds.append(time.perf_counter() - start)
        optimizer.step()
        optimizer.zero_grad()
    print(json.dumps(seconds))


def times(oplens: Path, cache: str) -> dict[str, float]:
    # Only the C++ compiler's work is cached, since it would hide any cost of the recorder's.
    variables = {"TORCHINDUCTOR_FX_GRAPH_CACHE": "0", "TORCHINDUCTOR_AUTOGRAD_CACHE": "0"}
    variables |= {"TORCHINDUCTOR_CACHE_DIR": cache, "OVERHEAD_TRAINS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O", folder, "--skip", str(SKIPPED), "--steps", str(RECORDED)]
        command = [str(oplens), "record", *flags, "--", sys.executable, __file__]
        output = subprocess.check_output(
            command, env=os.environ | variables, stderr=subprocess.DEVNULL
        )
    seconds = json.loads(output)
    traced = statistics.median(seconds[SKIPPED + SETTLING : -SETTLING])
    return {"compiling": seconds[0], "a traced step": traced}


def compare(other: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as cache:
        times(other, cache)
        # The two take turns, since a machine's speed drifts.
        pairs = [(times(OPLENS, cache), times(other, cache)) for _ in range(rounds)]
    for name in pairs[0][0]:
        ratios = sorted(own[name] / its[name] for own, its in pairs)
        base = statistics.median(its[name] for _, its in pairs)
        print(
            f"{name}: {statistics.median(ratios):.3f} times the other's {1000 * base:.1f} ms "
            f"(rounds from {ratios[0]:.2f} to {ratios[-1]:.2f})"
        )


if __name__ == "__main__":
    if "OVERHEAD_TRAINS" in os.environ:
        train()
    else:
        compare(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 15)
