"""The recorder's own threads. `threading` does not list them, so a program never waits for one."""

from __future__ import annotations

import _thread
import os
import sys
import threading
from collections.abc import Callable

from .launcher import LAUNCHER

OWN_THREADS: dict[int, int] = {}  # The system's id of each, by Python's.
os.register_at_fork(after_in_child=OWN_THREADS.clear)


def start_own_thread(task: Callable[[], None]) -> None:
    def run() -> None:
        OWN_THREADS[threading.get_ident()] = threading.get_native_id()
        try:
            task()
        except Exception as error:
            if not sys.is_finalizing():
                LAUNCHER.warn(f"a part of the recorder failed, and the program goes on: {error!r}")
        finally:
            OWN_THREADS.pop(threading.get_ident(), None)

    _thread.start_new_thread(run, ())


def program_has_threads() -> bool:
    return _thread._count() > len(OWN_THREADS)
