"""Reads what `oplens snap` asks of a watched job. A request is a line of numbers and no more."""

from __future__ import annotations

import copy
import os
import stat

from ..base.descriptors import OwnFile
from ..base.guard import Guard
from ..base.launcher import Settings

LARGEST_REQUEST = 1 << 16
REQUEST_FILE = "snap-request"


class SnapRequest:
    """The numbers are a version, an id, the first step, the count of steps, and any ranks."""

    def __init__(self, numbers: list[int]) -> None:
        _, self.id, self.first_step, self.steps, *self.ranks = numbers

    def settings(self, of_job: Settings) -> Settings:
        settings = copy.copy(of_job)
        settings.folder = os.path.join(of_job.folder, f"snap-{self.id}")
        settings.skip, settings.steps = self.first_step, self.steps
        return settings


def read_request(folder: str) -> SnapRequest | None:
    """Only from a file that the folder's owner wrote, and that no one else can change."""
    words = []
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with Guard(OSError), OwnFile(os.path.join(folder, REQUEST_FILE), flags) as file:
        status = file.status
        is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        is_owners = status.st_uid == os.stat(folder).st_uid
        if stat.S_ISREG(status.st_mode) and is_owners and not is_shared:
            words = file.read(LARGEST_REQUEST).split()
    if len(words) < 4 or not all(word.isdigit() and len(word) < 16 for word in words):
        return None
    numbers = [int(word) for word in words]
    return SnapRequest(numbers) if numbers[0] == 1 and numbers[3] > 0 else None


class Requests:
    """Gives each request once, and none that was made before this process came."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.version: tuple[int, int] | None = None  # Of the file, as it was last read.
        self.last_id = 0
        self.take_new()

    def take_new(self) -> SnapRequest | None:
        # Opening the file is what makes a network file system look again. The launcher does that
        # for the processes of its host, which then need no descriptor until there is news.
        with Guard(OSError):
            status = os.stat(os.path.join(self.settings.folder, REQUEST_FILE))
            known, self.version = self.version, (status.st_ino, status.st_ctime_ns)
            if known == self.version and not self.settings.is_joined:
                return None
        request = read_request(self.settings.folder)
        if request is None or request.id == self.last_id:
            return None
        self.last_id = request.id
        return request
