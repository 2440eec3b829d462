"""Python runs this as it starts, because oplens puts its folder first on PYTHONPATH.

It imports nothing that Python has not loaded already, since the program may have its own modules
under the names of standard ones.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class Shelf:
    """Holds the standard modules that only the recorder has imported, outside sys.modules.

    The program's imports then search as they do without us. If one finds the same file, it gets
    the module from here, so that there is never a second `threading`.
    """

    def __init__(self, names: "list[str]") -> None:
        self.modules = {name: sys.modules.pop(name) for name in names}

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "ModuleSpec | None":
        if name not in self.modules:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if spec.origin == self.modules[name].__file__:
                loader: Any = ShelfLoader(self, spec)
                spec.loader = loader
            return spec
        return None


class ShelfLoader:
    def __init__(self, shelf: Shelf, spec: "ModuleSpec") -> None:
        self.shelf = shelf
        self.spec = spec
        self.loader: Any = spec.loader
        self.is_shelved = False

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.loader, name)

    def create_module(self, spec: "ModuleSpec") -> "ModuleType | None":
        module = self.shelf.modules.pop(spec.name, None)
        self.is_shelved = module is not None
        return module or self.loader.create_module(spec)

    def exec_module(self, module: "ModuleType") -> None:
        self.spec.loader = self.loader
        if not self.is_shelved:
            self.loader.exec_module(module)
            return
        # What it imported would now be in sys.modules too.
        for used in list(vars(module).values()):
            if type(used) is type(module) and self.shelf.modules.get(used.__name__) is used:
                __import__(used.__name__)


def can_be_shadowed(name: str) -> bool:
    """Those that are built into Python are found before any file."""
    spec = getattr(sys.modules[name], "__spec__", None)
    is_file = spec is not None and spec.has_location and spec.name == name
    return is_file and name.partition(".")[0] != "oplens_record"


def start_recorder() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    programs_path = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    given = {os.path.abspath(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    standard = os.path.dirname(os.__file__)
    loaded = set(sys.modules)
    try:
        if sys.hexversion >= 0x03090000:
            pythons = [each for each in sys.path if each not in given or "lib-dynload" in each]
            sys.path[:] = [folder, standard, *pythons]
            __import__("oplens_record").install()
    finally:
        sys.path[:] = programs_path
        shelved = [name for name in sys.modules if name not in loaded and can_be_shadowed(name)]
        sys.meta_path.insert(0, Shelf(shelved))


def run_hidden_sitecustomize() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)


try:
    start_recorder()
finally:
    run_hidden_sitecustomize()
