"""Keeps the text of the user's files as it was imported, since they may be edited later."""

from __future__ import annotations

import os
import stat
import sys
import time
import zlib
from importlib.machinery import SourceFileLoader
from typing import NamedTuple

from .descriptors import OwnFile
from .guard import Guard
from .launcher import LAUNCHER
from .patching import call_before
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
    """In seconds since 1970, rounded up to the kernel's next tick."""
    with OwnFile("/proc/self/stat", os.O_RDONLY) as file:
        ticks = int(file.read(4096).rpartition(b")")[2].split()[19])
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - (ticks + 1) / os.sysconf("SC_CLK_TCK")
    return time.time() - age


class Sources:
    def __init__(self) -> None:
        self.kept: dict[str, Source | None] = {}

    def install(self) -> None:
        for path in map(file_of, list(sys.modules.values())):
            if path is not None and is_editable(path):
                self.of(path)
        # However a module was found, its loader asks this before it reads the source.
        call_before(SourceFileLoader, "path_stats", self.on_load)

    def on_load(self, _loader: object, path: str | None = None) -> None:
        self.keep_script()
        if isinstance(path, str) and is_editable(path):
            self.kept[path] = read_source(path)  # A reload replaces it.

    def keep_script(self) -> None:
        """Any thread may call it."""
        if (script := file_of(sys.modules.get("__main__"))) and script not in self.kept:
            self.kept[script] = read_source(script)

    def of(self, path: str) -> Source | None:
        """A file that was not seen to load is read when it is first asked for."""
        if path in self.kept:
            return self.kept[path]
        source = read_source(path)
        if not is_editable(path):
            return source
        with Guard(OSError):
            if source is not None and source.status.st_mtime > start_of_process():
                LAUNCHER.warn(f"{path} changed after the job started, so its lines may not match")
        return self.kept.setdefault(path, source)


SOURCES = Sources()
