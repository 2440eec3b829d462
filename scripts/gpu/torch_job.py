"""A small training job that times itself, with CUDA events where it has a GPU.

usage: torch_job.py DEVICE eager|small|compiled|reduce-overhead|graphs|out-of-memory STEPS TIMINGS
With 0 steps, it runs until the file TIMINGS.stop exists.
"""

from __future__ import annotations

import itertools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

DEVICE, MODE, STEPS, TIMINGS = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]
ON_GPU = DEVICE == "cuda"
ROWS, WIDTH = (16384, 2048) if ON_GPU else (512, 1024)
if MODE == "small":  # Its steps take as long as their launches.
    ROWS, WIDTH = 8, 8
STEP_THAT_FAILS = 12

torch.set_num_threads(1)
torch.manual_seed(0)
up = torch.nn.Linear(WIDTH, 2 * WIDTH, bias=False, device=DEVICE)
down = torch.nn.Linear(2 * WIDTH, 8, bias=False, device=DEVICE)
batch = torch.randn(ROWS, WIDTH, device=DEVICE)
optimizer = torch.optim.SGD([up.weight, down.weight], lr=1e-4)


class Moment:
    """When the work that was queued so far is done."""

    def __init__(self) -> None:
        self.host_ns = time.perf_counter_ns()
        if ON_GPU:
            self.event = torch.cuda.Event(enable_timing=True)
            self.event.record()

    def ns_until(self, later: Moment) -> float:
        if ON_GPU:
            return float(self.event.elapsed_time(later.event)) * 1e6
        return later.host_ns - self.host_ns


def widen() -> Any:
    return up(batch)  # The heavy line.


def loss_of(hidden: Any) -> Any:
    active = hidden.relu()  # The fused line.
    return down(active).square().mean()


def whole_loss() -> Any:
    return loss_of(widen())


def fill_gradient() -> None:
    with torch.no_grad():
        up.weight.grad.copy_(widen().T @ batch / ROWS)


def captured() -> Callable[[], object]:
    """Gives what replays both passes. On a CPU that only fills a gradient, with no autograd."""
    if not ON_GPU:
        whole_loss().backward()
        return fill_gradient
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            optimizer.zero_grad()
            whole_loss().backward()
    torch.cuda.current_stream().wait_stream(side)
    optimizer.zero_grad()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        whole_loss().backward()
    return lambda: graph.replay()


def main() -> None:
    replay = captured() if MODE == "graphs" else None
    compiled = None
    if MODE in ("compiled", "reduce-overhead"):
        compiled = torch.compile(whole_loss, mode=None if MODE == "compiled" else MODE)
    moments = []
    for step in range(STEPS) if STEPS else itertools.count():
        if step % 10 == 9:
            down.weight.sum().item()  # As a job that prints its loss now and then.
            if os.path.exists(TIMINGS + ".stop"):
                break
        start = widened = Moment()
        if replay is not None:
            replay()
        elif compiled is not None:
            optimizer.zero_grad()
            compiled().backward()
        else:
            optimizer.zero_grad()
            hidden = widen()
            widened = Moment()
            loss_of(hidden).backward()
        if MODE == "out-of-memory" and step == STEP_THAT_FAILS:
            torch.empty(1 << 48, dtype=torch.uint8, device=DEVICE)  # The line that fails.
        moments.append((start, widened, Moment()))
        optimizer.step()  # The recorder starts and stops in here, so it is left out of the timing.

    if ON_GPU:
        torch.cuda.synchronize()
    starts = [start for start, _, _ in moments]
    timings = {
        "device": torch.cuda.get_device_name() if ON_GPU else "cpu",
        "step_ns": [start.ns_until(end) for start, _, end in moments],
        "heavy_ns": [start.ns_until(widened) for start, widened, _ in moments],
        "period_ns": [start.ns_until(following) for start, following in zip(starts, starts[1:])],
        "device_bytes": torch.cuda.memory_allocated() if ON_GPU else None,
    }
    with open(TIMINGS, "w") as file:
        json.dump(timings, file)


main()
