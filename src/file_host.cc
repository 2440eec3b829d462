#include "src/file_host.h"

#include <algorithm>
#include <filesystem>

#include "analysis/base/error.h"
#include "src/cli/help.h"
#include "src/cli/prompt_line.h"
#include "src/export/destination.h"
#include "src/export/plan.h"
#include "src/import/bytes/byte_source.h"
#include "src/import/load.h"
#include "src/import/source_files.h"

namespace oplens {

namespace fs = std::filesystem;

FileHost::FileHost(std::vector<std::string> paths)
    : paths_(std::move(paths)), read_source_(SourceReaderFor(paths_)) {}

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

Profile FileHost::Load(const LoadOptions& options, Progress& progress, const Work& work) {
  if (pipe_was_read_) {
    throw InputError("a pipe cannot be read twice. Give that flag when you start oplens");
  }
  pipe_was_read_ = std::ranges::any_of(paths_, [](const std::string& path) {
    std::error_code error;
    return path == kStandardInput || fs::is_fifo(path, error);
  });
  return LoadProfile(paths_, options, progress, work);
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
  return WritesOutfile(query) ? OutfilesOf(query, profile) : std::vector{path};
}

ui::Saver FileHost::PrepareSave(const ViewInput& input, const std::string& path) const {
  const auto rows = WritesOutfile(input.query) ? std::nullopt : std::optional(RowsTarget{path});
  return [plan = std::make_shared<const OutputPlan>(PlanOutputs(input, rows))](const Work& work) {
    plan->Write(work);
    return plan->warnings;
  };
}

void FileHost::ProtectPaths(const std::string& path) const {
  for (const std::string& input : paths_) ProtectInput(path, input);
}

}  // namespace oplens
