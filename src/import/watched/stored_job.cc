#include "src/import/watched/stored_job.h"

#include <set>

#include "analysis/text/strings.h"
#include "src/import/watched/watched_job.h"

namespace oplens::watch {
namespace {

std::string_view PathBeforePacking(const Candidate& file) {
  std::string_view path = file.path;
  if (file.pack && path.ends_with(pack::kExtension)) path.remove_suffix(pack::kExtension.size());
  return path;
}

bool IsOfAProcess(std::string_view path) {
  return path.ends_with(kLogEnding) || path.ends_with(kStacksEnding) ||
         Contains(BaseName(path), kDumpInfix);
}

StoredFile AsStored(const Candidate& file) {
  if (file.pack) return {file.opener, file.pack->origin.modified_ns, file.modified_ns};
  return {file.opener, file.modified_ns, file.archive_modified_ns.value_or(0)};
}

}  // namespace

std::optional<StoredFiles> TakeStoredJob(std::vector<Candidate>& candidates) {
  // With `pack --local`, each host's part has a folder of its own.
  std::set<std::string_view> folders;
  for (const Candidate& each : candidates) {
    const bool is_stored = each.pack || each.archive_modified_ns;
    if (is_stored && !each.failure && BaseName(PathBeforePacking(each)) == kMarkFile)
      folders.insert(DirName(each.path));
  }
  if (folders.empty()) return std::nullopt;

  std::map<int64_t, StoredFiles> by_attempt;
  for (Candidate& each : candidates) {
    const std::string_view folder = DirName(each.path);
    const int64_t attempt = AttemptOf(folder);
    const std::string_view path = PathBeforePacking(each);
    const bool is_damaged_pack = each.failure && each.path.ends_with(pack::kExtension);
    if (is_damaged_pack || !IsOfAProcess(path) ||
        !folders.contains(attempt > 0 ? DirName(folder) : folder))
      continue;
    by_attempt[attempt].emplace(path, AsStored(each));
    each.is_taken = true;
  }
  return by_attempt.empty() ? StoredFiles() : std::move(by_attempt.rbegin()->second);
}

}  // namespace oplens::watch
