"""What `oplens record` asks for, and what it is told in return."""

from __future__ import annotations

import os
import sys
import time

from .descriptors import OwnFile
from .guard import Guard
from .private import Missing


class Settings:
    """Without the launcher, these are the defaults of `record()`."""

    def __init__(self) -> None:
        seconds = os.environ.get("OPLENS_RECORD_SECONDS")
        delay = os.environ.get("OPLENS_RECORD_DELAY")
        stall = os.environ.get("OPLENS_RECORD_STALL")
        self.least_stall = float(stall) if stall else None  # Set under `oplens watch`.
        self.is_joined = False  # By `oplens watch --pid`.
        self.folder = os.environ.get("OPLENS_RECORD_FOLDER", "oplens-recording")
        self.skip = int(os.environ.get("OPLENS_RECORD_SKIP", "0"))
        self.steps = int(os.environ.get("OPLENS_RECORD_STEPS", "0"))  # 0 has no end.
        self.delay = float(delay or 0)
        self.seconds = float(seconds) if seconds else None
        self.is_by_time = bool(seconds or delay)
        self.step_function = os.environ.get("OPLENS_RECORD_STEP_ON", "")
        self.keeps_memory_history = os.environ.get("OPLENS_RECORD_MEMORY_HISTORY") == "1"
        self.stops = os.environ.get("OPLENS_RECORD_STOP") == "1"


class Launcher:
    """The `oplens record` process, if there is one. It reads lines from a pipe in its folder."""

    def __init__(self) -> None:
        self.folder = os.environ.get("OPLENS_RECORD_LAUNCHER")
        self.warnings: set[str] = set()

    def tell(self, event: str, detail: object = "") -> bool:
        """Never waits. False if nobody is listening."""
        if self.folder is None:
            return False
        # A write this short is never interleaved with another rank's.
        line = f"{event} {os.getpid()} {detail}".replace("\n", " ").encode(errors="replace")[:1000]
        path = os.path.join(self.folder, "events")
        with Guard(OSError), OwnFile(path, os.O_WRONLY | os.O_NONBLOCK) as pipe:
            pipe.write(line + b"\n")
            return True
        return False

    def warn(self, message: str) -> None:
        """Each is given once."""
        if message in self.warnings:
            return
        self.warnings.add(message)
        if not self.tell("warning", message):
            with Guard():
                print(f"oplens: warning: {message}", file=sys.stderr)

    def fail(self, cause: str) -> None:
        if not self.tell("failed", cause):
            self.warn(f"recording failed, and the program goes on: {cause}")

    def await_stop(self, seconds: float) -> bool:
        """Whether, within that time, every rank has saved and the program is to end."""
        deadline = time.monotonic() + seconds
        while self.folder is not None and os.path.isdir(self.folder):
            if os.path.exists(os.path.join(self.folder, "stop")):
                return True
            if time.monotonic() > deadline:
                break
            time.sleep(0.01)
        return False


LAUNCHER = Launcher()


def feature(purpose: str) -> Guard:
    """A failure in this block costs only its purpose, which follows "cannot" in a warning."""

    def report(error: Exception) -> None:
        cause = str(error) if isinstance(error, Missing) else repr(error)
        LAUNCHER.warn(f"cannot {purpose}, and the program goes on: {cause}")

    return Guard(report=report)
