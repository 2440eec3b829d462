"""Keeps the text of the user's files as it was imported, since they may be edited later."""

from __future__ import annotations

import collections
import os
import stat
import sys
import time
import zlib
from typing import NamedTuple

from .descriptors import OwnFile
from .guard import Guard
from .launcher import LAUNCHER
from .user_code import file_of, is_installed, is_user_file

LARGEST_SOURCE = 16 << 20


class Source(NamedTuple):
    packed: bytes
    status: os.stat_result

    def text(self) -> bytes:
        return zlib.decompress(self.packed)


def read_source(path: str) -> Source | None:
    with Guard(OSError), OwnFile(path, os.O_RDONLY | os.O_NONBLOCK) as file:
        if stat.S_ISREG(file.status.st_mode) and file.status.st_size <= LARGEST_SOURCE:
            return Source(zlib.compress(file.read(file.status.st_size), 1), file.status)
    return None


def is_editable(path: str) -> bool:
    return not is_installed(path) and is_user_file(path)


def start_of_process() -> float:
    """In seconds since 1970."""
    with OwnFile("/proc/self/stat", os.O_RDONLY) as file:
        ticks = int(file.read(4096).rpartition(b")")[2].split()[19])
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
    return time.time() - age


class Sources:
    """As an import finder it finds nothing, and only learns which modules are being loaded."""

    def __init__(self) -> None:
        self.kept: dict[str, Source | None] = {}
        self.loading: collections.deque[str] = collections.deque()

    def install(self) -> None:
        for path in map(file_of, list(sys.modules.values())):
            if path is not None and is_editable(path):
                self.of(path)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, *_: object) -> None:
        self.catch_up()
        self.loading.append(name)

    def catch_up(self) -> None:
        """Reads the modules that have begun to load since the last call. Any thread may call it."""
        with Guard():
            if (script := file_of(sys.modules.get("__main__"))) and script not in self.kept:
                self.kept[script] = read_source(script)
            while self.loading:
                path = file_of(sys.modules.get(self.loading.popleft()))
                if path is not None and is_editable(path):
                    self.kept[path] = read_source(path)  # A reload replaces it.

    def of(self, path: str) -> Source | None:
        """A file that no import showed is read when it is first asked for."""
        self.catch_up()
        if path in self.kept:
            return self.kept[path]
        source = read_source(path)
        return self.kept.setdefault(path, source) if is_editable(path) else source

    def warn_of_edits(self) -> None:
        """For a process that had run for a while before the recorder came."""
        started = start_of_process()
        for path, source in list(self.kept.items()):
            if source is not None and source.status.st_mtime > started:
                LAUNCHER.warn(f"{path} changed after the job started, so its lines may not match")


SOURCES = Sources()
