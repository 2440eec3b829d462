"""Under `oplens record`: hooks whichever frameworks the program imports."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .folder import process_rank
from .launcher import LAUNCHER, Settings
from .optimizers import OptimizerWatch
from .patching import ImportWatcher
from .recording import Capture, Recording, Stage
from .session_capture import SessionCapture
from .torch_capture import TorchCapture, is_loader_worker
from .window import Window
from .xplane_capture import JaxCapture, TensorFlowCapture


class Automatic:
    """A process makes one recording. A framework that shows steps wins over a window of time."""

    def __init__(self) -> None:
        self.settings = Settings()
        self.window = Window()
        self.by_steps: Recording | None = None
        self.optimizers: OptimizerWatch | None = None
        self.is_off = False

    def install(self) -> None:
        LAUNCHER.tell("python")
        os.register_at_fork(after_in_child=self.after_fork)
        ImportWatcher(
            {"torch": self.on_torch, "jax": self.on_jax, "tensorflow": self.on_tensorflow}
        ).install()

    def switch_off(self) -> None:
        self.is_off = True
        self.window.cancel()
        if self.by_steps is not None:
            self.by_steps.abandon()

    def after_fork(self) -> None:
        """The child may be a rank. But a profiler that has run does not survive a fork."""
        inherited = [*self.window.candidates, *filter(None, [self.by_steps])]
        self.is_off |= any(recording.thread is not None for recording in inherited)
        self.window, self.by_steps = Window(), None
        if self.optimizers is not None:
            self.optimizers.cycle.stepped.clear()
            self.optimizers.thread = None
        elif "torch" in sys.modules and not self.is_off:
            self.offer_window(TorchCapture())

    def offer_window(self, capture: Capture) -> None:
        if not self.is_off and self.by_steps is None:
            is_preferred = isinstance(
                capture, JaxCapture
            )  # Its programs load data with the others.
            self.window.offer(Recording(capture, self.settings), is_preferred)

    def recording_by_steps(self, make_capture: Callable[[], Capture]) -> Recording:
        if self.by_steps is None:
            self.window.cancel()
            self.by_steps = Recording(make_capture(), self.settings)
            if self.is_off:
                self.by_steps.abandon()
        return self.by_steps

    def on_jax(self, _jax: ModuleType) -> None:
        LAUNCHER.tell("imported", "JAX")
        self.offer_window(JaxCapture())

    def on_torch(self, _torch: ModuleType) -> None:
        LAUNCHER.tell("imported", "PyTorch")
        if self.settings.seconds is not None:
            self.offer_window(TorchCapture())
            return
        self.optimizers = OptimizerWatch(self.on_optimizer_made, self.on_optimizer_steps)
        self.optimizers.install()

    def on_optimizer_made(self) -> None:
        if process_rank() is not None and not is_loader_worker():
            self.recording_by_steps(TorchCapture).join()
        self.on_optimizer_steps(0)

    def on_optimizer_steps(self, count: int) -> None:
        recording = self.recording_by_steps(TorchCapture)
        if recording.stage is Stage.OVER or not isinstance(recording.capture, TorchCapture):
            if self.optimizers is not None:
                self.optimizers.is_off = True
            return
        if is_loader_worker():
            recording.abandon()
        recording.step(count)

    def on_tensorflow(self, _tensorflow: ModuleType) -> None:
        LAUNCHER.tell("imported", "TensorFlow")
        self.offer_window(TensorFlowCapture())
        if self.settings.seconds is not None:
            return
        base = sys.modules["tensorflow.python.client.session"].BaseSession
        run = base.run

        @functools.wraps(run)
        def watched_run(
            session: Any,
            fetches: Any,
            feed_dict: Any = None,
            options: Any = None,
            run_metadata: Any = None,
        ) -> Any:
            call = functools.partial(run, session, fetches, feed_dict)
            return self.run_session(session.graph, call, options, run_metadata)

        base.run = watched_run

    def run_session(
        self, graph: Any, run: Callable[[Any, Any], Any], options: Any, metadata: Any
    ) -> Any:
        recording = self.recording_by_steps(SessionCapture)
        capture = recording.capture
        is_ours = recording.thread in (None, threading.get_ident())
        if not isinstance(capture, SessionCapture) or not is_ours:
            return run(options, metadata)
        if recording.steps_passed == 0:
            recording.step(0)
        if recording.is_recording():
            result = capture.trace(graph, run, options, metadata)
        else:
            result = run(options, metadata)
        recording.step()
        return result
