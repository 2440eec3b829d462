#include "src/pack/packer.h"

#include <fmt/format.h>

#include <absl/container/flat_hash_set.h>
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
#include "src/pack/earlier_packs.h"
#include "src/pack/privacy.h"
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

// Raise it when an importer corrects what it stores, so that a rerun replaces the older packs.
constexpr int kImportVersion = 2;

void MakeFolderFor(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error)
    throw InputError("cannot write to {}: {}", path.parent_path().string(), error.message());
}

void AddFilesNamedIn(const Shard& shard, std::set<std::string>& files) {
  absl::flat_hash_set<StringId> seen = {kNoString};
  for (const Frame& frame : shard.stacks) {
    if (seen.insert(frame.file).second) files.emplace(shard.strings[frame.file]);
  }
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
    RefuseOtherJobs(PlanOfAllTasks(), load_.work);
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
    std::set<std::string> sources = {};  // As the trace names them.
  };

  std::vector<Candidate*> OwnFiles() {
    std::vector<Candidate*> own;
    size_t count = 0;
    for (Candidate& file : files_.candidates) {
      if (!file.size)
        throw UsageError("pack reads files and folders, and not a pipe. Save it to a file first");
      if (file.failure) continue;
      if (!file.is_trace() && !file.format->stands_alone) {
        companions_ += fmt::format(" {}:{}", *file.size, file.head_checksum);
        companions_in_[std::string(DirName(file.path))].push_back(&file);
      }
      // A trace's pack has the lines themselves.
      if (file.format->read_companion == lines::NoteLineLog || !share_.Has(count++)) continue;
      own.push_back(&file);
      progress_.stored_total += *file.size;
    }
    std::ranges::sort(own, {}, &Candidate::turn);
    return own;
  }

  fs::path TargetOf(const std::string& path) const {
    return (output_ / WholePath(path).lexically_relative(common_)).lexically_normal();
  }
  fs::path PackOf(const Candidate& file) const { return TargetOf(file.path) += kExtension; }

  Plan PlanOfAllTasks() const {
    Plan plan = {request_.folder, output_, common_, HostPrefix(), {}};
    for (const Candidate& file : files_.candidates) {
      if (!file.failure) plan.origins.emplace(PackOf(file), OriginOf(file));
    }
    return plan;
  }

  // Nodes may have different files at the same path.
  std::string HostPrefix() const { return request_.is_local ? HostName() + ":" : ""; }
  Origin OriginOf(const Candidate& file) const {
    Origin origin = file.AsOrigin();
    origin.path.insert(0, HostPrefix());
    return origin;
  }

  std::string SettingsOf(const Candidate& file) const {
    return fmt::format("rules {}.{}; rank {}; companions {}; sources {}", kRulesVersion,
                       kImportVersion, file.rank.value_or(-1), Checksum(companions_),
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

  // A trace's pack also holds what the files beside it say, such as its line log.
  mode_t ModeOfPack(const Candidate& file) const {
    const fs::path folder = PackOf(file).parent_path();
    mode_t mode = ModeOfCopy(file, folder);
    const auto beside = companions_in_.find(DirName(file.path));
    if (!file.is_trace() || beside == companions_in_.end()) return mode;
    const std::scoped_lock lock(mutex_);
    const auto [of_companions, is_new] =
        mode_of_companions_.try_emplace(folder, mode_t{ACCESSPERMS});
    for (const Candidate* const each : is_new ? beside->second : std::vector<const Candidate*>())
      of_companions->second &= ModeOfCopy(*each, folder);
    return mode & of_companions->second;
  }

  // The files of a watched job change as it runs, and their names are its alone.
  bool HasOverwrittenTrace(const std::string& target, const Candidate& file) const {
    const std::optional<PackLabel> label = LabelOf(target, load_.work);
    return label && label->origin.head_checksum != file.head_checksum &&
           !Contains(BaseName(file.path), ".oplens-");
  }

  Outcome PackFileOf(Candidate& file) {
    const std::string target = PackOf(file);
    if (fs::is_regular_file(target) && IsCurrent(target, file)) {
      Restrict(target, ModeOfPack(file));
      return {.is_current = true};
    }
    Outcome outcome = {.trace_bytes = file.size.value_or(0)};
    PackBuilder builder;
    file.Attempt([&] { Fill(file, builder, outcome); });
    if (file.failure) return {};

    const Columns columns = std::move(builder).Finish(OriginOf(file), SettingsOf(file));
    for (const Candidate& input : files_.candidates) {
      if (!input.failure && BaseName(input.path) == BaseName(target))
        ProtectInput(target, input.path);
    }
    MakeFolderFor(target);
    if (HasOverwrittenTrace(target, file)) {
      outcome.notices.push_back(
          {.counter = "replaced",
           .severity = Severity::kNote,
           .path = file.path,
           .message = fmt::format("another trace had this path before. Its pack is now in {}",
                                  SetAside(target, output_).string())});
    }
    const auto write = [&](Output& output) {
      output.Write(PackHead(columns));
      for (const auto& [name, bytes] : columns) output.Write(bytes);
    };
    WriteTo(target, Encoding::kPlain, load_.work, write, ModeOfPack(file));
    outcome.is_written = true;
    outcome.pack_bytes = fs::file_size(target);
    return outcome;
  }

  // What a graph or a TensorFlow 1 trace says depends on the files beside it, so it is held as it
  // is.
  void Fill(Candidate& file, PackBuilder& builder, Outcome& outcome) {
    bool is_held = !file.is_trace();
    if (!is_held) {
      file.ReadShards(load_, progress_, [&](Shard shard) {
        is_held |= shard.facts.recorder == &tensorflow::kRecorder;
        std::ranges::copy(shard.notices, std::back_inserter(outcome.notices));
        AddFilesNamedIn(shard, outcome.sources);
        SummarizeShard(shard, load_.options, load_.work);
        builder.Add(shard);
      });
    } else if (file.format->stands_alone) {
      try {
        file.ReadShards(load_, progress_,
                        [&](const Shard& shard) { AddFilesNamedIn(shard, outcome.sources); });
      } catch (const InputError&) {
        outcome.sources.clear();  // Its pack says what is wrong with it, as the file does.
      }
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
    sources_.insert(outcome.sources.begin(), outcome.sources.end());
    files_.notices.insert(files_.notices.end(), outcome.notices.begin(), outcome.notices.end());
  }

  // A recording's copies, and the files that lie beside a trace which names them.
  void CarrySources(const std::vector<Candidate*>& own) {
    std::set<std::string> folders;
    for (const Candidate* const file : own) {
      const fs::path copies = fs::path(file->path).replace_filename(kSourceCopies);
      if (fs::is_directory(copies)) folders.insert(copies);
    }
    for (FoundFile& copy : FindFiles(std::vector(folders.begin(), folders.end()), load_.work)) {
      Opener opener = OpenerOfFile(copy.path);
      CarrySource({std::move(copy), std::move(opener)});
    }
    for (const Candidate& copy : files_.source_copies) {
      if (share_.Has(0)) CarrySource(copy);
    }

    if (load_.companions.has_graph())
      AddFilesNamedIn(load_.companions.GraphShard(load_.work), sources_);
    const SourceFinder finder(request_.paths, load_.archived_sources);
    for (const std::string& recorded : sources_) {
      const std::optional<std::string> path =
          recorded.ends_with(".py") ? finder.FindBesideTraces(recorded) : std::nullopt;
      if (!path || *WholePath(*path).lexically_relative(common_).begin() == "..") continue;
      const auto member = std::ranges::find(files_.candidates, *path, &Candidate::path);
      if (member != files_.candidates.end()) {
        CarrySource(*member);
      } else if (!load_.archived_sources->contains(*path)) {
        CarrySource({{*path, {}, {}}, OpenerOfFile(*path)});
      }
    }
  }

  void CarrySource(const Candidate& source) const {
    const std::string bytes = StoredBytes(source.opener);
    const fs::path target = TargetOf(source.path);
    std::error_code missing;
    if (fs::equivalent(source.path, target, missing)) return;
    MakeFolderFor(target);
    const mode_t mode = ModeOfCopy(source, target.parent_path());
    if (fs::is_regular_file(target)) {
      if (!Contains(target.string(), kSourceCopies)) return;  // It may be the user's own.
      Restrict(target, mode);
      if (StoredBytes(OpenerOfFile(target)) == bytes) return;
      SetAside(target, output_);
    }
    WriteTo(
        target, Encoding::kPlain, load_.work, [&](Output& output) { output.Write(bytes); }, mode);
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
  std::map<std::string, std::vector<const Candidate*>, std::less<>> companions_in_;  // By folder.
  mutable std::mutex mutex_;                               // For the next.
  mutable std::map<fs::path, mode_t> mode_of_companions_;  // By the folder of their packs.
  std::set<std::string> sources_;                          // As the traces name them.
  size_t written_ = 0;
  size_t current_ = 0;
  uint64_t trace_bytes_ = 0;
  uint64_t pack_bytes_ = 0;
};

}  // namespace

bool Pack(const Request& request) { return Packer(request).Run(); }

}  // namespace oplens::pack
