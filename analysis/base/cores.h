// How many threads this process should use, within the limits that its host sets.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace oplens {

// The cores that `taskset` and the cgroup allow, but at most `cap`, unless that is 0.
size_t ThreadsToUse(size_t cap);

// The tightest CPU quota of the process's cgroup and those above it, rounded up to whole cores.
// `root` is where to find proc/ and sys/.
std::optional<size_t> CgroupCores(const std::filesystem::path& root = "/");

// At most `wanted`, this one included. A shared host may limit threads, and oneTBB takes a thread
// that cannot start for a fatal error.
size_t ThreadsThatCanStart(size_t wanted);

}  // namespace oplens
