"""The recorder's reading of control groups, on made-up files of both versions."""

from harness import ProgramTest
from made_up_logs import MS, recorder

CpuQuota = recorder("log.cpu_quota").CpuQuota


class Quotas(ProgramTest):
    def quota(self, groups, root, kind):
        self.write("proc/cgroup", groups)
        other = "20 1 0:5 / /dev rw - devtmpfs udev rw\n"
        self.write("proc/mountinfo", f"{other}30 1 0:9 {root} {self.folder}/tree rw - {kind}\n")
        return CpuQuota(str(self.folder / "proc"))

    def test_version_2_with_the_quota_on_a_group_above(self):
        self.write("tree/job/cpu.max", "200000 100000\n")
        self.write("tree/job/cpu.stat", "usage_usec 5\nnr_throttled 7\nthrottled_usec 900\n")
        self.write("tree/job/task/cpu.max", "max 100000\n")
        quota = self.quota("0::/job/task\n", "/", "cgroup2 cgroup2 rw")
        self.assertEqual(quota.read(), (2000, 0))
        # In each of ten periods, eight cores ran for 25 ms and stood for 75.
        self.write("tree/job/cpu.stat", "nr_throttled 17\nthrottled_usec 6000900\n")
        self.assertEqual(quota.read(), (2000, 750 * MS))

    def test_version_1_in_a_container_that_sees_only_its_own_group(self):
        self.write("tree/cpu.cfs_quota_us", "50000\n")
        self.write("tree/cpu.cfs_period_us", "100000\n")
        self.write("tree/cpu.stat", "nr_throttled 0\nthrottled_time 0\n")
        groups = "3:cpuset:/\n2:cpu,cpuacct:/docker/a\n"
        quota = self.quota(groups, "/docker/a", "cgroup cgroup rw,cpu,cpuacct")
        self.write("tree/cpu.stat", f"nr_throttled 4\nthrottled_time {200 * MS}\n")
        self.assertEqual(quota.read(), (500, 200 * MS))

    def test_no_quota(self):
        self.write("tree/cpu.cfs_quota_us", "-1\n")
        self.write("tree/cpu.cfs_period_us", "100000\n")
        self.assertEqual(self.quota("2:cpu:/\n", "/", "cgroup cgroup rw,cpu").read(), (None, 0))
