"""Under `oplens watch`: says once a second how the process is doing, and looks for requests."""

from __future__ import annotations

import collections
import os
import time
from typing import Any

from ..base.launcher import LAUNCHER, Settings
from ..base.process import is_loader_worker, is_torchrun, process_rank
from .activities import INPUT, SPAWN
from .costs import Costs
from .scribe import Scribe
from .snaps import Requests, SnapRequest
from .stalls import STACK_TIMER, StallFiles
from .step_clock import State
from .waits import STUCK, CoreUse, kind_of_stall

MEDIANS_OF_STALL = 10
STALLS_OF_FIRST_STEP = 30  # It may compile for minutes.
# A rank's children are its helpers, until they take steps.
RANK_VARIABLE = "OPLENS_RECORD_RANK_PID"


def mark_children() -> None:
    """On the thread that trains, since another could change the environment under its hands."""
    os.environ[RANK_VARIABLE] = str(os.getpid())


class Watch:
    """It belongs to the sampler's thread. The thread that trains takes requests from `accepted`."""

    def __init__(self, scribe: Scribe, settings: Settings, least_stall: float) -> None:
        self.scribe = scribe
        self.settings = settings
        self.least_stall = least_stall
        self.is_helper = RANK_VARIABLE in os.environ
        self.stalls: StallFiles | None = None
        self.is_stalled = False
        self.core_use = CoreUse()
        self.requests = Requests(settings)
        self.accepted: collections.deque[SnapRequest] = collections.deque()
        self.is_snapping = False  # Until the request has been answered for good.

    def is_rank(self) -> bool:
        has_steps = self.scribe.clock.progress.steps > 0
        return has_steps or not (self.is_helper or is_torchrun() or is_loader_worker())

    def seconds_until_stall(self) -> float | None:
        """None before the first step has begun, when nothing says what is usual."""
        progress = self.scribe.clock.progress
        limit = STALLS_OF_FIRST_STEP * self.least_stall
        if progress.state is State.OUTSIDE and progress.steps == 0:
            return None
        # Saving a trace may take far longer than a step.
        if progress.state is not State.HELD and (periods := sorted(self.scribe.ledger.periods)):
            limit = max(self.least_stall, MEDIANS_OF_STALL * periods[(len(periods) - 1) // 2] / 1e9)
        return limit - (time.perf_counter_ns() - progress.since) / 1e9

    def report_if_due(self) -> None:
        if self.scribe.is_write_due():
            if self.stalls is not None:
                self.scribe.read_machine()
            self.report()

    def report(self) -> None:
        if self.scribe.has_given_up:
            STACK_TIMER.cancel()
        if self.scribe.has_given_up or not self.is_rank():
            self.scribe.ledger.take_recent()
            return
        self.look_for_request()
        left = self.seconds_until_stall()
        self.is_stalled = left is not None and left < 0
        self.pulse()
        if self.stalls is None or left is None or self.scribe.has_given_up:
            return
        with self.scribe.writing():
            self.stalls.arm(left)
            if self.is_stalled:
                self.stalls.write(process_rank())
            else:
                self.stalls.clear()

    def stall(self, recent: Costs) -> str | None:
        """Its kind, if there is one."""
        thread, activities = self.scribe.clock.progress.thread or 0, self.scribe.activities
        frame = self.scribe.frames().get(thread)
        is_busy = frame is not None and self.core_use.is_busy(thread)
        if not self.is_stalled:
            return None
        if frame is None:
            return STUCK
        return kind_of_stall(recent, activities.of(frame)[1], activities.site_of(frame), is_busy)

    def awaited_worker(self) -> dict[str, Any] | None:
        """The loader's worker for which a stalled process waits."""
        frame = self.scribe.frames().get(self.scribe.clock.progress.thread or 0)
        if frame is None or self.scribe.activities.of(frame)[1] not in (INPUT, SPAWN):
            return None
        return self.scribe.loaders.stuck_worker(self.least_stall / 2)

    def pulse(self) -> None:
        scribe, log, progress = self.scribe, self.scribe.log, self.scribe.clock.progress
        recent = scribe.ledger.take_recent()
        if "ended" not in log.facts and ((stall := self.stall(recent)) or "stall" in log.facts):
            log.facts["stall"] = stall
            log.facts["awaited"] = self.awaited_worker() if stall else None
        log.facts["watched"] = {"thread": progress.thread, "joined": int(self.settings.is_joined)}
        now = {"ns": int((time.monotonic() - scribe.written_at) * 1e9), "steps": progress.steps}
        state = {"stalled": int(self.is_stalled), "memory": scribe.ledger.memory}
        machine = {"gpus": scribe.machine.gpus, "silent": int(scribe.machine.is_driver_silent)}
        log.add_pulse({**now, **state, **machine, "workers": scribe.loaders.describe_all()}, recent)
        scribe.is_worth_a_log = True
        scribe.write()
        if self.stalls is None and log.file is not None and not scribe.has_given_up:
            stem = log.file.path.removesuffix(".oplens-light")
            LAUNCHER.tell("watched", stem)
            with scribe.writing():
                self.stalls = StallFiles(stem)

    def look_for_request(self) -> None:
        request = None if self.is_snapping else self.requests.take_new()
        if request is not None and (not request.ranks or (process_rank() or 0) in request.ranks):
            self.scribe.log.facts["snap"] = [request.id, "accepted"]
            self.is_snapping = True
            self.accepted.append(request)

    def answer(self, request: SnapRequest, state: str) -> None:
        self.scribe.log.facts["snap"] = [request.id, state]
        self.is_snapping = False

    def finish(self, has_failed: bool) -> None:
        """The stacks of a process that ends while it is stalled are kept, for `oplens hang`.

        Only the launcher learns the exit status, so it removes them if the job has succeeded.
        """
        STACK_TIMER.cancel()
        has_steps = self.scribe.clock.progress.steps > 0
        is_wanted = has_steps or (self.is_rank() and process_rank() is not None)
        if self.stalls is None and not is_wanted:
            return
        left = self.seconds_until_stall()
        has_recovered = left is None or left >= 0 or (self.settings.is_joined and not has_failed)
        if self.stalls is not None and has_recovered and not self.scribe.has_given_up:
            with self.scribe.writing():
                self.stalls.clear()
        self.scribe.log.facts["ended"] = "stopped" if has_failed else "exited"
        self.is_stalled = False
        self.pulse()
        LAUNCHER.tell("unwatched")
