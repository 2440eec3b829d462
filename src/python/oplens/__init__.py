"""Runs a view of oplens, and returns its rows.

import oplens, pandas

table = pandas.DataFrame(oplens.rows("lp", "logs/", by=["op", "line"], filter="conv"))
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import subprocess
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Union

__all__ = ["Error", "TraceWarning", "rows"]

Value = Union[str, int, float, bool, None]
Flag = Union[Value, "os.PathLike[str]", Iterable[Union[str, "os.PathLike[str]"]]]

# These take a list as one value, with commas. So do the flags that end in "_regexes".
_JOINED = ("by", "select")
# These are given once for each item. No other flag takes a list.
_REPEATED = ("source", "library", "collective")
# These are on unless they are given "false".
_ON_BY_DEFAULT = ("assume_valid_feeds",)


class Error(Exception):
    """`status` is 1 for bad input, 2 for a wrong use, and 3 for a failed gate of `diff`."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class TraceWarning(UserWarning):
    """The rows are there, but the trace was repaired or lacks something."""


def rows(view: str, *operands: str | os.PathLike[str], **flags: Flag) -> list[dict[str, Value]]:
    """What `oplens VIEW OPERANDS --FLAGS --format json` prints, with a dict for each row.

    Times are nanoseconds, sizes are bytes, and what is unknown is None. A flag that is True stands
    alone, and one that is None or False is left out.
    """
    paths = [os.fspath(operand) for operand in operands]
    paths = [f"./{path}" if path.startswith("-") else path for path in paths]
    words = [word for name, value in flags.items() for word in _words_of(name, value)]
    result = subprocess.run(
        [_program(), view, *paths, *words, "--format=json"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip(), result.returncode)
    for line in result.stderr.splitlines():
        warnings.warn(line.removeprefix("oplens: warning: "), TraceWarning, stacklevel=2)
    table: list[dict[str, Value]] = json.loads(result.stdout)
    return table


def _words_of(name: str, value: Flag) -> Iterator[str]:
    if value is True:
        yield f"--{name}"
    elif value is False and name in _ON_BY_DEFAULT:
        yield f"--{name}=false"
    elif isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        yield from (f"--{name}={each}" for each in _values_of(name, list(map(_text_of, value))))
    elif value is not None and value is not False and value != "":
        yield f"--{name}={_text_of(value)}"


def _text_of(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def _values_of(name: str, items: list[str]) -> list[str]:
    name = name.replace("-", "_")
    is_regexes = name.endswith("_regexes")
    if is_regexes and any("," in item for item in items):
        raise Error(f"{name}: a comma would split a regex in two. Write it as \\x2c", 2)
    if name in _REPEATED or len(items) < 2:
        return items
    if name in _JOINED or is_regexes:
        return [",".join(items)]
    raise Error(
        f"{name} takes one value, and not a list. To select several things, write one filter, "
        "as in filter='step:3-5 op:mm|add'",
        2,
    )


def _program() -> Path:
    """The one that was installed with this module, whose folder need not be on PATH."""
    beside = Path(__file__).parent.parent / "bin" / "oplens"  # Where `pip --target` puts it.
    files = importlib.metadata.files("oplens") or []
    installed = (Path(str(file.locate())) for file in files if file.parts[-2:] == ("bin", "oplens"))
    for program in (beside, *installed):
        if program.is_file():
            return program
    raise Error("the oplens program is missing. Install the wheel again")
