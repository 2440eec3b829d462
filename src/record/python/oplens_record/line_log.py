"""Logs when each thread moves to another line of the user's code."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from .user_code import is_user_file

LINE_LOG_VERSION = 1
MOST_LINE_CHANGES = 4_000_000  # They take about 400 MB until they are saved.
FIELDS_OF_CHANGE = 4


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """Innermost first."""
    while frame is not None:
        yield frame
        frame = frame.f_back


class LineLog:
    """Times are of the wall clock, to which PyTorch converts its own."""

    def __init__(self, most_changes: int = MOST_LINE_CHANGES) -> None:
        self.id = os.urandom(8).hex()
        self.most_fields = most_changes * FIELDS_OF_CHANGE
        # Time, thread, code and line, end to end: tuples would keep the garbage collector busy.
        self.fields: list[Any] = []
        self.stop: Callable[[], None] = lambda: None

    def start(self) -> bool:
        """False if a debugger or a coverage tool holds the means of doing so."""
        running = [
            frame
            for innermost in sys._current_frames().values()
            for frame in frames_from(innermost)
            if is_user_file(frame.f_code.co_filename)
        ]
        for frame in reversed(list(frames_from(sys._getframe()))):
            if frame in running:
                self.on_line(frame.f_code, frame.f_lineno)
        if hasattr(sys, "monitoring"):
            return self.start_monitoring(vars(sys)["monitoring"], running)
        return self.start_tracing(running)

    def on_line(self, code: CodeType, line: int) -> None:
        if len(self.fields) < self.most_fields:
            self.fields += (time.time_ns(), threading.get_native_id(), code, line)

    def start_monitoring(self, monitoring: Any, running: list[FrameType]) -> bool:
        # The other ids are those of debuggers, coverage tools, profilers and optimizers.
        tool = next((tool for tool in (4, 3) if monitoring.get_tool(tool) is None), None)
        if tool is None:
            return False
        events = monitoring.events
        watched: list[CodeType] = []

        def on_entry(code: CodeType, _offset: int = 0) -> Any:
            if is_user_file(code.co_filename):
                watched.append(code)
                monitoring.set_local_events(tool, code, events.LINE)
            return monitoring.DISABLE  # So a library's function costs one call in all.

        def stop() -> None:
            self.stop = lambda: None
            monitoring.set_events(tool, 0)
            for code in watched:
                monitoring.set_local_events(tool, code, 0)
            monitoring.free_tool_id(tool)

        monitoring.use_tool_id(tool, "oplens")
        self.stop = stop
        monitoring.register_callback(tool, events.LINE, self.on_line)
        monitoring.register_callback(tool, events.PY_START, on_entry)
        monitoring.register_callback(tool, events.PY_RESUME, on_entry)
        monitoring.restart_events()  # An earlier log has disabled them.
        monitoring.set_events(tool, events.PY_START | events.PY_RESUME)
        for frame in running:
            on_entry(frame.f_code)
        return True

    def start_tracing(self, running: list[FrameType]) -> bool:
        if sys.gettrace() is not None:
            return False

        def in_frame(frame: FrameType, event: str, _argument: object) -> Any:
            if event == "line":
                self.on_line(frame.f_code, frame.f_lineno)
            return in_frame

        def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
            return in_frame if is_user_file(frame.f_code.co_filename) else None

        def stop() -> None:
            if sys.gettrace() is on_call:
                sys.settrace(None)

        self.stop = stop
        for frame in running:
            frame.f_trace = frame.f_trace or in_frame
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
        for moment, thread, code, line in zip(*[iter(self.fields)] * FIELDS_OF_CHANGE):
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
