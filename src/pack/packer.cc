#include "src/pack/packer.h"

#include <fmt/format.h>

#include <filesystem>

#include "analysis/base/cores.h"
#include "analysis/measures/summary/summarize.h"
#include "analysis/text/strings.h"
#include "src/cli/progress_line.h"
#include "src/cli/tell.h"
#include "src/export/destination.h"
#include "src/import/formats/tensorflow/step.h"
#include "src/import/loader/file_set.h"
#include "src/import/loader/shard_steps.h"
#include "src/pack/earlier_packs.h"
#include "src/pack/privacy.h"
#include "src/pack/share.h"
#include "src/pack/source_carrier.h"

namespace oplens::pack {
namespace {

namespace fs = std::filesystem;

// Raise it when an importer corrects what it stores, so that a rerun replaces the older packs.
constexpr int kImportVersion = 5;

class Packer {
 public:
  explicit Packer(const Request& request)
      : request_(request),
        share_(ShareOfThisTask(request.is_local)),
        load_(request.load, {.threads = ThreadsToUse(request.threads)}),
        files_(request.paths, load_, progress_, true),
        plan_(request, files_),
        modes_(plan_, files_),
        carrier_(plan_, files_, load_) {
    load_.keeps_stacks_whole = true;
  }

  bool Run() && {
    const std::vector<Candidate*> own = OwnFiles();
    files_.ReadCompanions();
    const EarlierPacks earlier = CheckEarlierPacks(plan_, load_.work);
    for (const std::string& pack : earlier.of_past_stalls) SetAside(pack, plan_.output);
    if (earlier.doubt && share_.Has(0)) files_.notices.push_back(*earlier.doubt);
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
      if (!file.is_trace() && !file.format->stands_alone)
        companions_ += fmt::format(" {}:{}", *file.size, file.head_checksum);
      if (!GetsPack(file) || !share_.Has(count++)) continue;
      own.push_back(&file);
      progress_.stored_total += *file.size;
    }
    std::ranges::sort(own, {}, &Candidate::turn);
    return own;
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
    return label.origin == plan_.OriginOf(file) && label.settings == SettingsOf(file) &&
           existing.IsIntact(load_.work);
  } catch (const InputError&) {
    return false;
  }

  // The files of a watched job change as it runs, and their names are its alone.
  bool HasOverwrittenTrace(const std::string& target, const Candidate& file) const {
    const std::optional<PackLabel> label = LabelOf(target, load_.work);
    return label &&
           (label->origin.head_checksum != file.head_checksum || label->origin.size > file.size) &&
           !Contains(BaseName(file.path), ".oplens-");
  }

  Outcome PackFileOf(Candidate& file) {
    const std::string target = plan_.PackOf(file);
    if (fs::is_regular_file(target) && IsCurrent(target, file)) {
      Restrict(target, modes_.Of(file));
      return {.is_current = true};
    }
    Outcome outcome = {.trace_bytes = file.size.value_or(0)};
    PackBuilder builder;
    file.Attempt([&] { Fill(file, builder, outcome); });
    if (file.failure) return {};

    const Columns columns = std::move(builder).Finish(plan_.OriginOf(file), SettingsOf(file));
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
           .message = fmt::format(
               "another trace, or a longer one, had this path before. Its pack is now in {}",
               SetAside(target, plan_.output).string())});
    }
    const auto write = [&](Output& output) {
      output.Write(PackHead(columns));
      for (const auto& [name, bytes] : columns) output.Write(bytes);
    };
    WriteTo(target, Encoding::kPlain, load_.work, write, modes_.Of(file));
    outcome.is_written = true;
    outcome.pack_bytes = fs::file_size(target);
    return outcome;
  }

  // What a graph or a TensorFlow 1 trace says depends on the files beside it, so it is held as it
  // is.
  void Fill(Candidate& file, PackBuilder& builder, Outcome& outcome) {
    bool is_held = !file.is_trace();
    if (!is_held) {
      file.ReadShards(load_, progress_, [&](Shard read) {
        auto& shard = std::get<TraceShard>(read);
        is_held |= shard.facts.recorder == &tensorflow::kRecorder;
        std::ranges::copy(shard.notices, std::back_inserter(outcome.notices));
        outcome.sources.merge(carrier_.FilesNamedIn(shard));
        CutSteps(shard, load_.options, load_.work);
        MeasureShard(shard, load_.options, load_.work);
        builder.Add(shard);
      });
    } else if (file.format->stands_alone) {
      try {
        file.ReadShards(load_, progress_, [&](const Shard& shard) {
          std::visit(
              [&](const Symbols& symbols) {
                outcome.sources.merge(carrier_.FilesNamedIn(symbols));
              },
              shard);
        });
      } catch (const InputError&) {
        outcome.sources.clear();  // Its pack says what is wrong with it, as the file does.
      }
    }
    if (is_held) builder.HoldAsIs(StoredBytes(file.opener, load_.work));
  }

  void Count(const Outcome& outcome) {
    written_ += outcome.is_written ? 1 : 0;
    current_ += outcome.is_current ? 1 : 0;
    trace_bytes_ += outcome.trace_bytes;
    pack_bytes_ += outcome.pack_bytes;
    sources_.insert(outcome.sources.begin(), outcome.sources.end());
    files_.notices.insert(files_.notices.end(), outcome.notices.begin(), outcome.notices.end());
  }

  void CarrySources(const std::vector<Candidate*>& own) {
    carrier_.CarryCopiesBeside(own);
    if (share_.Has(0)) carrier_.CarryArchivedCopies();
    if (load_.companions.has_graph())
      sources_.merge(carrier_.FilesNamedIn(load_.companions.AsShard()));
    carrier_.CarryNamed(sources_, request_.paths);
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
    text += fmt::format(
        "packed {} into {}", CountOf(written_, "file"),
        (plan_.host.empty() ? fs::path(request_.folder) : fs::path(request_.folder) / plan_.host)
            .string());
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
  Plan plan_;
  PackModes modes_;
  SourceCarrier carrier_;
  std::string companions_;         // What tells them from others.
  std::set<std::string> sources_;  // As the traces name them.
  size_t written_ = 0;
  size_t current_ = 0;
  uint64_t trace_bytes_ = 0;
  uint64_t pack_bytes_ = 0;
};

}  // namespace

bool Pack(const Request& request) { return Packer(request).Run(); }

}  // namespace oplens::pack
