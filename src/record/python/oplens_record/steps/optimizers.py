"""Finds the ends of PyTorch's steps, from the calls of its optimizers."""

from __future__ import annotations

import functools
import gc
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..base import private
from ..base.accelerators import is_capturing_graph
from ..base.compiler import is_compiling, uncompiled
from ..base.launcher import feature
from ..base.patching import call_after, call_before, wrap
from .loop import OnSteps
from .turns import Repeats, StepCycle


def first_weights(optimizer: Any) -> tuple[int, ...]:
    """One of each group stands for all that it is about to update."""
    groups = getattr(optimizer, "param_groups", ())
    return tuple(id(next(iter(group.get("params", ())), None)) for group in groups)


def has_gradients(optimizer: Any) -> bool:
    """The optimizer of a weight that the model does not use has none, and never steps."""
    groups = getattr(optimizer, "param_groups", ())
    return any(each.grad is not None for group in groups for each in group.get("params", ()))


def autograd_nodes() -> int | None:
    """How many this thread has made. Each forward pass makes more."""
    count = private.AUTOGRAD_NODES.find()
    return count() if count else None


def is_in_backward() -> bool:
    task = private.BACKWARD_TASK.find()
    return task is not None and task() != -1


class OptimizerWatch:
    """It wraps `step`, because PyTorch's own hooks run inside the span of `Optimizer.step`."""

    def __init__(self, on_made: Callable[[], None], on_steps: OnSteps) -> None:
        self.torch = sys.modules["torch"]
        self.on_made = on_made
        self.on_steps = on_steps
        self.guard = feature("find steps by the calls of optimizers")
        self.cycle = StepCycle()
        self.thread: int | None = None  # The first to step. No other is watched.
        self.stepping: list[Any] = []  # An optimizer may call its parent class's, or another.
        self.repeats: dict[int, Repeats] = {}  # By the optimizer's id.
        self.passes = 0  # Backward passes, and replays of graphs.
        self.calls = 0  # Of any optimizer's step.
        self.has_stepped_in_backward = False
        self.is_forward_elsewhere = False  # On another thread than the one that ends the steps.

    def watch_optimizers(self) -> None:
        base = self.torch.optim.Optimizer
        call_after(base, "__init__", self.on_new)
        call_after(base, "__setstate__", self.watch_class_of)  # Unpickled.

    def watch_backward_passes(self) -> None:
        wrap(*private.first_of(*private.RUN_BACKWARD).place(), self.watched_backward)

    def watch_replays(self) -> None:
        call_before(self.torch.cuda.CUDAGraph, "replay", self.on_replay)

    def watch_scalers(self) -> None:
        scaler = getattr(self.torch.amp, "GradScaler", None) or self.torch.cuda.amp.GradScaler
        wrap(scaler, "step", self.watched_scaler)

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
        if not hasattr(kind.step, "ends_oplens_step"):
            kind.step = self.watched(kind.step)

    def on_new(self, optimizer: Any) -> None:
        self.watch_class_of(optimizer)
        self.repeats.pop(id(optimizer), None)
        if self.thread in (None, threading.get_ident()):
            self.cycle.expect(optimizer)
            self.on_made()

    def on_replay(self, *_: object) -> None:
        self.passes += 1

    def after_fork(self) -> None:
        self.cycle.stepped.clear()
        self.thread = None

    def watched(self, step: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(step)
        def watched_step(optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
            if is_compiling() or not self.may_end_step(optimizer):
                return step(optimizer, *arguments, **keywords)
            outer = self.stepping
            try:
                self.stepping = [*outer, optimizer]
                result = step(optimizer, *arguments, **keywords)
            finally:
                self.stepping = outer
            self.after_step(optimizer)
            return result

        vars(watched_step)["ends_oplens_step"] = True
        return watched_step

    def watched_backward(self, backward: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = backward(*arguments, **keywords)
            if not is_compiling():
                self.after_backward()
            return result

        return call

    def watched_scaler(self, step: Callable[..., Any]) -> Callable[..., Any]:
        """A scaler skips the optimizer if the gradients overflowed, and the turn is over anyway."""

        def call(scaler: Any, optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
            if is_compiling():
                return step(scaler, optimizer, *arguments, **keywords)
            calls_before = self.calls
            result = step(scaler, optimizer, *arguments, **keywords)
            if self.calls == calls_before:
                self.after_skip(optimizer)
            return result

        return call

    @uncompiled
    def may_end_step(self, optimizer: Any) -> bool:
        self.calls += 1
        if is_in_backward():  # With a GPU, that is on a thread of the engine's.
            self.cycle.excuse(optimizer)
            self.has_stepped_in_backward = True
            return False
        self.thread = self.thread or threading.get_ident()
        return self.thread == threading.get_ident()

    @uncompiled
    def after_backward(self) -> None:
        with self.guard:
            if is_in_backward():
                return
            self.passes += 1
            has_stepped, self.has_stepped_in_backward = self.has_stepped_in_backward, False
            if has_stepped and not any(map(has_gradients, self.cycle.optimizers())):
                self.end_steps(1)

    @uncompiled
    def after_skip(self, skipped: Any) -> None:
        """It may be a wrapper, which stands for the optimizers that have its weights."""
        with self.guard:
            expected = self.cycle.optimizers()
            weights = set(first_weights(skipped))
            own = [each for each in expected if each is skipped]
            inner = [each for each in expected if weights.intersection(first_weights(each))]
            is_optimizer = isinstance(skipped, self.torch.optim.Optimizer)
            for optimizer in own or inner or ([skipped] if is_optimizer else expected):
                if self.may_end_step(optimizer):
                    self.after_step(optimizer)

    @uncompiled
    def after_step(self, optimizer: Any) -> None:
        with self.guard:
            if self.stepping:
                if optimizer is not self.stepping[0]:
                    self.cycle.excuse(optimizer)
                return
            if id(optimizer) not in self.repeats:
                self.repeats[id(optimizer)] = Repeats()
            repeats = self.repeats[id(optimizer)]
            turns = repeats.turns_ended(self.passes, autograd_nodes(), first_weights(optimizer))
            self.end_steps(sum(self.cycle.ends_after(optimizer) for _ in range(turns)))

    def end_steps(self, count: int) -> None:
        # A step that is captured as a graph runs nothing, and a profiler must not be touched in it.
        if count > 0 and not is_capturing_graph():
            self.is_forward_elsewhere = self.passes > 0 and autograd_nodes() == 0
            self.on_steps(count)
