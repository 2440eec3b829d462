"""A program of its own, which the launcher starts: it writes the state of the GPUs to a file.

A call of NVIDIA's library, NVML, blocks for as long as the driver does. Here that holds up nothing.

usage: python -I -S gpu_reader.py FILE
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
import time
from typing import Any

SECONDS_BETWEEN_READINGS = 1.0
CORE_SENSOR, PROCESSOR_CLOCK = 0, 1
# Why a clock is lowered. The other bits say that the GPU is idle, or that someone set its clock.
THROTTLING = 0x4 | 0x8 | 0x20 | 0x40 | 0x80
MOST_PROCESSES = 256
LONGEST_ID = 96


class Process(ctypes.Structure):
    _fields_ = (
        ("pid", ctypes.c_uint),
        ("bytes", ctypes.c_ulonglong),
        ("instances", ctypes.c_uint * 2),
    )


class Nvml:
    def __init__(self) -> None:
        self.library = ctypes.CDLL("libnvidia-ml.so.1")

    def call(self, name: str, *arguments: Any) -> bool:
        """False if it fails, or if this driver has no such function."""
        function = getattr(self.library, "nvml" + name, None)
        return function is not None and function(*arguments) == 0

    def numbers(self, name: str, kind: Any, count: int, *arguments: Any) -> list[int | None]:
        """What a function fills in through its last argument."""
        result = (kind * count)()
        return list(result) if self.call(name, *arguments, result) else [None] * count

    def number(self, name: str, *arguments: Any, kind: Any = ctypes.c_uint) -> int | None:
        return self.numbers(name, kind, 1, *arguments)[0]

    def figures(self, device: ctypes.c_void_p) -> dict[str, int | None]:
        wide = ctypes.c_ulonglong
        capacity, _, memory = self.numbers("DeviceGetMemoryInfo", wide, 3, device)
        reasons = self.number("DeviceGetCurrentClocksEventReasons", device, kind=wide)
        if reasons is None:  # Its name before CUDA 12.2.
            reasons = self.number("DeviceGetCurrentClocksThrottleReasons", device, kind=wide)
        reasons = (reasons or 0) & THROTTLING
        clock = self.number("DeviceGetClockInfo", device, PROCESSOR_CLOCK)
        fastest = self.number("DeviceGetMaxClockInfo", device, PROCESSOR_CLOCK)
        return {
            "busy": self.numbers("DeviceGetUtilizationRates", ctypes.c_uint, 2, device)[0],
            "memory": memory,
            "capacity": capacity,
            "power": self.number("DeviceGetPowerUsage", device),
            "temperature": self.number("DeviceGetTemperature", device, CORE_SENSOR),
            "slowed": max(100 - 100 * clock // fastest, 0) if reasons and clock and fastest else 0,
            "reasons": reasons,
        }

    def describe(self, index: int) -> dict[str, Any] | None:
        device = ctypes.c_void_p()
        if not self.call("DeviceGetHandleByIndex_v2", index, ctypes.byref(device)):
            return None
        name = ctypes.create_string_buffer(LONGEST_ID)
        self.call("DeviceGetUUID", device, name, LONGEST_ID)
        count, processes = ctypes.c_uint(MOST_PROCESSES), (Process * MOST_PROCESSES)()
        listing = ("DeviceGetComputeRunningProcesses_v3", device, ctypes.byref(count), processes)
        listed = processes[: count.value] if self.call(*listing) else []
        figures = {name: each for name, each in self.figures(device).items() if each is not None}
        return {
            "id": name.value.decode(errors="replace"),
            "processes": [each.pid for each in listed],
            "figures": {"index": index, **figures},
        }


def write(path: str, gpus: list[dict[str, Any]]) -> None:
    with open(path + ".partial", "w", encoding="utf-8") as file:
        json.dump({"at": time.monotonic(), "gpus": gpus}, file)
    os.replace(path + ".partial", path)


def main(path: str) -> None:
    """It ends with an OSError if the host has no such library, or once the folder is gone."""
    nvml = Nvml()
    write(path, [])  # If that grows old, the driver does not answer.
    if not nvml.call("Init_v2"):
        os.remove(path)
        return
    while True:
        gpus = map(nvml.describe, range(nvml.number("DeviceGetCount_v2") or 0))
        write(path, [each for each in gpus if each is not None])
        time.sleep(SECONDS_BETWEEN_READINGS)


if __name__ == "__main__":
    main(sys.argv[1])
