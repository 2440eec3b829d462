"""Tells the recorder's own failures, which the program must not see, from the program's exceptions.

A signal handler runs between any two instructions of the main thread, the recorder's included. So
the recorder never writes a bare `except Exception` or `contextlib.suppress` there.
"""

from __future__ import annotations

import functools
import opcode
import signal
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType

from .user_code import is_own_file

SIGNAL_NAMES = ("sig", "signal", "signo", "signum", "sig_num", "signal_num", "signal_number")


def code_of(function: object) -> CodeType | None:
    while isinstance(function, functools.partial):
        function = function.func
    code: CodeType | None = getattr(function, "__code__", None)
    if code is None and callable(function):
        return getattr(type(function).__call__, "__code__", None)
    return code


def is_signal_handler(frame: FrameType, caller: FrameType) -> bool:
    """One that has put another in its place is known by its arguments: a signal and a frame."""
    code = frame.f_code
    if is_own_file(code.co_filename):
        return False
    if any(code_of(signal.getsignal(each)) is code for each in signal.valid_signals()):
        return True
    if code.co_argcount >= 2 and code.co_varnames[code.co_argcount - 2].strip("_") in SIGNAL_NAMES:
        return True
    arguments = list(frame.f_locals.values())
    arguments += [each for value in arguments if type(value) is tuple for each in value]
    return any(each is caller for each in arguments)


def is_sent(error: Exception, innermost: TracebackType) -> bool:
    """One thread can send another only a class, which arrives with no arguments and no `raise`."""
    if error.args or isinstance(error, (MemoryError, StopIteration)):
        return False
    return innermost.tb_frame.f_code.co_code[innermost.tb_lasti] != opcode.opmap["RAISE_VARARGS"]


def is_programs(error: BaseException) -> bool:
    """Whether it came from outside: from a signal handler, or from another thread."""
    if not isinstance(error, Exception):
        return True
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        if is_signal_handler(entry.tb_next.tb_frame, entry.tb_frame):
            return True
        entry = entry.tb_next
    return entry is not None and is_sent(error, entry)


class Guard:
    """A `with` block that stops the recorder's own errors of a kind, and can report them."""

    def __init__(
        self,
        kind: type[Exception] = Exception,
        report: Callable[[Exception], object] | None = None,
    ) -> None:
        self.kind = kind
        self.report = report

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if not isinstance(error, self.kind) or is_programs(error):
            return False
        if self.report is not None:
            self.report(error)
        return True
