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
            result = self.pack(trace)
        self.assertIn("reads as one job with these", result.stderr)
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

    def test_so_is_the_pack_of_a_trace_that_has_been_cut_short(self):
        self.shell('zcat "$1" > trace.json', str(ROOT / "examples/pytorch/recording/trace.json.gz"))
        self.pack("trace.json")
        whole = self.contents()
        os.truncate(self.folder / "trace.json", 400_000)
        self.pack("trace.json")
        self.assertEqual(self.contents("packs/.replaced/1"), whole)

    def test_another_hosts_packs_from_before_the_traces_get_a_note_or_are_refused(self):
        self.pack("--local", FAULTS / "out-of-memory")
        next(self.folder.glob("packs/*")).rename(self.folder / "packs/other")
        self.copy(FAULTS / "healthy")
        self.shell("touch run/*; touch -d '2 minutes ago' packs/other/*")
        self.assertIn("move them away", self.pack("--local", "run").stderr)
        self.shell("touch -d '1 hour ago' packs/other/*")
        self.assert_refused("--local", "run")

    def test_the_folder_may_be_the_current_one(self):
        self.shell('mkdir packs && cd packs && "$1" pack "$2" -O .', OPLENS, str(RANKS))
        self.assertEqual(self.table("ranks", "packs"), self.table("ranks", str(RANKS)))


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

    def test_a_line_log_counts_even_if_only_its_trace_is_named(self):
        run = self.copy(FAULTS / "healthy")
        self.shell("chmod -R u=rwX,go=rX run")
        next(run.glob("*.oplens-lines")).chmod(0o600)
        self.pack("run/trace.json.gz")
        self.assertEqual(self.modes()["trace.json.gz.oplens-pack"], 0o600)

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
        for name in ("keys.py", "optimizer.py"):  # PyTorch has a file of the second name.
            (run / name).write_text("SECRET = 1")
        self.assert_each_form_shows("model.py", "self.up(x)")
        self.assertNotIn(b"SECRET = 1", (self.contents() | self.contents("of-folder")).values())

    def test_packing_again_renews_such_a_file_with_its_trace(self):
        run = self.copy(ROOT / "examples/pytorch/recording")
        source = (run / "oplens-sources/model.py").rename(run / "model.py")
        self.pack("run")
        source.write_text(source.read_text().replace("self.up(x)", "self.new(x)"))
        (run / "trace.json.gz").touch()
        self.pack("run")
        self.assertIn("self.new(x)", self.output("ps", "model.py", "packs"))
