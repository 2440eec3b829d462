"""Writes the recorder's files, unchanged, as C++ for the binary.

usage: embed.py PYTHON_FOLDER OUTPUT DEPFILE
"""

import ast
import sys
from pathlib import Path

PACKAGE = "oplens_record"


def as_one_file(template: str, sources: dict[str, str]) -> str:
    """`sources` are by their paths in the package."""
    entries = ""
    for name, text in sources.items():
        if "'''" in text:
            sys.exit(f"{name}: three single quotes would end its text in the printed module")
        entries += f"\n\"{name}\": r'''{text}''',\n"
    docstring = ast.get_docstring(ast.parse(sources["__init__.py"]))
    code = template.partition("\n")[2].replace("str] = {}", f"str] = {{{entries}}}", 1)
    return f'"""{docstring}\n"""\n{code}'


def as_cpp(text: str) -> str:
    return f'R"python({text})python"sv'


def main() -> None:
    folder, output, depfile = map(Path, sys.argv[1:])
    package = sorted((folder / PACKAGE).rglob("*.py"))
    shipped = [folder / "sitecustomize.py", folder / "gpu_reader.py", *package]
    template = folder / "one_file.py"

    files = "".join(
        f'RecorderFile{{"{path.relative_to(folder)}", {as_cpp(path.read_text())}}},\n'
        for path in shipped
    )
    sources = {str(path.relative_to(folder / PACKAGE)): path.read_text() for path in package}
    one_file = as_cpp(as_one_file(template.read_text(), sources))
    output.write_text(
        '#include "src/record/embedded.h"\n#include <array>\n'
        "namespace oplens::record {\nusing namespace std::string_view_literals;\n"
        f"constexpr std::array kFiles = {{{files}}};\n"
        "std::span<const RecorderFile> RecorderFiles() { return kFiles; }\n"
        f"std::string_view RecorderAsOneFile() {{ return {one_file}; }}\n}}\n"
    )
    # A new file matters only once one of these imports it.
    inputs = (str(path).replace(" ", "\\ ") for path in [template, *shipped])
    depfile.write_text(f"{output}: {' '.join(inputs)}\n")


if __name__ == "__main__":
    main()
