"""The launcher, with no framework: a stand-in for JAX has a profiler that writes a few bytes."""

import os
import signal

from harness import OPLENS, ProgramTest

STAND_IN = """
    import os, sys, types
    bridge = sys.modules["jax._src.xla_bridge"] = types.SimpleNamespace(_backends={"cpu": 1})
    sys.modules["jax._src.lib"] = types.SimpleNamespace(_jax=types.SimpleNamespace(pjit=print))
    hooks = types.SimpleNamespace(get_global=lambda: None, get_local=int, set_global=lambda _: None)
    sys.modules["jax._src.api"] = types.SimpleNamespace(_post_hook_state=hooks)
    monitoring = types.SimpleNamespace(register_event_duration_secs_listener=lambda listener: None)
    config = None

    class profiler:
        logs = None

        def start_trace(logs):
            if os.environ.get("BUSY"):
                raise RuntimeError("one is running")
            profiler.logs = logs

        def stop_trace():
            os.makedirs(profiler.logs + "/plugins/profile/run")
            with open(profiler.logs + "/plugins/profile/run/host.xplane.pb", "w") as file:
                file.write(os.path.abspath("train.py"))
"""
UNTIL_RECORDING = """
    import jax, os, time
    while jax.profiler.logs is None:
        time.sleep(0.01)
"""


class PassingThrough(ProgramTest):
    def test_arguments_streams_and_status(self):
        self.write("a.py", "import sys; print(sys.argv[1:], input()); sys.exit(7)")
        words = ["a b", "$(false)", "*", "--help", "--", ""]
        result = self.finish(self.start_recording(command=[self.python, "a.py", *words]), "in\n")
        self.assertEqual((result.returncode, result.stdout), (7, f"{words} in\n"))

    def test_the_command_needs_no_separator(self):
        result = self.run_command(OPLENS, "record", "--skip", "1", "echo", "--steps", "--", "x")
        self.assertEqual(result.stdout, "--steps -- x\n")
        self.assertEqual(os.listdir(self.folder), [])

    def test_death_by_signal(self):
        self.record(command=["sh", "-c", "kill -USR1 $$"], status=-signal.SIGUSR1)

    def test_a_missing_command(self):
        result = self.record(command=["no-such-program"], status=127)
        self.assertEqual(len(self.messages(result)), 1, result.stderr)
        self.assertIn("cannot run 'no-such-program'", result.stderr)

    def test_a_signal_arrives_once_whether_sent_to_oplens_or_to_its_group(self):
        self.write(
            "train.py",
            """
            import signal
            watched = {signal.SIGINT, signal.SIGTERM}
            signal.pthread_sigmask(signal.SIG_BLOCK, watched)
            print("ready", flush=True)
            while (number := signal.sigwait(watched)) == signal.SIGINT:
                print("interrupted", flush=True)
            """,
        )
        for send in (os.kill, os.killpg):
            process = self.start_recording()
            process.stdout.readline()
            send(process.pid, signal.SIGINT)
            self.assertEqual(process.stdout.readline(), "interrupted\n")
            process.terminate()  # It is passed on after any second SIGINT would have been.
            self.assertEqual((process.stdout.read(), process.wait()), ("", 0))

    def test_pythonpath_and_sitecustomize_keep_working(self):
        self.write("site/sitecustomize.py", "WORD = 'own'")
        self.write(
            "train.py",
            "import sys, sitecustomize\n",
            "print(sitecustomize.WORD, sys.path, 'torch' in sys.modules)",
        )
        env = {"PYTHONPATH": str(self.folder / "site")}
        plain = self.run_command(self.python, "train.py", env=env)
        self.assertTrue(plain.stdout.startswith("own"))
        self.assertEqual(self.record(env=env).stdout, plain.stdout)

    def test_the_programs_modules_win_over_those_that_the_recorder_uses(self):
        for name in ("json", "random", "site/gzip", "later/tempfile"):
            self.write(f"{name}.py", f"print('own {name}')")
        self.write(
            "train.py",
            """
            import sys
            print([name for name in ("json", "re", "threading", "signal") if name in sys.modules])
            sys.path.insert(0, "later")
            import json, random, gzip, tempfile, threading, collections.abc, importlib.util
            print(threading.__spec__.loader.__class__, importlib.util.find_spec("dis").origin)
            """,
        )
        env = {"PYTHONPATH": str(self.folder / "site")}
        plain = self.run_command(self.python, "train.py", env=env)
        self.assertRegex(plain.stdout, "(?s)own json.*own site/gzip")
        self.assertEqual(self.record(env=env).stdout, plain.stdout)

    def test_the_program_and_the_recorder_share_one_copy_of_a_standard_module(self):
        self.write(
            "train.py",
            "import sys, threading\n",
            "print(threading is sys.modules['oplens_record.base.threads'].threading)",
        )
        self.assertEqual(self.record().stdout, "True\n")


class Refusing(ProgramTest):
    def test_wrong_flags(self):
        for flags in (["--steps", "0"], ["--skip", "-1"], ["--seconds", "x"], ["--stpo"]):
            result = self.record(*flags, command=["echo", "ran"], status=2)
            self.assertEqual(result.stdout, "")
            self.assertIn(flags[0], result.stderr)

    def test_an_earlier_recording(self):
        self.write("out/trace.json.gz", "earlier")
        self.assertIn("earlier recording", self.record(command=["true"], status=1).stderr)
        self.assertEqual((self.folder / "out/trace.json.gz").read_text(), "earlier")


