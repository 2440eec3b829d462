"""Notes the calls of modules while PyTorch records and, if it keeps no frames, the user's calls."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from ..base import private
from ..base.user_code import is_user_file, name_on_path
from .group_log import GroupLog, starts_collective
from .spans import Span

MOST_SPANS = 300_000
OFTEN_CALLED = 1000
QUICKER_THAN_AN_OP_CALL_NS = 10_000
MOST_CALLS = 20_000


class CallLog:
    """A function that is called very often drops out, and its work goes to the calling line."""

    def __init__(self, keeps_frames: bool) -> None:
        self.module = sys.modules["torch"].nn.Module
        self.module_code = self.module.__call__.__code__
        self.keeps_frames = keeps_frames
        self.groups = GroupLog()
        # PyTorch numbers the modules of each class in the order of their first calls.
        self.labels: dict[int, str] = {}  # By the module's id.
        self.counts: dict[type, int] = {}

        self.names: dict[int, str] = {}  # By the id of the code, like the next two.
        self.totals: dict[int, list[int]] = {}  # Calls, and their nanoseconds.
        self.dropped: set[int] = set()
        self.open: dict[int, list[tuple[CodeType, str, int]]] = {}  # By thread.
        self.spans: list[Any] = []  # Thread, name, start and end, end to end.

    def follows(self, code: CodeType) -> bool:
        if code is self.module_code or starts_collective(code):
            return True
        path = code.co_filename
        recomputes = path.endswith("/torch/utils/checkpoint.py") and code.co_name in (
            "recompute_fn",
            "backward",
        )
        return (
            self.keeps_frames
            and id(code) not in self.dropped
            and (recomputes or is_user_file(path))
        )

    def enter(self, frame: FrameType, thread: int) -> None:
        code = frame.f_code
        if starts_collective(code):
            self.groups.enter(frame, thread)
            return
        if code is self.module_code:
            name = "nn.Module: " + self.label_of(frame.f_locals["self"])
        else:
            name = self.names.get(id(code)) or self.names.setdefault(
                id(code), f"{name_on_path(code.co_filename)}({code.co_firstlineno}): {code.co_name}"
            )
        if self.keeps_frames:
            self.open.setdefault(thread, []).append((code, name, time.time_ns()))

    def leave(self, code: CodeType, thread: int) -> None:
        calls = self.open.get(thread)
        if not calls or calls[-1][0] is not code:
            return
        _, name, start = calls.pop()
        end = time.time_ns()
        if len(self.spans) < 4 * MOST_SPANS:
            self.spans += (thread, name, start, end)
        total = self.totals.setdefault(id(code), [0, 0])
        total[0] += 1
        total[1] += end - start
        is_quick = total[0] >= OFTEN_CALLED and total[1] < total[0] * QUICKER_THAN_AN_OP_CALL_NS
        if (is_quick or total[0] >= MOST_CALLS) and code is not self.module_code:
            self.drop(code)

    def drop(self, code: CodeType) -> None:
        """Its calls that are open, as in a recursion, will not be seen to end."""
        self.dropped.add(id(code))
        for calls in list(self.open.values()):
            calls[:] = [call for call in calls if call[0] is not code]

    def close(self) -> None:
        end = time.time_ns()
        for thread, calls in list(self.open.items()):
            for _, name, start in calls:
                self.spans += (thread, name, start, end)
        self.open = {}

    def frames(self) -> Iterator[Span]:
        fields = iter(self.spans)
        return map(Span, fields, fields, fields, fields)

    def label_of(self, module: Any) -> str:
        if id(module) not in self.labels:
            number = self.counts[type(module)] = self.counts.get(type(module), -1) + 1
            self.labels[id(module)] = f"{type(module).__name__}_{number}"
        return self.labels[id(module)]

    def module_paths(self) -> dict[str, str]:
        """Each module's path from the outermost that holds it, even one that is never called."""
        alive = [each for each in gc.get_objects() if self.module in type(each).__mro__]
        alive = [each for each in alive if private.MODULE_CHILDREN in vars(each)]
        held = {id(child) for each in alive for child in self.module.children(each)}
        trees = [list(self.module.named_modules(each)) for each in alive if id(each) not in held]
        paths: dict[str, set[str]] = {}
        placed = set()
        for tree in sorted(trees, key=len, reverse=True):
            for path, module in tree:
                label = self.labels.get(id(module), "")
                if label.rpartition("_")[0] == type(module).__name__ and id(module) not in placed:
                    placed.add(id(module))
                    paths.setdefault(label, set()).add(path)
        # Two classes can have one name, and their modules then one label.
        return {label: min(each) for label, each in paths.items() if len(each) == 1}
