"""Keeps torch.compile from compiling the recorder, which compiled code may call at any time."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any, TypeVar

from . import private

Result = TypeVar("Result")
PACKAGE = __name__.rsplit(".", 2)[0]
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


def own_code() -> Iterator[CodeType]:
    """Of every function in the package."""
    modules = [each for name, each in list(sys.modules.items()) if name.startswith(PACKAGE + ".")]
    for module in modules:
        pending = [
            each
            for each in vars(module).values()
            if getattr(each, "__module__", "") == module.__name__
        ]
        while pending:
            item = pending.pop()
            if isinstance(item, type):
                pending += vars(item).values()
            elif isinstance(item, FunctionType):
                pending += (item.__code__, getattr(item, "__wrapped__", None))
            elif isinstance(item, CodeType) and item.co_filename == module.__file__:
                yield item
                pending += item.co_consts


def hide_from_compiler() -> None:
    for forms in UNCOMPILED:
        forms.append(private.DISABLE_COMPILER(forms[0]))
    # The rest of the package must not be compiled either, though what it calls may be.
    for code in own_code():
        private.SKIP_CODE(code)


def is_compiling() -> bool:
    """True only in the compiler's view of the code, so that it traces none of the recorder's."""
    return TORCH_CHECKS[-1]()


def use_torchs_check() -> None:
    if check := private.first_of(*private.IS_COMPILING).find():
        TORCH_CHECKS.append(check)


def is_compiled(code: CodeType) -> bool:
    compiled = private.COMPILED_CODE.find()
    return compiled is not None and code in compiled
