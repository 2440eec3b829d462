"""Says whether a stalled thread only waits for other ranks, which its stack alone cannot show."""

from __future__ import annotations

import time

from ..base.accelerators import may_run_ahead
from .activities import BLOCKED, CALL, FRAMEWORK, INPUT, SPAWN, WORKER
from .calls import CallSite
from .costs import Costs

# The kinds of stall. docs/reference/files.md says what each means.
WAITING, WORKING, STUCK = "waiting", "working", "stuck"

# Methods of a tensor, a stream or a collective's handle that return once earlier work is done.
AWAITS_WORK = ("item", "tolist", "cpu", "numpy", "wait", "synchronize", "block_until_ready")
# These wait for something on the host: a lock, a queue, a file or a socket.
AWAITS_HOST = (
    *("sleep", "acquire", "get", "put", "join", "select", "poll", "flock", "lockf", "input"),
    *("open", "read", "readline", "readinto", "write", "flush", "print"),
    *("accept", "connect", "recv", "recv_into", "sendall"),
)
FEWEST_PLACES_OF_WORK = 2
LEAST_BUSY_SHARE = 0.1  # Of a core. A thread that waits on the host uses next to none.


class CoreUse:
    """Whether a thread has used a core between one question and the next."""

    def __init__(self) -> None:
        self.earlier = (0, 0.0, 0.0)  # The thread, its seconds on a core, and the time.

    def is_busy(self, thread: int) -> bool:
        """The thread must be alive."""
        now = (thread, time.clock_gettime(time.pthread_getcpuclockid(thread)), time.monotonic())
        before, self.earlier = self.earlier, now
        return before[0] == thread and now[1] - before[1] > LEAST_BUSY_SHARE * (now[2] - before[2])


def kind_of_stall(recent: Costs, activity: str, site: CallSite, is_busy: bool) -> str:
    """`recent` has the samples of the last second, and the others say where the thread is now."""
    sampled = [each for _, each, _ in recent if each not in ("gc", "collect", WORKER)]
    if len(sampled) >= FEWEST_PLACES_OF_WORK and {CALL, FRAMEWORK}.intersection(sampled):
        return WORKING
    # The few samples of a second can all fall in one large op. Only a wait for a device spins.
    if is_busy and sampled == [FRAMEWORK] and not may_run_ahead():
        return WORKING
    if activity in (INPUT, SPAWN, BLOCKED) or site.name in AWAITS_HOST:
        return STUCK
    if site.name in AWAITS_WORK and not site.is_plain:
        return WAITING
    # Once a device's queue is full, or a result is needed, any op waits for the collective before.
    may_be_op = activity in (CALL, FRAMEWORK) or (site.tests_truth and len(sampled) == 1)
    return WAITING if may_be_op and may_run_ahead() else STUCK
