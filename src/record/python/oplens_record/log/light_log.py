"""The light log's file: what each step of the whole job took, and on which lines."""

from __future__ import annotations

import collections
import contextlib
import json
import os
import time
from typing import Any

from ..base.descriptors import OwnFile, new_file
from ..base.folder import Folder
from ..base.process import process_rank
from .activities import Stack

LIGHT_LOG_VERSION = 1
# These bound the file at under 5 MB.
MOST_STRETCHES = 1024
MOST_COSTS = 24  # Of a stretch. The smaller ones lose their stacks.
MOST_FRAMES = 4096
MOST_PULSES = 600
LONGEST_NAME = 200
MOST_WRITTEN_AT_ONCE = 64  # Steps that come faster are merged as they are written.

Costs = dict[tuple[Stack, str], list[int]]  # By stack and activity: nanoseconds, and a count.


def add_cost(costs: Costs, key: tuple[Stack, str], nanos: int, count: int = 1) -> None:
    cost = costs.setdefault(key, [0, 0])
    cost[0] += nanos
    cost[1] += count


def trim_costs(costs: Costs) -> None:
    if len(costs) <= MOST_COSTS:
        return
    for key in sorted(costs, key=lambda key: -costs[key][0])[MOST_COSTS // 2 :]:
        add_cost(costs, ((), key[1]), *costs.pop(key))


class Stretch:
    """One step, or several that are near each other in the job and took about as long."""

    def __init__(self, step: int, nanos: int, role: str, costs: Costs, end_ns: int) -> None:
        self.first = self.last = step
        self.count = 1
        self.nanos = nanos
        self.role = role
        self.costs = costs
        self.end_ns = end_ns  # Since 1970.
        self.memory: dict[str, int] = {}

    def absorb(self, later: Stretch) -> None:
        self.last, self.end_ns = later.last, later.end_ns
        self.count += later.count
        self.nanos += later.nanos
        self.memory = later.memory or self.memory
        for key, (nanos, count) in later.costs.items():
            add_cost(self.costs, key, nanos, count)


def merged(stretches: list[Stretch], most: int) -> list[Stretch]:
    """Slow steps stay apart from quick ones, so that what made them slow is not lost in a mean."""
    width = 1
    while len(stretches) > most and width <= 2 * stretches[-1].last:
        width *= 2
        kept: dict[tuple[int, str, int], Stretch] = {}
        for stretch in stretches:
            key = (
                stretch.first // width,
                stretch.role,
                (stretch.nanos // stretch.count).bit_length(),
            )
            if kept.setdefault(key, stretch) is not stretch:
                kept[key].absorb(stretch)
        stretches = list(kept.values())
    return stretches


class LightLog:
    """Lines are only added to the file, until it is too long and is replaced by a coarser one."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.file: OwnFile | None = None
        self.start_ns = time.time_ns()
        self.stretches: list[Stretch] = []
        self.facts: dict[str, Any] = {}  # Each is written when it changes.
        self.frames: dict[Stack, int] = {}
        self.written_facts: dict[str, str] = {}
        self.must_rewrite = True
        # A watched process's last few seconds.
        self.pulses: collections.deque[tuple[dict[str, Any], Costs]] = collections.deque(maxlen=4)
        self.unwritten_pulses = self.pulses_in_file = 0

    def add_pulse(self, facts: dict[str, Any], costs: Costs) -> None:
        self.pulses.append((facts, costs))
        self.unwritten_pulses += 1
        self.pulses_in_file += 1
        self.must_rewrite |= self.pulses_in_file > MOST_PULSES

    def forget_steps(self) -> None:
        self.stretches, self.must_rewrite = [], True

    def add(self, stretches: list[Stretch]) -> None:
        """If it raises OSError, the next call writes all that this one could not."""
        stretches = merged(stretches, MOST_WRITTEN_AT_ONCE)
        self.stretches += stretches
        if len(self.stretches) > MOST_STRETCHES:
            self.stretches = merged(self.stretches, MOST_STRETCHES // 2)
            self.must_rewrite = True
        self.facts["rank"] = process_rank()
        if self.file is not None:
            os.stat(self.file.path)  # A log that has been removed is not brought back.
        must_rewrite, self.must_rewrite = self.must_rewrite, True
        if must_rewrite or self.file is None:
            self.rewrite()
        elif text := self.text_of(stretches):
            self.file.write(text.encode())
            self.file.flush()
        self.must_rewrite = False

    def rewrite(self) -> None:
        self.frames, self.written_facts = {}, {}
        self.unwritten_pulses = self.pulses_in_file = len(self.pulses)
        name = os.urandom(8).hex()
        header = {"format": "oplens-light", "version": LIGHT_LOG_VERSION, "id": name}
        header |= {"start_ns": self.start_ns, "host": os.uname().nodename, "pid": os.getpid()}
        with Folder(self.folder) as folder, contextlib.ExitStack() as unless_done:
            first_path = os.path.join(folder.path, f"{folder.prefix}{name}.oplens-light")
            file = unless_done.enter_context(new_file(folder.draft("log")))
            file.write((json.dumps(header) + "\n").encode())  # A full disk fails here, cheaply.
            file.write(self.text_of(self.stretches).encode())
            file.move(self.file.path if self.file else first_path)
            unless_done.pop_all()
        if self.file is not None:
            self.file.close()
        self.file = file

    def text_of(self, stretches: list[Stretch]) -> str:
        records: list[Any] = []
        for stretch in stretches:
            costs = self.list_of(stretch.costs, records)
            records.append(
                {"steps": [stretch.first, stretch.last, stretch.count], "ns": stretch.nanos}
                | {"end": stretch.end_ns - self.start_ns, "role": stretch.role}
                | {"memory": stretch.memory, "costs": costs}
            )
        for facts, sampled in list(self.pulses)[max(len(self.pulses) - self.unwritten_pulses, 0) :]:
            costs = self.list_of(sampled, records)
            records.append({"now": facts | {"costs": costs}})
        self.unwritten_pulses = 0
        for name, fact in self.facts.items():
            if self.written_facts.get(name) == repr(fact):
                continue
            self.written_facts[name] = repr(fact)
            if isinstance(fact, dict) and "stack" in fact:
                fact = fact | {"stack": self.frame_of(fact["stack"], records)}
            records.append({name: fact})
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)

    def list_of(self, costs: Costs, records: list[Any]) -> list[Any]:
        trim_costs(costs)
        return [
            [self.frame_of(stack, records), activity, *cost]
            for (stack, activity), cost in costs.items()
        ]

    def frame_of(self, stack: Stack, records: list[Any]) -> int:
        """The number of its innermost frame, which is defined in `records` if it is new."""
        if not stack or stack in self.frames:
            return self.frames.get(stack, 0)
        caller = self.frame_of(stack[:-1], records)
        if len(self.frames) >= MOST_FRAMES:
            return caller
        file, function, line = stack[-1]
        file = file.encode(errors="replace").decode()
        records.append({"frame": [caller, file[-LONGEST_NAME:], function[:LONGEST_NAME], line]})
        self.frames[stack] = len(self.frames) + 1
        return self.frames[stack]
