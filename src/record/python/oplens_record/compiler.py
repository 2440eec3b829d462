"""Keeps torch.compile from compiling the recorder, which compiled code may call at any time."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

Result = TypeVar("Result")
UNCOMPILED: list[list[Callable[..., Any]]] = []  # Each function, and then its disabled form.
TORCH_CHECKS: list[Callable[[], bool]] = [lambda: False]  # The best comes last.


def uncompiled(function: Callable[..., Result]) -> Callable[..., Result]:
    """Nor is anything compiled that the function calls."""
    forms = [function]
    UNCOMPILED.append(forms)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        return forms[-1](*arguments, **keywords)

    return call


def hide_from_compiler(dynamo: ModuleType) -> None:
    for forms in UNCOMPILED:
        forms.append(dynamo.disable(forms[0]))

    # The rest of the module must not be compiled either, though what it calls may be.
    pending = [each for each in globals().values() if getattr(each, "__module__", "") == __name__]
    while pending:
        item = pending.pop()
        if isinstance(item, type):
            pending += vars(item).values()
        elif isinstance(item, FunctionType):
            pending.append(item.__code__)
        elif isinstance(item, CodeType) and item.co_filename == __file__:
            dynamo.eval_frame.skip_code(item)
            pending += item.co_consts


def is_compiling() -> bool:
    """True only in the compiler's view of the code, so that it traces none of the recorder's."""
    return TORCH_CHECKS[-1]()


def use_torchs_check(torch: Any) -> None:
    for holder in (torch._utils, getattr(torch, "compiler", None)):
        if hasattr(holder, "is_compiling"):
            TORCH_CHECKS.append(vars(holder)["is_compiling"])


def is_compiled(code: CodeType) -> bool:
    utilities = sys.modules.get("torch._dynamo.utils")
    return utilities is not None and code in utilities.orig_code_map
