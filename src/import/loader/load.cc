#include "src/import/loader/load.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <ranges>
#include <set>

#include "analysis/model/link/linker.h"
#include "analysis/model/link/settle.h"
#include "src/import/formats/pack/shard_columns.h"
#include "src/import/formats/watched/watched_job.h"
#include "src/import/loader/file_set.h"
#include "src/import/loader/rank_loops.h"
#include "src/import/loader/replay_lenders.h"
#include "src/import/loader/shard_steps.h"
#include "src/import/loader/stored_job.h"

namespace oplens {
namespace {

using Clock = std::chrono::steady_clock;

// A file's shards, between their reading and their linking.
struct ReadFile {
  std::vector<Shard> shards;
  bool is_read = false;
  bool awaits_others = false;  // What becomes of it depends on the other files.
  // By shard: it gives back the symbols, if they have been put away.
  std::vector<std::function<Symbols()>> symbols;

  // Files are linked in order, so all that follow one that waits must wait too, in little memory.
  void PutAway() {
    for (Shard& shard : shards) {
      auto* const trace = std::get_if<TraceShard>(&shard);
      symbols.push_back(trace != nullptr ? pack::PutSymbolsAway(*trace) : nullptr);
    }
  }
  void BringBack() {
    for (size_t place = 0; place < symbols.size(); ++place) {
      if (symbols[place])
        static_cast<Symbols&>(std::get<TraceShard>(shards[place])) = symbols[place]();
    }
    symbols.clear();
  }
};

class Loader {
 public:
  Loader(std::span<const std::string> paths, const LoadOptions& options, Progress& progress,
         const Work& work, const FirstLook& first_look)
      : paths_(paths),
        progress_(progress),
        first_look_(first_look),
        load_(options, work),
        files_(paths, load_, progress),
        linker_(options),
        lenders_(options, progress, work) {}

  Profile Load() && {
    const std::optional<watch::StoredFiles> stored =
        paths_.size() == 1 ? watch::TakeStoredJob(files_.candidates, files_.notices) : std::nullopt;
    std::erase_if(files_.candidates, std::mem_fn(&Candidate::is_taken));
    MeasureTotal();
    files_.ReadCompanions();
    for (Notice& notice : files_.notices) linker_.AddNotice(std::move(notice));
    if (load_.companions.has_graph()) linker_.Add(load_.companions.AsShard());
    ReadAndLink();
    files_.RequireTraces();

    watch::WatchedJob job(linker_, stored ? &*stored : nullptr);
    if (stored) {
      const auto paths = std::views::keys(*stored);
      job.Refresh({paths.begin(), paths.end()}, load_.work);
    }
    Profile profile = Labelled(std::move(linker_).Finish());
    if (stored) job.AddTo(profile);
    NoteMissingRanks(profile, paths_.front(), files_.IsContainer(paths_.front()));
    NoteEmptyTraces(profile);
    RequireMarkers(profile);
    lenders_.Report(profile);
    return profile;
  }

 private:
  void MeasureTotal() {
    uint64_t total = 0;
    for (const Candidate& candidate : files_.candidates) {
      if (!candidate.size) return;
      if (!candidate.failure) total += *candidate.size;
    }
    progress_.stored_total += total;
  }

  void ReadAndLink() {
    std::vector<Candidate>& candidates = files_.candidates;
    read_.resize(candidates.size());
    std::vector<size_t> order(candidates.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) { return candidates[index].turn; });
    has_several_ = std::ranges::count_if(candidates, &Candidate::is_trace) > 1;
    ParallelInOrder<size_t>(
        load_.work, order.size(),
        [&](size_t turn) {
          Read(order[turn]);
          return order[turn];
        },
        [&](size_t index) {
          read_[index].is_read = true;
          while (linked_ < read_.size() && read_[linked_].is_read && !read_[linked_].awaits_others)
            Link();
          constexpr size_t kMostWaitingWhole = 16;
          if (index >= linked_ + kMostWaitingWhole) read_[index].PutAway();
          OfferFirstLook();
        });

    loops_.Vote();
    const size_t first_waiting = linked_;
    ParallelInOrder<size_t>(
        load_.work, read_.size() - first_waiting,
        [&](size_t turn) {
          JoinOthers(first_waiting + turn);
          return turn;
        },
        [&](size_t) { Link(); });
  }

  void Read(size_t index) {
    Candidate& candidate = files_.candidates[index];
    ReadFile& file = read_[index];
    candidate.Attempt([&] {
      candidate.ReadShards(load_, progress_, [&](Shard shard) {
        const size_t place = file.shards.size();
        if (auto* const snapshot = std::get_if<SnapshotShard>(&shard)) Summarize(*snapshot, place);
        if (auto* const trace = std::get_if<TraceShard>(&shard)) {
          CutSteps(*trace, load_.options, load_.work);
          if (load_.options.step_marker.empty())
            file.awaits_others |= loops_.Note({index, place}, *trace, has_several_);
          const bool waits = lenders_.Note({index, place}, *trace, load_.work);
          file.awaits_others |= waits;
          if (!waits || has_several_ || place > 0) Summarize(*trace, place);
        }
        file.shards.push_back(std::move(shard));
      });
    });
  }

