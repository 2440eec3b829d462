"""Reads a wrapper: the function that Inductor writes for a graph, with a line for each call."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from .stacks import Frames, TracedGraph, lines_in_words

CALL = re.compile(
    r"(?:\w+ = )?(?:(?P<host>cpp_\w+)|(?P<device>\w+)\.run"
    r"|extern_kernels\.(?:bias_)?(?P<extern>\w+)"
    r"|(?:torch\.ops\.|(?=aten\.))(?P<space>\w+)\.(?P<op>\w+)[\w.]*|inductor_ops\.\w+"
    r"|\w+\.(?:copy_|zero_|fill_|item))\("
)
CALL_OF_SUBGRAPH = re.compile(r"= ([\w.\[\]]+)\(\w+_args\)$")
SOURCE_NODES = re.compile(r"# Topologically Sorted Source Nodes: \[([^\]]*)\]")
TAKES_RESULT = re.compile(r"\w+ = \w+\[\d+\]")
ALLOCATES = re.compile(r"buf\d+ = empty_strided")
STARTS_STATEMENT = re.compile(r"\w+ = |del |return\b|assert_\w+\(|[\w.]+\(")


class Mark(NamedTuple):
    """Where the code of one of the scheduler's nodes begins."""

    line: int
    frames: Frames
    fused: frozenset[Frames] | None  # All that the node was made from. A cache does not keep that.
    adds_gradients: bool = False


class Call(NamedTuple):
    name: str  # Of a generated kernel, or of an op.
    frames: Frames
    fused: str


class Stretch(NamedTuple):
    """What a wrapper does from a line on."""

    call: Call | None
    is_host_kernel: bool = False  # The profiler has no event for it.


class CallLine(NamedTuple):
    number: int
    name: str
    kind: str  # "host" or "device" for a generated kernel; else "op" or "partition".
    node_names: list[str]


def call_lines(lines: dict[int, str]) -> Iterator[CallLine]:
    names: list[str] = []
    for number, text in lines.items():
        if comment := SOURCE_NODES.match(text):
            names = comment[1].replace(",", " ").split()
            continue
        if found := CALL.match(text):
            kind = "host" if found["host"] else "device" if found["device"] else "op"
            op = found["extern"] or found["op"]
            name = f"{found['space'] or 'aten'}::{op}" if op else found["host"] or found["device"]
        elif found := CALL_OF_SUBGRAPH.search(text):
            kind, name = "partition" if "partition" in found[1] else "op", ""
        else:
            continue
        yield CallLine(number, name or "", kind, names)
        names = []


def marks_of_calls(calls: list[CallLine], marks: list[Mark]) -> Iterator[list[Mark]]:
    """A call has the marks since the call before it or, with none, the last."""
    numbers = [mark.line for mark in marks]
    ends = [bisect.bisect(numbers, call.number) for call in calls]
    for index, (call, begin, end) in enumerate(zip(calls, [0, *ends], ends)):
        # A C++ kernel is written only once the node after it has been marked.
        is_late = call.kind == "host" and begin < end and ends[index + 1 : index + 2] == [end]
        if call.kind == "partition":
            yield []
        elif is_late:
            yield marks[begin : end - 1]
        else:
            yield marks[begin if call.kind == "host" and begin < end else max(end - 1, 0) : end]


def named_stacks(calls: list[CallLine], graph: TracedGraph | None) -> list[list[Frames]]:
    """Comments name a call's nodes. A name that is now unknown shows that the others have moved."""
    if graph is None or any(
        name not in graph.by_name for each in calls for name in each.node_names
    ):
        return [[] for _ in calls]
    return [[graph.by_name[name] for name in call.node_names] for call in calls]


def described(call: CallLine, marks: list[Mark], named: list[Frames]) -> Call:
    frames = marks[-1].frames if marks else named[-1] if named else ()
    if call.kind == "op" and marks and marks[-1].adds_gradients:
        frames = ()  # A product has taken in the sum, whose line may be that of the other term.
    if call.kind not in ("host", "device") or not frames:
        return Call(call.name, frames, "")
    fused = {mark.frames for mark in marks}.union(*(mark.fused or () for mark in marks))
    is_whole = bool(marks) and all(mark.fused is not None for mark in marks)
    if not is_whole and frames in named:
        fused, is_whole = fused.union(named), True
    words = lines_in_words(fused)
    if not is_whole:
        return Call(call.name, frames, f"{words}, and maybe more")
    return Call(call.name, frames, "" if words == lines_in_words([frames]) else words)


class Wrapper:
    def __init__(
        self, first: int, lines: list[str], marks: list[Mark], forward: TracedGraph | None
    ) -> None:
        """`lines` are numbered from `first`. A backward pass has no `forward`."""
        self.first = first
        self.text = "\n".join(lines)
        bare = {number: line.strip() for number, line in enumerate(lines, first)}
        found = list(call_lines(bare))
        marks = [each for each in marks if each.line in bare]
        marks = [each for each in marks if not TAKES_RESULT.fullmatch(bare[each.line])]
        self.calls = list(
            map(described, found, marks_of_calls(found, marks), named_stacks(found, forward))
        )
        placed = [call.frames for line, call in zip(found, self.calls) if line.kind != "partition"]
        self.is_mostly_unplaced = 2 * placed.count(()) > len(placed)
        self.cache_lacks_lines = False  # And compiling it anew would give them.
        self.stretches = dict(self.find_stretches(bare, found))

    def find_stretches(
        self, lines: dict[int, str], found: list[CallLine]
    ) -> Iterator[tuple[int, Stretch]]:
        """A call's buffers are allocated before it, and count as its own."""
        calls = iter(zip(found, self.calls))
        line, call = next(calls, (None, None))
        current, has_branched = Stretch(None), False
        for number, text in lines.items():
            has_branched |= text.endswith(":") and not text.startswith("#")
            if line is not None and number == line.number:
                wanted = Stretch(call, line.kind == "host")
                line, call = next(calls, (None, None))
            elif ALLOCATES.match(text):
                wanted = Stretch(call)
            elif STARTS_STATEMENT.match(text) and (
                current.is_host_kernel or has_branched or not call
            ):
                wanted = Stretch(None)
            else:
                continue
            if wanted != current or wanted.is_host_kernel or has_branched:
                current, has_branched = wanted, False
                yield number, wanted
