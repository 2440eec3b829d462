"""Finds the steps of a PyTorch program that has no optimizer, from the calls of its modules."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from ..base import private
from ..base.compiler import is_compiling, uncompiled
from ..base.launcher import feature
from ..base.warm_up import is_warming_up
from .loop import Anchor, Depth, OnSteps


def replace_module_call(old: Callable[..., Any], new: Callable[..., Any]) -> None:
    """Dynamo must see no change, or it would compile every module the slow way from then on."""
    for name in (private.MODULE_CALL, *private.REMEMBERED_MODULE_CALLS):
        if name.find() is old:
            setattr(*name.place(), new)


class ModuleSteps:
    """A step is one call of the outermost module. Hooks on modules would be pickled with them."""

    def __init__(self, on_steps: OnSteps) -> None:
        self.original = private.MODULE_CALL.get()
        self.on_steps = on_steps
        self.anchor = Anchor()
        self.guard = feature("find steps by the calls of modules")
        self.is_off = False
        depth = Depth()

        @functools.wraps(self.original)
        def call(module: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if is_compiling() or depth.is_inside or self.is_off:
                return self.original(module, *arguments, **keywords)
            may_be_step = self.before_call()
            try:
                depth.is_inside = True
                result = self.original(module, *arguments, **keywords)
            finally:
                depth.is_inside = False
            if may_be_step:
                self.after_call(module)
            return result

        self.call = call
        replace_module_call(self.original, call)

    def remove(self) -> None:
        self.is_off = True
        replace_module_call(self.call, self.original)

    @uncompiled
    def before_call(self) -> bool:
        """Whether the call may be a step."""
        if is_warming_up(sys._getframe()):
            return False
        if self.anchor.key is None:
            self.on_steps(0)
        return True

    @uncompiled
    def after_call(self, module: Any) -> None:
        with self.guard:
            # A loss or an image's transform is a module too, and has no weights.
            is_model = any(getattr(module, members) for members in private.MODULE_MEMBERS)
            is_transform = type(module).__module__.startswith("torchvision.transforms")
            if is_model and not is_transform and self.anchor.ends_step(id(module)):
                self.on_steps(1)
