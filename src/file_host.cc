#include "src/file_host.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/base/error.h"
#include "src/cli/help.h"
#include "src/cli/prompt_line.h"
#include "src/export/destination.h"
#include "src/export/plan.h"
#include "src/import/bytes/byte_source.h"
#include "src/import/files/source_files.h"
#include "src/import/loader/load.h"
#include "src/watch/snap.h"

namespace oplens {

namespace fs = std::filesystem;

namespace {

// So that a mistyped name of one run need not wait for the other to load.
void RequireExisting(std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    std::error_code error;
    if (path != kStandardInput && !fs::exists(fs::status(path, error))) {
      throw InputError("{}: {}", path, error.message());
    }
  }
}

void RestartBar(Progress& progress) {
  progress.stored_total = 0;
  progress.stored_read = 0;
  progress.revisit_total = 0;
  progress.revisited = 0;
}

// What was lost from either run bears on the comparison, so both are told in the same places.
void AdoptNotices(const Profile& before, Profile& after) {
  std::set<std::string> told;
  for (const Notice& notice : after.notices) told.insert(notice.Text());
  for (const Notice& notice : before.notices) {
    if (told.contains(notice.Text())) continue;
    after.notices.emplace_back(notice).message.insert(0, "in BEFORE, ");
  }
}

}  // namespace

FileHost::FileHost(std::vector<std::string> paths, std::string_view named_source)
    : paths_(std::move(paths)), read_source_(SourceReaderFor(paths_, named_source)) {}

std::string FileHost::Title() const {
  const std::string first = paths_.front() == kStandardInput ? "standard input" : paths_.front();
  return paths_.size() == 1 ? first : fmt::format("{} +{}", first, paths_.size() - 1);
}

ui::PromptCommand FileHost::Parse(std::string_view line, const Query& current) const {
  return ParsePromptLine(line, current);
}

std::vector<std::string> FileHost::Complete(std::string_view line, const Profile& profile) const {
  return CompletePromptLine(line, profile);
}

std::string FileHost::Help(std::string_view view) const { return ViewHelp(*FindView(view)); }

Profile FileHost::Load(const LoadOptions& options, Progress& progress, const Work& work,
                       const FirstLook& first_look) {
  if (paths_.size() == 1 && options.baseline.empty() && watch::IsWatchedFolder(paths_.front())) {
    if (!watched_ || !options.ImportsAlike(watched_->options()))
      watched_ = std::make_unique<watch::WatchedFolder>(paths_.front(), options);
    return watched_->Read(work);
  }
  const std::span eager(&options.lines_from, options.lines_from.empty() ? 0 : 1);
  constexpr std::string_view kEagerAdvice = "Save the trace for --lines_from to a file";
  ClaimPipes(eager, kEagerAdvice);
  if (options.baseline.empty()) {
    ClaimPipes(paths_, "Give that flag when you start oplens");
    return LoadProfile(paths_, options, progress, work, first_look);
  }

  const std::span before_paths(&options.baseline, 1);
  RequireExisting(before_paths);
  RequireExisting(paths_);
  constexpr std::string_view kAdvice = "Save the trace to a file, and compare that";
  ClaimPipes(paths_, kAdvice);
  ClaimPipes(before_paths, kAdvice);
  ClaimPipes(eager, kEagerAdvice);  // Each run reads it.

  LoadOptions before_options = options;
  before_options.run.clear();  // It names a run of the PATHs.
  auto before =
      std::make_unique<Profile>(LoadProfile(before_paths, before_options, progress, work));
  RestartBar(progress);
  Profile after = LoadProfile(paths_, options, progress, work);
  AdoptNotices(*before, after);
  after.baseline = std::move(before);
  return after;
}

void FileHost::ClaimPipes(std::span<const std::string> paths, std::string_view advice) {
  std::set<PipeId> pipes;
  for (const std::string& path : paths) {
    struct stat status = {};
    const bool is_pipe = path == kStandardInput
                             ? fstat(STDIN_FILENO, &status) == 0
                             : stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
    if (is_pipe) pipes.emplace(status.st_dev, status.st_ino);
  }
  pipes_read_.merge(pipes);  // It leaves behind those that were there.
  if (!pipes.empty()) throw InputError("a pipe cannot be read twice. {}", advice);
}

bool FileHost::WouldOverwrite(const std::string& path, const Profile& profile) const {
  ProtectPaths(path);
  ProtectInputs(path, profile);
  std::error_code error;
  if (!fs::exists(path, error)) return false;
  if (!fs::is_regular_file(path, error))
    throw InputError("{}: not a regular file. Choose another name", path);
  return true;
}

std::vector<std::string> FileHost::FilesToSave(const Query& query, const std::string& path,
                                               const Profile& profile) const {
  ProtectInput(path, query.load.baseline);
  ProtectInput(path, query.load.lines_from);
  return WritesOutfile(query) ? OutfilesOf(query, profile) : std::vector{path};
}

ui::Saver FileHost::PrepareSave(const ViewInput& input, const std::string& path) const {
  const auto rows = WritesOutfile(input.query) ? std::nullopt : std::optional(RowsTarget{path});
  return [plan = std::make_shared<const OutputPlan>(PlanOutputs(input, rows))](const Work& work) {
    plan->Write(work);
    return plan->warnings;
  };
}

std::string FileHost::Snap(const Work& work) const { return watch::Snap({paths_.front()}, work); }

void FileHost::ProtectPaths(const std::string& path) const {
  for (const std::string& input : paths_) ProtectInput(path, input);
}

}  // namespace oplens
