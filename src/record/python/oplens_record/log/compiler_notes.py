"""Notes where torch.compile breaks a graph, and why it compiles again. It turns on no logging."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

from ..base import private
from ..base.patching import Hook, call_before, watch_calls
from ..base.user_code import file_of, frames_from, is_own_file, is_user_file, name_on_path
from ..compiled.stacks import plain_name
from .activities import Stack, stack_of
from .job import Job

MOST_NOTES = 64  # Of each kind.
MOST_CASES = 1000
LONGEST_TEXT = 100
SETTLED_FROM = 2  # A healthy job compiles again in its second step, for dynamic shapes.
KIND_OF_BREAK = re.compile(r"^\s*(\S.*)\n\s+Explanation: (.*)", re.MULTILINE)
NAME_IN_QUOTES = re.compile(r"`([\w.]+)(?:\(\))?`")
PLACE_OF_GUARD = re.compile(r"# (\S[^#]*):(\d+) in (\S+)")
OF_SHAPE = re.compile(
    r"tensor '(.*)' (?:size|stride|rank) mismatch|([\w.\[\]']+)\.(?:size|stride)\(\)\[\d+\]"
)
OF_TENSOR = re.compile(r"tensor '(.*)' ([\w ]+) mismatch")
# The first that matches has the value that a guard is on.
SUBJECTS = (
    re.compile(r"GLOBAL_STATE changed: (.*\S)"),
    re.compile(r"(?:not )?___\w+\(([^,]*), "),
    re.compile(r"(?:not )?(.*?)(?: (?:[=!<>]=|[<>]|is|in|not in) |\s*#|$)"),
)
VARIABLE = re.compile(r"\b[LG]\['(\w+)'\]")
# How the compiler reaches a module's members, which the user does not write.
MEMBER = re.compile(rf"\.(?:{'|'.join(private.MODULE_MEMBERS)})\['(\w+)'\]")


def short(text: str) -> str:
    return text[:LONGEST_TEXT].encode(errors="replace").decode()


def reason_in(message: str) -> str:
    """Such as "failed to trace builtin operator (print)"."""
    found = KIND_OF_BREAK.search(message)
    kind, explanation = found.groups() if found else (message.strip().partition("\n")[0], "")
    kind = kind.replace("`", "").rstrip(".")
    kind = kind[:1].lower() + kind[1:] if re.match("[A-Z][a-z-]+ ", kind) else kind
    name = NAME_IN_QUOTES.search(explanation)
    return short(f"{kind} ({name[1]})" if name and name[1] not in kind else kind)


def subject_of(guard: str) -> tuple[str, bool]:
    """The value's name, and whether it was its shape that changed. The value itself is not kept."""
    shape = OF_SHAPE.search(guard.partition("#")[0])
    found = shape or next(filter(None, (each.match(guard) for each in SUBJECTS)))
    subject = next(filter(None, found.groups()), "")
    if shape is None and (tensor := OF_TENSOR.match(guard)):
        subject = f"the {tensor[2]} of {tensor[1]}"
    if "___stack" in subject:
        subject = "a value that comes from a graph break"
    return short(MEMBER.sub(r".\1", VARIABLE.sub(r"\1", subject))), shape is not None


def path_ending_in(ending: str) -> str | None:
    """A guard's path has lost its start, which may end in the middle of a name."""
    paths = {path for path in map(file_of, list(sys.modules.values())) if path}
    fitting = [path for path in paths if path.endswith(ending)]
    return min(fitting, key=len) if fitting else None


class FailedGuard:
    """Of the guards that fail together, the one to blame is on the value that has the most cases.

    Whether a tensor needs a gradient also fails often, but can only ever double the versions.
    """

    def __init__(self, note: dict[str, Any]) -> None:
        self.note = note
        self.cases: set[int] = set()
        self.settled_cases: set[int] = set()

    def add(self, text: str, is_settled: bool) -> None:
        if len(self.cases) < MOST_CASES:
            self.cases.add(hash(text))
            self.settled_cases.update([hash(text)] if is_settled else [])
            self.note["count"] = len(self.settled_cases)


