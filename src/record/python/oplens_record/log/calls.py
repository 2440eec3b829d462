"""Reads from a frame's instructions which function written in C it may be inside."""

from __future__ import annotations

import builtins
import dis
import io
import re
import time
from types import FrameType, ModuleType
from typing import Any

# Python gives up its lock at such instructions, and no op runs in them.
IDLE_INSTRUCTIONS = ("JUMP", "POP_JUMP", "RESUME", "LOAD_F", "STORE_F")
PLAIN_MODULES = ("time", "os", "json", "pickle", "re", "numpy")
PLAIN_TYPES = (list, dict, set, str, bytes, io.IOBase, re.Pattern)


def is_surely_plain(callee: Any, names: list[str]) -> bool:
    """Whether calling it, or its attribute, can neither run an op nor wait for a device."""
    if type(callee) is ModuleType:
        # Converting a device's array waits for it.
        converts = callee.__name__ == "numpy" and any("array" in name for name in names)
        return callee.__name__ in PLAIN_MODULES and not converts
    is_method = issubclass(type(callee), PLAIN_TYPES) and len(names) == 1
    return is_method or callee is sorted or callee is open or callee is time.sleep


def loads_by_position(steps: list[Any]) -> list[Any]:
    """The steps that start where the call does are those that name what it calls."""
    starts = [(step.positions.lineno, step.positions.col_offset) for step in steps]
    return [
        step
        for step, start in zip(steps, starts)
        if start == starts[-1] and step.opname.startswith("LOAD_")
    ]


def last_load_by_depth(steps: list[Any]) -> list[Any]:
    """Before Python 3.11 there are no positions, so it goes back over the call's arguments."""
    call, *earlier = reversed(steps)
    arguments = -dis.stack_effect(call.opcode, call.arg) - (call.opname == "CALL_METHOD")
    for step in earlier:
        if arguments <= 0:
            return [step] if step.opname.startswith("LOAD_") else []
        arguments -= dis.stack_effect(step.opcode, step.arg)
    return []


class CallSite:
    """Where a frame is that has no other inside it."""

    def __init__(self, frame: FrameType, offset: int) -> None:
        steps: list[Any] = [
            step for step in dis.get_instructions(frame.f_code) if step.offset <= offset
        ]
        instruction = steps[-1].opname if steps else "RESUME"
        self.name = ""  # Of what it calls, such as "item" in `loss.item()`.
        self.is_plain = instruction.startswith(IDLE_INSTRUCTIONS)
        # As `if tensor:` does, which reads the tensor's value.
        self.tests_truth = bool(
            re.fullmatch("TO_BOOL|POP_JUMP(_FORWARD)?_IF_(TRUE|FALSE)", instruction)
        )
        if "CALL" not in instruction:
            return
        has_positions = hasattr(steps[-1], "positions")
        loads = loads_by_position(steps) if has_positions else last_load_by_depth(steps)
        self.name = str(loads[-1].argval) if loads else ""
        if not has_positions:
            self.is_plain = self.name == "sleep"
        elif 0 < len(loads) <= 3 and loads[0].opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            root, *attributes = (step.argval for step in loads)
            callee = frame.f_globals.get(root, vars(builtins).get(root))
            self.is_plain = is_surely_plain(callee, attributes)
