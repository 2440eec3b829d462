"""Takes the light log's samples, and writes them down with the steps."""

from __future__ import annotations

import sys
import threading
import time
from types import FrameType

from ..base.accelerators import may_run_ahead
from ..base.folder import Folder, cannot_write
from ..base.guard import Guard
from ..base.launcher import LAUNCHER
from ..base.sources import SOURCES
from ..base.threads import OWN_THREADS
from ..base.warm_up import is_warming_up
from .activities import BLOCKED, CALL, FEEDING, FRAMEWORK, STARTING, Activities, Place
from .ledger import Ledger
from .light_log import BETWEEN, STARTUP, LightLog
from .loaders import Loaders
from .machine import Machine
from .step_clock import Progress, State, Step, StepClock
from .torch_settings import TorchSettings

SECONDS_BETWEEN_WRITES = 1.0
FEWEST_STEPS_WORTH_A_LOG = 10  # So that a run that records nothing leaves its folder free.


class Scribe:
    """It and all that it holds belong to the sampler's thread, except for the first two."""

    def __init__(self, folder: str, clock: StepClock, settings: TorchSettings) -> None:
        self.clock = clock
        self.settings = settings
        self.activities = Activities()
        self.ledger = Ledger()
        self.log = LightLog(folder)
        self.loaders = Loaders(self.activities.add_file)
        self.machine = Machine()
        self.is_worth_a_log = False  # However few its steps.
        self.has_given_up = False
        self.written_at = time.monotonic()
        self.copied: set[str] = set()  # Source files.
        self.samples_of_ops = 0  # Since the program last did anything to start up.

    def has_steps_to_sample(self) -> bool:
        progress = self.clock.progress
        return (progress.steps > 0 or progress.state is State.IN_STEP) and not self.has_given_up

    def frames(self) -> dict[int, FrameType]:
        frames = sys._current_frames()
        del frames[threading.get_ident()]  # It would hold itself, and the program's variables too.
        return frames

    def sample(self, due: int) -> None:
        if self.has_given_up or self.ledger.is_collecting():  # The pause would count twice.
            return
        progress = self.clock.progress
        self.ledger.charge_sample(self.look(progress, due), progress)
        if self.loaders.is_read_due():
            self.ledger.charge_workers(self.loaders.read(), progress)
        if progress.steps == 0:
            self.log.add_outside(STARTUP, self.ledger.take_outside()[0])
        SOURCES.keep_script()

    def take_step(self, step: Step) -> None:
        self.ledger.take_step(step, self.loaders.memory())

    def look(self, progress: Progress, due: int) -> list[Place]:
        """At the thread that trains, and at any that runs the user's code for tf.data."""
        frames = self.frames()
        seen: list[Place] = [((), BLOCKED, "")]  # A server's thread may end with its request.
        if (frame := frames.pop(progress.thread or 0, None)) is not None:
            stack, activity, phase = seen[0] = self.activities.of(frame)
            if self.ledger.was_held_up(due):
                is_asked_for = "collect" in frame.f_code.co_names
                self.ledger.pause_place = (stack, "collect" if is_asked_for else "gc", phase)
            if activity == STARTING or (progress.steps == 0 and is_warming_up(frame)):
                self.samples_of_ops = 0
            else:
                self.samples_of_ops += activity in (CALL, FRAMEWORK) and bool(stack)
        if "tensorflow" in sys.modules:
            others = [frames[each] for each in frames.keys() - OWN_THREADS.keys()]
            seen += [each for each in map(self.activities.of, others) if each[1] == FEEDING]
        return seen

    def forget_steps(self) -> None:
        self.ledger.forget_steps()
        self.log.forget_steps()

    def is_write_due(self) -> bool:
        return time.monotonic() - self.written_at >= SECONDS_BETWEEN_WRITES

    def read_machine(self) -> None:
        steps, has_device = self.clock.progress.steps, "device" in self.ledger.memory
        if reading := self.machine.read(steps, self.settings.gpus, has_device):
            self.log.add_reading(reading)

    def gather(self, is_last: bool) -> None:
        """Gives the log all but the steps."""
        progress = self.clock.progress
        if is_last:
            self.ledger.charge_workers(self.loaders.read(), progress)
        for name, costs in zip((STARTUP, BETWEEN), self.ledger.take_outside()):
            self.log.add_outside(name, costs)
        is_long = time.perf_counter_ns() - progress.since > SECONDS_BETWEEN_WRITES * 1e9
        self.log.set_unfinished(self.ledger.costs if is_long or is_last else {})
        self.log.facts |= self.settings.facts() | self.loaders.facts()
        if may_run_ahead():
            self.log.facts["runs_ahead"] = 1
        if self.activities.phases.trains:
            self.log.facts["trains"] = 1

    def write(self) -> None:
        self.written_at = time.monotonic()
        has_few_steps = self.clock.progress.steps < FEWEST_STEPS_WORTH_A_LOG
        if has_few_steps and not self.is_worth_a_log:
            return
        stretches = self.ledger.take_finished()
        if self.has_given_up:
            return
        self.gather("ended" in self.log.facts)
        with self.writing():
            is_new = self.log.file is None
            self.log.add(stretches)
            if is_new:
                LAUNCHER.tell("logging")
            if sources := self.activities.users_files() - self.copied:
                with Folder(self.log.folder) as folder:
                    folder.copy_sources(sources)
                self.copied |= sources

    def writing(self) -> Guard:
        """A disk that is full may have room again later. A log that was removed stays away."""

        def report(error: Exception) -> None:
            assert isinstance(error, OSError)
            if isinstance(error, FileNotFoundError):
                self.has_given_up = True
                LAUNCHER.tell("unwatched")
            cause = cannot_write(self.log.folder, error)
            LAUNCHER.warn(f"recording failed, and the program goes on: {cause}")

        return Guard(OSError, report)
