"""Drives torch.profiler, with the line log beside it."""

from __future__ import annotations

import inspect
import json
import os
import sys
import time
import weakref
from types import ModuleType
from typing import Any

from .accelerators import is_capturing_graph, torch_accelerator, torch_may_start_accelerator
from .call_log import CallLog
from .compiler import is_compiled
from .folder import Folder, process_rank
from .launcher import LAUNCHER
from .line_log import LineLog
from .memory_history import MEMORY_HISTORY
from .patching import call_before
from .recording import CannotRecord, Capture, give_way_to_program
from .threads import OWN_THREADS
from .torch_trace import TraceCopier

LONGEST_WAIT_FOR_DEVICE = 60.0  # Seconds.
PROGRAMS_PROFILERS: weakref.WeakSet[Any] = weakref.WeakSet()  # Those that are on, or warming up.


def watch_torch_profilers(module: ModuleType) -> None:
    """`module` is torch.autograd.profiler, on which torch.profiler is built."""

    def on_start(profiler: Any) -> None:
        if not TorchCapture.is_calling:
            PROGRAMS_PROFILERS.add(profiler)
            give_way_to_program()

    def on_end(profiler: Any, *_: object) -> None:
        PROGRAMS_PROFILERS.discard(profiler)

    for name, start in (("profile", "_prepare_trace"), ("emit_nvtx", "__enter__")):
        call_before(getattr(module, name), start, on_start)
        call_before(getattr(module, name), "__exit__", on_end)


def is_loader_worker() -> bool:
    """Also true of a spawned process until it has been told what it is for."""
    processes = sys.modules.get("multiprocessing.process")
    process = processes.current_process() if processes else None
    target = getattr(getattr(process, "_target", None), "__module__", None) or ""
    return getattr(process, "_inheriting", False) or target.startswith("torch.utils.data")


def is_torchrun() -> bool:
    main = getattr(sys.modules.get("__main__"), "__spec__", None)
    name = "torch.distributed.run"
    return name in sys.modules or getattr(main, "name", None) == name


