"""Says what a thread is doing, and on which of the user's lines, from its stack alone."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from types import FrameType

from ..base import private
from ..base.user_code import FRAMEWORKS, is_installed, is_user_file, name_on_path
from .calls import CallSite
from .phases import Phases, mark_of

# The activities. docs/reference/light-log.md says what each means.
PYTHON, CALL, FRAMEWORK, INPUT, BLOCKED = "python", "call", "framework", "input", "blocked"
FEEDING, STARTING, SPAWN, WORKER, DEBUG = "feeding", "starting", "spawn", "worker", "debug"

# Whatever runs under one of these files is that activity. The outermost decides.
ENCLOSING = (
    (INPUT, re.compile(r"/torch/utils/data/|/torchdata/")),
    (FEEDING, re.compile(r"/tensorflow/python/ops/script_ops")),
    (PYTHON, re.compile(r"/torch/serialization")),
    (
        STARTING,  # Compilations are timed apart.
        re.compile(
            r"^<frozen importlib|/torch/_dynamo/convert_frame|/torch/nn/init|/jax/_src/compiler"
            r"|/jax/_src/interpreters/(partial_eval|mlir)|/tensorflow/python/framework/func_graph"
        ),
    ),
    (DEBUG, re.compile(r"/torch/fx/traceback")),  # Anomaly detection saves each op's stack there.
)
WAITS_FOR_OTHERS = re.compile(
    r"/lib/python[\d.t]+/(threading|queue|selectors|socket|ssl|asyncio/|concurrent/|multiprocessing/)"
)
# A server waits for its next request in a function of one of these names, which is written in C.
AWAITS_REQUEST = ("get", "acquire", "accept", "recv", "recv_into", "recvfrom", "poll", "select")
DEEPEST_STACK = 24
Stack = tuple[tuple[str, str, int], ...]  # Each frame's file, function and line, outermost first.
Place = tuple[Stack, str, str]  # With the activity there, and the phase.


class SourceFile:
    def __init__(self, path: str) -> None:
        self.path = path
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
        self.marks: dict[str, str] = {}  # What each of its functions says of the phase.

    def add_mark(self, function: str) -> str:
        is_own = self.is_users and not self.is_installed
        return self.marks.setdefault(function, mark_of(self.path, function, is_own))


source_file = functools.cache(SourceFile)


def shortened(inner_first: list[tuple[str, str, int]]) -> Stack:
    """oplens shows a package's frames only where there are none of the user's own."""
    own = [frame for frame in inner_first if not is_installed(frame[0])]
    return tuple(reversed((own or inner_first)[:DEEPEST_STACK]))


def stack_of_lines(inner_first: Iterable[tuple[str, str, int]]) -> Stack:
    """Of each frame's path, function and line. Any thread may call it."""
    files = ((source_file(path), function, line) for path, function, line in inner_first)
    return shortened([(file.name, name, line) for file, name, line in files if file.is_users])


def stack_of(inner_first: Iterable[tuple[FrameType, int]]) -> Stack:
    """The same of frames, each with its line."""
    return stack_of_lines(
        (frame.f_code.co_filename, frame.f_code.co_name, line or 0) for frame, line in inner_first
    )


def is_starting_workers(frame: FrameType | None) -> bool:
    """Of a thread inside a loader. Stopping workers counts, and so does their first batch."""
    while frame is not None:
        code = frame.f_code
        if code.co_name == private.LOADER_AWAITS_BATCH:
            batches = frame.f_locals.get("self")
            is_kept = getattr(batches, private.LOADER_KEEPS_WORKERS, True)
            return not is_kept and getattr(batches, private.LOADER_BATCH_COUNT, 1) == 0
        starts = code.co_name == "start" and code.co_filename.endswith("multiprocessing/process.py")
        if starts or code.co_name == private.LOADER_STOPS_WORKERS:
            return True
        frame = frame.f_back
    return False


class Activities:
    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}  # All that it has seen.
        self.sites: dict[tuple[str, int, str, int], CallSite] = {}
        self.phases = Phases()

    def of(self, innermost: FrameType) -> Place:
        stack = []
        marks = []
        leaf = enclosing = None
        in_framework = in_library = in_module = waits = False
        frame: FrameType | None = innermost
        while frame is not None:
            code = frame.f_code
            file = self.files.get(code.co_filename) or self.add_file(code.co_filename)
            enclosing = file.encloses or enclosing
            in_module |= file.calls_modules
            mark = file.marks.get(code.co_name)
            if mark or (mark is None and (mark := file.add_mark(code.co_name))):
                marks.append((mark, frame))
            if file.is_users:
                stack.append((file.name, code.co_name, frame.f_lineno or 0))
                leaf = leaf or frame
            elif leaf is None:
                in_library = True
                in_framework |= file.is_frameworks
                waits |= file.waits
            frame = frame.f_back

        if enclosing is not None:
            activity = SPAWN if enclosing == INPUT and is_starting_workers(innermost) else enclosing
        elif in_framework or leaf is None:
            activity = FRAMEWORK
        elif in_library:
            activity = BLOCKED if waits else PYTHON
        else:
            activity = self.activity_at(self.site_of(leaf), in_module)
        # A package's model is as the framework's own, and what its C calls do is unknown.
        is_packages = leaf is not None and self.files[leaf.f_code.co_filename].is_installed
        if is_packages and enclosing is None and (in_module or activity == CALL):
            activity = FRAMEWORK
        return shortened(stack), activity, self.phases.of(marks)

    def activity_at(self, site: CallSite, in_module: bool) -> str:
        if site.is_plain:
            return PYTHON
        may_serve = not self.phases.trains and not in_module
        return BLOCKED if may_serve and site.name in AWAITS_REQUEST else CALL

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
