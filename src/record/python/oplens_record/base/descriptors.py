"""Files that stay safe to use when the program closes descriptors that it did not open."""

from __future__ import annotations

import errno
import fcntl
import os

from .guard import Guard

# The program's new files take the lowest free numbers, so the recorder's lie far above those.
USUAL_LIMIT = 1024
ONLY_AT_FIRST = os.O_CREAT | os.O_EXCL | os.O_TRUNC


def copy_high(number: int) -> int:
    lowest = min(os.sysconf("SC_OPEN_MAX"), USUAL_LIMIT) * 3 // 4
    return fcntl.fcntl(number, fcntl.F_DUPFD_CLOEXEC, lowest)


class OwnFile:
    """It checks that its descriptor is still this file before each use, and else opens it again.

    The collector never closes it, since in a forked child the number may be another file's.
    """

    def __init__(self, path: str, flags: int, mode: int = 0o666) -> None:
        self.path = path
        self.flags = flags & ~ONLY_AT_FIRST
        self.open(flags, mode)

    def __enter__(self) -> OwnFile:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, flags: int, mode: int = 0) -> None:
        self.number = -1
        low = os.open(self.path, flags, mode)
        try:
            self.status = os.stat(self.path)
        except FileNotFoundError:
            os.close(low)
            raise
        try:
            high = copy_high(low)
        finally:
            if self.is_at(low):
                os.close(low)
        if not self.is_at(high):
            os.close(high)
            raise OSError(errno.EBADF, "it was closed or replaced", self.path)
        self.number = high

    def is_at(self, number: int) -> bool:
        with Guard(OSError):
            return os.path.samestat(os.fstat(number), self.status)
        return False

    def fileno(self) -> int:
        if not self.is_at(self.number):
            self.open(self.flags)
        return self.number

    def read(self, most: int) -> bytes:
        return os.pread(self.fileno(), most, 0)

    def write(self, data: bytes) -> None:
        while data:
            data = data[os.write(self.fileno(), data) :]

    def flush(self) -> None:
        """A network file system sends what was written when any descriptor of the file closes."""
        os.close(copy_high(self.fileno()))

    def move(self, path: str) -> None:
        self.flush()
        os.replace(self.path, path)
        self.path = path

    def close(self) -> None:
        number, self.number = self.number, -1
        if self.is_at(number):
            os.close(number)


def new_file(path: str, mode: int = 0o666) -> OwnFile:
    return OwnFile(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, mode)