class TorchCapture(Capture):
    """It drives the profiler under torch.profiler, which would import the compiler as it starts."""

    # The engine puts the thread's profiler back as it was when a backward pass ends.
    delicate_paths = (
        "/torch/autograd/",
        "/torch/_dynamo/convert_frame",
        "/torch/profiler/",
        "/torch/cuda/graphs",
    )
    is_calling = False

    def __init__(self, is_timed: bool = False) -> None:
        self.torch = sys.modules["torch"]
        self.is_timed = is_timed
        self.made_at = time.monotonic()
        self.profiler: Any = None
        self.accelerator: str | None = None
        self.is_started = False
        self.marker: Any = None
        self.steps: list[int] = []
        self.unfinished_step: int | None = None
        self.lines: LineLog | None = None
        self.own_threads: set[int] = set()  # Those at the start, which may end before the save.

    def is_in_use(self) -> bool:
        if is_torchrun() or is_loader_worker():
            return False
        has_waited = time.monotonic() - self.made_at > LONGEST_WAIT_FOR_DEVICE
        return bool(torch_accelerator()) or has_waited or not torch_may_start_accelerator()

    def may_be_touched(self) -> bool:
        return not is_capturing_graph()

    def warm_up(self) -> None:
        if PROGRAMS_PROFILERS or self.torch.autograd._profiler_enabled():
            raise CannotRecord("the program runs a profiler of its own")
        self.accelerator = torch_accelerator()
        if self.accelerator == "cuda":  # CUPTI can crash if it is torn down beside a CUDA graph.
            os.environ.setdefault("TEARDOWN_CUPTI", "0")
        profiler = self.torch.autograd.profiler.profile(
            record_shapes=True, profile_memory=True, use_kineto=True, **self.options()
        )
        TorchCapture.is_calling = True
        try:
            profiler._prepare_trace()
        finally:
            TorchCapture.is_calling = False
        self.profiler = profiler

    def options(self) -> dict[str, Any]:
        """Those that only some versions of PyTorch have."""
        options: dict[str, Any] = {}
        version = tuple(map(int, self.torch.__version__.split(".")[:2]))
        if self.accelerator == "cuda" and version < (2, 4):
            options["use_cuda"] = True
        elif self.accelerator is not None:
            options["use_device"] = self.accelerator
        configuration = self.torch._C._profiler._ExperimentalConfig
        if self.is_timed and "profile_all_threads" in (
            inspect.getdoc(configuration.__init__) or ""
        ):
            options["experimental_config"] = configuration(profile_all_threads=True)
        return options

    def start(self) -> None:
        lines = LineLog(calls=CallLog(keeps_frames=not self.traces_python))
        if lines.start():
            self.lines = lines
        else:
            LAUNCHER.warn("a debugger or a coverage tool is tracing, so lines will not be exact")
        self.is_started = True
        self.own_threads = set(OWN_THREADS.values())
        self.profiler.with_stack = self.traces_python
        self.profiler._start_trace()

    def begin_step(self, number: int) -> None:
        self.end_step()
        self.steps.append(number)
        self.marker = self.torch.profiler.record_function(f"ProfilerStep#{number}")
        self.marker.__enter__()

    def end_step(self) -> None:
        marker, self.marker = self.marker, None
        if marker is not None:
            marker.__exit__(None, None, None)

    def stop(self, is_between_steps: bool) -> None:
        self.end_step()
        if self.lines is not None:
            self.lines.stop()
        if self.lines is not None and self.lines.calls is not None:
            self.lines.calls.close()
        if self.profiler is None:
            return
        if not is_between_steps and len(self.steps) > 1:
            self.unfinished_step = self.steps[-1]
        if not self.is_started:
            self.profiler._start_trace()  # One that has only warmed up cannot be stopped.
        try:
            self.add_metadata()
        finally:
            self.profiler.__exit__(None, None, None)

    def add_metadata(self) -> None:
        members: dict[str, Any] = {"record_shapes": 1, "profile_memory": 1, "with_stack": 1}
        if self.lines is not None:
            members["oplens_lines"] = self.lines.id
        if (rank := process_rank()) is not None:
            group = self.torch.profiler.profile._get_distributed_info(None)
            members["distributedInfo"] = group or {"rank": rank}
        for name, value in members.items():
            self.torch.autograd._add_metadata_json(name, json.dumps(value, default=str))

    def save(self, folder: Folder) -> bool:
        if is_loader_worker():
            return False
        plain, packed = folder.draft("trace.json"), folder.draft("trace.json.gz")
        self.profiler.export_chrome_trace(plain)
        calls = self.lines.calls if self.lines is not None else None
        threads = self.own_threads.union(OWN_THREADS.values())
        if not TraceCopier(plain, calls, self.unfinished_step, threads).copy_to(packed):
            return False
        folder.publish(packed, folder.prefix + "trace.json.gz")

        if self.lines is not None:
            with open(folder.draft("lines"), "w", encoding="ascii") as file:
                file.writelines(self.lines.text(is_compiled))
            folder.publish(folder.draft("lines"), f"{self.lines.id}.oplens-lines")
            folder.copy_sources(self.lines.source_files())
        MEMORY_HISTORY.save(folder)
        self.profiler = self.lines = None  # The program may run for days without that memory.
        return True

    def leave_to_parent(self) -> None:
        """Or a DataLoader's worker would collect events for as long as it lives."""
        if self.lines is not None:
            self.lines.stop()
        if not self.is_started:
            return
        if self.accelerator:  # Stopping would call its driver, which a forked process must not.
            sys.setprofile(None)
            self.torch._C._autograd._enable_record_function(False)
        else:
            self.torch.autograd._disable_profiler()
