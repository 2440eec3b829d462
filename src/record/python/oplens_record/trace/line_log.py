"""Logs when each thread moves to another line of the user's code."""

from __future__ import annotations

import dis
import functools
import inspect
import json
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from ..base.compiler import uncompiled
from ..base.threads import program_has_threads
from ..base.user_code import frames_from, is_user_file
from .call_log import CallLog

LINE_LOG_VERSION = 1
MOST_LINE_CHANGES = 4_000_000  # They take about 400 MB until they are saved.
FIELDS_OF_CHANGE = 4
FIELDS_OF_REVIEW = 10_000 * FIELDS_OF_CHANGE
OFTEN = 200
MOST_LOGGING_NS = 1000
QUICKER_THAN_AN_OP_NS = 1000  # Under the profiler, the quickest op takes several times this.


def changes_in(fields: list[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*[iter(fields)] * FIELDS_OF_CHANGE)


def lines_too_quick_for_an_op(fields: list[Any]) -> set[tuple[int, int]]:
    """Those that ran often, called none of the user's code, and hardly ever took a microsecond."""
    lengths: dict[tuple[int, int], list[float]] = {}
    for before, after in zip(changes_in(fields), changes_in(fields[FIELDS_OF_CHANGE:])):
        moment, _, code, line = before
        length = after[0] - moment if after[2] is code else math.inf
        lengths.setdefault((id(code), line), []).append(length)

    # Logging itself takes at least the shortest of them.
    often = {line: sorted(each) for line, each in lengths.items() if len(each) >= OFTEN}
    logging = min((min(each) for each in lengths.values()), default=0)
    limit = min(logging, MOST_LOGGING_NS) + QUICKER_THAN_AN_OP_NS
    return {line for line, each in often.items() if each[len(each) * 98 // 100] < limit}


@functools.cache
@uncompiled
def shares_variables(code: CodeType) -> bool:
    """Whether another function could assign to one of this one's variables while it runs."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    for function in inner:
        inner += [each for each in function.co_consts if isinstance(each, CodeType)]
        for step in dis.get_instructions(function):
            if step.opname == "STORE_DEREF" and step.argval in code.co_cellvars:
                return True
    return bool(set(code.co_freevars) - {"__class__"})


class NativeThread(threading.local):
    def __init__(self) -> None:
        self.id = threading.get_native_id()  # It is a system call, so it is made once.


class LineLog:
    """Times are of the wall clock, to which PyTorch converts its own."""

    def __init__(self, most_changes: int = MOST_LINE_CHANGES, calls: CallLog | None = None) -> None:
        self.calls = calls
        self.id = os.urandom(8).hex()
        self.most_fields = most_changes * FIELDS_OF_CHANGE
        # Time, thread, code and line, end to end: tuples would keep the garbage collector busy.
        self.fields: list[Any] = []
        self.thread = NativeThread()
        self.next_review = min(FIELDS_OF_REVIEW, self.most_fields)
        self.empty_lines: set[tuple[int, int]] = set()  # By the id of their code.
        self.no_more: Any = None  # What ends the calls for a line, where anything does.
        self.stop: Callable[[], None] = lambda: None

    def start(self) -> bool:
        """False if a debugger or a coverage tool holds the means of doing so."""
        for frame in reversed(list(frames_from(sys._getframe()))):
            self.on_entry(frame)
            if is_user_file(frame.f_code.co_filename):
                self.on_line(frame.f_code, frame.f_lineno)
        if hasattr(sys, "monitoring"):
            return self.start_monitoring(vars(sys)["monitoring"])
        return self.start_tracing()

    def on_entry(self, frame: FrameType) -> bool:
        """Whether its calls are followed."""
        if self.calls is None or not self.calls.follows(frame.f_code):
            return False
        self.calls.enter(frame, self.thread.id)
        return True

    def on_exit(self, code: CodeType, *_: object) -> None:
        if self.calls is not None:
            self.calls.leave(code, self.thread.id)

    def has_dropped(self, code: CodeType) -> bool:
        return self.calls is not None and id(code) in self.calls.dropped

    def on_line(self, code: CodeType, line: int) -> Any:
        if len(self.fields) >= self.next_review:
            if len(self.fields) >= self.most_fields:
                return self.no_more
            self.review()
        if self.empty_lines and (id(code), line) in self.empty_lines:
            return self.no_more
        self.fields += (time.time_ns(), self.thread.id, code, line)
        return None

    @uncompiled
    def review(self) -> None:
        """Logging makes a tight loop of plain Python many times slower, so such lines drop out."""
        self.next_review = min(len(self.fields) + FIELDS_OF_REVIEW, self.most_fields)
        self.empty_lines |= lines_too_quick_for_an_op(self.fields[-FIELDS_OF_REVIEW:])

    def start_monitoring(self, monitoring: Any) -> bool:
        # The other ids are those of debuggers, coverage tools, profilers and optimizers.
        tool = next((tool for tool in (4, 3) if monitoring.get_tool(tool) is None), None)
        if tool is None:
            return False
        events = monitoring.events
        watched: dict[int, CodeType] = {}
        keeps_frames = self.calls is not None and self.calls.keeps_frames
        exits = (events.PY_RETURN | events.PY_YIELD) if keeps_frames else 0

        def watch(code: CodeType, is_followed: bool) -> None:
            wanted = events.LINE if is_user_file(code.co_filename) else 0
            wanted |= exits if is_followed else 0
            if wanted and id(code) not in watched:
                watched[id(code)] = code
                monitoring.set_local_events(tool, code, wanted)

        def on_entry(code: CodeType, _offset: int) -> Any:
            is_followed = self.on_entry(sys._getframe(1))
            if self.has_dropped(code):
                monitoring.set_local_events(tool, code, 0)
            watch(code, is_followed)
            # A library's function thus costs one call in all.
            return None if is_followed else monitoring.DISABLE

        def stop() -> None:
            self.stop = lambda: None
            monitoring.set_events(tool, 0)
            for code in list(watched.values()):
                monitoring.set_local_events(tool, code, 0)
            monitoring.free_tool_id(tool)

        monitoring.use_tool_id(tool, "oplens")
        self.stop, self.no_more = stop, monitoring.DISABLE
        monitoring.register_callback(tool, events.LINE, self.on_line)
        for event in (events.PY_START, events.PY_RESUME):
            monitoring.register_callback(tool, event, on_entry)
        for event in (events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND):
            monitoring.register_callback(tool, event, self.on_exit)
        monitoring.restart_events()  # An earlier log has disabled them.
        unwinding = events.PY_UNWIND if keeps_frames else 0
        monitoring.set_events(tool, events.PY_START | events.PY_RESUME | unwinding)
        for thread, innermost in sys._current_frames().items():
            for frame in frames_from(innermost):
                code = frame.f_code
                watch(code, self.calls is not None and self.calls.follows(code))
            if thread != threading.get_ident():
                self.open_frames_of(thread, innermost)
        return True

    def open_frames_of(self, thread: int, innermost: FrameType) -> None:
        """For another thread, which is already running."""
        native = next((each.native_id for each in threading.enumerate() if each.ident == thread), 0)
        for frame in reversed(list(frames_from(innermost))):
            if native and self.calls is not None and self.calls.follows(frame.f_code):
                self.calls.enter(frame, native)

    def start_tracing(self) -> bool:
        if sys.gettrace() is not None:
            return False

        # Python writes a traced frame's variables back, which can undo another thread's work.
        def is_safe(code: CodeType) -> bool:
            return not program_has_threads() or not shares_variables(code)

        def in_library(frame: FrameType, event: str, _argument: object) -> Any:
            if event == "return":
                self.on_exit(frame.f_code)
            return in_library

        def in_frame(frame: FrameType, event: str, _argument: object) -> Any:
            code = frame.f_code
            if (code.co_cellvars or code.co_freevars) and not is_safe(code):
                self.on_line(code, code.co_firstlineno)
                self.on_exit(code)
                frame.f_trace = None
                return None
            if event == "line":
                self.on_line(code, frame.f_lineno)
            elif event == "return":
                self.on_exit(code)
            return in_frame

        def tracer_of(frame: FrameType) -> Any:
            code = frame.f_code
            if is_user_file(code.co_filename):
                return in_frame if is_safe(code) and not self.has_dropped(code) else None
            if self.calls is None or not self.calls.follows(code):
                return None
            frame.f_trace_lines = False
            return in_library

        def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
            tracer = tracer_of(frame)
            if tracer is not None:
                self.on_entry(frame)
            return tracer

        def stop() -> None:
            if sys.gettrace() is on_call:
                sys.settrace(None)
            for frame in frames_from(sys._getframe()):
                if frame.f_trace in (in_frame, in_library):
                    frame.f_trace = None
                    if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
                        frame.f_locals.clear()  # A copy, which would keep tensors alive.

        self.stop = stop
        for frame in frames_from(sys._getframe()):
            frame.f_trace = frame.f_trace or tracer_of(frame)
        sys.settrace(on_call)
        return True

    def source_files(self) -> set[str]:
        return {code.co_filename for code in self.fields[2::FIELDS_OF_CHANGE]}

    def text(self, is_generated: Callable[[CodeType], bool]) -> Iterator[str]:
        """The lines of the side file. Code that a compiler has generated is logged on line 0."""
        start = self.fields[0] if self.fields else 0
        header = {"format": "oplens-lines", "version": LINE_LOG_VERSION}
        yield json.dumps({**header, "id": self.id, "start_ns": start}) + "\n"

        numbers: dict[tuple[str, str, int], int] = {}
        known: dict[int, tuple[int, bool]] = {}
        for moment, thread, code, line in changes_in(self.fields):
            if id(code) not in known:
                file = code.co_filename.encode(errors="replace").decode()
                key = (file, code.co_name, code.co_firstlineno)
                if key not in numbers:
                    numbers[key] = len(numbers)
                    yield json.dumps(dict(zip(("file", "function", "first_line"), key))) + "\n"
                known[id(code)] = (numbers[key], is_generated(code))
            function, generated = known[id(code)]
            yield f"[{moment - start},{thread},{function},{0 if generated else line or 0}]\n"

        if len(self.fields) < self.most_fields:
            yield '{"end": true}\n'
