#include "src/pack/packer.h"

#include <fmt/format.h>

#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>

#include "analysis/base/cores.h"
#include "analysis/summary/summarize.h"
#include "analysis/text/strings.h"
#include "src/cli/progress_line.h"
#include "src/cli/tell.h"
#include "src/export/destination.h"
#include "src/import/file_set.h"
#include "src/import/lines/line_log.h"
#include "src/import/source_files.h"
#include "src/import/tensorflow/step.h"
#include "src/pack/share.h"

namespace oplens::pack {
namespace {

namespace fs = std::filesystem;

fs::path WholePath(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

// The innermost folder that holds every PATH. A pack has its trace's place below it.
fs::path CommonFolder(const FileSet& files, const std::vector<std::string>& paths) {
  std::optional<fs::path> common;
  for (const std::string& path : paths) {
    const fs::path folder = (WholePath(path) / "").parent_path();
    const fs::path own = files.IsContainer(path) ? folder : folder.parent_path();
    if (!common) common = own;
    while (*own.lexically_relative(*common).begin() == "..") common = common->parent_path();
  }
  return common.value();
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> host = {};
  gethostname(host.data(), HOST_NAME_MAX);
  return host.data();
}

void WriteFile(const fs::path& path, const Work& work, const std::function<void(Output&)>& write) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error)
    throw InputError("cannot write to {}: {}", path.parent_path().string(), error.message());
  WriteTo(path, Encoding::kPlain, work, write);
}

class Packer {
 public:
  explicit Packer(const Request& request)
      : request_(request),
        share_(ShareOfThisTask(request.is_local)),
        load_(request.load, {.threads = ThreadsToUse(request.threads)}),
        files_(request.paths, load_, progress_, true),
        common_(CommonFolder(files_, request.paths)),
        output_(request.is_local ? fs::path(request.folder) / HostName()
                                 : fs::path(request.folder)) {
    load_.keeps_stacks_whole = true;
  }

  bool Run() && {
    const std::vector<Candidate*> own = OwnFiles();
    files_.ReadCompanions();
    {
      const ProgressLine shown(progress_);
      ParallelInOrder<Outcome>(
          load_.work, own.size(), [&](size_t index) { return PackFileOf(*own[index]); },
          [&](const Outcome& outcome) { Count(outcome); });
    }
    CarrySources(own);
    return Report(own);
  }

 private:
  struct Outcome {
    bool is_written = false;
    bool is_current = false;
    uint64_t trace_bytes = 0;
    uint64_t pack_bytes = 0;
    std::vector<Notice> notices = {};
  };

  std::vector<Candidate*> OwnFiles() {
    std::vector<Candidate*> own;
    size_t count = 0;
    for (Candidate& file : files_.candidates) {
      if (!file.size)
        throw UsageError("pack reads files and folders, and not a pipe. Save it to a file first");
      if (file.failure) continue;
      if (!file.is_trace() && !file.format->stands_alone)
        companions_ += fmt::format(" {}:{}", *file.size, file.head_checksum);
      // A trace's pack has the lines themselves.
      if (file.format->read_companion == lines::NoteLineLog || !share_.Has(count++)) continue;
      own.push_back(&file);
      progress_.stored_total += *file.size;
    }
    std::ranges::sort(own, {}, &Candidate::turn);
    return own;
  }

  fs::path TargetOf(const std::string& path) const {
    return output_ / WholePath(path).lexically_relative(common_);
  }

  // Nodes may have different files at the same path.
  Origin OriginOf(const Candidate& file) const {
    Origin origin = file.AsOrigin();
    if (request_.is_local) origin.path.insert(0, HostName() + ":");
    return origin;
  }

  std::string SettingsOf(const Candidate& file) const {
    return fmt::format("rules {}; rank {}; companions {}; sources {}", kRulesVersion,
                       file.rank.value_or(-1), Checksum(companions_),
                       Join(request_.load.source_folders, " "));
  }

  bool IsCurrent(const std::string& target, const Candidate& file) const try {
    Progress uncounted;
    Input input(target, OpenerOfFile(target), uncounted, load_.work);
    if (!IsPack(input.head())) return false;
    const PackFile existing(input);
    const PackLabel label = ReadLabel(existing, load_.work);
    return label.origin == OriginOf(file) && label.settings == SettingsOf(file) &&
           existing.IsIntact(load_.work);
  } catch (const InputError&) {
    return false;
  }

