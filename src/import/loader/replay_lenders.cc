#include "src/import/loader/replay_lenders.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/model/calls/borrower.h"
#include "analysis/model/calls/captures.h"
#include "src/import/loader/file_set.h"
#include "src/import/loader/shard_steps.h"

namespace oplens {
namespace {

bool CanShare(std::optional<int64_t> a, std::optional<int64_t> b) { return !a || !b || a == b; }

struct EagerFile {
  std::vector<EagerSteps> shards;
  std::vector<Notice> notices;
};

EagerFile ReadEagerFile(Candidate& candidate, const LoadContext& load, Progress& progress) {
  EagerFile file;
  const auto take = [&](Shard shard) {
    auto* const trace = std::get_if<TraceShard>(&shard);
    if (trace == nullptr) return;
    CutSteps(*trace, load.options, load.work);
    trace->ExpandDetail(load.work);
    std::ranges::move(trace->notices, std::back_inserter(file.notices));
    if (file.shards.emplace_back(std::move(*trace), load.work).empty()) file.shards.pop_back();
  };
  if (candidate.is_trace()) candidate.Attempt([&] { candidate.ReadShards(load, progress, take); });
  return file;
}

// Rounded down, so that "100%" is all of it, and a warning never says "50%".
int64_t WholePercent(Nanos part, Nanos whole) {
  return part == whole ? 100
                       : std::min<int64_t>(std::llround(std::floor(Percent(part, whole))), 99);
}

std::optional<Notice> BareReplaysNotice(const Profile& profile) {
  ReplayTimes times;
  for (const TraceFile& file : profile.files) {
    times.launched = SaturatingSum(times.launched, file.shard->summary.replays.launched);
    times.bare = SaturatingSum(times.bare, file.shard->summary.replays.bare);
  }
  if (times.bare <= times.launched / 2) return std::nullopt;
  return Notice{
      .counter = "bare-replays",
      .severity = Severity::kNote,
      .path = profile.paths.front(),
      .message = fmt::format("{}% of the device time is replayed from graphs, and has no ops or "
                             "lines. To get them, record the model without graphs, and give that "
                             "trace with --lines_from",
                             WholePercent(times.bare, times.launched))};
}

}  // namespace

ReplayLenders::ReplayLenders(const LoadOptions& options, Progress& progress, const Work& work)
    : eager_path_(options.lines_from) {
  if (eager_path_.empty()) return;
  LoadOptions own_options = options;
  own_options.run.clear();  // It names a run of the PATHs.
  LoadContext load(own_options, work);
  FileSet files({&eager_path_, 1}, load, progress);
  for (const Candidate& candidate : files.candidates) {
    if (candidate.is_trace()) progress.stored_total += candidate.size.value_or(0);
    eager_files_.push_back(candidate.path);
  }
  files.ReadCompanions();
  ParallelInOrder<EagerFile>(
      work, files.candidates.size(),
      [&](size_t index) { return ReadEagerFile(files.candidates[index], load, progress); },
      [&](EagerFile file) {
        std::ranges::move(file.shards, std::back_inserter(eager_));
        std::ranges::move(file.notices, std::back_inserter(eager_notices_));
      });
  for (const Candidate& candidate : files.candidates) {
    if (std::optional<Notice> notice = candidate.failure ? files.Excuse(candidate) : std::nullopt)
      eager_notices_.push_back(*std::move(notice));
  }
  files.RequireTraces();
  if (eager_.empty()) {
    throw InputError(
        "{}: it launches no kernel outside a graph, so it has no lines to lend. Give --lines_from "
        "a trace of the same model on a GPU, without graphs",
        eager_path_);
  }
}

bool ReplayLenders::Note(ShardKey key, TraceShard& shard, const Work& work) {
  const bool has_replays = MayHaveReplays(shard);
  const bool is_process = shard.facts.process.has_value();
  Lender own;
  if (MayHaveCaptures(shard) && (has_replays || !is_process)) {
    shard.ExpandDetail(work);
    own = FindCaptures(shard);
  }
  const bool has_captures = !own.series.empty();
  const std::scoped_lock lock(mutex_);
  if (has_captures) (is_process ? captures_of_processes_ : captures_)[key] = std::move(own);
  if (is_process) return has_captures || (has_replays && !eager_.empty());
  if (has_replays) ranks_of_replays_[key] = shard.facts.rank;
  return has_replays || has_captures;
}

bool ReplayLenders::OnlyLends(ShardKey key) const {
  const auto own = captures_.find(key);
  return own != captures_.end() && !ranks_of_replays_.contains(key) &&
         std::ranges::any_of(ranks_of_replays_, [&](const auto& replays) {
           return CanShare(replays.second, own->second.rank);
         });
}

void ReplayLenders::Lend(ShardKey key, TraceShard& shard, const Work& work) {
  if (!MayHaveReplays(shard)) return;
  std::vector<const Lender*> usable;
  if (captures_of_processes_.contains(key)) usable.push_back(&captures_of_processes_.at(key));
  for (const auto& [unused, file] : captures_) {
    if (!shard.facts.process && CanShare(file.rank, shard.facts.rank)) usable.push_back(&file);
  }
  if (usable.empty() && eager_.empty()) return;
  shard.ExpandDetail(work);
  if (!usable.empty()) BorrowFromCaptures(shard, usable, work);
  if (eager_.empty()) return;

  // Ranks mostly run one model, so another's will do.
  const auto same_rank = std::ranges::find(eager_, shard.facts.rank, &EagerSteps::rank);
  const TwinShare share = (same_rank != eager_.end() ? *same_rank : eager_[0]).LendTo(shard, work);
  const std::scoped_lock lock(mutex_);
  share_.Add(share);
}

Notice ReplayLenders::MatchNotice() const {
  Notice notice = {std::string(kLinesFrom), Severity::kNote, eager_path_, ""};
  if (share_.replayed == 0) {
    notice.message = "it lends nothing, since no work that a graph replayed lacks its ops";
    return notice;
  }
  const int64_t percent = WholePercent(share_.matched, share_.replayed);
  notice.message = fmt::format("matched {}% of the replayed time", percent);
  if (percent < 50) {
    notice.severity = Severity::kWarning;
    notice.message += share_.has_too_large_step
                          ? ". A step has too many kernels to align: name shorter ones with "
                            "--step_marker"
                          : ". Record the same model with only its graphs turned off, and leave "
                            "it compiled if it is";
  } else if (std::ranges::none_of(eager_, &EagerSteps::has_stacks)) {
    notice.message += ", but it has no source lines to lend. Record it with with_stack=True";
  }
  return notice;
}

void ReplayLenders::Report(Profile& profile) const {
  if (eager_path_.empty()) {
    if (const std::optional<Notice> notice = BareReplaysNotice(profile))
      profile.notices.push_back(*notice);
    return;
  }
  // What the eager trace has lost can cost lines, but no time.
  for (const Notice& notice : eager_notices_) {
    if (notice.severity == Severity::kDataLost)
      profile.notices.emplace_back(notice).severity = Severity::kNote;
  }
  profile.notices.push_back(MatchNotice());
  profile.hidden_paths = eager_files_;
}

}  // namespace oplens
