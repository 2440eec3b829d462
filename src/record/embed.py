"""Joins the parts of the recorder into one Python module, and writes that as C++ for the binary.

usage: embed.py OUTPUT SITECUSTOMIZE PART...
"""

import ast
import sys
from pathlib import Path


class Module:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.names_from: dict[str, set[str]] = {}
        self.sections: list[str] = []

    def add(self, source: str) -> None:
        """A part is a docstring, imports, and then code. Those it imports must have come first."""
        tree = ast.parse(source)
        header_lines = tree.body[0].end_lineno
        for statement in tree.body:
            if isinstance(statement, ast.Import):
                self.imports.update(alias.name for alias in statement.names)
            elif not isinstance(statement, ast.ImportFrom):
                continue
            elif statement.level == 0 and statement.module:
                names = self.names_from.setdefault(statement.module, set())
                names.update(alias.name for alias in statement.names)
            header_lines = statement.end_lineno
        code = "\n".join(source.splitlines()[header_lines:]).strip()
        self.sections.append(f"# {ast.get_docstring(tree)}\n\n\n{code}\n")

    def text(self, docstring: str) -> str:
        lines = [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(self.names_from.items())
        ]
        lines[1:1] = ["", *(f"import {module}" for module in sorted(self.imports))]
        return "\n".join([docstring, *lines, "", "\n\n".join(self.sections)])


def main() -> None:
    output, sitecustomize, package, *parts = map(Path, sys.argv[1:])
    module = Module()
    for part in parts:
        module.add(part.read_text())
    texts = {
        "RecorderModule": module.text(package.read_text()),
        "SiteCustomize": sitecustomize.read_text(),
    }
    functions = "".join(
        f'std::string_view oplens::record::{name}() {{ return R"python({text})python"; }}\n'
        for name, text in texts.items()
    )
    output.write_text('#include "src/record/embedded.h"\n' + functions)


if __name__ == "__main__":
    main()
