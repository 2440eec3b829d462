"""Writes a process's files into the recording, each whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

from .descriptors import OwnFile, new_file
from .guard import Guard
from .process import process_rank
from .sources import SOURCES
from .user_code import name_on_path

READ, SEARCH = 4, 1


def cannot_write(folder: str, error: OSError) -> str:
    return f"cannot write to {folder}: {error.strerror}"


def admitted_by(status: os.stat_result, right: int, group: int) -> int:
    """The mode for a file of `group` that nobody can read who lacks that right to this one."""
    has_group, have_others = status.st_mode >> 3 & right, status.st_mode & right
    if has_group and have_others:
        return 0o644
    return 0o640 if has_group and status.st_gid == group else 0o600


def mode_of_copy(path: str, status: os.stat_result, folder: str) -> int:
    """A file is also kept private by a folder above it, unless that holds the copy too."""
    group = os.stat(folder).st_gid
    mode = admitted_by(status, READ, group)
    above = os.path.dirname(os.path.realpath(path))
    shared = os.path.commonpath([above, os.path.realpath(folder)])
    while above != shared:
        with Guard(FileNotFoundError):
            mode &= admitted_by(os.stat(above), SEARCH, group)
        above = os.path.dirname(above)
    return mode


class Folder:
    """Files are drafted in a folder of their own, and then moved. None replaces another."""

    def __init__(self, path: str) -> None:
        # torchrun starts every rank again after a failure, and each attempt is a run of its own.
        restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        is_restart = restarts.isdecimal() and int(restarts) > 0
        self.path = os.path.join(path, f"restart-{int(restarts)}") if is_restart else path
        self.published: list[str] = []
        self.drafts = os.path.join(self.path, f".partial-{os.getpid()}-{os.urandom(4).hex()}")
        rank = process_rank()
        self.prefix = "" if rank is None else f"rank{rank}."

    def __enter__(self) -> Folder:
        os.makedirs(self.drafts)
        return self

    def __exit__(self, *_: object) -> None:
        with Guard(OSError, lambda _: shutil.rmtree(self.drafts, ignore_errors=True)):
            os.rmdir(self.drafts)

    def draft(self, name: str) -> str:
        return os.path.join(self.drafts, name)

    def publish(self, draft: str, name: str) -> None:
        """Where another process has taken the name, it gains a number."""
        target, attempt = os.path.join(self.path, name), 1
        while True:
            try:
                OwnFile(target, os.O_CREAT | os.O_EXCL).close()
                break
            except FileExistsError:
                attempt += 1
                target = os.path.join(self.path, f"{attempt}.{name}")
        os.replace(draft, target)
        self.published.append(target)

    def write(self, name: str, data: bytes) -> None:
        with new_file(self.draft(name)) as file:
            file.write(data)
        self.publish(self.draft(name), self.prefix + name)

    def copy_sources(self, paths: Iterable[str]) -> None:
        for path in paths:
            name = os.path.normpath("/" + name_on_path(path)).lstrip("/")
            target = os.path.join(self.path, "oplens-sources", name)
            if os.path.exists(target) or (source := SOURCES.of(path)) is None:
                continue
            os.makedirs(os.path.dirname(target), exist_ok=True)
            mode = mode_of_copy(path, source.status, self.drafts)
            with Guard(OSError):  # It may have been made private since it was imported.
                mode &= mode_of_copy(path, os.stat(path), self.drafts)
            with new_file(self.draft("source"), mode) as file:
                file.write(source.text())
                file.move(target)
