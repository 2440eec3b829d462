"""Finds the ends of PyTorch's steps, from the calls of its optimizers."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any

from .compiler import uncompiled


class StepCycle:
    """A step ends once every optimizer of the loop has stepped."""

    def __init__(self) -> None:
        self.expected: weakref.WeakSet[Any] = weakref.WeakSet()
        self.stepped: weakref.WeakSet[Any] = weakref.WeakSet()

    def ends_after(self, optimizer: Any) -> int:
        """How many steps have ended, now that `optimizer` has stepped."""
        ended = 0
        if optimizer in self.stepped:
            # It came round again before some others, so the loop does not have those.
            self.expected, self.stepped = self.stepped, weakref.WeakSet()
            ended += 1
        self.stepped.add(optimizer)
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
        self.stepping: list[Any] = []  # An optimizer may call its parent class's, or another.
        self.is_compiling = getattr(self.torch._utils, "is_compiling", lambda: False)
        if hasattr(getattr(self.torch, "compiler", None), "is_compiling"):
            self.is_compiling = self.torch.compiler.is_compiling

    def install(self) -> None:
        base = self.torch.optim.Optimizer
        initialize = base.__init__

        @functools.wraps(initialize)
        def initialize_and_watch(optimizer: Any, *arguments: Any, **keywords: Any) -> None:
            initialize(optimizer, *arguments, **keywords)
            kind = type(optimizer)
            if kind.__hash__ is None:
                return
            if not hasattr(kind.step, "ends_oplens_step"):
                kind.step = self.watched(kind.step)
            self.cycle.expected.add(optimizer)
            self.on_made()

        base.__init__ = initialize_and_watch

    def watched(self, step: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(step)
        def watched_step(optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
            if self.is_compiling():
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
            self.cycle.expected.discard(optimizer)
        elif ended := self.cycle.ends_after(optimizer):
            self.on_steps(ended)
