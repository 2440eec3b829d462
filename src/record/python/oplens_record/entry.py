"""The two ways in: `install` for the launcher, and `record` for a program that marks its own."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator

from .automatic import Automatic, capture_in_use
from .base import private
from .base.accelerators import watch_graph_captures
from .base.compiler import hide_from_compiler, use_torchs_check
from .base.launcher import LAUNCHER, Settings
from .base.patching import Hook, ImportWatcher, call_before
from .base.sources import SOURCES
from .compiled.inductor import INDUCTOR
from .trace.recording import Recording, give_way_to_program
from .trace.torch_capture import watch_torch_profilers

AUTOMATIC = Automatic()


@functools.cache
def protect_program() -> None:
    """Keeps a recording out of the way of the program's own profilers, and of its compiler."""

    def give_way_at(name: private.Name) -> Hook:
        def set_up() -> None:
            call_before(*name.place(), lambda *_: give_way_to_program())

        return Hook(name.module, yielding, set_up)

    yielding, hiding = "give way to a profiler of the program's", "hide from torch.compile"
    ImportWatcher(
        Hook("torch", hiding, use_torchs_check),
        Hook(private.SKIP_CODE.module, hiding, hide_from_compiler),
        Hook("torch", "see the captures of graphs", watch_graph_captures),
        *INDUCTOR.hooks(),
        Hook(private.PREPARE_TRACE.module, yielding, watch_torch_profilers),
        give_way_at(private.JAX_START_TRACE),
        give_way_at(private.JAX_OWN_PROFILER),
        give_way_at(private.TF_START_TRACE),
    ).install()
    SOURCES.install()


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
    try:
        recording.begin_step()
        yield recording
        recording.finish(awaits_device=True)
    finally:
        recording.finish()
