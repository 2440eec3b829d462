"""What may be asked of a device without starting it, waiting for it or breaking a capture."""

from __future__ import annotations

import glob
import os
import sys

from . import private
from .patching import call_before

CAPTURED_GRAPHS: set[int] = set()  # Those that are being captured now, on any thread.


def torch_version() -> tuple[int, ...]:
    return tuple(map(int, sys.modules["torch"].__version__.split(".")[:2]))


def torch_accelerator() -> str | None:
    """The one that the program has started. Asking whether one is available would break fork."""
    return next((name for name, flag in private.HAS_STARTED.items() if flag.find()), None)


def has_jax_started() -> bool:
    return bool(private.JAX_BACKENDS.find())


def may_run_ahead() -> bool:
    """Whether the program queues its work, and goes on before that is done."""
    return torch_accelerator() is not None or has_jax_started()


def torch_may_start_accelerator() -> bool:
    version = sys.modules["torch"].version
    is_built = any(getattr(version, name, None) for name in ("cuda", "hip", "xpu"))
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    has_device = any(map(glob.glob, ("/dev/nvidia[0-9]*", "/dev/dri/renderD*", "/dev/dxg")))
    return is_built and has_device and not is_hidden


def watch_graph_captures() -> None:
    graph = sys.modules["torch"].cuda.CUDAGraph
    call_before(graph, "capture_begin", lambda graph, *_: CAPTURED_GRAPHS.add(id(graph)))
    call_before(graph, "capture_end", lambda graph, *_: CAPTURED_GRAPHS.discard(id(graph)))


def is_capturing_graph() -> bool:
    cuda = sys.modules.get("torch.cuda")
    if cuda is None or not cuda.is_initialized():
        return False
    return bool(CAPTURED_GRAPHS) or bool(cuda.is_current_stream_capturing())


def torch_devices_in_use(accelerator: str) -> list[int]:
    """A model can be on another device than the current one, or on several."""
    devices = range(sys.modules[f"torch.{accelerator}"].device_count())
    has_context = private.HAS_CUDA_CONTEXT.find() if accelerator == "cuda" else None
    return [device for device in devices if has_context is None or has_context(device)]


def torch_bytes_on(accelerator: str, device: int) -> int:
    counts = sys.modules[f"torch.{accelerator}"].memory_stats_as_nested_dict(device)
    return int(counts["allocated_bytes"]["all"]["current"])


def torch_gpus_in_use() -> list[str]:
    """The UUIDs of those that hold tensors. A rank often has an idle context on the first too."""
    if torch_accelerator() != "cuda":
        return []
    devices = [each for each in torch_devices_in_use("cuda") if torch_bytes_on("cuda", each) > 0]
    return [str(sys.modules["torch.cuda"].get_device_properties(each).uuid) for each in devices]


def device_bytes() -> int | None:
    """What the framework's allocator has handed out on all devices. It is counted on the host."""
    if name := torch_accelerator():
        return sum(torch_bytes_on(name, each) for each in torch_devices_in_use(name))
    if has_jax_started():
        counts = [each.memory_stats() for each in sys.modules["jax"].local_devices()]
        return sum(int(each["bytes_in_use"]) for each in counts)
    return None
