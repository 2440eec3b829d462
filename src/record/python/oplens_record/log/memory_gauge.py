"""Reads how much memory the process holds, as often as that is cheap."""

from __future__ import annotations

import os
import time

from ..base.accelerators import device_bytes
from ..base.descriptors import OwnFile
from ..base.guard import Guard

PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
LEAST_NS_BETWEEN_READS = 10_000_000
SHARE_OF_TIME = 0.003  # What the reading may cost, which grows with the number of devices.


class MemoryGauge:
    """The file stays open, since opening it costs more than all the rest of a step's logging."""

    def __init__(self) -> None:
        self.statistics: OwnFile | None = None
        self.has_device = True
        self.due = 0

    def read_if_due(self, now: int) -> dict[str, int]:
        memory: dict[str, int] = {}
        if now < self.due:
            return memory
        with Guard(OSError):
            self.statistics = self.statistics or OwnFile("/proc/self/statm", os.O_RDONLY)
            memory["host"] = int(self.statistics.read(99).split()[1]) * PAGE_BYTES
        self.due = now + LEAST_NS_BETWEEN_READS
        with Guard(report=self.give_up_device):
            began = time.thread_time_ns()
            if self.has_device and (held := device_bytes()) is not None:
                memory["device"] = held
                self.due += int((time.thread_time_ns() - began) / SHARE_OF_TIME)
        return memory

    def give_up_device(self, _error: Exception) -> None:
        """A CPU, and some allocators, keep no count."""
        self.has_device = False
