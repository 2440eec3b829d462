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
from .costs import MOST_COSTS, Costs, Stretch, add_costs, merged, trim_costs
from .machine import Reading, coarser

LIGHT_LOG_VERSION = 2
# These, and the limits on the costs of a record, bound the file at under 5 MB.
MOST_STRETCHES = 1024
MOST_READINGS = 256
MOST_FRAMES = 4096
LONGEST_NAME = 200
MOST_ADDED_BYTES = 600_000  # Since the file was last written whole.
MOST_WRITTEN_AT_ONCE = 64  # In a long job, steps that come faster are merged as they are written.

# The time that is in no finished step. docs/reference/files.md says what each means.
STARTUP, BETWEEN, UNFINISHED = "startup", "between", "unfinished"
MOST_COSTS_OF_STARTUP = 256  # A program's start goes through many more lines than its loop.


class LightLog:
    """Lines are only added to the file, until it is too long and is replaced by a coarser one."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.file: OwnFile | None = None
        self.start_ns = time.time_ns()
        self.stretches: list[Stretch] = []
        self.outside: dict[str, Costs] = {}
        self.readings: list[Reading] = []
        self.facts: dict[str, Any] = {}  # Each is written when it changes.
        # A watched process's last few seconds.
        self.pulses: collections.deque[tuple[dict[str, Any], Costs]] = collections.deque(maxlen=4)

        # What the file has, and lacks.
        self.frames: dict[Stack, int] = {}
        self.written_facts: dict[str, str] = {}
        self.unwritten_outside: set[str] = set()
        self.unwritten_readings: list[Reading] = []
        self.unwritten_pulses = self.added_bytes = 0
        self.must_rewrite = True

    def add_pulse(self, facts: dict[str, Any], costs: Costs) -> None:
        self.pulses.append((facts, costs))
        self.unwritten_pulses += 1

    def add_reading(self, reading: Reading) -> None:
        self.readings.append(reading)
        self.unwritten_readings = [*self.unwritten_readings[-MOST_READINGS:], reading]
        if len(self.readings) > MOST_READINGS:
            self.readings = coarser(self.readings, MOST_READINGS // 2)

    def add_outside(self, name: str, costs: Costs) -> None:
        if costs:
            whole = self.outside.setdefault(name, {})
            add_costs(whole, costs)
            trim_costs(whole, MOST_COSTS_OF_STARTUP if name == STARTUP else MOST_COSTS)
            self.unwritten_outside.add(name)

    def set_unfinished(self, costs: Costs) -> None:
        self.outside.pop(UNFINISHED, None)
        self.unwritten_outside.discard(UNFINISHED)
        self.add_outside(UNFINISHED, costs)

    def forget_steps(self) -> None:
        """They were a part of the program's start."""
        for costs in (*(each.costs for each in self.stretches), self.outside.pop(BETWEEN, {})):
            self.add_outside(STARTUP, costs)
        self.stretches, self.readings, self.must_rewrite = [], [], True

    def add(self, stretches: list[Stretch]) -> None:
        """If it raises OSError, the next call writes all that this one could not."""
        if stretches and stretches[-1].last >= MOST_STRETCHES:
            stretches = merged(stretches, MOST_WRITTEN_AT_ONCE)
        self.stretches += stretches
        if len(self.stretches) > MOST_STRETCHES:
            self.stretches = merged(self.stretches, MOST_STRETCHES // 2)
            self.must_rewrite = True
        self.facts["rank"] = process_rank()
        if self.file is not None:
            os.stat(self.file.path)  # A log that has been removed is not brought back.
        must_rewrite, self.must_rewrite = self.must_rewrite, True
        if not must_rewrite and self.file is not None:
            data = self.text_of(stretches).encode()
            self.added_bytes += len(data)
            must_rewrite = self.added_bytes > MOST_ADDED_BYTES
            if data and not must_rewrite:
                self.file.write(data)
                self.file.flush()
        if must_rewrite:
            self.rewrite()
        self.must_rewrite = False

    def rewrite(self) -> None:
        self.frames, self.written_facts, self.added_bytes = {}, {}, 0
        self.unwritten_outside, self.unwritten_readings = set(self.outside), list(self.readings)
        self.unwritten_pulses = len(self.pulses)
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
        if STARTUP in self.unwritten_outside:  # So that a log that is cut early has it.
            self.append_outside(STARTUP, records)
        for stretch in stretches:
            costs = self.list_of(stretch.costs, records)
            records.append(
                {"steps": [stretch.first, stretch.last, stretch.count], "ns": stretch.nanos}
                | {"end": stretch.end_ns - self.start_ns, "role": stretch.role}
                | {"memory": stretch.memory, "costs": costs}
            )
        for name in self.unwritten_outside & self.outside.keys():
            self.append_outside(name, records)
        records += ({"machine": reading.as_record()} for reading in self.unwritten_readings)
        for facts, sampled in list(self.pulses)[max(len(self.pulses) - self.unwritten_pulses, 0) :]:
            costs = self.list_of(sampled, records)
            workers = [self.numbered(each, records) for each in facts.get("workers", ())]
            records.append({"now": facts | {"workers": workers, "costs": costs}})
        self.unwritten_pulses, self.unwritten_readings = 0, []
        for name, fact in self.facts.items():
            if self.written_facts.get(name) != repr(fact):
                self.written_facts[name] = repr(fact)
                records.append({name: self.numbered(fact, records)})
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)

    def append_outside(self, name: str, records: list[Any]) -> None:
        self.unwritten_outside.remove(name)
        records.append({name: self.list_of(self.outside[name], records, MOST_COSTS_OF_STARTUP)})

    def numbered(self, fact: Any, records: list[Any]) -> Any:
        """The same, with a frame's number in place of any stack."""
        if isinstance(fact, list):
            return [self.numbered(each, records) for each in fact]
        if not isinstance(fact, dict):
            return fact
        return {
            key: self.frame_of(value, records) if key == "stack" else self.numbered(value, records)
            for key, value in fact.items()
        }

    def list_of(self, costs: Costs, records: list[Any], most: int = MOST_COSTS) -> list[Any]:
        trim_costs(costs, most)
        return [
            [self.frame_of(stack, records), activity, *cost, *([phase] if phase else [])]
            for (stack, activity, phase), cost in costs.items()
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
