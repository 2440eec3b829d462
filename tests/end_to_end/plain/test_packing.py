"""`pack` into a folder that was used before, who may read what it writes, and source text."""

import os
import shutil

from harness import OPLENS, ROOT, ProgramTest

FAULTS = ROOT / "tests/fixtures/faults"
RANKS = ROOT / "tests/fixtures/torch-healthy-ranks"


class PackingTest(ProgramTest):
    def pack(self, *paths, status=0):
        result = self.shell('umask 022; "$@" -O packs', OPLENS, "pack", *map(str, paths))
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def contents(self, folder="packs"):
        files = (self.folder / folder).rglob("*")
        return {path.name: path.read_bytes() for path in files if path.is_file()}

    def copy(self, source, name="run"):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return shutil.copytree(source, self.folder / name)


class UsedFolder(PackingTest):
    def assert_refused(self, *paths):
        before = self.contents()
        self.assertIn("Name another folder", self.pack(*paths, status=1).stderr)
        self.assertEqual(self.contents(), before)

    def test_another_job_is_refused(self):
        self.pack(FAULTS / "out-of-memory")
        self.assert_refused(FAULTS / "healthy")

    def test_so_is_a_later_job_at_the_same_path_with_fewer_files(self):
        run = self.copy(RANKS)
        self.pack("run")
        next(run.glob("rank1*")).unlink()
        self.assert_refused("run")

    def test_so_is_another_trace_of_the_same_name(self):
        self.pack(FAULTS / "healthy/trace.json.gz")
        self.assert_refused(FAULTS / "tiny-ops/trace.json.gz")

    def test_the_files_of_one_folder_may_come_one_by_one_and_may_have_moved(self):
        for trace in self.copy(RANKS).glob("rank*.gz"):
            self.pack(trace)
        (self.folder / "run").rename(self.folder / "moved")
        self.pack("moved")
        self.assertEqual([row["rank"] for row in self.table("ranks", "packs")], [0, 1])

    def test_the_pack_of_a_trace_that_was_overwritten_is_kept_and_not_read(self):
        for name in ("tiny-ops", "healthy"):
            shutil.copy(FAULTS / name / "trace.json.gz", self.folder)
            result = self.pack("trace.json.gz")
        self.assertIn("packs/.replaced/1", result.stderr)
        for name, packs in (("healthy", "packs"), ("tiny-ops", "packs/.replaced/1")):
            self.assertEqual(self.table("steps", packs), self.table("steps", str(FAULTS / name)))


class Privacy(PackingTest):
    def modes(self):
        files = (self.folder / "packs").rglob("*")
        return {path.name: path.stat().st_mode & 0o777 for path in files if path.is_file()}

    def test_each_file_is_no_more_readable_than_what_went_into_it(self):
        run = self.copy(FAULTS / "healthy")
        self.shell("chmod -R u=rwX,go=rX run")
        self.pack("run")
        self.assertEqual(set(self.modes().values()), {0o644})
        (run / "oplens-sources/train.py").chmod(0o600)
        next(run.glob("*.oplens-lines")).chmod(0o640)
        for is_fresh in (False, True):
            if is_fresh:
                shutil.rmtree(self.folder / "packs")
            self.pack("run")
            modes = self.modes()
            self.assertEqual(
                (modes["train.py"], modes["trace.json.gz.oplens-pack"]), (0o600, 0o640)
            )

    def test_a_private_folder_or_archive_counts_too(self):
        self.copy(FAULTS / "healthy").chmod(0o700)
        self.shell("tar -cf run.tar run && chmod 600 run.tar")
        for path in ("run", "run.tar"):
            self.pack(path)
            self.assertEqual(set(self.modes().values()), {0o600}, path)
            shutil.rmtree(self.folder / "packs")


class SourceText(PackingTest):
    def assert_each_form_shows(self, file, text):
        self.shell(
            "tar -czf run.tgz run && tar -C run -cf flat.tar . && python3 -m zipfile -c run.zip run"
        )
        self.pack("run")
        os.rename(self.folder / "packs", self.folder / "of-folder")
        self.pack("run.tgz")
        expected = self.output("ps", file, "run")
        self.assertIn(text, expected)
        shutil.rmtree(self.folder / "run")
        for path in ("run.tgz", "flat.tar", "run.zip", "of-folder", "packs"):
            self.assertEqual(self.output("ps", file, path), expected, path)
        self.assertEqual(self.shell(f'cat run.tgz | "$1" ps {file} -', OPLENS).stdout, expected)

    def test_the_copies_of_a_recording(self):
        self.copy(ROOT / "examples/pytorch/recording")
        self.assert_each_form_shows("model.py", "self.up(x)")

    def test_a_file_beside_the_trace_comes_along_only_if_the_trace_names_it(self):
        run = self.copy(ROOT / "examples/pytorch/recording")
        (run / "oplens-sources/model.py").rename(run / "model.py")
        (run / "keys.py").write_text("SECRET = 1")
        self.assert_each_form_shows("model.py", "self.up(x)")
        self.assertNotIn("keys.py", self.contents() | self.contents("of-folder"))
