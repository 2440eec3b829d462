"""Follows Inductor as it compiles or loads each wrapper. It changes nothing that is cached."""

from __future__ import annotations

import itertools
import re
import weakref
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from ..base import private
from ..base.patching import Hook, call_before, watch_calls
from .stacks import TracedGraph
from .wrapper import Mark, Wrapper

PURPOSE = "find the lines of compiled code"
# Inductor puts this in front of a wrapper after it has numbered the lines.
TUNING_BLOCK = re.compile(
    r'r?"""\nCompile-time auto-tuning block:.*?^"""\n', re.DOTALL | re.MULTILINE
)
FORWARD_PASS = re.compile(r"^# AOT ID: \['\w+_(forward|inference)'", re.MULTILINE)
PARTITION = re.compile(r"^def (partition_\d+)\(", re.MULTILINE)
ADDS_GRADIENTS = "Gradient addition node"  # Autograd adds these words to the stack of a sum.
RawMarks = list[tuple[int, str]]  # Each has a line of a wrapper, and a stack as text.


def compile_id() -> str:
    """A backward pass is compiled later, under the id of its forward one."""
    return str(private.COMPILE_ID())


def wrappers_in(module: Any, text: str) -> dict[str, FunctionType]:
    """By name. With cpp_wrapper there is none: `call` is then a closure that only leads to C++."""
    named = {name: getattr(module, name, None) for name in ("call", *PARTITION.findall(text))}
    plain = {name: getattr(each, "__func__", each) for name, each in named.items()}
    return {
        name: each
        for name, each in plain.items()
        if isinstance(each, FunctionType) and each.__closure__ is None
    }


def lines_of(function: FunctionType, lines: list[str]) -> list[str]:
    head, *rest = lines[function.__code__.co_firstlineno - 1 :]
    body = " " * (len(head) - len(head.lstrip()) + 1)
    return [head, *itertools.takewhile(lambda line: line.startswith(body) or not line, rest)]


class Inductor:
    def __init__(self) -> None:
        self.graphs: dict[str, TracedGraph] = {}  # By compile id.
        self.wrappers: list[tuple[weakref.ref[FunctionType], Wrapper]] = []
        self.on_wrapper: Callable[[FunctionType, Wrapper], None] | None = None

        # Of the wrapper that is being written. One that comes from a cache has none of these.
        self.origins: set[str] = set()  # The stacks of the node at hand.
        self.fused: dict[int, tuple[str, set[str]]] = {}  # By the id of the stack that marks them.
        self.partitions: dict[str, RawMarks] = {}  # Their lines count from the def.

    def hooks(self) -> list[Hook]:
        def before(name: private.Name, action: Callable[..., None]) -> Hook:
            def set_up() -> None:
                if name.find() is not None:
                    call_before(*name.place(), action)

            return Hook(name.module, PURPOSE, set_up)

        return [
            before(private.HAND_OVER_GRAPH, self.on_graph),
            before(private.ENTER_NODE, self.on_node),
            before(private.MARK_WRAPPER, self.on_mark),
            before(private.DEFINE_SUBGRAPH, self.on_subgraph),
            Hook(private.LOAD_WRAPPER.module, PURPOSE, self.watch_loads),
        ]

    def alive(self) -> Iterator[tuple[FunctionType, Wrapper]]:
        for reference, wrapper in list(self.wrappers):
            if (function := reference()) is not None:
                yield function, wrapper

    def on_graph(self, _output: object, module: Any, *_: object) -> None:
        self.graphs[compile_id()] = TracedGraph(module)

    def on_node(self, _scheduler: object, node: Any) -> None:
        parts = () if node.is_extern() else (each.node for each in node.get_nodes())
        origins = (origin for part in parts if part is not None for origin in part.get_origins())
        working = (each for each in origins if not getattr(each.target, "is_view", False))
        self.origins = {origin.stack_trace for origin in working}

    def on_mark(self, _wrapper: object, node: Any) -> None:
        trace = node.stack_trace
        self.fused.setdefault(id(trace), (trace, set()))[1].update(self.origins)

    def on_subgraph(self, *arguments: Any) -> None:
        """For CUDA graphs, a wrapper is split into partitions, whose marks Inductor drops."""
        code = arguments[-1]
        if found := PARTITION.search(getattr(code, "value", "")):
            first = code.value.count("\n", 0, found.start()) + 1
            marks = [(line - first, node.stack_trace) for line, node in code.line_map]
            self.partitions[found[1]] = marks

    def watch_loads(self) -> None:
        watch_calls(*private.LOAD_WRAPPER.place(), self.on_load)

    def on_load(self, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        own_marks = arguments[2] if len(arguments) > 2 else keywords.get("linemap")
        if own_marks is None:  # It is a kernel's module.
            return
        fused, partitions, self.fused, self.partitions = self.fused, self.partitions, {}, {}
        with open(module.__file__, encoding="utf-8") as file:
            text = file.read()
        functions = wrappers_in(module, text)
        tuning = TUNING_BLOCK.match(text)
        shift = tuning[0].count("\n") if tuning else 0
        raw: RawMarks = [(line + shift, trace) for line, trace in own_marks]
        for name in partitions.keys() & functions.keys():
            first = functions[name].__code__.co_firstlineno
            raw += [(first + line, trace) for line, trace in partitions[name]]
        raw.sort(key=lambda mark: mark[0])

        graph = self.graphs.get(compile_id())
        marks = self.renewed(graph, raw, fused) if graph is not None else []
        forward = graph if FORWARD_PASS.search(text) else None
        is_cached = not fused and graph is not None and any(graph.stacks)
        lines = text.split("\n")
        for function in functions.values():
            first = function.__code__.co_firstlineno
            wrapper = Wrapper(first, lines_of(function, lines), marks, forward)
            wrapper.cache_lacks_lines = is_cached and wrapper.is_mostly_unplaced
            self.add(function, wrapper)

    def renewed(
        self, graph: TracedGraph, marks: RawMarks, fused: dict[int, tuple[str, set[str]]]
    ) -> list[Mark]:
        today = graph.renewed({graph.frames_in(trace) for _, trace in marks})
        result = []
        for line, trace in marks:
            origins = fused.get(id(trace))
            stacks = frozenset(map(graph.frames_in, origins[1])) if origins else None
            frames = today.get(graph.frames_in(trace), ())
            result.append(Mark(line, frames, stacks, ADDS_GRADIENTS in (trace or "")))
        graph.frames_in.cache_clear()
        return result

    def add(self, function: FunctionType, wrapper: Wrapper) -> None:
        kept = [each for each in self.wrappers if each[0]() is not None]
        self.wrappers = [*kept, (weakref.ref(function), wrapper)]
        if (listener := self.on_wrapper) is not None:
            listener(function, wrapper)


INDUCTOR = Inductor()
