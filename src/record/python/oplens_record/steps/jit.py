"""Finds the steps of a JAX program, from the calls of its jitted functions."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from ..base import private
from ..base.guard import code_of
from ..base.launcher import feature
from ..base.patching import wrap
from ..base.user_code import frames_from, is_user_file
from ..base.warm_up import is_warming_up
from ..log.phases import is_evaluation
from .loop import Anchor, Depth, OnSteps

AfterCall = Callable[[Any, Any, Any, Any], None]


class SharedHook:
    """Stands in for the setting that holds JAX's one hook after calls, and keeps ours in it.

    JAX writes the setting whenever its check for NaNs goes on or off, as it does inside `jnp.std`.
    """

    def __init__(self, setting: Any, ours: AfterCall) -> None:
        self.setting = setting
        self.ours = ours
        self.set_global(setting.get_global())
        if (own := setting.get_local()) is None or callable(own):
            self.set_local(own)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.setting, name)

    def with_ours(self, hook: AfterCall | None) -> AfterCall:
        if hook is None:
            return self.ours
        theirs = hook

        def call(*arguments: Any) -> None:
            theirs(*arguments)
            self.ours(*arguments)

        return call

    def set_global(self, hook: AfterCall | None) -> None:
        self.setting.set_global(self.with_ours(hook))

    def set_local(self, hook: AfterCall | None) -> None:
        self.setting.set_local(self.with_ours(hook))


def is_programs(function: Any) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    code = code_of(function)
    if code is None or "/jax/" in code.co_filename:  # Such as the gradient of a function.
        inner = getattr(function, "__wrapped__", None)
        return inner is not None and is_programs(inner)
    # Optimizers and models have jitted helpers, which a program calls as it starts.
    return is_user_file(code.co_filename) and f"{os.sep}optax{os.sep}" not in code.co_filename


def is_evaluating(function: Any) -> bool:
    """By its name, or by that of a function that it is called under."""
    codes = [code_of(function), *(each.f_code for each in frames_from(sys._getframe()))]
    return any(
        code and is_evaluation(code.co_name) and is_user_file(code.co_filename) for code in codes
    )


class JitSteps:
    """A step is one call of the loop's jitted function. The functions stay as they are."""

    def __init__(
        self, on_made: Callable[[], None], on_steps: OnSteps, on_result: Callable[[Any], None]
    ) -> None:
        self.on_made = on_made
        self.on_steps = on_steps
        self.on_result = on_result
        self.anchor = Anchor()
        self.has_trained = False  # The loop's function has repeated, and is no evaluation.
        self.depth = Depth()
        self.guard = feature("find steps by the calls of jitted functions")

    def install(self) -> None:
        """JAX calls `cache_miss` if it must compile or cannot take its quick way, else the hook."""
        maker = private.first_of(*private.MAKE_JITTED).place()
        if setting := private.JIT_HOOK.find():
            setattr(*private.JIT_HOOK.place(), SharedHook(setting, self.after_quick_call))
        elif (state := private.OLD_JIT_STATE()).post_hook is None:
            state.post_hook = self.after_quick_call
        wrap(*maker, self.watched_maker)

    def watched_maker(self, make_jitted: Callable[..., Any]) -> Callable[..., Any]:
        def make(*arguments: Any, **keywords: Any) -> Any:
            with self.guard:
                name, function, cache_miss, *rest = arguments
                if is_programs(function):
                    self.on_made()
                    arguments = (name, function, self.watched(function, cache_miss), *rest)
            return make_jitted(*arguments, **keywords)

        return make

    def watched(self, function: Any, cache_miss: Callable[..., Any]) -> Callable[..., Any]:
        jax = sys.modules["jax"]

        @functools.wraps(cache_miss)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if self.depth.is_inside or is_warming_up(sys._getframe()):
                return cache_miss(*arguments, **keywords)
            if self.anchor.key is None:
                self.on_steps(0)
            try:
                self.depth.is_inside = True
                answer = cache_miss(*arguments, **keywords)
            finally:
                self.depth.is_inside = False
            with self.guard:
                leaves = jax.tree_util.tree_leaves(answer[0])
                if not any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
                    self.after_call(function, answer[0])
            return answer

        return call

    def after_quick_call(self, jitted: Any, _arguments: Any, _keywords: Any, result: Any) -> None:
        with self.guard:
            function = getattr(jitted, private.JITTED_FUNCTION, None)
            if (
                not self.depth.is_inside
                and is_programs(function)
                and not is_warming_up(sys._getframe())
            ):
                self.after_call(function, result)

    def after_call(self, function: Any, result: Any) -> None:
        # By its code, since a program may make the function anew for each step.
        key = id(getattr(function, "__code__", function))
        if key != self.anchor.key and self.has_trained and is_evaluating(function):
            return
        if self.anchor.ends_step(key):
            if self.anchor.has_repeated and not self.has_trained:
                self.has_trained = not is_evaluating(function)
            self.on_result(result)
            self.on_steps(1)
