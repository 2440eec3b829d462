#include "src/import/load.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "analysis/text/strings.h"
#include "src/import/find_files.h"
#include "src/import/importer.h"
#include "src/import/source_files.h"
#include "src/import/xplane/log_folder.h"
#include "src/import/xplane/xplane.h"

namespace oplens {
namespace {

// Used only to decide whether an unreadable file in a folder deserves a warning.
bool IsNamedLikeATrace(std::string_view path) {
  return Contains(BaseName(path), ".trace.json") || Contains(BaseName(path), ".xplane.pb");
}

bool IsFolder(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error);
}

bool IsSourceCopy(const FoundFile& file) {
  return file.folder && Contains(file.path, fmt::format("{}/", kSourceCopies));
}

struct Candidate {
  FoundFile file;
  const Format* format = nullptr;
  std::unique_ptr<Input> pipe = {};  // Stays open, since it cannot be opened again.
  Format::Deferred deferred = {};
  bool failed = false;
};

class Loader {
 public:
  Loader(const LoadOptions& options, Progress& progress, const Work& work)
      : import_(options, work), options_(options), progress_(progress) {}

  Profile Load(std::span<const std::string> paths) && {
    import_.source_folders = options_.source_folders;
    std::ranges::copy_if(paths, std::back_inserter(import_.source_folders), IsFolder);
    ChooseFiles(paths);
    MeasureTotal();
    for (Candidate& candidate : candidates_) Attempt(candidate, &Loader::ReadCompanion);
    for (Candidate& candidate : candidates_) Attempt(candidate, &Loader::ReadTimings);
    for (const std::string& path : paths) RequireTraceIn(path);
    import_.companions.Finish();
    Profile profile = std::move(import_.builder).Finish();
    profile.paths.assign(paths.begin(), paths.end());
    NoteEmptyTraces(profile);
    return profile;
  }

 private:
  void ChooseFiles(std::span<const std::string> paths) {
    std::vector<FoundFile> files = FindFiles(paths, import_.work);
    std::erase_if(files, IsSourceCopy);
    xplane::KeepOneRun(files, options_.run, import_.builder);
    for (FoundFile& file : files) {
      Candidate candidate = {.file = std::move(file)};
      Attempt(candidate, &Loader::Identify);
      if (candidate.failed) continue;
      neighbours_.Add(candidate.file, candidate.format->name == xplane::kFormatName);
      candidates_.push_back(std::move(candidate));
    }
    std::erase_if(candidates_,
                  [&](const Candidate& each) { return neighbours_.IsCopy(each.file); });
  }

  void Identify(Candidate& candidate) {
    Progress uncounted;
    const bool is_pipe = !candidate.file.size;
    auto input =
        std::make_unique<Input>(candidate.file.path, is_pipe ? progress_ : uncounted, import_.work);
    if (input->head().empty() && input->ending() != Ending::kClean) {
      throw InputError(
          "{}: the compressed data is truncated or corrupt from its start. Copy or "
          "record it again",
          input->name());
    }
    candidate.format = &Recognise(input->name(), input->head());
    if (is_pipe) candidate.pipe = std::move(input);
  }

  void MeasureTotal() {
    uint64_t total = 0;
    for (const Candidate& candidate : candidates_) {
      if (!candidate.file.size) return;
      total += *candidate.file.size;
    }
    progress_.stored_total = total;
  }

  std::unique_ptr<Input> Open(Candidate& candidate) {
    if (candidate.pipe) return std::move(candidate.pipe);
    return std::make_unique<Input>(candidate.file.path, progress_, import_.work);
  }

  void ReadCompanion(Candidate& candidate) {
    const Format& format = *candidate.format;
    if (format.read_companion == nullptr) return;
    candidate.deferred = format.read_companion(*Open(candidate), import_, format);
  }

  void ReadTimings(Candidate& candidate) {
    const Format& format = *candidate.format;
    import_.rank_by_place = neighbours_.RankOf(candidate.file);
    if (format.read_timings != nullptr) format.read_timings(*Open(candidate), import_, format);
    if (candidate.deferred) std::exchange(candidate.deferred, {})();
  }

  void Attempt(Candidate& candidate, void (Loader::*stage)(Candidate&)) {
    if (candidate.failed) return;
    const FoundFile& file = candidate.file;
    try {
      (this->*stage)(candidate);
    } catch (const ProfileTooLarge&) {
      throw;
    } catch (const NewerFormat&) {
      throw;
    } catch (const InputError& error) {
      if (!file.folder) throw;
      candidate.failed = true;
      const bool foreign = dynamic_cast<const NotATrace*>(&error) != nullptr;
      if (foreign && !IsNamedLikeATrace(file.path)) return;
      first_failures_.emplace(*file.folder, error.what());
      std::string_view cause = error.what();
      if (cause.starts_with(file.path + ": ")) cause.remove_prefix(file.path.size() + 2);
      import_.builder.AddNotice({.counter = "unreadable",
                                 .severity = Severity::kDataLost,
                                 .path = file.path,
                                 .message = fmt::format("skipped: {}", cause)});
    }
  }

  void RequireTraceIn(const std::string& path) const {
    if (!IsFolder(path) || Contains(path, kSourceCopies)) return;  // "DIR/*" names that too.
    const auto gave_data = [&](const Candidate& each) {
      return !each.failed && each.file.folder == path;
    };
    if (std::ranges::any_of(candidates_, gave_data)) return;
    // Its files may have been read under another PATH.
    for (const FoundFile& file : FindFiles(std::span(&path, 1), import_.work)) {
      const auto is_same = [&](const Candidate& each) {
        return !each.failed && each.file.identity == file.identity;
      };
      if (std::ranges::any_of(candidates_, is_same)) return;
    }
    const auto failure = first_failures_.find(path);
    if (failure != first_failures_.end()) throw InputError("{}", failure->second);
    throw InputError(
        "{}: no trace in this folder or below it. Name the folder that the profiler "
        "wrote to",
        path);
  }

  // Alone, such a file is an error. Among others it would go unnoticed.
  void NoteEmptyTraces(Profile& profile) const {
    std::set<std::string_view> traces;
    for (const Candidate& candidate : candidates_) {
      if (candidate.format->read_timings != nullptr) traces.insert(candidate.file.path);
    }
    for (const TraceFile& file : profile.files) {
      const std::string_view path = profile.strings[file.path];
      if (file.executions > 0 || !traces.contains(path) || !profile.Has(Feature::kTimings))
        continue;
      profile.notices.push_back({.counter = "no-timings",
                                 .path = std::string(path),
                                 .message = "no timings in this file, so it adds nothing"});
    }
  }

  Import import_;
  const LoadOptions& options_;
  Progress& progress_;
  xplane::Neighbours neighbours_;
  std::vector<Candidate> candidates_;
  std::map<std::string, std::string> first_failures_;  // By folder.
};

}  // namespace

Profile LoadProfile(std::span<const std::string> paths, const LoadOptions& options,
                    Progress& progress, const Work& work) {
  return Loader(options, progress, work).Load(paths);
}

}  // namespace oplens
