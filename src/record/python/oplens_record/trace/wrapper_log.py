"""Times the calls in compiled code while PyTorch records, and writes them as events of its trace.

Tracing a wrapper's lines would miss the threads of the backward pass before Python 3.12, and take
time for each of its thousands of variables before 3.11. So for the traced steps, a wrapper runs a
copy of its code that reads the clock between the calls.
"""

from __future__ import annotations

import collections
import functools
import time
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from ..base import private
from ..base.launcher import feature
from ..base.user_code import name_on_path
from ..compiled.inductor import INDUCTOR, PURPOSE
from ..compiled.stacks import Frames
from ..compiled.wrapper import Stretch, Wrapper
from .line_log import NativeThread
from .spans import Span

MOST_READINGS = 300_000  # Their events take about 100 MB. Beyond that, the earliest are dropped.
FIELDS_OF_READING = 3
READING = "oplens_note((oplens_clock(), oplens_thread.id, {})); "


class Point(NamedTuple):
    """A place at which the clock is read."""

    function: int
    line: int
    stretch: Stretch


def stack_text(frames: Frames) -> str:
    """As PyTorch names frames, innermost first."""
    named = (f"{name_on_path(each.file)}({each.line}): {each.function}" for each in frames[::-1])
    return "\n".join(named).encode(errors="replace").decode()


class WrapperLog:
    def __init__(self) -> None:
        self.points: list[Point] = []
        self.readings: collections.deque[int] = collections.deque(
            maxlen=MOST_READINGS * FIELDS_OF_READING
        )
        self.thread = NativeThread()
        self.wrappers: dict[int, Wrapper] = {}  # By the id of the function.
        self.undoing: list[Callable[[], None]] = []
        self.replays: collections.deque[tuple[int, int, int, int]] = collections.deque(
            maxlen=MOST_READINGS
        )

        # These are known once the spans have been made.
        self.graphs: dict[str, list[list[str]]] = {}  # The calls of each, by its frame's name.
        self.files: set[str] = set()  # The user's.
        self.cache_lacks_lines = False

    def start(self) -> None:
        with feature(PURPOSE):
            self.replace(INDUCTOR, "on_wrapper", self.add)
            for function, wrapper in INDUCTOR.alive():
                self.add(function, wrapper)
            if private.REPLAY_GRAPH.find() is not None:
                self.watch_replays()

    def stop(self) -> None:
        while self.undoing:
            self.undoing.pop()()

    def replace(self, owner: Any, name: str, new: object) -> None:
        """Until the log stops."""
        self.undoing.append(functools.partial(setattr, owner, name, getattr(owner, name)))
        setattr(owner, name, new)

    def add(self, function: FunctionType, wrapper: Wrapper) -> None:
        self.wrappers[id(function)] = wrapper
        lines = wrapper.text.split("\n")
        for number, stretch in wrapper.stretches.items():
            line = lines[number - wrapper.first]
            indent = line[: len(line) - len(line.lstrip())]
            lines[number - wrapper.first] = (
                indent + READING.format(len(self.points)) + line.lstrip()
            )
            self.points.append(Point(id(function), number, stretch))

        # It keeps its file and its line numbers.
        head = "\n" * (wrapper.first - 2) + ("if True:\n" if lines[0].startswith(" ") else "\n")
        old = function.__code__
        module = compile(head + "\n".join(lines), old.co_filename, "exec", dont_inherit=True)
        new = next(each for each in module.co_consts if isinstance(each, CodeType))
        if new.co_varnames != old.co_varnames or not set(old.co_names) <= set(new.co_names):
            return
        # The profiler records each call of a built-in function, but none of a partial.
        function.__globals__.update(
            oplens_note=functools.partial(self.readings.extend),
            oplens_clock=functools.partial(time.time_ns),
            oplens_thread=self.thread,
        )
        self.replace(function, "__code__", new)

    def watch_replays(self) -> None:
        """With mode="reduce-overhead", a wrapper runs only to be captured."""
        run = private.REPLAY_GRAPH.get()

        def run_graph(node: Any) -> Any:
            start = time.time_ns()
            result = run(node)
            model = getattr(getattr(node, "wrapped_function", None), "model", None)
            function = id(getattr(model, "__func__", model))
            self.replays.append((self.thread.id, function, start, time.time_ns()))
            return result

        self.replace(*private.REPLAY_GRAPH.place(), run_graph)

    def spans(self) -> Iterator[Span]:
        text_of = functools.cache(self.text_of)
        last: dict[tuple[int, int], tuple[int, Point]] = {}
        readings = list(self.readings)
        self.readings.clear()  # The wrappers still hold it.
        for moment, thread, number in zip(*[iter(readings)] * FIELDS_OF_READING):
            point = self.points[number]
            start, before = last.get((thread, point.function), (moment, point))
            last[thread, point.function] = (moment, point)
            call = before.stretch.call
            if call is None or before.line >= point.line:  # An exception has cut that call short.
                continue
            if stack := text_of(call.frames):
                arguments = {"Compiled stack": stack, "Fused lines": call.fused}
                yield Span(thread, stack.partition("\n")[0], start, moment, arguments=arguments)
            if before.stretch.is_host_kernel:
                yield Span(thread, call.name, start, moment, "cpu_op")

        names: dict[int, str] = {}
        for thread, function, start, end in list(self.replays):
            if function in self.wrappers and function not in names:
                names[function] = f"<compiled graph {len(names)}>"
                calls = self.wrappers[function].calls
                self.graphs[names[function]] = [
                    [each.name, text_of(each.frames), each.fused] for each in calls
                ]
            if function in names:
                yield Span(thread, names[function], start, end)
        ran = {function for _, function in last} | names.keys()
        self.cache_lacks_lines = any(self.wrappers[each].cache_lacks_lines for each in ran)

    def text_of(self, frames: Frames) -> str:
        self.files.update(frame.file for frame in frames)
        return stack_text(frames)
