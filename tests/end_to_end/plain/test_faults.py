"""What a real host does to a process: each fault ends in a message, and leaves no partial file."""

import json
import os
import signal
import time

from harness import OPLENS, ROOT, ProgramTest

EXAMPLE = str(ROOT / "examples/pytorch")
SMALL = '[{"ph": "X", "name": "op", "ts": 1, "dur": 5}]'


def events(count, first=0):
    return "".join(
        f'{{"ph": "X", "cat": "cpu_op", "name": "op{each % 1000}", "ts": {each * 10}, "dur": 5}},\n'
        for each in range(first, first + count)
    )


class Faults(ProgramTest):
    def assert_fails(self, result, message):
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(result.stderr, f"^oplens: [^\\n]*{message}[^\\n]*\\n$")

    def paused_midway(self, counter, *command):
        """The process, stopped when it has moved 1 to 10 MB. A busy machine may need more tries."""
        for _ in range(20):
            process = self.start(*command)
            moved = 0
            while moved < 1e6:
                process.send_signal(signal.SIGCONT)
                time.sleep(0.0005)
                process.send_signal(signal.SIGSTOP)
                if process.returncode is not None:
                    break
                os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                with open(f"/proc/{process.pid}/io") as counters:
                    moved = next(int(line.split()[1]) for line in counters if counter in line)
            if 1e6 <= moved < 1e7:
                return process
            self.end(process)
        self.fail("it never stopped midway")

    def test_a_full_disk(self):
        export = [OPLENS, "export", EXAMPLE, "--to", "chrome", "-O"]
        self.assert_fails(self.run_command(*export, "/dev/full"), "No space left")
        self.assert_fails(self.shell('ulimit -f 8; exec "$@"', *export, "t.json"), "t.json")
        self.assert_fails(self.shell('"$@" >/dev/full', OPLENS, "lp", EXAMPLE), "standard output")
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_kill_during_export_leaves_no_file(self):
        self.write("trace.json", "[" + events(400_000))
        export = [OPLENS, "export", "trace.json", "--to", "chrome", "-O", "t.json"]
        process = self.paused_midway("wchar", *export)
        process.kill()
        process.wait()
        self.assertEqual(os.listdir(self.folder), ["trace.json"])

    def test_a_closed_pipe(self):
        line = '"$@" --by exec --python --format json | head -n 1'
        quiet = self.shell(line, OPLENS, "lp", EXAMPLE)
        self.assertEqual((quiet.stdout, quiet.stderr), ("[\n", ""))
        told = self.shell("trap '' PIPE; " + line, OPLENS, "lp", EXAMPLE)
        self.assertIn("standard output: cannot write it: Broken pipe", told.stderr)

    def read_while(self, change):
        """Changes the file once its start has been read. Gives the executions, and the warnings."""
        self.write("trace.json", '{"traceEvents": [' + events(800_000))
        lp = [OPLENS, "lp", "trace.json", "--by", "kind", "--format", "json", "--threads", "2"]
        process = self.paused_midway("rchar", *lp)
        with open(self.folder / "trace.json", "a") as file:
            change(file)
        process.send_signal(signal.SIGCONT)
        result = self.finish(process)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)[0]["execs"], result.stderr

    def test_a_file_that_grows_while_it_is_read(self):
        grown = self.read_while(lambda file: file.write(events(9, 800_000) + '{"ph": "X", "na'))
        self.assertEqual(grown[0], 800_009)
        self.assertIn("truncated", grown[1])

    def test_a_file_that_shrinks_while_it_is_read(self):
        executions, warnings = self.read_while(lambda file: file.truncate(0))
        self.assertLess(executions, 800_000)
        self.assertIn("truncated", warnings)

    def test_an_unreadable_file(self):
        self.write("logs/a.trace.json", SMALL)
        self.write("logs/b.trace.json", SMALL)
        (self.folder / "logs/b.trace.json").chmod(0)
        # Root reads anything, unless it gives up the means.
        oplens = ["setpriv", "--bounding-set=-all", OPLENS] if os.geteuid() == 0 else [OPLENS]
        self.assert_fails(self.run_command(*oplens, "lp", "logs/b.trace.json"), "Permission denied")
        in_folder = self.run_command(*oplens, "lp", "logs")
        self.assertEqual(in_folder.returncode, 0)
        self.assertRegex(in_folder.stderr, "warning: logs/b.trace.json: .*Permission denied")

    def test_a_loop_of_links_and_a_fifo_in_a_folder(self):
        self.write("out/trace.json", SMALL)
        (self.folder / "out/again").symlink_to(".")
        (self.folder / "out/self").symlink_to("self")
        os.mkfifo(self.folder / "out/pipe.trace.json")
        self.assertEqual(self.calls("kind"), {"op": 1})
        self.assert_fails(self.run_command(OPLENS, "lp", "out/self"), "symbolic links")

    def test_a_memory_cap_at_any_height(self):
        self.write("trace.json", "[" + events(800_000).rstrip(",\n") + "]")
        statuses = set()
        for megabytes in (40, 60, 90, 130, 200, 4000):
            capped = f'ulimit -v {megabytes * 1024}; exec "$@"'
            result = self.shell(capped, OPLENS, "lp", "trace.json", "--threads", "2")
            statuses.add(result.returncode)
            if result.returncode != 0:
                self.assert_fails(result, "memory")
        self.assertEqual(statuses, {0, 1})
