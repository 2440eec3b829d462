"""Says what a thread is doing, and on which of the user's lines, from its stack alone."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from types import FrameType

from ..base.user_code import FRAMEWORKS, is_installed, is_user_file, name_on_path
from .calls import CallSite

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


source_file = functools.cache(SourceFile)


def shortened(inner_first: list[tuple[str, str, int]]) -> Stack:
    """oplens shows a package's frames only where there are none of the user's own."""
    own = [frame for frame in inner_first if not is_installed(frame[0])]
    return tuple(reversed((own or inner_first)[:DEEPEST_STACK]))


def stack_of(inner_first: Iterable[tuple[FrameType, int]]) -> Stack:
    """Of frames, each with its line. Any thread may call it."""
    files = (
        (source_file(frame.f_code.co_filename), frame.f_code.co_name, line or 0)
        for frame, line in inner_first
    )
    return shortened([(file.name, name, line) for file, name, line in files if file.is_users])


class Activities:
    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}  # All that it has seen.
        self.sites: dict[tuple[str, int, str, int], CallSite] = {}

    def of(self, frame: FrameType | None) -> tuple[Stack, str]:
        stack = []
        leaf = enclosing = None
        in_framework = in_library = in_module = waits = False
        while frame is not None:
            code = frame.f_code
            file = self.files.get(code.co_filename) or self.add_file(code.co_filename)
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
            activity = PYTHON if self.site_of(leaf).is_plain else CALL
        # A package's model is as the framework's own, and what its C calls do is unknown.
        is_packages = leaf is not None and self.files[leaf.f_code.co_filename].is_installed
        if is_packages and enclosing is None and (in_module or activity == CALL):
            activity = FRAMEWORK
        return shortened(stack), activity

    def add_file(self, path: str) -> SourceFile:
        return self.files.setdefault(path, source_file(path))

    def site_of(self, frame: FrameType) -> CallSite:
        code = frame.f_code
        key = (code.co_filename, code.co_firstlineno, code.co_name, frame.f_lasti)
        if key not in self.sites:
            self.sites[key] = CallSite(frame, key[-1])
        return self.sites[key]

    def users_files(self) -> set[str]:
        return {
            path for path, file in self.files.items() if file.is_users and not file.is_installed
        }