class CompilerNotes:
    def __init__(self, job: Callable[[], Job]) -> None:
        self.job = job
        self.breaks: dict[tuple[str, int], dict[str, Any]] = {}  # By file and line.
        self.guards: dict[tuple[Stack, str, bool], FailedGuard] = {}  # By call and subject.
        self.last_failed: list[FailedGuard] = []  # Those of the compilation at hand.
        self.files: set[str] = set()

    def hooks(self) -> list[Hook]:
        return [
            Hook(private.LOG_GRAPH_BREAK[0].module, "note graph breaks", self.watch_breaks),
            Hook(
                private.FAILED_GUARDS.module, "note why code is compiled again", self.watch_guards
            ),
        ]

    def watch_breaks(self) -> None:
        name = private.first_of(*private.LOG_GRAPH_BREAK)
        if name.find() is not None:
            watch_calls(*name.place(), self.on_break)

    def watch_guards(self) -> None:
        if private.FAILED_GUARDS.find() is None or private.EXCEEDS_LIMIT.find() is None:
            return
        watch_calls(*private.FAILED_GUARDS.place(), self.on_failed_guards)
        watch_calls(*private.EXCEEDS_LIMIT.place(), self.on_limit)
        call_before(*private.ADD_GUARD.place(), self.keep_line_of_guard)

    def keep_line_of_guard(self, _guards: object, guard: Any) -> None:
        """Older versions keep it only while they log."""
        if guard.user_stack is None:
            guard.user_stack = private.TRACED_STACK()

    def stack_of(self, places: Iterable[tuple[str, str, int]]) -> Stack:
        """Of each frame's path, function and line. A package's model keeps its own lines."""
        users = [place for place in places if is_user_file(place[0])]
        self.files.update(path for path, _, _ in users)
        return tuple((name_on_path(path), plain_name(name), line) for path, name, line in users)

    def on_break(self, _result: None, _arguments: object, keywords: dict[str, Any]) -> None:
        frames = keywords.get("user_stack") or getattr(keywords.get("exc"), "real_stack", None)
        frames = frames or private.TRACED_STACK()
        stack = self.stack_of((each.filename, each.name, each.lineno or 0) for each in frames)
        is_ours = any(is_own_file(each.filename) for each in frames)
        if not stack or is_ours or len(self.breaks) >= MOST_NOTES:
            return
        # A break in a function is met again as each of its callers is compiled.
        if (place := (stack[-1][0], stack[-1][2])) not in self.breaks:
            self.breaks[place] = {"stack": stack, "reason": reason_in(keywords.get("reason", ""))}
            self.job().note("graph_breaks", list(self.breaks.values()), frozenset(self.files))

    def on_failed_guards(self, reasons: list[str], *_: object) -> None:
        """There is one for each version of the function that has been compiled."""
        callers = stack_of((each, each.f_lineno) for each in frames_from(sys._getframe()))
        call = tuple((file, plain_name(function), line) for file, function, line in callers)
        self.last_failed = []
        for reason in reasons:
            text = re.sub(r"^[\d/!_]+: ", "", reason).partition("\n")[0]
            key = (call, *subject_of(text))
            if key not in self.guards and len(self.guards) < MOST_NOTES:
                self.guards[key] = FailedGuard(self.describe(text, *key))
            if guard := self.guards.get(key):
                guard.add(text, is_settled=self.job().steps() >= SETTLED_FROM)
                self.last_failed.append(guard)
        self.note_guards()

    def describe(self, text: str, call: Stack, subject: str, is_shape: bool) -> dict[str, Any]:
        note = {"stack": call, "subject": subject, "shape": int(is_shape), "count": 0}
        is_argument = text.startswith("tensor ") or (subject.isidentifier() and "G['" not in text)
        if not is_shape and not is_argument:
            note["read_at"] = {"stack": self.place_of(text)}
        return note

    def place_of(self, guard: str) -> Stack:
        for ending, line, function in PLACE_OF_GUARD.findall(guard)[-1:]:
            if path := path_ending_in(ending):
                return self.stack_of([(path, function, int(line))])
        return ()

    def on_limit(self, verdict: tuple[bool, str], *_: object) -> None:
        failed, self.last_failed = self.last_failed, []
        if verdict[0] and failed:
            max(failed, key=lambda each: len(each.cases)).note["limit"] = 1
            self.note_guards()

    def note_guards(self) -> None:
        notes = [dict(each.note) for each in self.guards.values()]
        self.job().note("failed_guards", notes, frozenset(self.files))