class Recording(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("jax.py", STAND_IN)

    def saved(self):
        out = self.folder / "out"
        return sorted(str(path.relative_to(out)) for path in out.rglob("*") if path.is_file())

    def test_it_says_why_nothing_was_recorded(self):
        for command, reason in (
            (["true"], "ran no Python"),
            ([self.python, "-c", "pass"], "did not import"),
            ([self.python, "-c", "import jax, time; time.sleep(1)"], "--delay"),
        ):
            self.assertIn(reason, self.record("--delay", "99", command=command).stderr)
            self.assertFalse((self.folder / "out").exists())

    def test_a_program_that_fails_at_once_is_blamed_on_no_flag(self):
        self.assertIn("the program failed", self.record(status=2).stderr)
        self.assertIn("Put python", self.record(command=["train.py"], status=127).stderr)

    def test_stop_ends_the_program_after_its_own_cleanup(self):
        self.write("train.py", "import jax, time\ntry: time.sleep(999)\nfinally: print('tidy')")
        result = self.record("--seconds", "0.1", "--stop")
        self.assertEqual(result.stdout, "tidy\n")
        self.assertRegex(result.stderr, "^oplens: recorded .*To open it: oplens out\n$")
        self.assertEqual(self.saved(), ["oplens-sources/train.py", "profile.xplane.pb"])

    def test_a_crash_is_saved_and_keeps_its_status(self):
        self.write("train.py", UNTIL_RECORDING, "raise SystemExit(5)")
        self.record("--seconds", "99", "--stop", status=5)
        self.assertIn("profile.xplane.pb", self.saved())

    def test_a_termination_is_saved_and_still_terminates(self):
        self.write("train.py", UNTIL_RECORDING, "os.kill(os.getpid(), 15); time.sleep(99)")
        self.record("--seconds", "99", status=-signal.SIGTERM)
        self.assertIn("profile.xplane.pb", self.saved())

    def test_the_program_never_sees_a_handler_of_ours_to_pass_a_signal_to(self):
        main = """
            import signal
            print(repr(signal.getsignal(15)), repr(signal.signal(15, print)))
        """
        self.write("train.py", UNTIL_RECORDING, main)
        self.assertEqual(self.record("--seconds", "99").stdout.count("SIG_DFL"), 2)

    def test_all_of_pythons_own_path_may_be_on_pythonpath(self):
        self.write("train.py", UNTIL_RECORDING)
        path = self.run_command(self.python, "-c", "import sys; print(*sys.path[1:], sep=':')")
        self.record("--seconds", "99", env={"PYTHONPATH": path.stdout.strip()})
        self.assertIn("profile.xplane.pb", self.saved())

    def test_a_file_that_is_loaded_by_its_path_is_copied_as_it_was_then(self):
        main = """
            import importlib.util, sys
            spec = importlib.util.spec_from_file_location("rare", os.path.abspath("lib/rare.py"))
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
            open(spec.origin, "w").write("# Edited.")
            from oplens_record.base.sources import SOURCES
            print(SOURCES.of(spec.origin).text())
        """
        self.write("lib/rare.py", "# First.")
        self.write("train.py", UNTIL_RECORDING, main)
        self.assertIn("# First.", self.record("--seconds", "99").stdout)

    def test_a_termination_ends_a_program_that_never_returns_from_c(self):
        stuck = """
            import ctypes
            library, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
            library.pthread_mutex_lock(mutex)
            print("ready", flush=True)
            library.pthread_mutex_lock(mutex)
        """
        self.write("train.py", UNTIL_RECORDING, stuck)
        process = self.start_recording("--seconds", "999")
        process.stdout.readline()
        process.terminate()
        self.assertEqual(process.wait(60), -signal.SIGTERM)

    def test_no_interrupt_is_lost_in_a_garbage_collection(self):
        main = """
            import gc, jax, signal
            heap = [[number] for number in range(200_000)]
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            caught = 0
            for _ in range(40):
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.002)
                    while signal.getitimer(signal.ITIMER_REAL)[0] > 0:
                        gc.collect()
                    gc.collect()
                except KeyboardInterrupt:
                    caught += 1
            print(caught)
        """
        self.write("train.py", main)
        self.assertEqual(self.record("--delay", "999").stdout, "40\n")

    def test_a_copy_of_a_source_is_no_more_readable_than_it(self):
        self.write("train.py", UNTIL_RECORDING)
        for mode in (0o600, 0o640, 0o644):
            (self.folder / "train.py").chmod(mode)
            line = f'umask 022; "$1" record -O {mode} --seconds 99 -- "$2" train.py'
            self.shell(line, OPLENS, self.python)
            copy = self.folder / f"{mode}/oplens-sources/train.py"
            self.assertEqual(copy.stat().st_mode & 0o777, mode)

    def test_a_private_folder_keeps_the_copies_of_its_files_private(self):
        self.write("home/train.py", UNTIL_RECORDING)
        self.write("home/jax.py", STAND_IN)
        (self.folder / "home").chmod(0o700)
        self.shell(
            'cd home; "$1" record -O ../out --seconds 99 -- "$2" train.py', OPLENS, self.python
        )
        self.assertEqual((self.folder / "out/oplens-sources/train.py").stat().st_mode & 0o077, 0)

    def test_a_failure_gives_one_warning_and_the_program_goes_on(self):
        self.write("train.py", "import jax, time; time.sleep(1); print('done')")
        busy = self.record("--stop", env={"BUSY": "1"})
        self.write("out", "a file, where the folder should be")
        for result in (busy, self.record("--stop")):
            self.assertEqual(result.stdout, "done\n")
            self.assertRegex(result.stderr, r"^oplens: warning: [^\n]*\n$")
