"""A server runs made-up batches before it takes requests, in functions whose names say so."""

from __future__ import annotations

import functools
import re
from types import FrameType

from .launcher import LAUNCHER
from .user_code import frames_from, is_own_file

WARM_UP = re.compile("dummy|warm_?up|profile_run", re.IGNORECASE)
# With one of these, the name is about the schedule of a learning rate.
TRAINING = re.compile("(^|_)((pre)?train|fit|learn|lr(_|$))", re.IGNORECASE)


@functools.cache
def is_warm_up(function: str, path: str) -> bool:
    if not WARM_UP.search(function) or TRAINING.search(function) or is_own_file(path):
        return False
    LAUNCHER.tell("warming", function)
    return True


def is_warming_up(frame: FrameType) -> bool:
    codes = (each.f_code for each in frames_from(frame))
    return any(is_warm_up(each.co_name, each.co_filename) for each in codes)
