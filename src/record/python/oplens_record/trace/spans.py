"""The events that the recorder adds to PyTorch's trace."""

from __future__ import annotations

import json
import os
from typing import NamedTuple


class Span(NamedTuple):
    thread: int
    name: str
    start: int  # These two are of the wall clock, in nanoseconds.
    end: int
    category: str = "python_function"
    arguments: dict[str, str] | None = None

    def as_event(self, base_ns: int) -> bytes:
        arguments = f', "args": {json.dumps(self.arguments)}' if self.arguments else ""
        start = self.start - base_ns
        return (
            f'\n  {{"ph": "X", "cat": "{self.category}", "name": {json.dumps(self.name)}, '
            f'"pid": {os.getpid()}, "tid": {self.thread}, "ts": {start // 1000}.{start % 1000:03}, '
            f'"dur": {(self.end - self.start) / 1000:.3f}{arguments}}},'
        ).encode()
