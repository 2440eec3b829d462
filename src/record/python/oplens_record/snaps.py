"""Reads what `oplens snap` asks of a watched job. A request is a line of numbers and no more."""

from __future__ import annotations

import copy
import os
import stat

from .launcher import Settings

LARGEST_REQUEST = 1 << 16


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
    try:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(os.path.join(folder, "snap-request"), flags), "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
            if is_shared or not stat.S_ISREG(status.st_mode) or status.st_size == 0:
                return None
            if status.st_uid != os.stat(folder).st_uid:
                return None
            words = file.read(LARGEST_REQUEST).split()
    except OSError:
        return None
    if len(words) < 4 or not all(word.isdigit() and len(word) < 16 for word in words):
        return None
    numbers = [int(word) for word in words]
    return SnapRequest(numbers) if numbers[0] == 1 and numbers[3] > 0 else None
