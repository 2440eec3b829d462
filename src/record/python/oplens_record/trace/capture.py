"""What a recording needs of a framework's profiler."""

from __future__ import annotations

from typing import Any

from ..base.folder import Folder


class CannotRecord(Exception):
    """Its text is for the user."""


class Capture:
    """Drives one framework's profiler. Each method but `save` is called on the same thread."""

    # A profiler is not started or stopped from a signal while code in these paths is running.
    delicate_paths: tuple[str, ...] = ()
    traces_python = True  # Otherwise the framework is not to record every call of Python's.

    def is_in_use(self) -> bool:
        """Whether the program has begun to work with the framework. Any thread may ask."""
        return True

    def may_be_touched(self) -> bool:
        """Whether it can be started or stopped now, on this thread."""
        return True

    def warm_up(self) -> None:
        """May come a step before `start`."""

    def start(self) -> None:
        raise NotImplementedError

    def begin_step(self, number: int) -> None:
        raise NotImplementedError

    def end_step(self) -> None:
        """It does nothing unless a step has begun."""

    def stop(self, awaits_device: bool) -> None:
        """It is also called after a failure, even its own, whatever has been started."""
        raise NotImplementedError

    def save(self, folder: Folder) -> bool:
        """False if there was nothing to save."""
        raise NotImplementedError

    def leave_to_parent(self) -> None:
        """Called in a child that was forked while it ran."""


class MarkingCapture(Capture):
    """For a profiler that takes a step as a context manager of the framework's."""

    marker: Any = None  # Of the step at hand.

    def step_marker(self, number: int) -> Any:
        raise NotImplementedError

    def begin_step(self, number: int) -> None:
        self.marker = self.step_marker(number)
        self.marker.__enter__()

    def end_step(self) -> None:
        marker, self.marker = self.marker, None
        if marker is not None:
            marker.__exit__(None, None, None)
