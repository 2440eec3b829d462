"""The package `oplens_record` as one file. `embed.py` fills in its docstring and its sources."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys

# Each file of the package, unchanged, by its path in it.
SOURCES: dict[str, str] = {}


class Loader(importlib.machinery.SourceFileLoader):
    """The package's files have paths under this file's, as if it were a folder."""

    def get_data(self, path: str) -> bytes:
        return SOURCES[path.removeprefix(__file__ + "/")].encode()

    def path_stats(self, path: str) -> dict[str, int]:
        raise OSError("there is no file to keep bytecode for")


class Finder:
    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if not (name + ".").startswith(__name__ + "."):
            return None
        parts = name.removeprefix(__name__).split(".")[1:]
        for file in ("/".join([*parts, "__init__.py"]), "/".join(parts) + ".py"):
            if file in SOURCES:
                path = f"{__file__}/{file}"
                return importlib.util.spec_from_file_location(name, path, loader=Loader(name, path))
        return None


# The package takes this module's place.
sys.meta_path.insert(0, Finder())
sys.modules.pop(__name__, None)
package = importlib.import_module(__name__)
globals().update({name: getattr(package, name) for name in package.__all__})
