"""Finds the ends of PyTorch's steps, from the calls of its optimizers."""

from __future__ import annotations

import functools
import gc
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from .accelerators import is_capturing_graph
from .compiler import is_compiling, uncompiled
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


class Repeats:
    """DeepSpeed steps an optimizer once for each group of parameters. Those are all one turn."""

    def __init__(self) -> None:
        self.backward_passes = -1  # How many there had been when this turn began.
        self.count = 1
        self.usual = 1

    def turns_ended(self, backward_passes: int) -> int:
        """Now that the optimizer has stepped. With no backward pass ever, each step is a turn."""
        missed = 0
        if backward_passes != self.backward_passes or backward_passes == 0:
            missed = int(self.count < self.usual)
            self.backward_passes, self.usual, self.count = backward_passes, self.count, 0
        self.count += 1
        return missed + (self.count == self.usual)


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
        self.repeats: dict[int, Repeats] = {}  # By the optimizer's id.
        self.backward_passes = 0
        self.calls = 0  # Of any optimizer's step.
        self.has_stepped_in_backward = False

    def install(self) -> None:
        call_after(self.torch.optim.Optimizer, "__init__", self.on_new)
        call_after(self.torch.optim.Optimizer, "__setstate__", self.watch_class_of)  # Unpickled.
        autograd = self.torch.autograd
        name = "_engine_run_backward" if hasattr(autograd, "_engine_run_backward") else "backward"
        setattr(autograd, name, self.watched_backward(getattr(autograd, name)))
        scaler = getattr(self.torch.amp, "GradScaler", None) or self.torch.cuda.amp.GradScaler
        scaler.step = self.watched_scaler(scaler.step)

    def watch_existing(self) -> None:
        base = self.torch.optim.Optimizer
        for optimizer in [each for each in gc.get_objects() if base in type(each).__mro__]:
            if "step" in vars(optimizer):
                self.watch_own_step(optimizer)
            self.on_new(optimizer)

    def watch_own_step(self, optimizer: Any) -> None:
        """A scheduler has given it one, which calls the class's as that was then."""
        own = optimizer.step
        step = self.watched(lambda _, *arguments, **keywords: own(*arguments, **keywords))
        optimizer.step = functools.update_wrapper(functools.partial(step, optimizer), own)

    def watch_class_of(self, optimizer: Any) -> None:
        kind = type(optimizer)
        if not self.is_off and not hasattr(kind.step, "ends_oplens_step"):
            kind.step = self.watched(kind.step)

    def on_new(self, optimizer: Any) -> None:
        self.watch_class_of(optimizer)
        self.repeats.pop(id(optimizer), None)
        if not self.is_off and self.thread in (None, threading.get_ident()):
            self.cycle.expect(optimizer)
            self.on_made()

    def watched(self, step: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(step)
        def watched_step(optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
            if is_compiling() or self.is_off or not self.may_end_step(optimizer):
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

    def watched_backward(self, backward: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(backward)
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = backward(*arguments, **keywords)
            if not is_compiling():
                self.after_backward()
            return result

        return call

    def watched_scaler(self, step: Callable[..., Any]) -> Callable[..., Any]:
        """A scaler skips the optimizer if the gradients overflowed, and the turn is over anyway."""

        @functools.wraps(step)
        def call(scaler: Any, optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
            if is_compiling():
                return step(scaler, optimizer, *arguments, **keywords)
            calls_before = self.calls
            result = step(scaler, optimizer, *arguments, **keywords)
            if self.calls == calls_before and not self.is_off and self.may_end_step(optimizer):
                self.after_step(optimizer)
            return result

        return call

    def is_in_backward(self) -> bool:
        return bool(getattr(self.torch._C, "_current_graph_task_id", lambda: -1)() != -1)

    @uncompiled
    def may_end_step(self, optimizer: Any) -> bool:
        self.calls += 1
        if self.is_in_backward():  # With a GPU, that is on a thread of the engine's.
            self.cycle.expected.discard(id(optimizer))
            self.has_stepped_in_backward = True
            return False
        self.thread = self.thread or threading.get_ident()
        return self.thread == threading.get_ident()

    @uncompiled
    def after_backward(self) -> None:
        if self.is_off or self.is_in_backward():
            return
        self.backward_passes += 1
        has_stepped, self.has_stepped_in_backward = self.has_stepped_in_backward, False
        if has_stepped and not self.cycle.expected:
            self.end_steps(1)

    @uncompiled
    def after_step(self, optimizer: Any) -> None:
        if self.stepping:
            if optimizer is not self.stepping[0]:
                self.cycle.expected.discard(id(optimizer))
            return
        repeats = self.repeats.get(id(optimizer)) or self.repeats.setdefault(
            id(optimizer), Repeats()
        )
        turns = repeats.turns_ended(self.backward_passes)
        self.end_steps(sum(self.cycle.ends_after(optimizer) for _ in range(turns)))

    def end_steps(self, count: int) -> None:
        # A step that is captured as a graph runs nothing, and a profiler must not be touched in it.
        if count > 0 and not is_capturing_graph():
            self.on_steps(count)
