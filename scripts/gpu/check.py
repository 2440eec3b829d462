"""Records and watches small real jobs, and checks what oplens says against their own timings."""

from __future__ import annotations

import argparse
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TORCH_JOB, JAX_JOB, FIX_JOB = HERE / "torch_job.py", HERE / "jax_job.py", HERE / "fix_job.py"
FIXES = ("unfused-ops", "unfused-attention", "allocator-churn", "algorithm-search")
TOLERANCE = 0.2
TOLERANCE_OF_SAVING = 0.5  # No trace shows what the kernels of the fix will take.
LONGEST_JOB = 900  # Seconds. A first compilation can take minutes.
SKIP = 30  # Enough steps before the trace to compare with those after it.
Rows = list[dict[str, Any]]


class Failed(Exception):
    """A job cannot be checked any further."""


def line_with(comment: str, script: Path) -> int:
    lines = script.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"# {comment}" in line)


class Checker:
    def __init__(self, oplens: str, folder: Path, device: str) -> None:
        self.oplens = oplens
        self.folder = folder
        self.device = device
        self.on_gpu = device == "cuda"
        self.lines: list[str] = []

    def say(self, line: str) -> None:
        self.lines.append(line)
        print(line, flush=True)

    def check(self, name: str, claim: str, holds: bool, figures: object) -> None:
        self.say(f"{'PASS' if holds else 'FAIL'} {name}: {claim}: {figures}")

    def check_time(
        self,
        name: str,
        claim: str,
        said_ns: float | None,
        own_ns: float,
        tolerance: float = TOLERANCE,
    ) -> None:
        is_near = said_ns is not None and abs(said_ns - own_ns) <= tolerance * own_ns
        figures = f"oplens says {(said_ns or 0) / 1e6:.2f} ms, and the job {own_ns / 1e6:.2f} ms"
        self.check(name, claim, is_near, figures)

    def output(self, *arguments: str) -> str:
        command = [self.oplens, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise Failed(f"oplens {arguments[0]}: {done.stderr.strip()}")
        return done.stdout

    def rows(self, *arguments: str) -> Rows:
        rows: Rows = json.loads(self.output(*arguments, "--format=json"))
        return rows

    def torch_job(self, name: str, mode: str, steps: int) -> list[str]:
        return [sys.executable, str(TORCH_JOB), self.device, mode, str(steps), f"{name}.json"]

    def start(
        self, name: str, tool: list[str], job: list[str], **variables: str
    ) -> subprocess.Popen[bytes]:
        with open(self.folder / f"{name}.log", "wb") as log:
            return subprocess.Popen(
                [self.oplens, *tool, "-O", name, "--", *job],
                cwd=self.folder,
                env=os.environ | variables,
                stdout=log,
                stderr=log,
            )

    def await_end(self, name: str, process: subprocess.Popen[bytes], status: int = 0) -> None:
        try:
            process.wait(LONGEST_JOB)
        except subprocess.TimeoutExpired:
            process.kill()
        if process.wait() != status:
            raise Failed(f"the job ended with {process.returncode}. See {name}.log")

    def timings(self, name: str, process: subprocess.Popen[bytes]) -> Any:
        self.await_end(name, process)
        return json.loads((self.folder / f"{name}.json").read_text())

    def check_findings(self, name: str, path: str, *wrong: str) -> None:
        found = [row["rule"] for row in self.rows("advise", path) if row["severity"] != "info"]
        self.check(name, "no false finding", not set(wrong).intersection(found), found)

    def check_trace(self, name: str, path: str, own: Any) -> list[int]:
        """Gives the numbers of the traced steps."""
        steps = self.rows("steps", path)
        numbers = [row["step"] for row in steps]
        self.check(name, "three steps are traced", len(steps) == 3, numbers)
        own_ns = statistics.median(own["step_ns"][number] for number in numbers)
        for column in ("step_ns", "busy_ns") if self.on_gpu else ("step_ns",):
            self.check_time(
                name, column, statistics.median(row[column] or 0 for row in steps), own_ns
            )
        self.check_findings(name, path, "trace-health", "device-idle", "python-time")
        return numbers

    def record(self, mode: str) -> None:
        job = self.torch_job(mode, mode, SKIP + 10)
        cache = {"TORCHINDUCTOR_CACHE_DIR": str(self.folder / "compiler-cache")}
        own = self.timings(mode, self.start(mode, ["record", "--skip", str(SKIP)], job, **cache))
        self.say(f"note {mode}: it ran on {own['device']}")
        numbers = self.check_trace(mode, mode, own)
        if mode == "graphs":
            return
        cost = "device_ns" if self.on_gpu else "op_ns"
        terms = "phase:forward step:0-"
        top = self.rows("lp", mode, "--by", "line", "--filter", terms, "--top", cost)[0]
        is_heavy = top["line"] == line_with("The heavy line", TORCH_JOB)
        self.check(mode, "the costliest line", is_heavy, f"{top['file']}:{top['line']}")
        if mode == "eager":
            own_ns = sum(own["heavy_ns"][number] for number in numbers)
            self.check_time(mode, "that line's time", top[cost], own_ns)
        else:
            self.check_compiled_lines(mode, cost)

    def check_compiled_lines(self, mode: str, cost: str) -> None:
        terms = "phase:backward step:0-"
        top = self.rows("lp", mode, "--by", "line", "--filter", terms, "--top", cost)[0]
        is_heavy = top["line"] == line_with("The heavy line", TORCH_JOB)
        self.check(mode, "the costliest line in backward", is_heavy, f"{top['file']}:{top['line']}")

        # The generated kernels are of the fused line and of the next, which has the loss.
        fused = line_with("The fused line", TORCH_JOB)
        terms = "kind=kernel node:^triton_" if self.on_gpu else "op:^cpp_fused"
        lines = {row["line"] for row in self.rows("lp", mode, "--by", "line", "--filter", terms)}
        is_placed = fused in lines and lines <= {fused, fused + 1, top["line"]}
        self.check(mode, "the lines of the generated kernels", is_placed, sorted(map(str, lines)))
        if self.on_gpu and mode == "reduce-overhead":
            launches = self.rows("lp", mode, "--by", "op", "--filter", "op:GraphLaunch")
            self.check(mode, "graphs were replayed", bool(launches), len(launches))

    def check_fix(self, rule: str) -> None:
        """Traces the job before its fix and after it, and times the steps that lead up to each."""
        cache = {"TORCHINDUCTOR_CACHE_DIR": str(self.folder / "compiler-cache")}
        found: dict[str, Rows] = {}
        step_ns: dict[str, float] = {}
        for side in ("before", "after"):
            name = f"{rule}-{side}"
            job = [
                sys.executable,
                str(FIX_JOB),
                self.device,
                rule,
                side,
                str(SKIP + 10),
                f"{name}.json",
            ]
            own = self.timings(
                name, self.start(name, ["record", "--skip", str(SKIP)], job, **cache)
            )
            step_ns[side] = statistics.median(own["step_ns"][SKIP // 2 : SKIP - 1])
            found[side] = [row for row in self.rows("advise", name) if row["rule"] == rule]
        self.check(rule, "it is silent after the fix", not found["after"], len(found["after"]))
        if not self.on_gpu:
            self.check(rule, "it is silent with no GPU", not found["before"], len(found["before"]))
            return
        said_ns = next((row["at_stake_ns"] for row in found["before"]), None)
        saved_ns = step_ns["before"] - step_ns["after"]
        self.check_time(rule, "the saving", said_ns, saved_ns, TOLERANCE_OF_SAVING)

    def run_out_of_memory(self, name: str) -> None:
        tool = ["record", *(["--memory_history"] if self.on_gpu else [])]
        self.await_end(name, self.start(name, tool, self.torch_job(name, name, 99)), status=1)
        lines = [row["line"] for row in self.rows("advise", name) if row["rule"] == name]
        failing = line_with("The line that fails", TORCH_JOB)
        self.check(name, "the line that failed", failing in lines, lines)
        if self.on_gpu:
            lines = [row["oom_line"] for row in self.rows("memory", f"{name}/{name}.pickle")]
            self.check(name, "the same line in the snapshot", failing in lines, lines)

    def await_steps(self, name: str, process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            time.sleep(0.5)
            has_log = any((self.folder / name).glob("*.oplens-light"))
            if has_log and any(row["steps"] > SKIP for row in self.rows("top", name)):
                return

    def watch(self, name: str) -> None:
        process = self.start(name, ["watch"], self.torch_job(name, "eager", 0))
        try:
            self.await_steps(name, process)
            snap = self.output("snap", name).strip()
        finally:
            (self.folder / f"{name}.json.stop").touch()
            own = self.timings(name, process)
        (row,) = self.rows("top", name)
        self.check(name, "every step counts", row["steps"] == len(own["step_ns"]), row["steps"])
        self.check_time(name, "step_ns", row["step_ns"], statistics.median(own["period_ns"]))
        if self.on_gpu:
            is_near = abs((row["device_bytes"] or 0) / own["device_bytes"] - 1) <= TOLERANCE
            self.check(name, "device_bytes", is_near, (row["device_bytes"], own["device_bytes"]))
        self.check_findings(name, name, "python-time", "stalled", *["slow-steps"] * self.on_gpu)
        self.check_trace(f"{name}, snapped", snap, own)

    def measure_teardown(self, name: str) -> None:
        """It checks nothing. Its figures are for choosing a default."""
        for setting in "01":
            own_name = f"{name}-{setting}"
            job = self.torch_job(own_name, "small", 4000)
            tool = ["record", "--skip", "2000"]
            own = self.timings(own_name, self.start(own_name, tool, job, TEARDOWN_CUPTI=setting))
            before, after = (statistics.median(own["period_ns"][at:][:900]) for at in (1000, 3000))
            ratio = f"{after / before:.3f} times as long as before"
            self.say(f"note {name}: with TEARDOWN_CUPTI={setting}, later steps take {ratio}")

    def check_jax(self, name: str, python: str) -> None:
        variables = {} if self.on_gpu else {"JAX_PLATFORMS": "cpu"}
        traced, watched = f"{name}-record", f"{name}-watch"
        job = [python, str(JAX_JOB), "200", f"{watched}.json"]
        own = self.timings(watched, self.start(watched, ["watch"], job, **variables))
        self.say(f"note {name}: it ran on {own['device']}")
        (row,) = self.rows("top", watched)
        self.check_time(watched, "step_ns", row["step_ns"], own["mean_ns"])
        self.check_findings(watched, watched, "python-time", "slow-steps")

        job = [python, str(JAX_JOB), "20", f"{traced}.json"]
        self.await_end(traced, self.start(traced, ["record"], job, **variables))
        steps = self.rows("steps", traced)
        self.check(
            traced, "three steps are traced", len(steps) == 3, [row["step"] for row in steps]
        )
        if self.on_gpu:  # A shared CPU is too uneven to compare two runs on.
            said_ns = statistics.median(row["busy_ns"] or 0 for row in steps)
            self.check_time(traced, "busy_ns", said_ns, own["mean_ns"])
        lines = [row["line"] for row in self.rows("lp", traced, "--by", "line", "--limit", "4")]
        self.check(traced, "a costly line", line_with("The heavy line", JAX_JOB) in lines, lines)

    def run_all(self, jax_python: str | None) -> None:
        jobs: dict[str, Callable[[str], None]] = {
            "eager": self.record,
            "compiled": self.record,
            "reduce-overhead": self.record,
            "graphs": self.record,
            "out-of-memory": self.run_out_of_memory,
            "watched": self.watch,
            **dict.fromkeys(FIXES, self.check_fix),
        }
        if self.on_gpu:
            jobs["teardown"] = self.measure_teardown
        if jax_python is not None:
            jobs["jax"] = functools.partial(self.check_jax, python=jax_python)
        for name, run in jobs.items():
            try:
                run(name)
            except Failed as error:
                self.check(name, "it runs", False, error)


def runs(python: str, source: str) -> bool:
    return subprocess.run([python, "-c", source], capture_output=True, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="check-gpu", description=__doc__)
    parser.add_argument(
        "oplens", nargs="?", default="oplens", help="the binary; by default on PATH"
    )
    parser.add_argument("--cpu", action="store_true", help="run the same jobs without a GPU")
    default_folder = time.strftime("oplens-check-%Y%m%d-%H%M%S")
    parser.add_argument("-O", dest="folder", default=default_folder, help="a new folder")
    options = parser.parse_args()

    oplens, folder = shutil.which(options.oplens), Path(options.folder).absolute()
    if oplens is None:
        parser.error(f"{options.oplens} is not a program. Give the path of the oplens binary")
    if not runs(sys.executable, f"import torch; assert {options.cpu} or torch.cuda.is_available()"):
        parser.error(f"{sys.executable} has no PyTorch that sees a GPU. Set PYTHON, or give --cpu")
    if folder.exists() and any(folder.iterdir()):
        parser.error(f"{folder} is not empty. Name a new folder with -O")
    folder.mkdir(parents=True, exist_ok=True)

    jax_python = os.environ.get("JAX_PYTHON", sys.executable)
    checker = Checker(os.path.abspath(oplens), folder, "cpu" if options.cpu else "cuda")
    checker.run_all(jax_python if runs(jax_python, "import jax") else None)
    passed, failed = (
        sum(line.startswith(word) for line in checker.lines) for word in ("PASS", "FAIL")
    )
    checker.say(f"{passed} checks passed and {failed} failed. The recordings are in {folder}")
    (folder / "results.txt").write_text("\n".join(checker.lines) + "\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