  Outcome PackFileOf(Candidate& file) {
    const std::string target = TargetOf(file.path).string() + std::string(kExtension);
    if (fs::is_regular_file(target) && IsCurrent(target, file)) return {.is_current = true};
    Outcome outcome = {.trace_bytes = file.size.value_or(0)};
    PackBuilder builder;
    file.Attempt([&] { Fill(file, builder, outcome.notices); });
    if (file.failure) return {};

    const Columns columns = std::move(builder).Finish(OriginOf(file), SettingsOf(file));
    for (const Candidate& input : files_.candidates) {
      if (!input.failure && BaseName(input.path) == BaseName(target))
        ProtectInput(target, input.path);
    }
    WriteFile(target, load_.work, [&](Output& output) {
      output.Write(PackHead(columns));
      for (const auto& [name, bytes] : columns) output.Write(bytes);
    });
    outcome.is_written = true;
    outcome.pack_bytes = fs::file_size(target);
    return outcome;
  }

  // What a graph or a TensorFlow 1 trace says depends on the files beside it, so it is held as it
  // is.
  void Fill(Candidate& file, PackBuilder& builder, std::vector<Notice>& notices) {
    bool is_held = !file.is_trace();
    if (!is_held) {
      file.ReadShards(load_, progress_, [&](Shard shard) {
        is_held |= shard.facts.recorder == &tensorflow::kRecorder;
        notices.insert(notices.end(), shard.notices.begin(), shard.notices.end());
        SummarizeShard(shard, load_.options, load_.work);
        builder.Add(shard);
      });
    }
    if (is_held) builder.HoldAsIs(StoredBytes(file.opener));
  }

  std::string StoredBytes(const Opener& opener) const {
    Progress uncounted;
    const std::unique_ptr<ByteSource> source = opener(uncounted, load_.work);
    std::string bytes;
    std::string block(Input::kHeadSize, '\0');
    while (const size_t count = source->Read(block)) bytes.append(block, 0, count);
    return bytes;
  }

  void Count(const Outcome& outcome) {
    written_ += outcome.is_written ? 1 : 0;
    current_ += outcome.is_current ? 1 : 0;
    trace_bytes_ += outcome.trace_bytes;
    pack_bytes_ += outcome.pack_bytes;
    files_.notices.insert(files_.notices.end(), outcome.notices.begin(), outcome.notices.end());
  }

  void CarrySources(const std::vector<Candidate*>& own) const {
    std::set<std::string> folders;
    for (const Candidate* const file : own) {
      const fs::path copies = fs::path(file->path).replace_filename(kSourceCopies);
      if (fs::is_directory(copies)) folders.insert(copies);
    }
    for (const FoundFile& copy : FindFiles(std::vector(folders.begin(), folders.end()), load_.work))
      CarrySource(copy.path, OpenerOfFile(copy.path));
    for (const Candidate& copy : files_.source_copies) {
      if (share_.Has(0)) CarrySource(copy.path, copy.opener);
    }
  }

  void CarrySource(const std::string& path, const Opener& opener) const {
    const std::string bytes = StoredBytes(opener);
    const fs::path target = TargetOf(path);
    if (fs::is_regular_file(target) && StoredBytes(OpenerOfFile(target)) == bytes) return;
    WriteFile(target, load_.work, [&](Output& output) { output.Write(bytes); });
  }

  bool Report(const std::vector<Candidate*>& own) {
    size_t failed = 0;
    for (const Candidate& file : files_.candidates) {
      if (!file.failure || (!share_.Has(0) && std::ranges::count(own, &file) == 0)) continue;
      if (std::optional<Notice> notice = files_.Excuse(file)) {
        files_.notices.push_back(*std::move(notice));
        ++failed;
      }
    }
    files_.RequireTraces();
    TellNotices(files_.notices);
    std::string text =
        share_.tasks > 1 ? fmt::format("task {} of {}: ", share_.place, share_.tasks) : "";
    text += fmt::format("packed {} into {}", CountOf(written_, "file"), output_.string());
    if (written_ > 0)
      text += fmt::format(", from {} to {}", FormatBytes(static_cast<int64_t>(trace_bytes_)),
                          FormatBytes(static_cast<int64_t>(pack_bytes_)));
    if (current_ > 0) text += fmt::format("; {} up to date", current_);
    if (failed > 0) text += fmt::format("; {} could not be read", failed);
    Tell(text);
    return failed == 0;
  }

  const Request& request_;
  Share share_;
  Progress progress_;
  LoadContext load_;
  FileSet files_;
  fs::path common_;
  fs::path output_;
  std::string companions_;  // What tells them from others.
  size_t written_ = 0;
  size_t current_ = 0;
  uint64_t trace_bytes_ = 0;
  uint64_t pack_bytes_ = 0;
};

}  // namespace

bool Pack(const Request& request) { return Packer(request).Run(); }

}  // namespace oplens::pack
