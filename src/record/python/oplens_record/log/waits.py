"""Says whether a stalled thread only waits for other ranks, which its stack alone cannot show."""

from __future__ import annotations

from ..base.accelerators import may_run_ahead
from .activities import BLOCKED, CALL, FRAMEWORK, INPUT
from .calls import CallSite
from .light_log import Costs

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


def kind_of_stall(recent: Costs, activity: str, site: CallSite) -> str:
    """`recent` has the samples of the last second, and the others say where the thread is now."""
    sampled = [each for _, each in recent if each not in ("gc", "collect")]
    if len(sampled) >= FEWEST_PLACES_OF_WORK and {CALL, FRAMEWORK}.intersection(sampled):
        return WORKING
    if activity in (INPUT, BLOCKED) or site.name in AWAITS_HOST:
        return STUCK
    if site.name in AWAITS_WORK and not site.is_plain:
        return WAITING
    # Once a device's queue is full, or a result is needed, any op waits for the collective before.
    may_be_op = activity in (CALL, FRAMEWORK) or (site.tests_truth and len(sampled) == 1)
    return WAITING if may_be_op and may_run_ahead() else STUCK
