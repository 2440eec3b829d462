"""Runs code when the program imports a module, or calls one of a framework's functions."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .launcher import LAUNCHER

ImportHook = Callable[[ModuleType], None]


def run_hook(hook: ImportHook, module: ModuleType) -> None:
    try:
        hook(module)
    except Exception as error:
        LAUNCHER.warn(f"cannot hook this version of {module.__name__}: {error!r}")


class HookedLoader:
    def __init__(self, spec: ModuleSpec, hook: ImportHook) -> None:
        self.spec = spec
        self.loader: Any = spec.loader
        self.hook = hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.spec.loader = self.loader
        self.loader.exec_module(module)
        run_hook(self.hook, module)


class ImportWatcher:
    """It imports nothing itself."""

    def __init__(self, hooks: dict[str, ImportHook]) -> None:
        self.hooks = hooks

    def install(self) -> None:
        for name, hook in self.hooks.items():
            if name in sys.modules:
                run_hook(hook, sys.modules[name])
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


def call_before(owner: Any, name: str, action: Callable[..., None]) -> None:
    """From now on, a call of `owner.name` first gives its positional arguments to `action`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def patched(*arguments: Any, **keywords: Any) -> Any:
        action(*arguments)
        return original(*arguments, **keywords)

    setattr(owner, name, patched)


def call_after(kind: type, name: str, action: Callable[[Any], None]) -> None:
    """From now on, a call of that method, which returns nothing, ends with `action(self)`."""
    original = getattr(kind, name)

    @functools.wraps(original)
    def patched(instance: Any, *arguments: Any, **keywords: Any) -> None:
        original(instance, *arguments, **keywords)
        try:
            action(instance)
        except Exception as error:
            LAUNCHER.warn(f"cannot watch {type(instance).__name__}: {error!r}")

    setattr(kind, name, patched)
