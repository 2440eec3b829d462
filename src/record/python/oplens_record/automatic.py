"""Under `oplens record`: hooks whichever frameworks the program imports."""

from __future__ import annotations

import _thread
import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from .base import private
from .base.accelerators import has_jax_started, is_capturing_graph
from .base.compiler import uncompiled
from .base.launcher import LAUNCHER, Settings, feature
from .base.patching import Hook, ImportWatcher, call_before, run_hooks, wrap
from .base.process import is_loader_worker, process_rank
from .base.user_code import frames_from, is_own_file
from .log.compiler_notes import CompilerNotes
from .log.light_log import STARTUP
from .log.pauses import COLLECTIONS, Compilations
from .log.phases import EVAL_MODE
from .log.stalls import STACK_TIMER, keep_flight_recorder_on
from .log.torch_settings import ANOMALY_MODE
from .log.worker import Worker
from .step_keeper import Source, StepKeeper
from .steps.jit import JitSteps
from .steps.modules import ModuleSteps
from .steps.named import NamedSteps
from .steps.optimizers import OptimizerWatch
from .trace.capture import Capture
from .trace.memory_history import MEMORY_HISTORY, SAVING
from .trace.recording import Recording
from .trace.session_capture import SessionCapture
from .trace.torch_capture import TorchCapture, can_profile_all_threads
from .trace.xplane_capture import JaxCapture, TensorFlowCapture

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
        self.compilations = Compilations(lambda *cost: self.keeper.job.charge_compilation(*cost))
        self.optimizers: OptimizerWatch | None = None
        self.modules: ModuleSteps | None = None
        self.has_framework = False
        self.is_forked = False

    def install(self) -> None:
        LAUNCHER.tell("python")
        os.register_at_fork(after_in_child=self.after_fork)
        # Another interpreter of this process could not end while a thread of ours ran in it.
        if getattr(_thread, "_is_main_interpreter", lambda: True)():
            with feature("sample the program's start"):
                self.keeper.job.sampler.start()
        timing, counting = "time compilations", "find the steps"
        ImportWatcher(
            Hook("torch", SAVING, self.keep_memory_history),
            Hook("torch", "turn the flight recorder on", self.keep_flight_recorder_on),
            Hook("torch", "record PyTorch", self.on_torch),
            Hook("torch", "tell evaluation from training", EVAL_MODE.install),
            Hook("torch", "see anomaly detection", ANOMALY_MODE.install),
            Hook(private.WORKER_BEGINS.module, "sample a loader's workers", self.watch_loaders),
            Hook("multiprocessing.util", "sample the start of a child", self.watch_children),
            Hook(private.COMPILE_BEGINS.module, timing, self.compilations.watch_torch),
            *CompilerNotes(lambda: self.keeper.job).hooks(),
            Hook("jax", "record JAX", lambda: self.on_framework("JAX", JaxCapture())),
            Hook("jax", timing, self.compilations.watch_jax),
            Hook("jax", counting, self.watch_jitted_functions),
            Hook("optax", counting, self.expect_steps),
            Hook("tensorflow", "record TensorFlow", self.on_tensorflow),
            Hook("tensorflow", "record a Session", self.watch_sessions),
            Hook(private.KERAS_NEW_LAYER.module, counting, self.watch_keras_layers),
            Hook(private.KERAS_FIT_BEGINS.module, counting, self.watch_keras_batches),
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

    def after_fork(self) -> None:
        """The child may be a rank. But a profiler that has run does not survive a fork."""
        parent, self.keeper = self.keeper, StepKeeper(self.settings)
        parent.job.sampler.stop()
        inherited = parent.all_recordings()
        self.keeper.may_trace = parent.may_trace and all(each.thread is None for each in inherited)
        self.keeper.is_off, self.keeper.expects_steps = parent.is_off, parent.expects_steps
        self.is_forked = True
        self.keeper.is_starting = parent.is_starting and parent.job.steps() == 0
        if self.keeper.is_starting:
            startup = dict(parent.job.scribe.log.outside.get(STARTUP, {}))
            self.keeper.job.scribe.log.add_outside(STARTUP, startup)
        if parent.traced is not None:
            parent.traced.cancel_counting()
        if self.optimizers is not None:
            self.optimizers.after_fork()
        if "torch" in sys.modules and self.settings.is_by_time:
            self.offer_window(TorchCapture(lambda: True))

    def watch_children(self) -> None:
        sys.modules["multiprocessing.util"].register_after_fork(self, Automatic.on_child_process)

    def on_child_process(self) -> None:
        """It may become a rank. Other forks get no thread, since they may go on to do anything."""
        if self.keeper.is_starting and not self.keeper.is_off and not is_loader_worker():
            self.keeper.job.sampler.start()

    def watch_loaders(self) -> None:
        call_before(*private.WORKER_BEGINS.place(), self.become_worker)
        call_before(*private.WORKERS_HAVE_STARTED.place(), self.on_workers_started)

    def on_workers_started(self, batches: int, processes: tuple[int, ...]) -> None:
        """`batches` is the id of the loader's iterator."""
        frames = frames_from(sys._getframe())
        caller = next(each for each in frames if not is_own_file(each.f_code.co_filename))
        iterator = caller.f_locals.get("self")
        dataset = getattr(iterator, private.LOADER_DATASET, None)
        self.keeper.job.note_workers(batches if dataset is None else id(dataset), len(processes))

    def become_worker(self) -> None:
        keeper, parent = self.keeper, sys.modules["multiprocessing"].parent_process()
        if keeper.is_off or parent is None or LAUNCHER.folder is None:
            return
        keeper.job.end(keeper.job.sampler.stop)
        keeper.is_off = True
        keeper.window.cancel()
        imports = {} if self.is_forked else keeper.job.scribe.log.outside.get(STARTUP, {})
        Worker(LAUNCHER.folder, parent.pid, self.settings.least_stall, imports).start()

    def on_framework(self, name: str, capture: Capture) -> None:
        LAUNCHER.tell("imported", name)
        if self.keeper.is_off:
            return
        if not self.has_framework:
            self.has_framework = True
            LAUNCHER.tell("interpreter", sys.executable)
            COLLECTIONS.install()
            call_before(threading, "excepthook", self.on_error_of_thread)
            if self.keeper.watch is not None:
                STACK_TIMER.install()
            self.keeper.start_log()
            if name_of_step := self.settings.step_function:
                NamedSteps(name_of_step, self.on_named_call, self.on_named_return).install()
        self.offer_window(capture)

    def on_error_of_thread(self, details: threading.ExceptHookArgs) -> None:
        self.keeper.job.note_error(details.exc_value)

    def offer_window(self, capture: Capture) -> None:
        if self.keeper.may_trace and not self.keeper.is_off and self.keeper.watch is None:
            # Its length is fixed, so there is no telling how many calls it would have to hold.
            capture.traces_python = not isinstance(capture, TorchCapture)
            # JAX's programs load their data with the other frameworks.
            is_preferred = isinstance(capture, JaxCapture)
            self.keeper.window.offer(Recording(capture, self.settings), is_preferred)

    def may_take_steps(self) -> bool:
        return not is_loader_worker() and not is_capturing_graph()

    @uncompiled
    def on_named_call(self) -> None:
        if self.may_take_steps():
            self.keeper.on_steps(Source.NAMED, capture_in_use, 0)

    @uncompiled
    def on_named_return(self, result: Any) -> None:
        if has_jax_started():
            self.await_jax(result)
        if self.may_take_steps():
            self.keeper.on_steps(Source.NAMED, capture_in_use, 1, goes_on=False)

    def keep_memory_history(self) -> None:
        if self.settings.keeps_memory_history:
            MEMORY_HISTORY.start_with_cuda(self.settings.folder)

    def keep_flight_recorder_on(self) -> None:
        if self.keeper.watch is not None:
            keep_flight_recorder_on()

    def on_torch(self) -> None:
        self.expect_steps()
        self.on_framework("PyTorch", TorchCapture(lambda: True))
        if self.keeper.is_off or self.settings.step_function:
            return
        on_steps = functools.partial(self.on_torch_steps, Source.OPTIMIZER)
        watch = self.optimizers = OptimizerWatch(self.on_optimizer_made, on_steps)
        EVAL_MODE.optimizers = watch.cycle.optimizers
        run_hooks(
            [
                Hook("torch", "find steps by the calls of modules", self.watch_modules),
                Hook("torch", "find steps by the calls of optimizers", watch.watch_optimizers),
                Hook("torch", "see backward passes", watch.watch_backward_passes),
                Hook("torch", "see the replays of graphs", watch.watch_replays),
                Hook("torch", "see the steps that a scaler skips", watch.watch_scalers),
            ]
        )

    def watch_modules(self) -> None:
        self.modules = ModuleSteps(functools.partial(self.on_torch_steps, Source.MODULE))

    def on_optimizer_made(self) -> None:
        if self.modules is not None:
            self.modules.remove()
        self.on_torch_steps(Source.OPTIMIZER, 0)
        recording = self.keeper.recording()
        if recording is not None and process_rank() is not None and recording.steps_passed == 0:
            recording.join()

    def on_torch_steps(self, source: Source, count: int) -> None:
        if self.may_take_steps():
            self.keeper.on_steps(source, self.torch_capture, count)

    def torch_capture(self) -> Capture:
        return TorchCapture(self.needs_all_threads)

    def needs_all_threads(self) -> bool:
        if self.optimizers is None or not self.optimizers.is_forward_elsewhere:
            return False
        if not can_profile_all_threads():
            LAUNCHER.warn(
                "the forward pass runs on another thread than the optimizer, and this version of "
                "PyTorch records only one. The trace lacks the forward ops"
            )
        return True

    def await_jax(self, result: Any) -> None:
        """JAX runs behind its caller, so a traced step must wait for the work that it began."""
        traced = self.keeper.traced
        if traced is not None and traced.needs_finished_work():
            with feature("wait for the result of a step"):
                sys.modules["jax"].block_until_ready(result)

    def watch_jitted_functions(self) -> None:
        def on_steps(count: int) -> None:
            self.keeper.on_steps(Source.JIT, JaxCapture, count)

        if not self.settings.step_function:
            JitSteps(self.expect_steps, on_steps, self.await_jax).install()

    def watch_keras_layers(self) -> None:
        call_before(*private.KERAS_NEW_LAYER.place(), self.expect_steps)

    def watch_keras_batches(self) -> None:
        def capture() -> Capture:
            backend = sys.modules["keras"].backend.backend()
            return CAPTURES.get(backend, TensorFlowCapture)()

        def on_start(*_: object) -> None:
            self.keeper.on_steps(Source.KERAS, capture, 0)

        def on_batch(*_: object) -> None:
            self.keeper.on_steps(Source.KERAS, capture, 1)

        call_before(*private.KERAS_BATCH_ENDS.place(), on_batch)
        call_before(*private.KERAS_FIT_BEGINS.place(), on_start)

    def on_tensorflow(self) -> None:
        self.on_framework("TensorFlow", TensorFlowCapture())

    def watch_sessions(self) -> None:
        def wrapper_of(run: Callable[..., Any]) -> Callable[..., Any]:
            def watched_run(
                session: Any,
                fetches: Any,
                feed_dict: Any = None,
                options: Any = None,
                run_metadata: Any = None,
            ) -> Any:
                call = functools.partial(run, session, fetches, feed_dict)
                return self.run_session(session.graph, call, options, run_metadata)

            return watched_run

        wrap(*private.TF_SESSION_RUN.place(), wrapper_of)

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
