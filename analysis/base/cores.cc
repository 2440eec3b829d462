#include "analysis/base/cores.h"

#include <tbb/info.h>

#include <algorithm>
#include <fstream>
#include <latch>
#include <system_error>
#include <thread>
#include <vector>

#include "analysis/text/strings.h"

namespace oplens {
namespace {

namespace fs = std::filesystem;

// Version 2 has both numbers in one file, and "max" for no limit. Version 1 has -1 for that.
std::optional<size_t> QuotaOf(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<size_t>((quota - 1) / period + 1);
}

}  // namespace

std::optional<size_t> CgroupCores(const fs::path& root) {
  std::optional<size_t> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string_view> fields = Split(line, ':');  // Id, controllers and path.
    if (fields.size() != 3) continue;
    if (!fields[1].empty() && std::ranges::count(Split(fields[1], ','), "cpu") == 0) continue;
    fs::path group = root / "sys/fs/cgroup" / fields[1];
    for (const std::string_view component : Split(fields[2], '/')) {
      group /= component;
      const std::optional<size_t> quota = QuotaOf(group);
      if (quota && (!tightest || quota < tightest)) tightest = quota;
    }
  }
  return tightest;
}

size_t ThreadsToUse(size_t cap) {
  auto cores = static_cast<size_t>(tbb::info::default_concurrency());
  cores = std::min(cores, CgroupCores().value_or(cores));
  return cap == 0 ? cores : std::min(cores, cap);
}

size_t ThreadsThatCanStart(size_t wanted) {
  std::latch counted(1);
  std::vector<std::jthread> trials;
  trials.reserve(wanted);
  try {
    while (trials.size() + 1 < wanted) trials.emplace_back([&counted] { counted.wait(); });
  } catch (const std::exception&) {
    wanted = trials.size() + 1;
  }
  counted.count_down();
  return wanted;
}

}  // namespace oplens
