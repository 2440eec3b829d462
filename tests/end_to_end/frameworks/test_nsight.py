"""Records a program with the real `nsys`, which needs no GPU for NVTX."""

import csv
import io
import json
import os
from pathlib import Path

from harness import OPLENS, ProgramTest

PREFIX = Path(os.environ["OPLENS_NSIGHT_PREFIX"])
NSYS = next(PREFIX.glob("nsight-compute-*/host/target-linux-*/nsys"))

PROGRAM = """
    #include <nvtx3/nvToolsExt.h>
    #include <string>
    #include <unistd.h>

    void work(const char* name, int micros) {
      nvtxRangePushA(name);
      usleep(micros);
      nvtxRangePop();
    }

    int main() {
      for (int step = 3; step < 7; ++step) {
        nvtxRangePushA(("step " + std::to_string(step)).c_str());
        work("load", 500);
        nvtxRangePushA("forward");
        for (int layer = 0; layer < 5; ++layer) work("layer", 200);
        nvtxRangePop();
        nvtxRangePop();
      }
    }
"""
SECRET = "a-token-from-the-environment"


class Nsight(ProgramTest):
    def succeed(self, *command):
        path = f"{NSYS.parent}:{os.environ['PATH']}"
        result = self.run_command(*command, env={"PATH": path, "TOKEN": SECRET})
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_a_report_gives_the_sums_that_nsys_does(self):
        self.write("ranges.cc", PROGRAM)
        self.succeed("g++", "ranges.cc", f"-I{NSYS.parent}/nvtx/include", "-ldl")
        self.succeed(NSYS, "profile", "-tnvtx", "-snone", "--cpuctxsw=none", "-orun", "./a.out")
        report = (self.folder / "run.nsys-rep").read_bytes()
        ours = self.succeed(OPLENS, "lp", "run.nsys-rep", "--format=json")
        steps = json.loads(self.succeed(OPLENS, "steps", "run.nsys-rep", "--format=json"))
        self.assertEqual([row["step"] for row in steps], [3, 4, 5, 6])
        self.assertEqual((self.folder / "run.nsys-rep").read_bytes(), report)

        table = self.succeed(NSYS, "stats", "-rnvtx_sum", "-fcsv", "-q", "run.nsys-rep")
        theirs = {}
        for row in csv.DictReader(io.StringIO(table)):
            name = "step *" if "step" in row["Range"] else row["Range"].removeprefix(":")
            time, count = theirs.get(name, (0, 0))
            theirs[name] = time + int(row["Total Time (ns)"]), count + int(row["Instances"])
        sums = {row["node"]: (row["exec_ns"], row["execs"]) for row in json.loads(ours)}
        self.assertEqual(sums, theirs)
        self.assertEqual(len(sums), 4)

        # That has left an export with every table beside the report.
        self.assertIn(SECRET.encode(), (self.folder / "run.sqlite").read_bytes())
        self.assertEqual(self.succeed(OPLENS, "lp", ".", "--format=json"), ours)
        for view in (["info"], ["advise"], ["export", "--to=chrome", "-O-"]):
            self.assertNotIn(SECRET, self.succeed(OPLENS, *view, "run.sqlite"))
