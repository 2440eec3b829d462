"""Under `--memory_history`: has PyTorch note who allocates on a GPU, and saves its snapshots."""

from __future__ import annotations

import os
import pickle
import shlex

from ..base import private
from ..base.folder import Folder
from ..base.launcher import LAUNCHER, feature
from ..base.sources import is_editable

MOST_HISTORY_ENTRIES = 200_000  # On each device. PyTorch drops the oldest.
SAVING = "save a memory snapshot"


class MemoryHistory:
    """No failure gets out of it, since PyTorch calls it in the middle of the program's own work."""

    def __init__(self) -> None:
        self.folder = ""  # Empty unless it was asked for.
        self.process: int | None = None  # The one in which the history is on.
        self.failure_file: str | None = None

    def start_with_cuda(self, folder: str) -> None:
        """Starting CUDA here would break the program's forks, and its choice of devices."""
        self.folder = folder
        private.WHEN_CUDA_STARTS(self.start)

    def start(self) -> None:
        with feature(SAVING):
            private.RECORD_MEMORY_HISTORY(stacks="python", max_entries=MOST_HISTORY_ENTRIES)
            self.process = os.getpid()
            private.OBSERVE_OUT_OF_MEMORY(self.on_failure)

    def draft_in(self, folder: Folder) -> str:
        snapshot = private.MEMORY_SNAPSHOT()
        with open(folder.draft("snapshot"), "wb") as file:
            pickle.dump(snapshot, file)
        blocks = (block for segment in snapshot["segments"] for block in segment["blocks"])
        files = {frame["filename"] for block in blocks for frame in block.get("frames", ())}
        folder.copy_sources(filter(is_editable, files))
        return folder.draft("snapshot")

    def save(self, folder: Folder) -> None:
        if self.process == os.getpid():
            with feature(SAVING):
                folder.publish(self.draft_in(folder), folder.prefix + "memory.pickle")
        elif self.folder and self.process is None:
            LAUNCHER.warn("no memory snapshot: --memory_history needs a program that uses CUDA")

    def on_failure(self, *_: object) -> None:
        """A program may catch the error and go on, so each failure's file replaces the last's."""
        with feature(SAVING), Folder(self.folder) as folder:
            if self.failure_file is not None:
                os.replace(self.draft_in(folder), self.failure_file)
                return
            folder.publish(self.draft_in(folder), folder.prefix + "out-of-memory.pickle")
            self.failure_file = folder.published[0]
            LAUNCHER.warn(
                f"GPU memory ran out. To see why: oplens {shlex.quote(self.failure_file)}"
            )


MEMORY_HISTORY = MemoryHistory()
