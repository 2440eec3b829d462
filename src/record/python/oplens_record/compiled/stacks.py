"""The stacks that the compiler keeps as text, and whether they still hold."""

from __future__ import annotations

import collections
import functools
import itertools
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..base.user_code import is_user_file

PRINTED_FRAME = re.compile(r'File "(.+)", line (\d+), in (.+)\n(?: {4}(.*))?')
RESUMED = re.compile(r"torch_dynamo_resume_in_(.+)_at_\d+")


class Frame(NamedTuple):
    file: str
    function: str
    line: int
    text: str


Frames = tuple[Frame, ...]  # The user's, outermost first.


def plain_name(function: str) -> str:
    """What follows a graph break is compiled as a function of its own."""
    while resumed := RESUMED.fullmatch(function):
        function = resumed[1]
    return function


def frames_in(trace: str | None) -> Frames:
    return tuple(
        Frame(file, plain_name(function), int(line), text)
        for file, line, function, text in PRINTED_FRAME.findall(trace or "")
        if is_user_file(file)
    )


def wording(frames: Frames) -> tuple[tuple[str, str], ...]:
    return tuple((frame.function, frame.text) for frame in frames)


def lines_in_words(stacks: Iterable[Frames]) -> str:
    """Of their innermost frames, such as "model.py:7-9,21 layers.py:40"."""
    numbers: dict[str, set[int]] = {}
    for frame in (frames[-1] for frames in stacks if frames):
        numbers.setdefault(os.path.basename(frame.file), set()).add(frame.line)
    words = []
    for file in sorted(numbers):
        runs = itertools.groupby(enumerate(sorted(numbers[file])), lambda each: each[1] - each[0])
        spans = [[line for _, line in run] for _, run in runs]
        ranges = (f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in spans)
        words.append(f"{file}:{','.join(ranges)}")
    return " ".join(words)


class TracedGraph:
    """The stacks of a graph as this process traced it. Its compiled code may be from a cache."""

    def __init__(self, module: Any) -> None:
        self.frames_in = functools.cache(frames_in)
        self.by_name: dict[str, Frames] = {}
        self.stacks: set[Frames] = set()
        for graph in (each.graph for each in module.modules() if hasattr(each, "graph")):
            for node in getattr(graph, "nodes", ()):
                frames = self.frames_in(node.stack_trace)
                self.stacks.add(frames)
                # Each subgraph has names of its own.
                self.by_name[node.name] = () if node.name in self.by_name else frames
        self.frames_in.cache_clear()

    def renewed(self, cached: set[Frames]) -> dict[Frames, Frames]:
        """Today's stack for each cached one that surely has one.

        A cached stack is of the run that filled the cache, and of the first function that gave that
        graph. So its file may have been edited since, or it may be another function's altogether.
        """
        if cached <= self.stacks:
            return {frames: frames for frames in cached}
        alike = collections.defaultdict(list)
        for frames in self.stacks:
            alike[wording(frames)].append(frames)
        known = [frames for frames in sorted(cached, key=place_of) if wording(frames) in alike]
        sure = {old: alike[wording(old)][0] for old in known if len(alike[wording(old)]) == 1}
        places = [place_of(frames) for frames in sure.values()]
        if places != sorted(places):  # Lines were swapped, and the graph stayed the same.
            return {}
        return self.shifted(known, sure) or sure

    def shifted(self, known: list[Frames], sure: dict[Frames, Frames]) -> dict[Frames, Frames]:
        """Lines that read alike can be told apart if each file has moved as a whole."""
        moves: dict[str, tuple[str, int]] = {}
        for old, new in (pair for frames in sure for pair in zip(frames, sure[frames])):
            move = (new.file, new.line - old.line)
            if moves.setdefault(old.file, move) != move:
                return {}

        def moved(frame: Frame) -> Frame:
            file, shift = moves.get(frame.file, (frame.file, 0))
            return Frame(file, frame.function, frame.line + shift, frame.text)

        result = {frames: tuple(map(moved, frames)) for frames in known}
        return result if set(result.values()) <= self.stacks else {}


def place_of(frames: Frames) -> list[int]:
    return [frame.line for frame in frames]
