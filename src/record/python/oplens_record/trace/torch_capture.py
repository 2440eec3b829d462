"""Drives torch.profiler, with the line log beside it."""

from __future__ import annotations

import inspect
import json
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

from ..base import private
from ..base.accelerators import (
    is_capturing_graph,
    torch_accelerator,
    torch_may_start_accelerator,
    torch_version,
)
from ..base.compiler import is_compiled
from ..base.folder import Folder
from ..base.guard import Guard
from ..base.launcher import LAUNCHER, feature
from ..base.patching import call_before
from ..base.process import is_loader_worker, is_torchrun, process_rank
from ..base.threads import OWN_THREADS
from .call_log import CallLog
from .capture import CannotRecord, MarkingCapture
from .line_log import LineLog
from .memory_history import MEMORY_HISTORY
from .recording import give_way_to_program
from .torch_trace import TraceCopier
from .wrapper_log import WrapperLog

LONGEST_WAIT_FOR_DEVICE = 60.0  # Seconds.
NO_DEVICE_WORK = (
    "the program uses a GPU, but PyTorch's profiler saw no work on it. If the steps run there, the "
    "profiler could not attach: stop nsys, ncu or DCGM, and run with KINETO_LOG_LEVEL=2 to see why"
)
# Those that are on or warming up, by id. A WeakSet would run Python whenever one is collected.
PROGRAMS_PROFILERS: dict[int, weakref.ref[Any]] = {}


def watch_torch_profilers() -> None:
    """torch.profiler is built on these."""
    module = sys.modules["torch.autograd.profiler"]

    def on_start(profiler: Any) -> None:
        if not TorchCapture.is_calling:
            PROGRAMS_PROFILERS[id(profiler)] = weakref.ref(profiler)
            give_way_to_program()

    def on_end(profiler: Any, *_: object) -> None:
        PROGRAMS_PROFILERS.pop(id(profiler), None)

    for kind, start in ((module.emit_nvtx, "__enter__"), private.PREPARE_TRACE.place()):
        call_before(kind, start, on_start)
        call_before(kind, "__exit__", on_end)


def has_profiler_option(name: str) -> bool:
    options = private.PROFILER_OPTIONS.find()
    return options is not None and name in (inspect.getdoc(options.__init__) or "")


def can_profile_all_threads() -> bool:
    return has_profiler_option("profile_all_threads")


