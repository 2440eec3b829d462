"""Reads how the host and its GPUs are doing. The sampler's thread owns it."""

from __future__ import annotations

import json
import os
import time
from typing import Any, NamedTuple

from ..base.descriptors import OwnFile
from ..base.guard import Guard
from ..base.launcher import LAUNCHER
from .cpu_quota import CpuQuota

GPU_FILE = "gpus"  # gpu_reader.py writes it, in the launcher's folder.
SECONDS_OF_SILENCE = 5.0  # After that, the driver is taken not to answer.
Gpu = dict[str, int]  # docs/reference/files.md says what it holds.


class Reading(NamedTuple):
    """Of a stretch of time, in which the steps from `first` up to `end` were finished."""

    first: int
    end: int
    nanos: int
    cpu: int | None  # The percentage of the host's cores in use.
    quota: int | None  # In thousandths of a core.
    throttled_ns: int  # For how long the quota held the process up.
    gpus: list[Gpu]  # Those that the process uses.

    def as_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"steps": [self.first, self.end], "ns": self.nanos}
        record |= {"cpu": self.cpu, "quota": self.quota, "throttled": self.throttled_ns or None}
        record |= {"gpus": self.gpus or None}
        return {name: value for name, value in record.items() if value is not None}


def joined(one: Reading, later: Reading) -> Reading:
    nanos = one.nanos + later.nanos

    def mean(first: int | None, second: int | None) -> int:
        first, second = (second if first is None else first), (first if second is None else second)
        return round(((first or 0) * one.nanos + (second or 0) * later.nanos) / max(nanos, 1))

    gpus = {gpu["index"]: gpu for gpu in one.gpus}
    for gpu in later.gpus:
        was = gpus.get(gpu["index"], gpu)
        gpus[gpu["index"]] = {name: mean(was.get(name), value) for name, value in gpu.items()}
        gpus[gpu["index"]]["reasons"] = was.get("reasons", 0) | gpu.get("reasons", 0)
    cpu = None if one.cpu is None and later.cpu is None else mean(one.cpu, later.cpu)
    throttled_ns = one.throttled_ns + later.throttled_ns
    return Reading(one.first, later.end, nanos, cpu, later.quota, throttled_ns, [*gpus.values()])


def coarser(readings: list[Reading], most: int) -> list[Reading]:
    """Of about the same length each."""
    least_ns = sum(each.nanos for each in readings) // most
    kept = readings[:1]
    for reading in readings[1:]:
        kept.append(joined(kept.pop(), reading) if kept[-1].nanos < least_ns else reading)
    return kept


class HostCpu:
    def __init__(self) -> None:
        self.file: OwnFile | None = None
        self.ticks: tuple[int, int] | None = None  # Those that were busy, and all.

    def percent_since_last(self) -> int | None:
        with Guard(OSError):
            self.file = self.file or OwnFile("/proc/stat", os.O_RDONLY)
            counts = [int(word) for word in self.file.read(256).split()[1:9]]
            before, self.ticks = self.ticks, (sum(counts) - sum(counts[3:5]), sum(counts))
            if before is not None and self.ticks[1] > before[1]:
                share = (self.ticks[0] - before[0]) / (self.ticks[1] - before[1])
                return min(max(round(100 * share), 0), 100)
        return None


class Machine:
    """It never asks a GPU's driver anything, since that can block for ever."""

    def __init__(self) -> None:
        self.cpu = HostCpu()
        self.quota: CpuQuota | None = None
        self.last: tuple[int, int] | None = None  # The time of the last reading, and the steps.
        self.gpus: list[Gpu] = []  # All of the host's, as they were last read.
        self.is_driver_silent = False

    def read(self, steps: int, ids: list[str], has_device: bool) -> Reading | None:
        """Since the last call. `ids` are those of its GPUs, if the framework gives them."""
        self.quota = self.quota or CpuQuota()
        before, self.last = self.last, (time.perf_counter_ns(), steps)
        cpu, gpus = self.cpu.percent_since_last(), self.read_gpus(ids, has_device)
        quota, throttled_ns = self.quota.read()
        if before is None:
            return None
        nanos = self.last[0] - before[0]
        first = min(before[1], steps)
        return Reading(first, steps, nanos, cpu, quota, min(throttled_ns, nanos), gpus)

    def read_gpus(self, ids: list[str], has_device: bool) -> list[Gpu]:
        """Gives those of this process."""
        self.gpus, self.is_driver_silent = [], False
        path = os.path.join(LAUNCHER.folder or os.devnull, GPU_FILE)
        with Guard(OSError), OwnFile(path, os.O_RDONLY) as file:
            found = json.loads(file.read(file.status.st_size))
            self.is_driver_silent = time.monotonic() - found["at"] > SECONDS_OF_SILENCE
            every = [] if self.is_driver_silent else found["gpus"]
            self.gpus = [each["figures"] for each in every]
            own = [each for each in every if each["id"].removeprefix("GPU-") in ids]
            # Inside a container, the driver knows the process by another number.
            own = own or [each for each in every if os.getpid() in each["processes"]]
            own = own or (every if has_device and len(every) == 1 else [])
            return [each["figures"] for each in own]
        return []
