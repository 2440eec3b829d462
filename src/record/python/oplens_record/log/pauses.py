"""Times the collector's pauses and the compilers' work, which samples would miss or miscount."""

from __future__ import annotations

import collections
import functools
import gc
import itertools
import operator
import sys
import time
from collections.abc import Callable
from typing import Any

from ..base import private
from ..base.launcher import feature
from ..base.patching import call_before

MOST_UNREAD_PAUSES = 20_000


class Collections:
    """The start and end of each garbage collection, noted without running any Python.

    A signal that comes during a collection is handled in the next Python code to run. If that were
    a callback of the collector's, whatever the handler raised would be printed and then dropped.
    """

    def __init__(self) -> None:
        self.began = collections.deque([0], maxlen=1)
        self.pauses: collections.deque[tuple[int, int]] = collections.deque(
            maxlen=MOST_UNREAD_PAUSES
        )
        clock = iter(time.perf_counter_ns, None)
        starts = map(operator.itemgetter(0), itertools.repeat(self.began))
        # Each `next` of these notes one moment.
        notes = {
            "start": map(self.began.append, clock),
            "stop": map(self.pauses.append, zip(starts, clock)),
        }
        # The collector calls getattr(phases, phase, details), which runs the phase's property.
        members = {phase: property(functools.partial(next, note)) for phase, note in notes.items()}
        self.callback = functools.partial(getattr, type("Phases", (), members)())

    def install(self) -> None:
        gc.callbacks.append(self.callback)


COLLECTIONS = Collections()


class Compilations:
    """It calls `charge` on the thread that compiled, with the nanoseconds and a count."""

    def __init__(self, charge: Callable[[int, int], None]) -> None:
        self.charge = charge
        self.began = 0
        self.jax_spans: list[tuple[int, int]] = []  # The latest ones' starts and lengths.

    def watch_torch(self) -> None:
        """Callbacks that are registered would be lost when the program resets the compiler."""

        def begin(*_: object) -> None:
            self.began = time.perf_counter_ns()

        def end(*_: object) -> None:
            self.charge(time.perf_counter_ns() - self.began, 1)

        call_before(*private.COMPILE_BEGINS.place(), begin)
        call_before(*private.COMPILE_ENDS.place(), end)

    def watch_jax(self) -> None:
        def listen(event: str, seconds: float, **_: Any) -> None:
            if event.startswith("/jax/core/compile/"):
                with feature("time a compilation"):
                    self.on_jax_event(event, int(seconds * 1e9))

        sys.modules["jax"].monitoring.register_event_duration_secs_listener(listen)

    def on_jax_event(self, event: str, whole: int) -> None:
        start, length = time.perf_counter_ns() - whole, whole
        # Tracing a function includes tracing those that it calls, which were charged before.
        while self.jax_spans and self.jax_spans[-1][0] >= start:
            length -= self.jax_spans.pop()[1]
        self.jax_spans = [*self.jax_spans[-1000:], (start, whole)]
        self.charge(max(length, 0), 1 if "backend_compile" in event else 0)
