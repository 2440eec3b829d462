"""Compresses the trace that PyTorch wrote, and adds what only the recorder knows."""

from __future__ import annotations

import gzip
import json
import os
import re
from collections.abc import Iterator
from typing import IO, Any

from .call_log import CallLog
from .capture import CannotRecord
from .spans import Span
from .wrapper_log import WrapperLog

MODULE_LABEL = re.compile(rb'"nn\.Module: ([^"]*)"')
DEVICE_WORK = re.compile(rb'"cat": *"(?:kernel|gpu_mem|mtia_)')
BLOCK_BYTES = 1 << 22


def whole_events(trace: IO[bytes]) -> bytes:
    """The next block. An event has several lines, and its last closes it."""
    parts = [trace.read(BLOCK_BYTES), trace.readline()]
    while parts[-1] and not parts[-1].rstrip().endswith(b"},"):
        parts.append(trace.readline())
    return b"".join(parts)


class TraceCopier:
    def __init__(
        self,
        source: str,
        calls: CallLog | None,
        wrappers: WrapperLog,
        unfinished_step: int | None,
        own_threads: set[int],
    ) -> None:
        self.wrappers = wrappers
        self.source = source
        self.calls = calls
        self.own_threads = own_threads
        # What follows the last whole step, such as the program's exit, would skew every mean.
        self.unfinished = f'"ProfilerStep#{unfinished_step}"'.encode()
        self.labels: set[str] = set()  # Of the modules that PyTorch's own frames name.
        self.has_op = self.has_device_work = False

    def copy_to(self, target: str) -> bool:
        """False if the trace has no op, as in a process that only starts the ranks."""
        head, tail = self.ends()
        if b'"traceName"' not in tail:  # PyTorch only logs its failures.
            raise CannotRecord("PyTorch could not write its whole trace. Is the disk full?")
        base = re.search(rb'"baseTimeNanoseconds": *(\d+)', head + tail)
        base_ns = int(base[1]) if base else 0
        frames = b"".join(span.as_event(base_ns) for span in self.own_spans())
        with open(self.source, "rb") as plain, gzip.open(target, "wb", compresslevel=3) as packed:
            size = os.fstat(plain.fileno()).st_size
            while block := whole_events(plain):
                if self.calls is not None:
                    block = self.calls.groups.add_to(block, base_ns)
                self.has_op |= b'"cpu_op"' in block
                self.has_device_work = self.has_device_work or bool(DEVICE_WORK.search(block))
                self.labels.update(each.decode() for each in set(MODULE_LABEL.findall(block)))
                if frames and (events := re.search(rb'"traceEvents": *\[', block)):
                    block, frames = block[: events.end()] + frames + block[events.end() :], b""
                if plain.tell() == size:
                    block = block.rstrip().removesuffix(b"}") + self.own_member() + b"}\n"
                packed.write(block.replace(self.unfinished, b'"unfinished step"'))
        return self.has_op

    def ends(self) -> tuple[bytes, bytes]:
        if not os.path.exists(self.source):
            return b"", b""
        with open(self.source, "rb") as file:
            head = file.read(BLOCK_BYTES)
            file.seek(max(os.fstat(file.fileno()).st_size - (1 << 16), 0))
            return head, file.read()

    def own_spans(self) -> Iterator[Span]:
        yield from self.calls.frames() if self.calls else ()
        yield from self.wrappers.spans()

    def own_member(self) -> bytes:
        member: dict[str, Any] = {"threads": sorted(self.own_threads), "modules": self.modules()}
        if self.wrappers.graphs:
            member["graphs"] = self.wrappers.graphs
        if self.wrappers.cache_lacks_lines:
            member["cache_lacks_lines"] = True
        return b',\n  "oplens_record": ' + json.dumps(member).encode() + b"\n"

    def modules(self) -> dict[str, str]:
        """Where PyTorch saw other modules of a class than we did, its numbers are not ours."""
        if self.calls is None:
            return {}
        seen = set(self.calls.labels.values())
        disputed = set() if self.calls.keeps_frames else seen ^ self.labels
        classes = {label.rpartition("_")[0] for label in disputed}
        paths = self.calls.module_paths()
        return {label: paths[label] for label in paths if label.rpartition("_")[0] not in classes}
