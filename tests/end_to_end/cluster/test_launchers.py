"""Packs a run under the real mpirun, and under a Slurm of one node that the test starts itself."""

import getpass
import os
import re
import socket
import time

from harness import OPLENS, ROOT, ProgramTest

RUN = str(ROOT / "examples/slow-step/slow-rank")

SLURM_CONF = """
    ClusterName=test
    SlurmctldHost={host}(127.0.0.1)
    SlurmctldPort={controller_port}
    SlurmdPort={node_port}
    SlurmUser={user}
    SlurmdUser={user}
    AuthType=auth/munge
    AuthInfo=socket={folder}/munge.socket
    StateSaveLocation={folder}
    SlurmdSpoolDir={folder}
    SlurmctldPidFile={folder}/controller.pid
    SlurmdPidFile={folder}/node.pid
    SlurmctldLogFile={folder}/controller.log
    SlurmdLogFile={folder}/node.log
    ProctrackType=proctrack/linuxproc
    MpiDefault=none
    SlurmdParameters=config_overrides
    NodeName={host} NodeAddr=127.0.0.1 CPUs=4
    PartitionName=all Nodes={host} Default=YES
"""


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Launchers(ProgramTest):
    def check_shared(self, result, tasks):
        self.assertEqual(result.returncode, 0, result.stderr)
        counts = [int(count) for count in re.findall(r"packed (\d+) file", result.stderr)]
        self.assertEqual(len(counts), tasks, result.stderr)
        self.assertEqual(sum(counts), len(list(self.folder.rglob("*.oplens-pack"))))
        self.assertLessEqual(max(counts) - min(counts), 1)
        rows = ["lp", "--by", "rank,step,op,line", "--format", "csv"]
        self.assertEqual(self.output(*rows, "packs"), self.output(*rows, RUN))

    def await_success(self, line, env=None):
        for _ in range(100):
            if self.run_command("sh", "-c", line, env=env).returncode == 0:
                return
            time.sleep(0.2)
        self.fail(line)

    def start_slurm(self):
        names = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser()}
        ports = {"controller_port": free_port(), "node_port": free_port()}
        self.write("slurm.conf", SLURM_CONF.format(folder=self.folder, **names, **ports))
        (self.folder / "key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("pid", "seed", "log")]
        files += [f"--key-file={self.folder}/key", f"--socket={self.folder}/munge.socket"]
        self.start("/usr/sbin/munged", "--foreground", "--force", *files)
        self.await_success("test -S munge.socket")
        env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        for daemon in ("slurmctld", "slurmd"):
            self.start("sh", "-c", f"exec /usr/sbin/{daemon} -D >/dev/null 2>&1", env=env)
        self.await_success("sinfo | grep -w idle", env)
        return env

    def test_mpirun(self):
        launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"]
        self.check_shared(self.run_command(*launch, OPLENS, "pack", RUN, "-O", "packs"), 3)

    def test_srun_on_a_nodes_own_files(self):
        command = ["srun", "-n", "2", OPLENS, "pack", RUN, "-O", "packs", "--local"]
        self.check_shared(self.run_command(*command, env=self.start_slurm()), 2)

    def test_sbatch_with_and_without_srun(self):
        env = self.start_slurm()
        for launcher, tasks in (("srun", 2), ("", 1)):
            line = f"rm -rf packs; {launcher} {OPLENS} pack {RUN} -O packs"
            command = ["sbatch", "--wait", "-n", "2", "-o", "job.log", "--wrap", line]
            result = self.run_command(*command, env=env)
            result.stderr = (self.folder / "job.log").read_text()
            self.check_shared(result, tasks)
