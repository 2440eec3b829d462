#include "src/record/recording_folder.h"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include "analysis/base/error.h"
#include "analysis/query/command_text.h"
#include "analysis/views/views.h"
#include "src/cli/tool.h"

namespace oplens::record {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> EntriesNamed(const fs::path& folder, const RE2& name) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (RE2::PartialMatch(entry->path().filename().string(), name)) found.push_back(entry->path());
  }
  return found;
}

}  // namespace

void RefuseEarlierRecording(const std::string& folder) {
  static const RE2 kRecorded(R"(trace\.json|\.xplane\.pb$|step_\d+\.pb$|memory\.pickle$)"
                             R"(|oplens-(lines|light|sources|watch)$|^restart-\d+$)");
  if (EntriesNamed(folder, kRecorded).empty()) return;
  throw InputError("{}: it holds an earlier recording. Name another folder with -O, or remove it",
                   folder);
}

std::string PathToType(const std::string& path) {
  const bool reads_as_word =
      path.starts_with('-') || FindView(path) != nullptr || FindTool(path) != nullptr;
  return QuoteForShell(reads_as_word ? "./" + path : path);
}

RecordingFolder::RecordingFolder(const std::string& named) : path_(named) {
  std::error_code error;
  if (!named.empty()) is_ours_ = fs::create_directories(path_, error);
  const std::time_t now = std::time(nullptr);
  const std::string stem = fmt::format("oplens-{:%Y%m%d-%H%M%S}", *std::localtime(&now));
  for (int attempt = 1; named.empty() && !is_ours_ && !error; ++attempt) {
    path_ = attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt);
    is_ours_ = fs::create_directory(path_, error);
  }
  if (error) throw InputError("cannot write to {}: {}", path_.string(), error.message());
}

void RecordingFolder::Tidy(const std::set<pid_t>& ranks) const {
  std::error_code ignored;
  for (const pid_t rank : ranks) {
    for (const fs::path& draft : EntriesNamed(path_, RE2(fmt::format(R"(^\.partial-{}-)", rank)))) {
      fs::remove_all(draft, ignored);
    }
  }
  if (is_ours_) fs::remove(path_, ignored);
}

}  // namespace oplens::record
