"""The thread that owns the light log. It takes samples, and does what others post to it."""

from __future__ import annotations

import _thread
import collections
import random
import sys
import time
from collections.abc import Callable

from ..base.guard import Guard
from ..base.launcher import feature
from ..base.threads import Task, program_has_threads, start_own_thread

# A thread that wants the interpreter lock gets it when the holder next lets go, which is at an op,
# or else after the switch interval. At the usual 5 ms, Python's time would go to the next op.
PROMPT_SWITCH = 50e-6
SHORTEST_PERIOD = 0.008
LONGEST_PERIOD = 0.1
SHARE_OF_TIME = 0.0015  # What the samples may cost. Handing the lock over costs as much again.
DENSE_SAMPLES = 1000  # The first come twice as often, so that a short job has enough.
MOST_POSTS_IN_HASTE = 16  # The program takes the lock back so often that more would pile up.
LONGEST_WAIT = 10.0  # Seconds, of the program for this thread, which a file system can hold up.


class SwitchInterval:
    def __init__(self) -> None:
        self.programs = sys.getswitchinterval()
        self.prompt = 0.0  # PROMPT_SWITCH as Python has rounded it.

    def hasten(self) -> None:
        if sys.getswitchinterval() != self.prompt:
            self.programs = sys.getswitchinterval()
            sys.setswitchinterval(PROMPT_SWITCH)
            self.prompt = sys.getswitchinterval()

    def restore(self) -> None:
        if sys.getswitchinterval() == self.prompt:
            sys.setswitchinterval(self.programs)


class Sampler:
    """`sample` is told when it was due, by perf_counter_ns. `is_exact` says if lines matter yet."""

    def __init__(self, sample: Callable[[int], None], is_exact: Callable[[], bool]) -> None:
        self.sample = sample
        self.is_exact = is_exact
        self.is_running = False
        self.inbox: collections.deque[Callable[[], None]] = collections.deque()
        self.bell = _thread.allocate_lock()  # Releasing it ends a sleep.
        self.bell.acquire()
        self.switch = SwitchInterval()
        self.samples = 0  # Exact ones.
        self.cost = 0.0  # Of a sample in seconds, as a moving mean.

    def start(self) -> None:
        if not self.is_running:
            self.is_running = True
            start_own_thread(self.run)

    def post(self, work: Callable[[], None]) -> None:
        """It is done before the next sample, in order."""
        if self.is_running:
            self.inbox.append(work)

    def call(self, work: Callable[[], None]) -> None:
        """It is done at once, and this waits for it."""
        if self.is_running:
            task = Task(work)
            self.inbox.append(task)
            with Guard(RuntimeError):  # It has been rung already.
                self.bell.release()
            task.wait(LONGEST_WAIT)

    def stop(self) -> None:
        self.is_running = False
        self.switch.restore()

    def sleep(self, until: int, less: float = 0) -> bool:
        """False if it was woken. Once the time has come, it keeps the interpreter lock."""
        seconds = (until - time.perf_counter_ns()) / 1e9 - less
        return seconds <= 0 or not self.bell.acquire(timeout=seconds)

    def sleep_exactly(self, until: int) -> None:
        """Other threads would take turns more often too, so with any the haste is kept short."""
        if program_has_threads():
            self.switch.restore()
            if not self.sleep(until, less=self.switch.programs + 0.001):
                return
        self.switch.hasten()
        self.sleep(until)

    def do_posts(self, guard: Guard) -> None:
        """Only those that have come so far, or very quick steps would keep this from ending."""
        count = len(self.inbox)
        if count > MOST_POSTS_IN_HASTE:
            self.switch.restore()
        for _ in range(count):
            with guard:
                self.inbox.popleft()()

    def run(self) -> None:
        guard = feature("keep the light log")
        chance = random.Random()  # So that samples do not keep time with the program's loop.
        while True:
            began = time.thread_time()
            if self.is_exact():
                self.samples += 1
                share = SHARE_OF_TIME * (2 if self.samples < DENSE_SAMPLES else 1)
                period = min(max(self.cost / share, SHORTEST_PERIOD), LONGEST_PERIOD)
                due = time.perf_counter_ns() + int(period * chance.uniform(0.5, 1.5) * 1e9)
                self.sleep_exactly(due)
            else:
                due = time.perf_counter_ns() + int(LONGEST_PERIOD / 2 * 1e9)
                self.switch.restore()
                self.sleep(due)
            sys.setprofile(None)  # A framework's profiler follows every thread.
            posts_began = time.thread_time()
            self.do_posts(guard)
            began += time.thread_time() - posts_began  # Fewer samples would not save that.
            if not self.is_running:
                break
            if time.perf_counter_ns() >= due:
                with guard:
                    self.sample(due)
            # The first look at each file and line costs more, and says nothing of the next.
            self.cost += (min(time.thread_time() - began, 2 * self.cost + 1e-5) - self.cost) / 16
        self.switch.restore()