  // `place` is the shard's among its file's. Unless it is alone, its detail is then put away.
  void Summarize(TraceShard& shard, size_t place) const {
    MeasureShard(shard, load_.options, load_.work);
    const bool has_peers = shard.facts.process && shard.facts.process->workers > 1;
    if (shard.detail && (has_several_ || has_peers || place > 0))
      pack::PutDetailAway(shard, load_.work);
  }

  void JoinOthers(size_t index) {
    ReadFile& file = read_[index];
    file.BringBack();
    if (!file.awaits_others) return;
    files_.candidates[index].Attempt([&] {
      for (size_t place = 0; place < file.shards.size(); ++place) {
        if (lenders_.OnlyLends({index, place})) continue;
        auto& shard = std::get<TraceShard>(file.shards[place]);
        loops_.Apply({index, place}, shard, load_.work);
        lenders_.Lend({index, place}, shard, load_.work);
        Summarize(shard, place);
      }
    });
  }

  // Links the next file.
  void Link() {
    const size_t index = linked_++;
    const Candidate& candidate = files_.candidates[index];
    ReadFile file = std::move(read_[index]);
    if (candidate.failure) {
      if (std::optional<Notice> notice = files_.Excuse(candidate))
        linker_.AddNotice(*std::move(notice));
      return;
    }
    file.BringBack();
    for (size_t place = 0; place < file.shards.size(); ++place) {
      if (!file.awaits_others || !lenders_.OnlyLends({index, place})) {
        linker_.Add(std::move(file.shards[place]));
        continue;
      }
      linker_.AddNotice(
          {.counter = "lends-captures",
           .severity = Severity::kNote,
           .path = std::get<TraceShard>(file.shards[place]).path,
           .message = "its graph captures give ops and lines to the other files' replays, and its "
                      "own time is left out. Open it alone to see that"});
    }
    has_trace_ |= candidate.is_trace();
  }

  // Each look costs a pass over the files so far, so they grow further apart.
  void OfferFirstLook() {
    if (!first_look_ || Clock::now() < next_look_ || linked_ == read_.size()) return;
    const bool shows_waiting = !has_trace_ && has_several_ && read_[linked_].is_read &&
                               !files_.candidates[linked_].failure;
    const auto to_come = std::ranges::count_if(
        std::span(files_.candidates).subspan(linked_ + (shows_waiting ? 1 : 0)),
        &Candidate::is_trace);
    if ((!has_trace_ && !shows_waiting) || to_come == 0) return;
    Profile profile = Labelled(shows_waiting ? ProfileOf(read_[linked_]) : linker_.Snapshot());
    profile.files_to_come = static_cast<size_t>(to_come);
    if (profile.Has(Feature::kTimings)) first_look_(std::move(profile));
    next_look_ = Clock::now() + std::max<Clock::duration>(std::chrono::seconds(1),
                                                          (Clock::now() - progress_.start) / 4);
  }

  Profile ProfileOf(ReadFile copy) const {
    copy.BringBack();
    Linker linker(load_.options);
    for (Shard& shard : copy.shards) linker.Add(std::move(shard));
    return std::move(linker).Finish();
  }

  Profile Labelled(Profile profile) const {
    profile.paths.assign(paths_.begin(), paths_.end());
    profile.runs = files_.runs.runs;
    profile.run = files_.runs.run;
    profile.archived_sources = load_.archived_sources;
    return profile;
  }

  void RequireMarkers(const Profile& profile) const {
    if (!load_.options.has_marker_pattern() || !profile.StepNumbers().empty()) return;
    throw InputError(
        "{}: --step_marker '{}' matches the name of no event on the host. To list them: oplens lp "
        "PATH --filter kind:annotation",
        paths_.front(), load_.options.step_marker);
  }

  // Alone, such a file is an error. Among others it would go unnoticed.
  void NoteEmptyTraces(Profile& profile) const {
    std::set<std::string_view> traces;
    for (const Candidate& candidate : files_.candidates) {
      if (candidate.is_trace()) traces.insert(candidate.path);
    }
    for (const TraceFile& file : profile.files) {
      const std::string_view path = profile.strings[file.path];
      if (file.executions > 0 || (file.process && file.process->workers > 0) ||
          !traces.contains(path) || !profile.Has(Feature::kTimings))
        continue;
      profile.notices.push_back({.counter = "no-timings",
                                 .path = std::string(path),
                                 .message = "no timings in this file, so it adds nothing"});
    }
  }

  // A load that is over sooner than this is shown only when it is whole.
  static constexpr auto kFirstLookAfter = std::chrono::milliseconds(300);

  std::span<const std::string> paths_;
  Progress& progress_;
  const FirstLook& first_look_;
  LoadContext load_;
  FileSet files_;
  Linker linker_;
  std::vector<ReadFile> read_;  // By candidate, until it is linked.
  ReplayLenders lenders_;
  RankLoops loops_;
  bool has_several_ = false;  // Traces.
  size_t linked_ = 0;
  bool has_trace_ = false;
  Clock::time_point next_look_ = Clock::now() + kFirstLookAfter;
};

}  // namespace

Profile LoadProfile(std::span<const std::string> paths, const LoadOptions& options,
                    Progress& progress, const Work& work, const FirstLook& first_look) {
  return Loader(paths, options, progress, work, first_look).Load();
}

}  // namespace oplens
