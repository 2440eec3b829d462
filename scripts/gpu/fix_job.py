"""A job with one known fault. It times its own steps, before the fix or after it.

usage: fix_job.py DEVICE RULE before|after STEPS TIMINGS
"""

from __future__ import annotations

import json
import sys
import time
from typing import Any

import torch

DEVICE, RULE, FORM, STEPS, TIMINGS = sys.argv[1:]
IS_FIXED = FORM == "after"
ON_GPU = DEVICE == "cuda"
SIDE = 2048 if ON_GPU else 32

torch.set_num_threads(1)
tokens = torch.randn(8, 16, SIDE, 64, device=DEVICE, dtype=torch.bfloat16)
hidden = torch.randn(16 * SIDE, SIDE, device=DEVICE, dtype=torch.bfloat16)
filters = torch.randn(SIDE // 16, SIDE // 16, 3, 3, device=DEVICE)


def normalise(rows: Any) -> Any:
    wide = rows.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(rows.dtype) * 2


norm = torch.compile(normalise) if IS_FIXED and RULE == "unfused-ops" else normalise


def unfused_ops(_step: int) -> None:
    for _ in range(8):
        norm(hidden)


def unfused_attention(_step: int) -> None:
    for _ in range(4):
        if IS_FIXED:
            torch.nn.functional.scaled_dot_product_attention(tokens, tokens, tokens)
        else:
            torch.softmax(tokens @ tokens.mT / 8, dim=-1) @ tokens


def allocator_churn(_step: int) -> None:
    [hidden + 1 for _ in range(16)].clear()
    if not IS_FIXED:
        torch.cuda.empty_cache()


def algorithm_search(step: int) -> None:
    torch.backends.cudnn.benchmark = not IS_FIXED
    images = torch.ones(16, SIDE // 16, SIDE // 16, SIDE // 8 + step, device=DEVICE)
    torch.nn.functional.conv2d(images, filters, padding=1)


def main() -> None:
    run_step = {
        "unfused-ops": unfused_ops,
        "unfused-attention": unfused_attention,
        "allocator-churn": allocator_churn,
        "algorithm-search": algorithm_search,
    }[RULE]
    # It has nothing to train, and only tells the recorder where a step ends.
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0)
    step_ns = []
    for step in range(int(STEPS)):
        start = time.perf_counter_ns()
        run_step(step)
        if ON_GPU:
            torch.cuda.synchronize()
        step_ns.append(time.perf_counter_ns() - start)
        optimizer.step()
    with open(TIMINGS, "w") as file:
        json.dump({"step_ns": step_ns}, file)


main()
