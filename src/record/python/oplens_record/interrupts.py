"""Keeps a signal from losing what has been recorded, without changing what the signal does."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


def is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def unhandled_endings() -> list[int]:
    """The signal module does not know of handlers that were set from C, but the kernel does."""
    with open("/proc/self/status", "rb") as status:
        masks = [int(line[7:], 16) for line in status if line.startswith((b"SigIgn", b"SigCgt"))]
    endings = (signal.SIGTERM, signal.SIGHUP)
    return [number for number in endings if not any(mask >> (number - 1) & 1 for mask in masks)]


class Interrupts:
    """Between `catch` and `release`, a signal that would kill the process calls `save` first."""

    def __init__(self, save: Callable[[], None]) -> None:
        self.save = save
        self.replaced: dict[int, Any] = {}
        self.deferred: list[int] | None = None

    def catch(self) -> None:
        if is_main_thread():
            for number in unhandled_endings():
                self.replaced[number] = signal.signal(number, self.on_signal)

    def release(self) -> None:
        while self.replaced and is_main_thread():
            number, handler = self.replaced.popitem()
            if signal.getsignal(number) == self.on_signal:
                signal.signal(number, handler)

    def on_signal(self, number: int, _frame: FrameType | None) -> None:
        if self.deferred is not None:
            self.deferred.append(number)
        elif signal.getsignal(number) == self.on_signal:  # Else the program's handler called it.
            self.save()
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        """Delays those signals, and Ctrl-C, to the end of the block. It then releases them."""
        deferred = self.deferred = []
        if is_main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self.replaced[signal.SIGINT] = signal.signal(signal.SIGINT, self.on_signal)
        try:
            yield
        finally:
            self.release()
            self.deferred = None
            for number in deferred:
                signal.raise_signal(number)
