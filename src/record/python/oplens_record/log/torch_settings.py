"""Notes the settings of PyTorch that slow every step. The thread that trains changes its state."""

from __future__ import annotations

import os
import sys
from typing import Any

from ..base.accelerators import torch_gpus_in_use
from ..base.guard import Guard
from ..base.patching import call_after
from ..base.user_code import frames_from
from .activities import Stack, stack_of

# With these, OpenMP binds each thread to a core of its own, and the main thread too.
BINDS_THREADS = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def usable_cores() -> int:
    cores = os.sched_getaffinity(0)
    if any(name in os.environ for name in BINDS_THREADS):
        for thread in os.listdir("/proc/self/task"):
            with Guard(OSError):  # It has ended.
                cores |= os.sched_getaffinity(int(thread))
    return len(cores)


class AnomalyMode:
    """It may be on for only a part of each step."""

    def __init__(self) -> None:
        self.was_on = False  # In the step at hand.
        self.stack: Stack | None = None  # Where it was first turned on.

    def install(self) -> None:
        autograd = sys.modules["torch"].autograd
        call_after(autograd.set_detect_anomaly, "__init__", self.look)
        call_after(autograd.detect_anomaly, "__enter__", self.look)

    def look(self, _switch: object) -> None:
        if sys.modules["torch"].is_anomaly_enabled():
            self.was_on = True
            if self.stack is None:
                frames = frames_from(sys._getframe())
                self.stack = stack_of((each, each.f_lineno) for each in frames)

    def end_step(self) -> bool:
        """Whether it was on in that step."""
        was_on, self.was_on = self.was_on, False
        return was_on or sys.modules["torch"].is_anomaly_enabled()


ANOMALY_MODE = AnomalyMode()


class TorchSettings:
    def __init__(self) -> None:
        self.anomaly_steps = 0
        self.threads: dict[str, int] = {}
        self.gpus: list[str] = []  # The ids of those that hold its tensors.

    def end_step(self, is_milestone: bool) -> None:
        """What takes longer to ask is asked only at ever rarer steps."""
        torch = sys.modules.get("torch")
        if torch is None:
            return
        with Guard(AttributeError):  # Another thread is still importing it.
            self.anomaly_steps += ANOMALY_MODE.end_step()
        if is_milestone:
            with Guard():
                self.threads = {"ops": torch.get_num_threads(), "cores": usable_cores()}
                self.gpus = torch_gpus_in_use()

    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"threads": self.threads} if self.threads else {}
        if self.anomaly_steps > 0:
            facts["anomaly"] = {"steps": self.anomaly_steps, "stack": ANOMALY_MODE.stack or ()}
        return facts
