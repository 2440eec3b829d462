"""Times the collector's pauses and the compilers' work, which samples would miss or miscount."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .patching import call_before

# It takes an activity, its nanoseconds, its count, and the frame that caused it if that matters.
Charge = Callable[[str, int, int, "FrameType | None"], None]
NOTABLE_PAUSE_NS = 1_000_000


class Pauses:
    is_collecting = False  # Until the pause has been charged.

    def __init__(self, charge: Charge) -> None:
        self.charge = charge
        self.collection_began = 0
        self.compilation_began = 0
        self.jax_spans: list[tuple[int, int]] = []  # The latest ones' starts and lengths.

    def watch_collector(self) -> None:
        gc.callbacks.append(self.on_collection)

    def on_collection(self, phase: str, _details: dict[str, int]) -> None:
        if phase == "start":
            Pauses.is_collecting = True
            self.collection_began = time.perf_counter_ns()
            return
        length = time.perf_counter_ns() - self.collection_began
        frame = sys._getframe().f_back if length > NOTABLE_PAUSE_NS else None
        is_asked_for = frame is not None and "collect" in frame.f_code.co_names
        self.charge("collect" if is_asked_for else "gc", length, 1, frame)
        Pauses.is_collecting = False

    def watch_torch_compiler(self, callbacks: ModuleType) -> None:
        """Callbacks that are registered would be lost when the program resets the compiler."""

        def begin(*_: object) -> None:
            self.compilation_began = time.perf_counter_ns()

        def end(*_: object) -> None:
            length = time.perf_counter_ns() - self.compilation_began
            self.charge("compile", length, 1, sys._getframe())

        call_before(callbacks.CompilationCallbackHandler, "run_start_callbacks", begin)
        call_before(callbacks.CompilationCallbackHandler, "run_end_callbacks", end)

    def watch_jax_compiler(self, jax: ModuleType) -> None:
        jax.monitoring.register_event_duration_secs_listener(self.on_jax_event)

    def on_jax_event(self, event: str, seconds: float, **_: Any) -> None:
        if not event.startswith("/jax/core/compile/"):
            return
        whole = length = int(seconds * 1e9)
        start = time.perf_counter_ns() - whole
        # Tracing a function includes tracing those that it calls, which were charged before.
        while self.jax_spans and self.jax_spans[-1][0] >= start:
            length -= self.jax_spans.pop()[1]
        self.jax_spans = [*self.jax_spans[-1000:], (start, whole)]
        count = 1 if "backend_compile" in event else 0
        self.charge("compile", max(length, 0), count, sys._getframe())
