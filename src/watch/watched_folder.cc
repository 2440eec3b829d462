#include "src/watch/watched_folder.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <thread>

#include "src/export/destination.h"
#include "src/record/descriptor.h"

namespace oplens::watch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMarkFile = "oplens-watch";
constexpr int64_t kWatchVersion = 1;

std::vector<fs::path> EntriesOf(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  if (error) throw InputError("{}: {}", folder.string(), error.message());
  return entries;
}

// Each time torchrun starts the job again, the files go to a new folder.
std::vector<fs::path> EntriesOfLastAttempt(const fs::path& folder) {
  static const RE2 kRestart(R"(/restart-(\d+)$)", RE2::Latin1);
  std::vector<fs::path> entries = EntriesOf(folder);
  std::pair<int64_t, fs::path> last;
  for (const fs::path& entry : entries) {
    if (int64_t number = 0; entry.native().find("restart-") != std::string::npos &&
                            RE2::PartialMatch(entry.native(), kRestart, &number))
      last = std::max(last, {number, entry});
  }
  return last.first > 0 ? EntriesOf(last.second) : entries;
}

}  // namespace

bool IsWatchedFolder(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(fs::path(path) / kMarkFile, error);
}

void MarkAsWatched(const std::string& path) {
  if (IsWatchedFolder(path)) return;
  // A network file system remembers for a while that a file is missing, so this is made now.
  const fs::path requests = fs::path(path) / kRequestFile;
  const record::Descriptor made(open(requests.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (made.get() < 0) throw InputError("cannot write to {}: {}", path, std::strerror(errno));
  WriteTo(fs::path(path) / kMarkFile, Encoding::kPlain, {}, [](Output& output) {
    output.WriteLine(fmt::format("oplens-watch version {}", kWatchVersion));
  });
}

WatchedFolder::WatchedFolder(std::string path, const LoadOptions& options)
    : path_(std::move(path)), options_(options), linker_(options) {
  if (!IsWatchedFolder(path_)) throw NotWatchedError(path_);
  constexpr int kLongestWord = 64;
  std::string word;
  int64_t version = 0;
  std::ifstream(fs::path(path_) / kMarkFile) >> std::setw(kLongestWord) >> word >>
      std::setw(kLongestWord) >> word >> version;
  if (version > kWatchVersion) {
    throw NewerFormat(
        "{}: this watched folder has version {}, and this oplens reads up to {}. Use "
        "a newer oplens",
        path_, version, kWatchVersion);
  }
}

void WatchedFolder::FindProcesses() {
  std::map<std::string, FollowedProcess> found;
  for (const fs::path& entry : EntriesOfLastAttempt(path_)) {
    if (!entry.native().ends_with(kLogEnding)) continue;
    const std::string stem = entry.native().substr(0, entry.native().size() - kLogEnding.size());
    if (auto known = processes_.extract(stem)) found.insert(std::move(known));
    found.try_emplace(stem, stem, linker_);
  }
  processes_ = std::move(found);
}

// A process that takes no steps is no rank if it only starts the ranks, or helps one.
std::vector<FollowedProcess*> WatchedFolder::Ranks() {
  std::vector<FollowedProcess*> ranks;
  std::set<std::optional<int64_t>> with_steps;
  bool has_numbers = false;
  for (auto& [stem, process] : processes_) {
    if (!process.rank()) continue;
    ranks.push_back(&process);
    if (process.rank()->steps > 0) with_steps.insert(process.rank()->rank);
    has_numbers |= process.rank()->rank.has_value();
  }
  std::erase_if(ranks, [&](const FollowedProcess* process) {
    const WatchedRank& own = *process->rank();
    return own.steps == 0 && (with_steps.contains(own.rank) || (!own.rank && has_numbers));
  });
  std::ranges::stable_sort(ranks, {},
                           [](const FollowedProcess* each) { return each->rank()->rank; });
  return ranks;
}

Profile WatchedFolder::Read(const Work& work) {
  while (true) {
    FindProcesses();
    bool has_doubts = false;
    for (auto& [stem, process] : processes_) {
      work.ThrowIfCancelled();
      process.Refresh(work);
      has_doubts |= process.is_in_doubt();
    }
    if (!has_doubts) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }

  Profile profile = linker_.Snapshot();
  profile.paths = {path_};
  profile.is_watched = true;
  const std::vector<FollowedProcess*> ranks = Ranks();
  std::set<std::optional<int64_t>> dumped;
  for (const FollowedProcess* process : ranks) {
    profile.watched_ranks.push_back(process->rank());
    if (process->dump() && dumped.insert(process->dump()->rank).second)
      profile.flight_dumps.push_back(process->dump());
  }
  // Only `advise` and the overview read whole logs, so in a large job these take turns.
  constexpr int64_t kStretchesCopiedAtOnce = 20'000;
  int64_t left = kStretchesCopiedAtOnce;
  const size_t first = next_to_copy_;
  for (size_t turn = 0; turn < ranks.size(); ++turn) {
    if (left > 0) next_to_copy_ = first + turn + 1;
    profile.job_logs.push_back(ranks[(first + turn) % ranks.size()]->History(left));
  }
  return profile;
}

}  // namespace oplens::watch
