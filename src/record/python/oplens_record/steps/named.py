"""For --step_on: makes each call of the function with a given name a step."""

from __future__ import annotations

import gc
import inspect
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..base.compiler import is_compiling
from ..base.launcher import feature
from ..base.user_code import is_user_file
from .loop import Depth

NOT_ONE_CALL = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def forwarding_code(like: CodeType, target: Any) -> CodeType:
    """Code that only calls `target`. It has the same free variables, so that it can stand in."""
    cells = ", ".join(like.co_freevars) or "_"
    source = (
        f"def outer({cells}):\n"
        "  def inner(*arguments, **keywords):\n"
        f"    if 0: {cells if like.co_freevars else 0}\n"
        "    target = ...\n"
        "    return target(*arguments, **keywords)\n"
        "  return inner.__code__"
    )
    names: dict[str, Any] = {}
    exec(compile(source, "<oplens_record>", "exec"), names)
    code: CodeType = names["outer"](*(like.co_freevars or "_"))
    constants = tuple(target if each is ... else each for each in code.co_consts)
    return code.replace(co_consts=constants, co_name=like.co_name)


class Forwarder:
    """As a constant of some code, it must be hashable, and not be taken for a plain function."""

    def __init__(self, steps: NamedSteps, function: FunctionType) -> None:
        self.steps = steps
        self.function = FunctionType(
            function.__code__,
            function.__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
        )
        self.function.__kwdefaults__ = function.__kwdefaults__

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        steps = self.steps
        if is_compiling() or steps.depth.is_inside or steps.is_in_first_call():
            return self.function(*arguments, **keywords)
        steps.end_first_call()
        steps.on_call()
        steps.depth.is_inside = True
        try:
            result = self.function(*arguments, **keywords)
        finally:
            steps.depth.is_inside = False
        steps.on_return(result)
        return result


class NamedSteps:
    """Watches every call until the function's first, and from then on that function alone.

    A profiler cannot be started from a tracing callback, so the function is given other code.
    """

    def __init__(
        self, name: str, on_call: Callable[[], None], on_return: Callable[[Any], None]
    ) -> None:
        self.name = name
        self.on_call = on_call
        self.on_return = on_return
        self.depth = Depth()
        self.first_code: CodeType | None = None  # Until the step of the first call has ended.
        self.is_found = False

    def install(self) -> None:
        monitoring: Any = getattr(sys, "monitoring", None)
        if monitoring is None:
            sys.settrace(self.trace)
            threading.settrace(self.trace)
            return

        def on_start(_code: CodeType, _offset: int) -> Any:
            self.look_at(sys._getframe(1))
            if self.is_found and monitoring.get_tool(tool) == "oplens steps":
                monitoring.set_events(tool, 0)
                monitoring.free_tool_id(tool)
            return monitoring.DISABLE

        tool = next(tool for tool in (3, 4, 2) if monitoring.get_tool(tool) is None)
        monitoring.use_tool_id(tool, "oplens steps")
        monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
        monitoring.set_events(tool, monitoring.events.PY_START)

    def trace(self, frame: FrameType, _event: str, _argument: object) -> None:
        self.look_at(frame)
        if self.is_found:
            sys.settrace(None)

    def look_at(self, frame: FrameType) -> None:
        code = frame.f_code
        if self.is_found or code.co_name != self.name.rpartition(".")[2]:
            return
        whole_name = "." + getattr(code, "co_qualname", self.name)
        if not whole_name.endswith("." + self.name) or code.co_flags & NOT_ONE_CALL:
            return
        if not is_user_file(code.co_filename):
            return
        self.is_found, self.first_code = True, code
        with feature(f"follow the calls of {self.name}"):
            for function in gc.get_referrers(code):
                if isinstance(function, FunctionType):
                    self.take_over(function)

    def take_over(self, function: FunctionType) -> None:
        forwarder = Forwarder(self, function)
        vars(function).setdefault("__wrapped__", forwarder.function)  # For its signature.
        function.__code__ = forwarding_code(function.__code__, forwarder)

    def is_in_first_call(self) -> bool:
        frame: FrameType | None = sys._getframe() if self.first_code is not None else None
        while frame is not None and frame.f_code is not self.first_code:
            frame = frame.f_back
        return frame is not None

    def end_first_call(self) -> None:
        if self.first_code is not None:
            self.first_code = None
            self.on_return(None)
