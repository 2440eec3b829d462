"""Finds the ends of PyTorch's steps, from the calls of its optimizers."""

from __future__ import annotations

import functools
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from .compiler import uncompiled
from .patching import call_after


class StepCycle:
    """A step ends once every optimizer of the loop has stepped."""

    def __init__(self) -> None:
        # By id, since an optimizer need not be hashable, and must not be kept alive.
        self.expected: set[int] = set()
        self.stepped: set[int] = set()

    def expect(self, optimizer: Any) -> None:
        self.expected.add(id(optimizer))
        weakref.finalize(optimizer, self.expected.discard, id(optimizer))

    def ends_after(self, optimizer: Any) -> int:
        """How many steps have ended, now that `optimizer` has stepped."""
        ended = 0
        if id(optimizer) in self.stepped:
            # It came round again before some others, so the loop does not have those.
            self.expected.clear()
            self.expected.update(self.stepped)
            self.stepped.clear()
            ended += 1
        self.stepped.add(id(optimizer))
        if self.expected <= self.stepped:
            self.stepped.clear()
            ended += 1
        return ended


class OptimizerWatch:
    """It wraps `step`, because PyTorch's own hooks run inside the span of `Optimizer.step`."""

    def __init__(self, on_made: Callable[[], None], on_steps: Callable[[int], None]) -> None:
        self.torch = sys.modules["torch"]
        self.on_made = on_made
        self.on_steps = on_steps
        self.cycle = StepCycle()
        self.thread: int | None = None  # The first to step. No other is watched.
        self.stepping: list[Any] = []  # An optimizer may call its parent class's, or another.
        self.is_off = False
        self.is_compiling = getattr(self.torch._utils, "is_compiling", lambda: False)
        if hasattr(getattr(self.torch, "compiler", None), "is_compiling"):
            self.is_compiling = self.torch.compiler.is_compiling

    def install(self) -> None:
        call_after(self.torch.optim.Optimizer, "__init__", self.on_new)
        call_after(self.torch.optim.Optimizer, "__setstate__", self.watch_class_of)  # Unpickled.

    def watch_class_of(self, optimizer: Any) -> None:
        kind = type(optimizer)
        if not self.is_off and not hasattr(kind.step, "ends_oplens_step"):
            kind.step = self.watched(kind.step)

    def on_new(self, optimizer: Any) -> None:
        self.watch_class_of(optimizer)
        if not self.is_off and self.thread in (None, threading.get_ident()):
            self.cycle.expect(optimizer)
            self.on_made()

    def watched(self, step: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(step)
        def watched_step(optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
            if self.is_off or self.is_compiling():
                return step(optimizer, *arguments, **keywords)
            self.thread = self.thread or threading.get_ident()
            if self.thread != threading.get_ident():
                return step(optimizer, *arguments, **keywords)
            self.stepping.append(optimizer)
            try:
                result = step(optimizer, *arguments, **keywords)
            finally:
                self.stepping.pop()
            self.after_step(optimizer)
            return result

        vars(watched_step)["ends_oplens_step"] = True
        return watched_step

    @uncompiled
    def after_step(self, optimizer: Any) -> None:
        in_backward = getattr(self.torch._C, "_current_graph_task_id", lambda: -1)() != -1
        if self.stepping and optimizer is self.stepping[0]:
            return
        if self.stepping or in_backward:
            self.cycle.expected.discard(id(optimizer))
        elif ended := self.cycle.ends_after(optimizer):
            self.on_steps(ended)
