"""Under `--memory_history`: has PyTorch note who allocates on a GPU, and saves its snapshots."""

from __future__ import annotations

import contextlib
import os
import pickle
import shlex
from collections.abc import Iterator
from typing import Any

from .folder import Folder
from .launcher import LAUNCHER
from .user_code import is_installed, is_user_file

MOST_HISTORY_ENTRIES = 200_000  # On each device. PyTorch drops the oldest.


class MemoryHistory:
    """No failure gets out of it, since PyTorch calls it in the middle of the program's own work."""

    def __init__(self) -> None:
        self.torch: Any = None
        self.folder = ""
        self.process: int | None = None  # The one in which the history is on.
        self.failure_file: str | None = None

    def start_with_cuda(self, torch: Any, folder: str) -> None:
        """Starting CUDA here would break the program's forks, and its choice of devices."""
        self.torch, self.folder = torch, folder
        with self.guarded():
            torch.cuda._lazy_call(self.start)

    def start(self) -> None:
        with self.guarded():
            self.torch.cuda.memory._record_memory_history(
                stacks="python", max_entries=MOST_HISTORY_ENTRIES
            )
            self.process = os.getpid()
            self.torch._C._cuda_attach_out_of_memory_observer(self.on_failure)

    def draft_in(self, folder: Folder) -> str:
        snapshot = self.torch.cuda.memory._snapshot()
        with open(folder.draft("snapshot"), "wb") as file:
            pickle.dump(snapshot, file)
        blocks = (block for segment in snapshot["segments"] for block in segment["blocks"])
        files = {frame["filename"] for block in blocks for frame in block.get("frames", ())}
        folder.copy_sources(file for file in files if is_user_file(file) and not is_installed(file))
        return folder.draft("snapshot")

    def save(self, folder: Folder) -> None:
        if self.process == os.getpid():
            with self.guarded():
                folder.publish(self.draft_in(folder), folder.prefix + "memory.pickle")
        elif self.torch is not None and self.process is None:
            LAUNCHER.warn("no memory snapshot: --memory_history needs a program that uses CUDA")

    def on_failure(self, *_: object) -> None:
        """A program may catch the error and go on, so each failure's file replaces the last's."""
        with self.guarded(), Folder(self.folder) as folder:
            if self.failure_file is not None:
                os.replace(self.draft_in(folder), self.failure_file)
                return
            folder.publish(self.draft_in(folder), folder.prefix + "out-of-memory.pickle")
            self.failure_file = folder.published[0]
            LAUNCHER.warn(
                f"GPU memory ran out. To see why: oplens {shlex.quote(self.failure_file)}"
            )

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            LAUNCHER.warn(f"no memory snapshot, and the program goes on: {error!r}")


MEMORY_HISTORY = MemoryHistory()
