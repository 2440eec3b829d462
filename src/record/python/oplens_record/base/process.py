"""What this process is in its job: a rank, a loader's worker or a launcher."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable
from typing import Any

from . import private
from .guard import Guard

# By process. A program may shut its framework's cluster down before the last files are written.
RANKS_SEEN: dict[int, int] = {}


def multiprocessing_self() -> Any:
    processes = sys.modules.get("multiprocessing.process")
    return processes.current_process() if processes else None


def framework_rank() -> int | None:
    with Guard():  # Another thread may be shutting it down.
        distributed: Any = sys.modules.get("torch.distributed")
        if hasattr(distributed, "is_initialized") and distributed.is_initialized():
            RANKS_SEEN[os.getpid()] = int(distributed.get_rank())
        elif (cluster := private.JAX_CLUSTER.find()) and cluster.client is not None:
            RANKS_SEEN[os.getpid()] = int(cluster.process_id)
    return RANKS_SEEN.get(os.getpid())


def process_rank() -> int | None:
    """The framework's, or the innermost launcher's: torchrun, multiprocessing, mpirun, srun."""
    if (known := framework_rank()) is not None:
        return known
    identity = getattr(multiprocessing_self(), "_identity", ())
    candidates = [os.environ.get("RANK", ""), str(identity[-1] - 1) if identity else ""]
    for variable in ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"):
        candidates.append(os.environ.get(variable, ""))
    return next((int(rank) for rank in candidates if rank.isdecimal()), None)


def is_loader_worker() -> bool:
    """Also true of a spawned process until it has been told what it is for."""
    process = multiprocessing_self()
    target = getattr(getattr(process, "_target", None), "__module__", None) or ""
    is_loaders = target.startswith(("torch.utils.data", "torchdata."))
    return getattr(process, "_inheriting", False) or is_loaders


def is_torchrun() -> bool:
    main = getattr(sys.modules.get("__main__"), "__spec__", None)
    name = "torch.distributed.run"
    return name in sys.modules or getattr(main, "name", None) == name


def call_at_exit(action: Callable[[], None], priority: int) -> None:
    """A child of multiprocessing's skips atexit if it was forked. The highest priority is first."""
    atexit.register(action)
    if children := sys.modules.get("multiprocessing.util"):
        children.Finalize(None, action, exitpriority=priority)


def ending_error() -> BaseException | None:
    """An error that ends a process is the last that was printed, or is still on its way."""
    return getattr(sys, "last_value", None) or sys.exc_info()[1]
