"""Says what a thread is doing, and on which of the user's lines, from its stack alone."""

from __future__ import annotations

import builtins
import dis
import io
import re
import time
from types import CodeType, FrameType, ModuleType
from typing import Any

from .user_code import FRAMEWORKS, is_installed, is_user_file, name_on_path

# The activities. docs/reference/light-log.md says what each means.
PYTHON, CALL, FRAMEWORK, INPUT, BLOCKED = "python", "call", "framework", "input", "blocked"
FEEDING, STARTING = "feeding", "starting"

# Whatever runs under one of these files is that activity. The outermost decides.
ENCLOSING = (
    (INPUT, re.compile(r"/torch/utils/data/")),
    (FEEDING, re.compile(r"/tensorflow/python/ops/script_ops")),
    (PYTHON, re.compile(r"/torch/serialization")),
    (
        STARTING,  # Compilations are timed apart.
        re.compile(
            r"^<frozen importlib|/torch/_dynamo/convert_frame|/torch/nn/init|/jax/_src/compiler"
            r"|/jax/_src/interpreters/(partial_eval|mlir)|/tensorflow/python/framework/func_graph"
        ),
    ),
)
WAITS_FOR_OTHERS = re.compile(
    r"/lib/python[\d.t]+/(threading|queue|selectors|socket|ssl|asyncio/|concurrent/|multiprocessing/)"
)
DEEPEST_STACK = 24
Stack = tuple[tuple[str, str, int], ...]  # Each frame's file, function and line, outermost first.


class SourceFile:
    def __init__(self, path: str) -> None:
        self.is_users = is_user_file(path)
        self.is_installed = is_installed(path)
        # oplens tells a package's files by their paths, and PyTorch names the others as here.
        self.name = path if self.is_installed else name_on_path(path)
        self.is_frameworks = FRAMEWORKS.match(name_on_path(path)) is not None
        self.is_frameworks |= "torchinductor_" in path or path.startswith("<eval_with_key")
        self.is_frameworks &= re.match("numpy|PIL|tqdm|absl", name_on_path(path)) is None
        self.calls_modules = path.endswith("/torch/nn/modules/module.py")
        self.waits = WAITS_FOR_OTHERS.search(path) is not None
        self.encloses = next((name for name, files in ENCLOSING if files.search(path)), None)


def is_surely_plain(callee: Any, names: list[str]) -> bool:
    """Whether calling it, or its attribute, can neither run an op nor wait for a device."""
    if type(callee) is ModuleType:
        # Converting a device's array waits for it.
        converts = callee.__name__ == "numpy" and any("array" in name for name in names)
        return callee.__name__ in ("time", "os", "json", "pickle", "re", "numpy") and not converts
    plain_types = (list, dict, set, str, bytes, io.IOBase, re.Pattern)
    is_method = issubclass(type(callee), plain_types) and len(names) == 1
    return is_method or callee is sorted or callee is open or callee is time.sleep


def activity_at(frame: FrameType, offset: int) -> str:
    """For a frame of the user's with none inside it, which may be in a function written in C."""
    steps: list[Any] = [
        step for step in dis.get_instructions(frame.f_code) if step.offset <= offset
    ]
    if not steps or steps[-1].opname.startswith(
        ("JUMP", "POP_JUMP", "RESUME", "LOAD_F", "STORE_F")
    ):
        return PYTHON  # Python gives up its lock at such places, and no op runs in them.
    if not hasattr(steps[-1], "positions"):  # Before Python 3.11, only a line's names are known.
        start = max((at for at, step in enumerate(steps) if step.starts_line), default=0)
        return PYTHON if any(step.argval == "sleep" for step in steps[start:]) else CALL

    # The steps that start where the call does are those that name what it calls.
    starts = [(step.positions.lineno, step.positions.col_offset) for step in steps]
    naming = [
        step
        for step, start in zip(steps, starts)
        if start == starts[-1] and step.opname.startswith("LOAD_")
    ]
    if "CALL" not in steps[-1].opname or not 0 < len(naming) <= 3:
        return CALL
    if naming[0].opname not in ("LOAD_GLOBAL", "LOAD_NAME"):
        return CALL
    root, *attributes = (step.argval for step in naming)
    callee = frame.f_globals.get(root, vars(builtins).get(root))
    return PYTHON if is_surely_plain(callee, attributes) else CALL


class Activities:
    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}
        self.in_leaves: dict[tuple[str, int, str, int], str] = {}

    def of(self, frame: FrameType | None) -> tuple[Stack, str]:
        stack = []
        leaf = enclosing = None
        in_framework = in_library = in_module = waits = False
        while frame is not None:
            code = frame.f_code
            file = self.files.get(code.co_filename) or self.add_file(code)
            enclosing = file.encloses or enclosing
            in_module |= file.calls_modules
            if file.is_users:
                stack.append((file.name, code.co_name, frame.f_lineno or 0))
                leaf = leaf or frame
            elif leaf is None:
                in_library = True
                in_framework |= file.is_frameworks
                waits |= file.waits
            frame = frame.f_back

        if enclosing is not None:
            activity = enclosing
        elif in_framework or leaf is None:
            activity = FRAMEWORK
        elif in_library:
            activity = BLOCKED if waits else PYTHON
        else:
            activity = self.in_leaf(leaf)
        # A package's model is as the framework's own, and what its C calls do is unknown.
        is_packages = leaf is not None and self.files[leaf.f_code.co_filename].is_installed
        if is_packages and enclosing is None and (in_module or activity == CALL):
            activity = FRAMEWORK
        return self.shortened(stack), activity

    def add_file(self, code: CodeType) -> SourceFile:
        return self.files.setdefault(code.co_filename, SourceFile(code.co_filename))

    def in_leaf(self, frame: FrameType) -> str:
        code = frame.f_code
        key = (code.co_filename, code.co_firstlineno, code.co_name, frame.f_lasti)
        if key not in self.in_leaves:
            self.in_leaves[key] = activity_at(frame, key[-1])
        return self.in_leaves[key]

    def shortened(self, inner_first: list[tuple[str, str, int]]) -> Stack:
        """oplens shows a package's frames only where there are none of the user's own."""
        own = [frame for frame in inner_first if not is_installed(frame[0])]
        return tuple(reversed((own or inner_first)[:DEEPEST_STACK]))

    def users_files(self) -> list[str]:
        return [
            path
            for path, file in list(self.files.items())
            if file.is_users and not file.is_installed
        ]
