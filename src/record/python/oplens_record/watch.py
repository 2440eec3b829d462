"""Under `oplens watch`: says once a second how the process is doing, and looks for requests."""

from __future__ import annotations

import os
import statistics
import sys
import time

from .folder import process_rank
from .job import SECONDS_BETWEEN_WRITES, Job
from .launcher import LAUNCHER, Settings
from .snaps import SnapRequest, read_request
from .stalls import STACK_TIMER, StallFiles
from .torch_capture import is_loader_worker, is_torchrun

MEDIANS_OF_STALL = 10
STALLS_OF_FIRST_STEP = 30  # It may compile for minutes.
# A rank's children are its helpers, until they take steps.
RANK_VARIABLE = "OPLENS_RECORD_RANK_PID"


class Watch:
    def __init__(self, job: Job, settings: Settings, least_stall: float) -> None:
        self.job = job
        self.settings = settings
        self.least_stall = least_stall
        self.is_helper = RANK_VARIABLE in os.environ
        self.stalls: StallFiles | None = None
        self.pulsed_at = time.monotonic()
        self.is_over = False
        earlier = read_request(settings.folder)
        self.last_request = earlier.id if earlier else 0
        self.request: SnapRequest | None = None  # Until it has been answered for good.
        job.recent = {}

    def mark_children(self) -> None:
        """On the thread that trains, since another could change the environment under its hands."""
        os.environ[RANK_VARIABLE] = str(os.getpid())

    def is_rank(self) -> bool:
        return self.job.steps > 0 or not (self.is_helper or is_torchrun() or is_loader_worker())

    def seconds_until_stall(self) -> float | None:
        """None before the first step has begun, when nothing says what is usual."""
        job, began = self.job, self.job.step_began
        limit = STALLS_OF_FIRST_STEP * self.least_stall
        if began is None:
            return None if job.steps == 0 else limit
        if lengths := list(job.latest_lengths):
            limit = max(self.least_stall, MEDIANS_OF_STALL * statistics.median_low(lengths) / 1e9)
        return limit - (time.perf_counter_ns() - began) / 1e9

    def tick(self) -> None:
        if time.monotonic() - self.pulsed_at >= SECONDS_BETWEEN_WRITES:
            self.report()

    def on_step(self) -> None:
        """A job may get stuck in C before the next tick, so its first steps set the timer."""
        if self.job.steps in (1, 2, 4):
            self.report()

    def report(self) -> None:
        with self.job.writing:
            if self.job.log is None:
                STACK_TIMER.cancel()
            elif self.is_rank() and not self.is_over:
                self.look_for_request()
                with self.job.guarded():
                    self.pulse(self.check_for_stall())
            self.pulsed_at = time.monotonic()

    def check_for_stall(self) -> bool:
        left = self.seconds_until_stall()
        if self.stalls is None or left is None:
            return False
        self.stalls.arm(left)
        if left < 0:
            self.stalls.write(process_rank())
        else:
            self.stalls.clear()
        return left < 0

    def pulse(self, is_stalled: bool) -> None:
        job, log = self.job, self.job.log
        if log is None:
            return
        costs, job.recent = job.recent or {}, {}
        now: dict[str, object] = {
            "ns": int((time.monotonic() - self.pulsed_at) * 1e9),
            "steps": job.steps,
        }
        log.add_pulse(now | {"stalled": int(is_stalled), "memory": job.memory}, costs)
        job.note("watched", {"thread": job.thread, "joined": int(self.settings.is_joined)})
        job.is_worth_a_log = True
        job.write()
        if self.stalls is None and job.log is not None and log.path is not None:
            stem = log.path.removesuffix(".oplens-light")
            self.stalls = StallFiles(stem)
            self.check_for_stall()
            LAUNCHER.tell("watched", stem)

    def look_for_request(self) -> None:
        request = read_request(self.settings.folder) if self.request is None else None
        if request is None or request.id == self.last_request:
            return
        self.last_request = request.id
        if not request.ranks or (process_rank() or 0) in request.ranks:
            self.job.note("snap", [request.id, "accepted"])
            self.request = request

    def answer(self, state: str) -> None:
        request, self.request = self.request, None
        if request is not None:
            self.job.note("snap", [request.id, state])

    def finish(self) -> None:
        """The stacks of a process that fails after it has stalled are kept, for `oplens hang`."""
        with self.job.writing, self.job.guarded():
            self.is_over = True
            STACK_TIMER.cancel()
            is_wanted = self.job.steps > 0 or (self.is_rank() and process_rank() is not None)
            if self.stalls is None and not is_wanted:
                return
            has_failed = (getattr(sys, "last_value", None) or sys.exc_info()[1]) is not None
            if self.stalls is not None and not has_failed:
                self.stalls.clear()
            self.job.note("ended", "exited")
            self.pulse(False)
        LAUNCHER.tell("unwatched")
