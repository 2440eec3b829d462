"""Reads for how long the CPU quota of a control group, of version 1 or 2, held a process up."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..base.descriptors import OwnFile
from ..base.guard import Guard


def text_of(path: str) -> str:
    """Empty if it cannot be read. A file of the kernel's gives a page at a time."""
    data = b""
    with Guard(OSError), OwnFile(path, os.O_RDONLY) as file:
        while more := os.read(file.fileno(), 1 << 16):
            data += more
    return os.fsdecode(data)


def folders_of_groups(process: str) -> list[str]:
    """Of the process's group and of those above it, any of which may have a quota."""
    groups = {}
    for line in text_of(f"{process}/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers == "" or "cpu" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = path
    folders = []
    for line in text_of(f"{process}/mountinfo").splitlines():
        root, place = line.split()[3:5]
        kind, *_, options = line.partition(" - ")[2].split() or ("", "")
        if kind not in groups or (kind == "cgroup" and "cpu" not in options.split(",")):
            continue
        # A container may see only its own part of the tree.
        names = os.path.relpath(groups[kind], root).split("/")
        if ".." not in names:
            names = [name for name in names if name != "."]
            folders += [os.path.join(place, *names[:depth]) for depth in range(len(names) + 1)]
    return folders


class Limit(NamedTuple):
    folder: str
    quota_ns: int  # What all its threads together may use of each period.
    period_ns: int


def limit_in(folder: str) -> Limit | None:
    words = text_of(f"{folder}/cpu.max").split()
    words = words or [text_of(f"{folder}/cpu.cfs_{name}") for name in ("quota_us", "period_us")]
    if len(words) != 2 or not all(word.strip().isdecimal() and int(word) > 0 for word in words):
        return None
    return Limit(folder, 1000 * int(words[0]), 1000 * int(words[1]))


def throttling_in(folder: str) -> tuple[int, int]:
    """So far: in how many periods, and for how many nanoseconds on all cores together."""
    words = text_of(f"{folder}/cpu.stat").split()
    counts = dict(zip(words[::2], words[1::2]))
    nanos = int(counts.get("throttled_time", 0)) or 1000 * int(counts.get("throttled_usec", 0))
    return int(counts.get("nr_throttled", 0)), nanos


class CpuQuota:
    def __init__(self, process: str = "/proc/self") -> None:
        limits = filter(None, map(limit_in, folders_of_groups(process)))
        self.counts = {limit: throttling_in(limit.folder) for limit in limits}

    def read(self) -> tuple[int | None, int]:
        """The quota that held it up most, in thousandths of a core, and the nanoseconds of that.

        The kernel adds up the time of every core that it stopped. In a period that was throttled,
        those cores ran for the quota and stood for that time, which gives the share of the period.
        """
        found = []
        for limit, before in self.counts.items():
            now = self.counts[limit] = throttling_in(limit.folder)
            periods, stood = max(now[0] - before[0], 0), max(now[1] - before[1], 0)
            lost = periods * limit.period_ns * stood // max(stood + periods * limit.quota_ns, 1)
            found.append((lost, -(1000 * limit.quota_ns // limit.period_ns)))
        return (-max(found)[1], max(found)[0]) if found else (None, 0)