class TorchCapture(MarkingCapture):
    """It drives the profiler under torch.profiler, which would import the compiler as it starts."""

    # The engine puts the thread's profiler back as it was when a backward pass ends.
    delicate_paths = (
        "/torch/autograd/",
        "/torch/_dynamo/convert_frame",
        "/torch/profiler/",
        "/torch/cuda/graphs",
    )
    is_calling = False

    def __init__(self, needs_all_threads: Callable[[], bool] = bool) -> None:
        self.torch = sys.modules["torch"]
        self.needs_all_threads = needs_all_threads  # It is asked as the profiler warms up.
        self.made_at = time.monotonic()
        self.profiler: Any = None
        self.accelerator: str | None = None
        self.is_started = False
        self.steps: list[int] = []
        self.unfinished_step: int | None = None
        self.lines: LineLog | None = None
        self.wrappers = WrapperLog()
        self.own_threads: set[int] = set()  # Those at the start and the end.

    def is_in_use(self) -> bool:
        if is_torchrun() or is_loader_worker():
            return False
        has_waited = time.monotonic() - self.made_at > LONGEST_WAIT_FOR_DEVICE
        return bool(torch_accelerator()) or has_waited or not torch_may_start_accelerator()

    def may_be_touched(self) -> bool:
        return not is_capturing_graph()

    def warm_up(self) -> None:
        is_any_alive = any(each() is not None for each in list(PROGRAMS_PROFILERS.values()))
        if is_any_alive or private.IS_PROFILING():
            raise CannotRecord("the program runs a profiler of its own")
        self.accelerator = torch_accelerator()
        self.profiler = self.torch.autograd.profiler.profile(
            record_shapes=True, profile_memory=True, use_kineto=True, **self.options()
        )
        TorchCapture.is_calling = True
        try:
            private.PREPARE_TRACE(self.profiler)
        finally:
            TorchCapture.is_calling = False

    def options(self) -> dict[str, Any]:
        """Those that only some versions of PyTorch have."""
        options: dict[str, Any] = {}
        if self.accelerator == "cuda" and torch_version() < (2, 4):
            options["use_cuda"] = True
        elif self.accelerator is not None:
            options["use_device"] = self.accelerator
        wanted = {
            "profile_all_threads": self.needs_all_threads(),
            "enable_cuda_sync_events": self.accelerator == "cuda",  # They say what a wait was for.
        }
        if config := {name: True for name in wanted if wanted[name] and has_profiler_option(name)}:
            options["experimental_config"] = private.PROFILER_OPTIONS(**config)
        return options

    def start(self) -> None:
        self.wrappers.start()
        lines = LineLog(calls=CallLog(keeps_frames=not self.traces_python))
        self.lines = lines
        if not lines.start():
            self.lines = None
            LAUNCHER.warn("a debugger or a coverage tool is tracing, so lines will not be exact")
        self.own_threads = set(OWN_THREADS.values())
        self.profiler.with_stack = self.traces_python
        private.START_TRACE(self.profiler)
        self.is_started = True

    def step_marker(self, number: int) -> Any:
        self.steps.append(number)
        return self.torch.profiler.record_function(f"ProfilerStep#{number}")

    def stop(self, awaits_device: bool) -> None:
        if self.marker is not None and len(self.steps) > 1:
            self.unfinished_step = self.steps[-1]
        self.end_step()
        self.wrappers.stop()
        if self.lines is not None:
            self.lines.stop()
        if self.lines is not None and self.lines.calls is not None:
            self.lines.calls.close()
        if self.profiler is None:
            return
        self.own_threads.update(list(OWN_THREADS.values()))
        if not self.is_started:
            with Guard():  # It may have started, just before a signal came.
                private.START_TRACE(self.profiler)  # One that has only warmed up cannot be stopped.
            self.is_started = True
        self.add_metadata()
        if awaits_device and self.accelerator is not None:
            getattr(self.torch, self.accelerator).synchronize()
        self.profiler.use_device, self.profiler.use_cuda = None, False  # Or it would wait too.
        try:
            self.profiler.__exit__(None, None, None)
        finally:
            # A signal that came while the profiler stopped keeps PyTorch from noting that.
            if note_off := private.NOTE_PROFILER_OFF.find():
                note_off()

    def add_metadata(self) -> None:
        members: dict[str, Any] = {"record_shapes": 1, "profile_memory": 1, "with_stack": 1}
        if self.lines is not None:
            members["oplens_lines"] = self.lines.id
        if (rank := process_rank()) is not None:
            members["distributedInfo"] = {"rank": rank}
            with feature("note the process groups"):
                members["distributedInfo"] = private.DISTRIBUTED_INFO(None) or {"rank": rank}
        with feature("note the trace's rank and its line log"):
            for name, value in members.items():
                private.ADD_METADATA(name, json.dumps(value, default=str))

    def save(self, folder: Folder) -> bool:
        if is_loader_worker():
            return False
        plain, packed = folder.draft("trace.json"), folder.draft("trace.json.gz")
        self.profiler.export_chrome_trace(plain)
        calls = self.lines.calls if self.lines is not None else None
        copier = TraceCopier(plain, calls, self.wrappers, self.unfinished_step, self.own_threads)
        if not copier.copy_to(packed):
            return False
        folder.publish(packed, folder.prefix + "trace.json.gz")
        if self.accelerator is not None and not copier.has_device_work:
            LAUNCHER.tell("deviceless")
            LAUNCHER.warn(NO_DEVICE_WORK)

        if self.lines is not None:
            with open(folder.draft("lines"), "w", encoding="ascii") as file:
                file.writelines(self.lines.text(is_compiled))
            folder.publish(folder.draft("lines"), f"{self.lines.id}.oplens-lines")
            folder.copy_sources(self.lines.source_files())
        folder.copy_sources(self.wrappers.files)
        MEMORY_HISTORY.save(folder)
        self.wrappers = WrapperLog()
        self.profiler = self.lines = None  # The program may run for days without that memory.
        return True

    def leave_to_parent(self) -> None:
        """Or a DataLoader's worker would collect events for as long as it lives."""
        self.wrappers.stop()
        if self.lines is not None:
            self.lines.stop()
        if not self.is_started:
            return
        if self.accelerator:  # Stopping would call its driver, which a forked process must not.
            sys.setprofile(None)
            private.ENABLE_OP_HOOKS(False)
        else:
            private.DISABLE_PROFILER()
