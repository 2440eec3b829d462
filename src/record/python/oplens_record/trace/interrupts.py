"""Keeps a signal from losing what has been recorded, without changing what the signal does."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ..base.guard import Guard
from ..base.threads import is_main_thread, start_own_thread

ENDINGS = (signal.SIGTERM, signal.SIGHUP)
SECONDS_TO_REACH_PYTHON = 2.0
SECONDS_TO_SAVE = 60.0
SA_RESETHAND = 0x80000000
# Unlike `signal`, it takes and gives a handler as it is.
RAW_SIGNAL: Any = sys.modules["_signal"]


class SeemingDefault(int):
    """A handler that `signal` shows as SIG_DFL, so that the program never passes a signal to it."""

    handle: Callable[[int], None]

    def __call__(self, number: int, _frame: FrameType | None) -> None:
        self.handle(number)


class Action(ctypes.Structure):
    """C's `struct sigaction`. A handler of None is the default action."""

    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_uint8 * 128),
        ("flags", ctypes.c_uint),
        ("restorer", ctypes.c_void_p),
    )


def action_of(number: int) -> Action:
    """The signal module does not know of handlers that were set from C, but the kernel does."""
    action = Action()
    ctypes.PyDLL(None).sigaction(number, None, ctypes.byref(action))
    return action


def set_action(number: int, action: Action) -> None:
    ctypes.PyDLL(None).sigaction(number, ctypes.byref(action), None)


def die_of(number: int) -> None:
    set_action(number, Action())
    os.kill(os.getpid(), number)


class Interrupts:
    """Between `catch` and `release`, a signal that would kill the process calls `save` first."""

    def __init__(self, save: Callable[[], None]) -> None:
        self.save = save
        self.handler = SeemingDefault(signal.SIG_DFL)
        self.handler.handle = self.on_signal
        self.replaced: dict[int, Any] = {}
        self.deferred: list[int] | None = None
        self.received: int | None = None  # An ending that has reached Python.

    def catch(self) -> None:
        if not is_main_thread():
            return
        for number in ENDINGS:
            if action_of(number).handler is None:
                self.replaced[number] = RAW_SIGNAL.signal(number, self.handler)
                action = action_of(number)
                action.flags |= SA_RESETHAND  # So that another thread can see that it has come.
                set_action(number, action)
        if self.replaced:
            start_own_thread(self.ensure_ending)

    def release(self) -> None:
        while self.replaced and is_main_thread():
            number, handler = self.replaced.popitem()
            if self.has(number):
                RAW_SIGNAL.signal(number, handler)

    def has(self, number: int) -> bool:
        return RAW_SIGNAL.getsignal(number) is self.handler

    def pending_ending(self) -> int | None:
        ours = filter(self.has, ENDINGS)
        return next((number for number in ours if action_of(number).handler is None), None)

    def ensure_ending(self) -> None:
        """A program that waits in C for a dead peer runs no handler, and must die all the same."""
        while self.replaced and self.received is None:
            if (number := self.pending_ending()) is not None:
                time.sleep(SECONDS_TO_REACH_PYTHON)
                if self.received is None and self.pending_ending() == number:
                    die_of(number)
            time.sleep(0.2)
        if self.received is not None:
            time.sleep(SECONDS_TO_SAVE)
            die_of(self.received)

    def on_signal(self, number: int) -> None:
        if number in ENDINGS:
            RAW_SIGNAL.signal(number, self.handler)  # A launcher may send it again.
            self.received = number
        if self.deferred is not None:
            self.deferred.append(number)
            return
        try:
            with Guard():
                self.save()
        finally:
            die_of(number)

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        """Delays those signals, and Ctrl-C, to the end of the block. It then releases them."""
        deferred = self.deferred = []
        try:
            if is_main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                self.replaced[signal.SIGINT] = signal.default_int_handler
                RAW_SIGNAL.signal(signal.SIGINT, self.handler)
            yield
        finally:
            self.release()
            self.deferred = None
            if self.received is not None:
                die_of(self.received)
            if deferred:
                signal.raise_signal(signal.SIGINT)
