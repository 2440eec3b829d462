"""What the finders of steps share."""

from __future__ import annotations

import threading
from collections.abc import Callable

# It takes how many steps have ended, which is 0 as the first begins.
OnSteps = Callable[[int], None]


class Anchor:
    """A loop may call several things. The same one of them ends each step, which is then a turn."""

    def __init__(self) -> None:
        self.key: object = None
        self.has_repeated = False
        self.others: dict[object, int] = {}  # Their calls since its last.

    def ends_step(self, key: object) -> bool:
        if key != self.key and self.key is not None:
            self.others[key] = self.others.get(key, 0) + 1
            # The loop goes on without it: it was an encoder, say, or a part of the start.
            if self.others[key] < (16 if self.has_repeated else 2) and len(self.others) < 1000:
                return False
        self.has_repeated = self.key is not None
        self.key = key
        self.others.clear()
        return True


class Depth(threading.local):
    is_inside = False
