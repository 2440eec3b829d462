"""Finds the steps of a program that has no optimizer, from the calls that its loop makes."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .compiler import is_compiling, uncompiled
from .user_code import is_user_file

# It takes how many steps have ended, which is 0 as the first begins.
OnSteps = Callable[[int], None]


class Anchor:
    """A loop may call several things. The same one of them ends each step, which is then a turn."""

    def __init__(self) -> None:
        self.key: object = None
        self.has_repeated = False
        self.others: dict[object, int] = {}  # Their calls since its last.

    def ends_step(self, key: object) -> bool:
        if key != self.key and self.key is not None:
            self.others[key] = self.others.get(key, 0) + 1
            # The loop goes on without it: it was an encoder, say, or a part of the start.
            if self.others[key] < (16 if self.has_repeated else 2) and len(self.others) < 1000:
                return False
        self.has_repeated = self.key is not None
        self.key = key
        self.others.clear()
        return True


class Depth(threading.local):
    is_inside = False


class ModuleSteps:
    """A step is one call of the outermost module. Hooks on modules would be pickled with them."""

    def __init__(self, on_steps: OnSteps) -> None:
        self.module = sys.modules["torch"].nn.Module
        self.original = self.module._call_impl
        self.on_steps = on_steps
        self.anchor = Anchor()
        self.is_off = False
        depth = Depth()

        @functools.wraps(self.original)
        def call(module: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if is_compiling() or depth.is_inside or self.is_off:
                return self.original(module, *arguments, **keywords)
            self.before_call()
            depth.is_inside = True
            try:
                result = self.original(module, *arguments, **keywords)
            finally:
                depth.is_inside = False
            self.after_call(module)
            return result

        self.module._call_impl = self.call = call

    def remove(self) -> None:
        self.is_off = True
        if self.module._call_impl is self.call:
            self.module._call_impl = self.original

    @uncompiled
    def before_call(self) -> None:
        if self.anchor.key is None and not self.is_off:
            self.on_steps(0)

    @uncompiled
    def after_call(self, module: Any) -> None:
        # A loss or an image's transform is a module too, and has no weights.
        is_model = module._parameters or module._modules or module._buffers
        is_transform = type(module).__module__.startswith("torchvision.transforms")
        if is_model and not is_transform and self.anchor.ends_step(id(module)):
            self.on_steps(1)


class JitSteps:
    """A step is one call of the loop's jitted function. The functions stay as they are."""

    def __init__(
        self, on_made: Callable[[], None], on_steps: OnSteps, on_result: Callable[[Any], None]
    ) -> None:
        self.on_made = on_made
        self.on_steps = on_steps
        self.on_result = on_result
        self.anchor = Anchor()
        self.depth = Depth()

    def install(self, jax: ModuleType) -> None:
        self.jax = jax
        library = sys.modules["jax._src.lib"]
        extension = getattr(library, "_jax", None) or library.xla_extension
        make_jitted = extension.pjit

        # JAX calls `cache_miss` if it must compile or cannot take its quick way, and else the hook.
        def make_watched(name: str, function: Any, cache_miss: Any, *rest: Any, **more: Any) -> Any:
            if self.is_programs(function):
                self.on_made()
                cache_miss = self.watched(function, cache_miss)
            return make_jitted(name, function, cache_miss, *rest, **more)

        extension.pjit = make_watched
        hooks = getattr(sys.modules["jax._src.api"], "_post_hook_state", None)
        if hooks is None:
            library.jax_jit.global_state().post_hook = self.after_quick_call
        elif hooks.value is None:  # Otherwise the program checks for NaNs with it.
            hooks.set_global(self.after_quick_call)

    def is_programs(self, function: Any) -> bool:
        while isinstance(function, functools.partial):
            function = function.func
        code = getattr(function, "__code__", None) or getattr(
            type(function).__call__, "__code__", None
        )
        if code is None or "/jax/" in code.co_filename:  # Such as the gradient of a function.
            inner = getattr(function, "__wrapped__", None)
            return inner is not None and self.is_programs(inner)
        # Optimizers and models have jitted helpers, which a program calls as it starts.
        return is_user_file(code.co_filename) and f"{os.sep}optax{os.sep}" not in code.co_filename

    def watched(self, function: Any, cache_miss: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(cache_miss)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if self.depth.is_inside:
                return cache_miss(*arguments, **keywords)
            if self.anchor.key is None:
                self.on_steps(0)
            self.depth.is_inside = True
            try:
                answer = cache_miss(*arguments, **keywords)
            finally:
                self.depth.is_inside = False
            leaves = self.jax.tree_util.tree_leaves(answer[0])
            if not any(isinstance(leaf, self.jax.core.Tracer) for leaf in leaves):
                self.after_call(function, answer[0])
            return answer

        return call

    def after_quick_call(self, jitted: Any, _arguments: Any, _keywords: Any, result: Any) -> None:
        function = getattr(jitted, "_fun", None)
        if not self.depth.is_inside and self.is_programs(function):
            self.after_call(function, result)

    def after_call(self, function: Any, result: Any) -> None:
        # By its code, since a program may make the function anew for each step.
        if self.anchor.ends_step(id(getattr(function, "__code__", function))):
            self.on_result(result)
            self.on_steps(1)
