"""Under `oplens record`: hooks whichever frameworks the program imports."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .accelerators import is_capturing_graph
from .folder import process_rank
from .launcher import LAUNCHER, Settings
from .loop_calls import JitSteps, ModuleSteps
from .memory_history import MEMORY_HISTORY
from .named_steps import NamedSteps
from .optimizers import OptimizerWatch
from .patching import ImportWatcher, call_before
from .pauses import Pauses
from .recording import Capture, Recording
from .session_capture import SessionCapture
from .step_keeper import Source, StepKeeper
from .torch_capture import TorchCapture, is_loader_worker
from .xplane_capture import JaxCapture, TensorFlowCapture

CAPTURES: dict[str, type[Capture]] = {
    "jax": JaxCapture,
    "torch": TorchCapture,
    "tensorflow": TensorFlowCapture,
}


def capture_in_use(framework: str | None = None) -> Capture:
    names = [name for name in CAPTURES if name in sys.modules and framework in (None, name)]
    if not names:
        raise ValueError(f"import {framework or 'torch, jax or tensorflow'} before recording")
    captures = [CAPTURES[name]() for name in names]
    return next((capture for capture in captures if capture.is_in_use()), captures[-1])


class Automatic:
    def __init__(self) -> None:
        self.settings = Settings()
        self.keeper = StepKeeper(self.settings)
        self.pauses = Pauses(self.charge)
        self.optimizers: OptimizerWatch | None = None
        self.modules: ModuleSteps | None = None
        self.has_framework = False

    def install(self) -> None:
        LAUNCHER.tell("python")
        os.register_at_fork(after_in_child=self.after_fork)
        ImportWatcher(
            {
                "torch": self.on_torch,
                "torch._dynamo.callback": self.pauses.watch_torch_compiler,
                "jax": self.on_jax,
                "tensorflow": self.on_tensorflow,
                "optax": self.expect_steps,
                "keras.src.layers.layer": self.on_keras_layers,
                "keras.src.callbacks.callback_list": self.on_keras,
            }
        ).install()

    def join_late(self) -> None:
        """The program has made its optimizers already."""
        self.keeper = StepKeeper(self.settings)
        self.install()
        if self.optimizers is not None:
            self.optimizers.watch_existing()

    def switch_off(self) -> None:
        self.keeper.switch_off()
        if self.modules is not None:
            self.modules.remove()

    def expect_steps(self, *_: object) -> None:
        self.keeper.expects_steps = True

    def charge(self, activity: str, nanos: int, count: int, frame: FrameType | None) -> None:
        self.keeper.job.charge(activity, nanos, count, frame)

    def after_fork(self) -> None:
        """The child may be a rank. But a profiler that has run does not survive a fork."""
        parent, self.keeper = self.keeper, StepKeeper(self.settings)
        parent.job.sampler.stop()
        inherited = parent.all_recordings()
        self.keeper.may_trace = parent.may_trace and all(each.thread is None for each in inherited)
        self.keeper.is_off, self.keeper.expects_steps = parent.is_off, parent.expects_steps
        if parent.traced is not None:
            parent.traced.cancel_counting()
        if self.optimizers is not None:
            self.optimizers.cycle.stepped.clear()
            self.optimizers.thread = None
        if "torch" in sys.modules and self.settings.is_by_time:
            self.offer_window(TorchCapture(is_timed=True))

    def on_framework(self, name: str, capture: Capture) -> None:
        LAUNCHER.tell("imported", name)
        if self.keeper.is_off:
            return
        if not self.has_framework:
            self.has_framework = True
            self.pauses.watch_collector()
            self.watch_errors_of_threads()
            self.keeper.arrange_finish()
            self.keeper.job.sampler.start()
            if name_of_step := self.settings.step_function:
                NamedSteps(name_of_step, self.on_named_steps).install()
        self.offer_window(capture)

    def watch_errors_of_threads(self) -> None:
        call_before(
            threading, "excepthook", lambda each: self.keeper.job.note_error(each.exc_value)
        )

    def offer_window(self, capture: Capture) -> None:
        if self.keeper.may_trace and not self.keeper.is_off and self.keeper.watch is None:
            # Its length is fixed, so there is no telling how many calls it would have to hold.
            capture.traces_python = not isinstance(capture, TorchCapture)
            # JAX's programs load their data with the other frameworks.
            is_preferred = isinstance(capture, JaxCapture)
            self.keeper.window.offer(Recording(capture, self.settings), is_preferred)

    def on_named_steps(self, count: int) -> None:
        if not is_capturing_graph() and not is_loader_worker():
            self.keeper.on_steps(Source.NAMED, capture_in_use, count)

    def on_torch(self, torch: ModuleType) -> None:
        if self.settings.keeps_memory_history:
            MEMORY_HISTORY.start_with_cuda(torch, self.settings.folder)
        self.expect_steps()
        self.on_framework("PyTorch", TorchCapture(is_timed=True))
        if self.keeper.is_off or self.settings.step_function:
            return
        self.modules = ModuleSteps(functools.partial(self.on_torch_steps, Source.MODULE))
        on_steps = functools.partial(self.on_torch_steps, Source.OPTIMIZER)
        self.optimizers = OptimizerWatch(self.on_optimizer_made, on_steps)
        self.optimizers.install()

    def on_optimizer_made(self) -> None:
        if self.modules is not None:
            self.modules.remove()
        self.on_torch_steps(Source.OPTIMIZER, 0)
        recording = self.keeper.recording()
        if recording is not None and process_rank() is not None and recording.steps_passed == 0:
            recording.join()

    def on_torch_steps(self, source: Source, count: int) -> None:
        if not is_loader_worker() and not is_capturing_graph():
            self.keeper.on_steps(source, TorchCapture, count)

    def on_jax(self, jax: ModuleType) -> None:
        self.on_framework("JAX", JaxCapture())

        def on_result(result: Any) -> None:
            """JAX runs behind its caller, so a traced step must wait for the work that it began."""
            traced = self.keeper.traced
            if traced is not None and traced.needs_finished_work():
                jax.block_until_ready(result)

        def on_steps(count: int) -> None:
            self.keeper.on_steps(Source.JIT, JaxCapture, count)

        self.pauses.watch_jax_compiler(jax)
        JitSteps(self.expect_steps, on_steps, on_result).install(jax)

    def on_keras_layers(self, layers: ModuleType) -> None:
        call_before(layers.Layer, "__init__", self.expect_steps)

    def on_keras(self, callbacks: ModuleType) -> None:
        def capture() -> Capture:
            backend = sys.modules["keras"].backend.backend()
            return CAPTURES.get(backend, TensorFlowCapture)()

        def on_start(*_: object) -> None:
            self.keeper.on_steps(Source.KERAS, capture, 0)

        def on_batch(*_: object) -> None:
            self.keeper.on_steps(Source.KERAS, capture, 1)

        call_before(callbacks.CallbackList, "on_train_begin", on_start)
        call_before(callbacks.CallbackList, "on_train_batch_end", on_batch)

    def on_tensorflow(self, _tensorflow: ModuleType) -> None:
        self.on_framework("TensorFlow", TensorFlowCapture())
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
        self.keeper.on_steps(Source.SESSION, SessionCapture, 0)
        recording = self.keeper.recording()
        capture = recording.capture if recording and recording.is_recording() else None
        if isinstance(capture, SessionCapture) and recording and recording.is_own_thread():
            result = capture.trace(graph, run, options, metadata)
        else:
            result = run(options, metadata)
        self.keeper.on_steps(Source.SESSION, SessionCapture, 1)
        return result
