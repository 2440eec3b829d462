"""Drives torch.profiler, with the line log beside it."""

from __future__ import annotations

import gzip
import json
import os
import sys
import weakref
from types import ModuleType
from typing import Any

from .compiler import is_compiled
from .folder import Folder, process_rank
from .launcher import LAUNCHER
from .line_log import LineLog
from .patching import call_before
from .recording import CannotRecord, Capture, give_way_to_program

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
    return sys.modules["torch"].utils.data.get_worker_info() is not None


class TorchCapture(Capture):
    # The engine puts the thread's profiler back as it was when a backward pass ends.
    delicate_paths = ("/torch/autograd/", "/torch/_dynamo/convert_frame", "/torch/profiler/")
    is_calling = False

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.profiler: Any = None
        self.has_gpu = False
        self.is_started = False
        self.marker: Any = None
        self.steps: list[int] = []
        self.unfinished_step: int | None = None
        self.lines: LineLog | None = None

    def is_in_use(self) -> bool:
        return "torch.distributed.run" not in sys.modules and not is_loader_worker()

    def warm_up(self) -> None:
        if PROGRAMS_PROFILERS or self.torch.autograd._profiler_enabled():
            raise CannotRecord("the program runs a profiler of its own")
        activity = self.torch.profiler.ProfilerActivity
        self.has_gpu = self.torch.cuda.is_available()
        profiler = self.torch.profiler.profile(
            activities=[activity.CPU, activity.CUDA] if self.has_gpu else [activity.CPU],
            record_shapes=True,
            profile_memory=True,
            with_stack=True,
        )
        TorchCapture.is_calling = True
        try:
            profiler.prepare_trace()
        finally:
            TorchCapture.is_calling = False
        self.profiler = profiler

    def start(self) -> None:
        lines = LineLog()
        if lines.start():
            self.lines = lines
        else:
            LAUNCHER.warn("a debugger or a coverage tool is tracing, so lines will not be exact")
        self.is_started = True
        self.profiler.start_trace()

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
        if self.profiler is None:
            return
        if not is_between_steps and len(self.steps) > 1:
            self.unfinished_step = self.steps[-1]
        if not self.is_started:
            self.profiler.start_trace()  # One that has only warmed up cannot be stopped.
        try:
            self.add_metadata()
        finally:
            self.profiler.stop_trace()

    def add_metadata(self) -> None:
        if self.lines is not None:
            self.profiler.add_metadata("oplens_lines", self.lines.id)
        # PyTorch states the rank only if there was a process group when recording began.
        if (rank := process_rank()) is not None:
            known = self.profiler._get_distributed_info() or {"rank": rank}
            self.profiler.add_metadata_json("distributedInfo", json.dumps(known, default=str))

    def save(self, folder: Folder) -> bool:
        if is_loader_worker():
            return False
        self.profiler.export_chrome_trace(folder.draft("trace.json"))
        if not self.compress(folder.draft("trace.json"), folder.draft("trace.json.gz")):
            return False
        folder.publish(folder.draft("trace.json.gz"), folder.prefix + "trace.json.gz")

        if self.lines is not None:
            with open(folder.draft("lines"), "w", encoding="ascii") as file:
                file.writelines(self.lines.text(is_compiled))
            folder.publish(folder.draft("lines"), f"{self.lines.id}.oplens-lines")
            folder.copy_sources(self.lines.source_files())
        self.profiler = self.lines = None  # The program may run for days without that memory.
        return True

    def compress(self, source: str, target: str) -> bool:
        """False if the trace has no op, as in a process that only starts the ranks."""
        # What follows the last whole step, such as the program's exit, would skew every mean.
        unfinished = f'"ProfilerStep#{self.unfinished_step}"'.encode()
        has_op, ending = False, b""
        if os.path.exists(source):
            with open(source, "rb") as plain, gzip.open(target, "wb", compresslevel=3) as packed:
                while block := plain.read(1 << 22) + plain.readline():
                    has_op = has_op or b'"cpu_op"' in block
                    ending = (ending + block[-4096:])[-4096:]
                    packed.write(block.replace(unfinished, b'"unfinished step"'))
        if b'"traceName"' not in ending:  # PyTorch only logs its failures.
            raise CannotRecord("PyTorch could not write its whole trace. Is the disk full?")
        return has_op

    def leave_to_parent(self) -> None:
        """Or a DataLoader's worker would collect events for as long as it lives."""
        if self.lines is not None:
            self.lines.stop()
        if not self.is_started:
            return
        if self.has_gpu:  # Stopping would call CUDA, which a forked process must not.
            sys.setprofile(None)
            self.torch._C._autograd._enable_record_function(False)
        else:
            self.torch.autograd._disable_profiler()
