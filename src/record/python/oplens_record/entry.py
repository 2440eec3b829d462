"""The two ways in: `install` for the launcher, and `record` for a program that marks its own."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .accelerators import watch_graph_captures
from .automatic import Automatic, capture_in_use
from .compiler import hide_from_compiler, use_torchs_check
from .launcher import LAUNCHER, Settings
from .patching import ImportWatcher, call_before
from .recording import Recording, give_way_to_program
from .torch_capture import watch_torch_profilers

AUTOMATIC = Automatic()


@functools.cache
def protect_program() -> None:
    """Keeps a recording out of the way of the program's own profilers, and of its compiler."""

    def watch_start(name: str, module: Any) -> None:
        call_before(module, name, lambda *_: give_way_to_program())

    def watch_torch(torch: ModuleType) -> None:
        use_torchs_check(torch)
        watch_graph_captures(torch)

    def watch_jax_profilers(module: ModuleType) -> None:
        watch_start("start_trace", module)
        if hasattr(module, "PGLEProfiler"):
            watch_start("__init__", module.PGLEProfiler)

    # Kineto would announce each start and stop among the program's own output.
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")
    ImportWatcher(
        {
            "torch": watch_torch,
            "torch.autograd.profiler": watch_torch_profilers,
            "torch._dynamo": hide_from_compiler,
            "jax._src.profiler": watch_jax_profilers,
            "tensorflow.python.profiler.profiler_v2": functools.partial(watch_start, "start"),
        }
    ).install()


@functools.cache
def install() -> None:
    protect_program()
    AUTOMATIC.install()


def join_running_job(hook_folder: str) -> None:
    """`oplens watch --pid` makes the program call this."""
    own_launcher, LAUNCHER.folder = LAUNCHER.folder, hook_folder
    if protect_program.cache_info().currsize > 0:
        LAUNCHER.tell("taken")
        LAUNCHER.folder = own_launcher
        return
    settings = AUTOMATIC.settings
    with open(os.path.join(hook_folder, "settings"), "rb") as file:
        fields = os.fsdecode(file.read()).split("\0")
    settings.folder, settings.step_function, stall, keeps_history = fields
    settings.keeps_memory_history = keeps_history == "1"
    settings.least_stall, settings.is_joined = float(stall), True
    protect_program()
    AUTOMATIC.join_late()
    LAUNCHER.tell("attached")
    LAUNCHER.folder = None


@contextlib.contextmanager
def record(
    folder: str | os.PathLike[str] | None = None,
    *,
    skip: int = 0,
    steps: int | None = None,
    framework: str | None = None,
) -> Iterator[Recording]:
    """Records the block or, of the steps that `.step()` ends in it, `steps` after the first `skip`.

    `framework` is "torch", "jax" or "tensorflow"; by default, the one in use. Under
    `oplens record`, this takes the place of the automatic recording, and has its folder by default.
    """
    if AUTOMATIC.keeper.watch is None:
        AUTOMATIC.switch_off()
    protect_program()
    settings = Settings()
    settings.folder = os.path.abspath(settings.folder if folder is None else folder)
    if folder is not None:
        LAUNCHER.tell("folder", settings.folder)
    settings.skip, settings.steps = skip, steps or 0
    recording = Recording(capture_in_use(framework), settings)
    recording.step(0)
    try:
        yield recording
    finally:
        recording.finish()
