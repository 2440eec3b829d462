"""Runs code when the program imports a module, or calls one of a framework's functions."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from .launcher import feature


class Hook(NamedTuple):
    """One feature, to set up once a module has been imported."""

    module: str
    purpose: str  # It follows "cannot" in a warning.
    set_up: Callable[[], None]


def run_hooks(hooks: list[Hook]) -> None:
    for hook in hooks:
        with feature(hook.purpose):
            hook.set_up()


class HookedLoader:
    def __init__(self, spec: ModuleSpec, hooks: list[Hook]) -> None:
        self.spec = spec
        self.loader: Any = spec.loader
        self.hooks = hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.spec.loader = self.loader
        self.loader.exec_module(module)
        run_hooks(self.hooks)


class ImportWatcher:
    """It imports nothing itself."""

    def __init__(self, *hooks: Hook) -> None:
        self.hooks: dict[str, list[Hook]] = {}
        for hook in hooks:
            self.hooks.setdefault(hook.module, []).append(hook)

    def install(self) -> None:
        for name, hooks in self.hooks.items():
            if name in sys.modules:
                run_hooks(hooks)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self.hooks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if hasattr(spec.loader, "exec_module") and spec.origin is not None:
                hooked: Any = HookedLoader(spec, self.hooks[name])
                spec.loader = hooked
            return spec
        return None


def wrap(owner: Any, name: str, wrapper_of: Callable[[Any], Callable[..., Any]]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(wrapper_of(original)))


def call_before(owner: Any, name: str, action: Callable[..., object]) -> None:
    """From now on, a call of `owner.name` first gives its positional arguments to `action`."""
    guard = feature(f"follow a call of {name}")

    def wrapper_of(original: Any) -> Callable[..., Any]:
        def patched(*arguments: Any, **keywords: Any) -> Any:
            with guard:
                action(*arguments)
            return original(*arguments, **keywords)

        return patched

    wrap(owner, name, wrapper_of)


def watch_calls(
    owner: Any, name: str, action: Callable[[Any, tuple[Any, ...], dict[str, Any]], None]
) -> None:
    """From now on, a call that returns gives `action` its result, arguments and keywords."""
    guard = feature(f"follow a call of {name}")

    def wrapper_of(original: Any) -> Callable[..., Any]:
        def patched(*arguments: Any, **keywords: Any) -> Any:
            result = original(*arguments, **keywords)
            with guard:
                action(result, arguments, keywords)
            return result

        return patched

    wrap(owner, name, wrapper_of)


def call_after(kind: type, name: str, action: Callable[[Any], None]) -> None:
    """From now on, a call of that method ends with `action(self)`."""
    watch_calls(kind, name, lambda _result, arguments, _keywords: action(arguments[0]))
