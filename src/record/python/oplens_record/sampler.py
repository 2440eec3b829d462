"""Looks at the program's stacks some tens of times a second, from a thread of its own."""

from __future__ import annotations

import random
import sys
import time
from collections.abc import Callable

from .threads import program_has_threads, start_own_thread

# A thread that wants the interpreter lock gets it when the holder next lets go, which is at an op,
# or else after the switch interval. At the usual 5 ms, Python's time would go to the next op.
PROMPT_SWITCH = 50e-6
SHORTEST_PERIOD = 0.008
LONGEST_PERIOD = 0.1
SHARE_OF_TIME = 0.003  # What the samples may cost.


class Sampler:
    def __init__(self, sample: Callable[[], None]) -> None:
        self.sample = sample
        self.is_running = False
        self.is_exact = False  # Until then it samples seldom, and leaves the switch interval alone.
        self.programs_switch = sys.getswitchinterval()
        self.prompt_switch = 0.0  # PROMPT_SWITCH as Python has rounded it.
        self.chance = random.Random()  # So that samples do not keep time with the program's loop.

    def start(self) -> None:
        if not self.is_running:
            self.is_running = True
            start_own_thread(self.run)

    def stop(self) -> None:
        self.is_running = False
        self.restore_switch()

    def hasten_switch(self) -> None:
        if sys.getswitchinterval() != self.prompt_switch:
            self.programs_switch = sys.getswitchinterval()
            sys.setswitchinterval(PROMPT_SWITCH)
            self.prompt_switch = sys.getswitchinterval()

    def restore_switch(self) -> None:
        if sys.getswitchinterval() == self.prompt_switch:
            sys.setswitchinterval(self.programs_switch)

    def sleep(self, seconds: float) -> None:
        """Other threads would take turns more often too, so with any the haste is kept short."""
        due = time.monotonic() + seconds
        if program_has_threads():
            self.restore_switch()
            time.sleep(max(seconds - min(self.programs_switch + 0.001, seconds), 0))
        self.hasten_switch()
        time.sleep(max(due - time.monotonic(), 0))

    def run(self) -> None:
        cost = 0.0  # Of a sample, as a moving mean.
        while self.is_running:
            began = time.thread_time()
            period = min(max(cost / SHARE_OF_TIME, SHORTEST_PERIOD), LONGEST_PERIOD)
            if self.is_exact:
                self.sleep(period * self.chance.uniform(0.5, 1.5))
            else:
                time.sleep(LONGEST_PERIOD / 2)
            sys.setprofile(None)  # A framework's profiler follows every thread.
            if self.is_running:
                self.sample()
            # The first look at each file and line costs more, and says nothing of the next.
            cost += (min(time.thread_time() - began, 2 * cost + 1e-5) - cost) / 16
        self.restore_switch()
