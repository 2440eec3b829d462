"""What may be asked of a device without starting it, waiting for it or breaking a capture."""

from __future__ import annotations

import glob
import os
import sys
from typing import Any

from .patching import call_before

CAPTURED_GRAPHS: set[int] = set()  # Those that are being captured now, on any thread.
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


def torch_accelerator() -> str | None:
    """The one that the program has started. Asking whether one is available would break fork."""
    for name in ("cuda", "xpu", "mtia"):
        if getattr(sys.modules.get(f"torch.{name}"), "_initialized", False):
            return name
    return None


def torch_may_start_accelerator() -> bool:
    version = sys.modules["torch"].version
    is_built = any(getattr(version, name, None) for name in ("cuda", "hip", "xpu"))
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    has_device = any(map(glob.glob, ("/dev/nvidia[0-9]*", "/dev/dri/renderD*", "/dev/dxg")))
    return is_built and has_device and not is_hidden


def watch_graph_captures(torch: Any) -> None:
    graph = torch.cuda.CUDAGraph
    call_before(graph, "capture_begin", lambda graph, *_: CAPTURED_GRAPHS.add(id(graph)))
    call_before(graph, "capture_end", lambda graph, *_: CAPTURED_GRAPHS.discard(id(graph)))


def is_capturing_graph() -> bool:
    cuda = sys.modules.get("torch.cuda")
    if cuda is None or not cuda.is_initialized():
        return False
    return bool(CAPTURED_GRAPHS) or bool(cuda.is_current_stream_capturing())


def device_bytes() -> int | None:
    """What the framework's allocator has handed out. It is counted on the host."""
    if name := torch_accelerator():
        statistics = sys.modules[f"torch.{name}"].memory_stats_as_nested_dict()
        return int(statistics["allocated_bytes"]["all"]["current"])
    if getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None):
        return int(sys.modules["jax"].local_devices()[0].memory_stats()["bytes_in_use"])
    return None


class MemoryGauge:
    """The file stays open, since opening it costs more than all the rest of a step's logging."""

    def __init__(self) -> None:
        self.statistics = open("/proc/self/statm", "rb", buffering=0)  # noqa: SIM115
        self.has_device = True

    def read(self) -> dict[str, int]:
        memory = {"host": int(os.pread(self.statistics.fileno(), 99, 0).split()[1]) * PAGE_BYTES}
        try:
            if self.has_device and (held := device_bytes()) is not None:
                memory["device"] = held
        except Exception:  # A CPU, and some allocators, keep no count.
            self.has_device = False
        return memory
