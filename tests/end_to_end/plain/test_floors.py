"""Each folder includes only those below it, as docs/architecture.md lists them."""

import ast
import re
import unittest
from collections import Counter

from harness import ROOT

# These know nothing of one another, and meet only in a format.
APART = ("src/import/decoders/", "src/import/vocabularies/", "src/import/interpreter/")


def documented_floors():
    text = (ROOT / "docs/architecture.md").read_text()
    analysis = re.findall(r"^\| `(analysis/[\w/]+/)`", text, re.M)
    return [*analysis, "ui/", *re.findall(r"^\| `(src/import/\w+/)`", text, re.M), "src/"]


def floor_of(path, floors):
    return max((floor for floor in floors if path.startswith(floor)), key=len)


def is_allowed(path, included, floors):
    own, other = floor_of(path, floors), floor_of(included, floors)
    if own == other == APART[0]:
        return path.split("/")[3] == included.split("/")[3]
    if own in APART and other in APART:
        return own == other
    return floors.index(other) <= floors.index(own)


def wrong_includes(sources, floors):
    """`sources` has the text of each file, by its path."""
    return [
        (path, included)
        for path, text in sources.items()
        for included in re.findall(r'#include "((?:analysis|ui|src)/[^"]+)"', text)
        if not is_allowed(path, included, floors)
    ]


def types_defined_twice(sources):
    """The linker merges the code of two types of one name, and says nothing."""
    seen = Counter()
    for text in sources.values():
        for space, body in re.findall(
            r"^namespace ([\w:]+) \{$(.*?)^\}  // namespace \1$", text, re.M | re.S
        ):
            own = re.sub(r"^namespace .*?^\}  // namespace", "", body, flags=re.M | re.S)
            names = re.findall(r"^(?:struct|class|enum class) (\w+) [:{]", own, re.M)
            seen.update(f"{space}::{name}" for name in names)
    return [name for name, count in seen.items() if count > 1]


def sources_in(*folders):
    return {
        str(path.relative_to(ROOT)): path.read_text()
        for folder in folders
        for pattern in ("*.cc", "*.h")
        for path in (ROOT / folder).rglob(pattern)
    }


class Floors(unittest.TestCase):
    def test_every_folder_has_a_floor(self):
        folders = {path.rpartition("/")[0] + "/" for path in sources_in("analysis")}
        folders |= {"/".join(path.split("/")[:3]) + "/" for path in sources_in("src/import")}
        self.assertCountEqual(documented_floors(), [*folders, "ui/", "src/"])

    def test_no_include_points_up_or_across(self):
        sources = sources_in("analysis", "ui", "src")
        self.assertEqual(wrong_includes(sources, documented_floors()), [])

    def test_one_that_did_would_be_found(self):
        sources = {
            "analysis/model/a.h": '#include "analysis/model/link/b.h"\n#include "ui/host.h"',
            "src/import/decoders/json/a.h": '#include "src/import/decoders/xplane/b.h"',
            "src/import/interpreter/a.h": '#include "src/import/vocabularies/b.h"',
        }
        self.assertEqual(len(wrong_includes(sources, documented_floors())), 4)

    def test_no_two_types_share_a_name(self):
        sources = sources_in("analysis", "ui", "src")
        self.assertEqual(types_defined_twice(sources), [])
        sources["a.h"] = "namespace oplens {\nstruct Piece {};\n}  // namespace oplens\n"
        self.assertEqual(types_defined_twice(sources), ["oplens::Piece"])


class Recorder(unittest.TestCase):
    PACKAGE = ROOT / "src/record/python/oplens_record"
    FOLDERS = ["base", "compiled", "log", "trace", "steps", "oplens_record"]
    # Python's own, which every version that the recorder runs on has.
    STANDARD = {"_getframe", "_current_frames", "_count", "_identity", "_target", "_inheriting"}
    STANDARD |= {"_signal", "_is_main_interpreter"}

    def nodes(self):
        for path in self.PACKAGE.rglob("*.py"):
            yield from ((path, node) for node in ast.walk(ast.parse(path.read_text())))

    def test_no_import_points_up(self):
        for path, node in self.nodes():
            if isinstance(node, ast.ImportFrom) and node.level == 2:
                imported = node.module.partition(".")[0]
                self.assertLess(self.FOLDERS.index(imported), self.FOLDERS.index(path.parent.name))

    def test_the_frameworks_private_names_are_in_one_file(self):
        found = {}
        for path, node in self.nodes():
            text = getattr(node, "attr", None) or getattr(node, "value", None)
            if isinstance(text, str) and re.fullmatch(r"([\w.]+\.)?_[A-Za-z][\w.]*", text):
                found.setdefault(path.name, set()).add(text)
        self.assertIn("_C._current_graph_task_id", found.pop("private.py"))
        self.assertEqual(set().union(*found.values()) - self.STANDARD, set())
