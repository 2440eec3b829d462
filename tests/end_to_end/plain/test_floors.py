"""Each folder includes only those below it, as docs/architecture.md lists them."""

import ast
import re
import unittest

from harness import ROOT

LAYERS = ["analysis", "ui", "src"]


def documented_floors():
    return re.findall(r"^\| `analysis/(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.M)


def upward_includes(sources, floors):
    """`sources` has the text of each file, by its path."""

    def height(path):
        layer, folder = path.split("/")[:2]
        return LAYERS.index(layer), floors.index(folder) if layer == "analysis" else 0

    return [
        (path, included)
        for path, text in sources.items()
        for included in re.findall(r'#include "((?:analysis|ui|src)/[^"]+)"', text)
        if height(included) > height(path)
    ]


class Floors(unittest.TestCase):
    def test_every_folder_has_a_floor(self):
        folders = [path.name for path in (ROOT / "analysis").iterdir() if path.is_dir()]
        self.assertCountEqual(documented_floors(), folders)

    def test_no_include_points_up(self):
        sources = {
            str(path.relative_to(ROOT)): path.read_text()
            for layer in LAYERS
            for pattern in ("*.cc", "*.h")
            for path in (ROOT / layer).rglob(pattern)
        }
        self.assertEqual(upward_includes(sources, documented_floors()), [])

    def test_one_that_did_would_be_found(self):
        sources = {"analysis/model/a.h": '#include "analysis/query/b.h"\n#include "ui/host.h"'}
        self.assertEqual(len(upward_includes(sources, documented_floors())), 2)


class Recorder(unittest.TestCase):
    PACKAGE = ROOT / "src/record/python/oplens_record"
    FOLDERS = ["base", "log", "trace", "steps", "oplens_record"]
    # Python's own, which every version that the recorder runs on has.
    STANDARD = {"_getframe", "_current_frames", "_count", "_identity", "_target", "_inheriting"}
    STANDARD |= {"_signal"}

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
