#include "src/pack/earlier_packs.h"

#include <fmt/format.h>

#include <sys/stat.h>

#include "analysis/text/strings.h"
#include "src/import/candidate.h"

namespace oplens::pack {
namespace {

namespace fs = std::filesystem;

// It is where packing its trace's folder would put it, and that trace is there unchanged.
bool IsOfANeighbour(const Plan& plan, const fs::path& place, const Origin& origin) {
  const Candidate trace = {{plan.input / place.parent_path() / place.stem(), {}, {}}};
  struct stat status = {};
  return plan.host_prefix + trace.AsOrigin().path == origin.path &&
         stat(trace.path.c_str(), &status) == 0 && ModifiedOf(status) == origin.modified_ns &&
         std::cmp_equal(status.st_size, origin.size);
}

// Another host's traces cannot be seen from here. But a job's packs come after its traces.
bool IsOlderThanTraces(const Plan& plan, const FoundFile& pack) {
  constexpr int64_t kSpreadOfHosts = int64_t{600} * 1'000'000'000;
  return !plan.origins.empty() && std::ranges::all_of(plan.origins, [&](const auto& each) {
    return pack.modified_ns < each.second.modified_ns - kSpreadOfHosts;
  });
}

bool IsOfThisJob(const Plan& plan, const FoundFile& pack, const Origin& origin) {
  const fs::path path = fs::path(pack.path).lexically_normal();
  if (const auto planned = plan.origins.find(path); planned != plan.origins.end()) {
    const Origin& trace = planned->second;
    const bool has_moved = trace.size == origin.size && trace.head_checksum == origin.head_checksum;
    return trace.path == origin.path || has_moved;
  }
  const fs::path place = path.lexically_relative(plan.output.lexically_normal());
  if (*place.begin() != "..") return IsOfANeighbour(plan, place, origin);
  return !origin.path.starts_with('/') && !IsOlderThanTraces(plan, pack);
}

}  // namespace

std::optional<PackLabel> LabelOf(const std::string& path, const Work& work) try {
  if (!fs::is_regular_file(path)) return std::nullopt;
  Progress uncounted;
  Input input(path, OpenerOfFile(path), uncounted, work);
  if (!IsPack(input.head())) return std::nullopt;
  return ReadLabel(PackFile(input), work);
} catch (const NewerFormat&) {
  throw;
} catch (const InputError&) {
  return std::nullopt;
}

void RefuseOtherJobs(const Plan& plan, const Work& work) {
  if (!fs::is_directory(plan.folder)) return;
  std::vector<FoundFile> packs = FindFiles(std::array{plan.folder.string()}, work);
  std::erase_if(packs, [](const FoundFile& each) { return !each.path.ends_with(kExtension); });
  std::vector<std::string> foreign(packs.size());  // The origin of each that is.
  ParallelFor(work, packs.size(), [&](size_t index) {
    const std::optional<PackLabel> label = LabelOf(packs[index].path, work);
    if (label && !IsOfThisJob(plan, packs[index], label->origin))
      foreign[index] = label->origin.path;
  });
  std::erase(foreign, "");
  if (foreign.empty()) return;
  throw InputError(
      "{}: it holds {} of other traces, such as {}, and would read as one job with these. Nothing "
      "was written. Name another folder with -O, or move those packs away",
      plan.folder.string(), CountOf(foreign.size(), "pack"), foreign.front());
}

fs::path SetAside(const fs::path& file, const fs::path& output) {
  for (int number = 1;; ++number) {
    fs::path folder = output / kReplacedPacks / std::to_string(number);
    const fs::path kept = folder / file.lexically_relative(output.lexically_normal());
    std::error_code error;
    if (fs::exists(kept, error)) continue;
    fs::create_directories(kept.parent_path(), error);
    if (!error) fs::rename(file, kept, error);
    if (error && fs::exists(file))  // Otherwise another task has moved it.
      throw InputError("cannot move {} aside: {}", file.string(), error.message());
    return folder;
  }
}

}  // namespace oplens::pack
