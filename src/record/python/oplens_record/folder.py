"""Writes a process's files into the recording, each whole or not at all."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable

from .user_code import name_on_path


def process_rank() -> int | None:
    """The innermost launcher's: torchrun's or multiprocessing's, then mpirun's, then srun's."""
    distributed = sys.modules.get("torch.distributed")
    if getattr(distributed, "is_initialized", lambda: False)():
        return int(vars(distributed)["get_rank"]())
    processes = sys.modules.get("multiprocessing.process")
    identity = processes.current_process()._identity if processes else ()
    candidates = [os.environ.get("RANK", ""), str(identity[-1] - 1) if identity else ""]
    for variable in ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"):
        candidates.append(os.environ.get(variable, ""))
    return next((int(rank) for rank in candidates if rank.isdecimal()), None)


def cannot_write(folder: str, error: OSError) -> str:
    return f"cannot write to {folder}: {error.strerror}"


class Folder:
    """Files are drafted in a folder of their own, and then moved. None replaces another."""

    def __init__(self, path: str) -> None:
        # torchrun starts every rank again after a failure, and each attempt is a run of its own.
        restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        is_restart = restarts.isdecimal() and int(restarts) > 0
        self.path = os.path.join(path, f"restart-{int(restarts)}") if is_restart else path
        self.published: list[str] = []
        self.drafts = os.path.join(self.path, f".partial-{os.getpid()}-{os.urandom(4).hex()}")
        rank = process_rank()
        self.prefix = "" if rank is None else f"rank{rank}."

    def __enter__(self) -> Folder:
        os.makedirs(self.drafts)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.drafts, ignore_errors=True)

    def draft(self, name: str) -> str:
        return os.path.join(self.drafts, name)

    def publish(self, draft: str, name: str) -> None:
        """Where another process has taken the name, it gains a number."""
        target, attempt = os.path.join(self.path, name), 1
        while True:
            try:
                os.close(os.open(target, os.O_CREAT | os.O_EXCL, 0o666))
                break
            except FileExistsError:
                attempt += 1
                target = os.path.join(self.path, f"{attempt}.{name}")
        os.replace(draft, target)
        self.published.append(target)

    def write(self, name: str, data: bytes) -> None:
        with open(self.draft(name), "wb") as file:
            file.write(data)
        self.publish(self.draft(name), self.prefix + name)

    def copy_sources(self, paths: Iterable[str]) -> None:
        for path in paths:
            name = os.path.normpath("/" + name_on_path(path)).lstrip("/")
            target = os.path.join(self.path, "oplens-sources", name)
            if os.path.isfile(path) and not os.path.exists(target):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                os.replace(shutil.copyfile(path, self.draft("source")), target)
