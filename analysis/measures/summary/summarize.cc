#include "analysis/measures/summary/summarize.h"

#include <re2/re2.h>

#include <map>
#include <mutex>

#include "analysis/measures/steps/measure_steps.h"
#include "analysis/measures/summary/call_sums.h"
#include "analysis/model/calls/borrower.h"
#include "analysis/model/collectives.h"
#include "analysis/model/segment_parts.h"
#include "analysis/query/filter.h"

namespace oplens {
namespace {

// True if any site has changed.
bool MarkMatches(TraceShard& shard, const std::string& pattern) {
  const std::unique_ptr<RE2> regex = CompileRegex(pattern);
  const auto matches = [&](StringId name) {
    return RE2::PartialMatch(shard.strings[name], *regex);
  };
  bool has_changed = false;
  for (Site& site : shard.sites) {
    if (site.kind != Kind::kKernel || !(matches(site.node) || matches(site.op_type))) continue;
    site.kind = Kind::kCollective;
    has_changed = true;
    const std::string_view operation = OperationIn(BareKernelName(shard.strings[site.node]));
    if (site.op_type == site.node && !operation.empty())
      site.op_type = shard.strings.Intern(operation);
  }
  return has_changed;
}

// Each thread needs its own.
class Summer {
 public:
  Summer(const TraceShard& shard, const Detail& detail)
      : shard_(shard), detail_(detail), place_of_site_(shard.sites.size(), 0) {}

  SiteSums Sum(const SegmentPart& part) {
    entries_.assign(1, {});  // Place 0 means none.
    for (const ExecRange range : part.ranges)
      detail_.ForEachIn(range, [this](ExecId, const Execution& execution) { Add(execution); });

    SiteSums sums;
    SiteSums::Cursor cursor;
    for (const auto& [site, hidden, shown] : std::span(entries_).subspan(1)) {
      place_of_site_[site] = 0;
      has_run_[site] = 1;
      origin_ = std::min(origin_, shown.start_ns);
      sums.Append(site, shown, hidden == shown ? SiteSums::kEither : SiteSums::kShown, cursor);
      if (hidden != shown && shard_.sites[site].kind != Kind::kPython)
        sums.Append(site, hidden, SiteSums::kHidden, cursor);
    }
    sums.bytes.shrink_to_fit();
    return sums;
  }

  void AddTo(Summary& summary) const {
    summary.origin = std::min(summary.origin, origin_);
    for (size_t site = 0; site < has_run_.size(); ++site) summary.has_run[site] |= has_run_[site];
  }

 private:
  struct Entry {
    SiteId site = 0;
    Sums hidden = {};
    Sums shown = {};
  };

  void Add(const Execution& execution) {
    uint32_t& place = place_of_site_[execution.site];
    if (place == 0) {
      place = static_cast<uint32_t>(entries_.size());
      entries_.push_back({execution.site});
    }
    entries_[place].hidden.Add(Sums::Of(execution, false));
    entries_[place].shown.Add(Sums::Of(execution, true));
  }

  const TraceShard& shard_;
  const Detail& detail_;
  std::vector<uint32_t> place_of_site_;
  std::vector<uint8_t> has_run_ = std::vector<uint8_t>(shard_.sites.size(), 0);
  std::vector<Entry> entries_;
  Nanos origin_ = std::numeric_limits<Nanos>::max();
};

void SumSites(const TraceShard& shard, const Detail& detail, Summary& summary, const Work& work) {
  constexpr size_t kLargestPart = size_t{1} << 17;
  const std::vector<SegmentPart> parts = PartsOfSegments(detail, kLargestPart);
  std::vector<SiteSums> sums(parts.size());
  std::mutex mutex;
  ParallelRanges(work, parts.size(), 1, [&](size_t begin, size_t end) {
    Summer summer(shard, detail);
    for (size_t index = begin; index < end; ++index) {
      work.ThrowIfCancelled();
      sums[index] = summer.Sum(parts[index]);
    }
    const std::scoped_lock lock(mutex);
    summer.AddTo(summary);
  });
  for (size_t index = 0; index < parts.size(); ++index) {
    SegmentSummary& segment = summary.segments[parts[index].segment];
    segment.executions += parts[index].executions;
    segment.parts.push_back(std::move(sums[index]));
  }
}

ReplayTimes TimeReplays(const TraceShard& shard, const Work& work) {
  const ColumnTable<Execution>& executions = shard.detail->executions;
  ReplayTimes times;
  for (const Launch launch : shard.detail->launches)
    times.launched += executions[launch.work].op_ns;
  ForEachBareReplay(shard, work, [&](ExecId /*call*/, std::span<const ExecId> events) {
    if (events.size() == 1) return;  // The whole graph is one row.
    for (const ExecId id : events) times.bare += executions[id].op_ns;
  });
  return times;
}

std::vector<SegmentPeak> PeaksOf(const MemoryHistory& history) {
  std::map<SegmentId, SegmentPeak> by_segment;
  SegmentPeak* current = nullptr;
  for (LevelId id = 0; id < history.levels.size(); ++id) {
    const MemoryLevel& level = history.levels[id];
    if (current == nullptr || current->level.segment != level.segment)
      current = &by_segment.try_emplace(level.segment, SegmentPeak{id, level}).first->second;
    if (level.bytes > current->level.bytes) *current = {id, level};
  }
  std::vector<SegmentPeak> peaks;
  peaks.reserve(by_segment.size());
  for (const auto& [segment, peak] : by_segment) peaks.push_back(peak);
  return peaks;
}

}  // namespace

void MarkCollectives(TraceShard& shard, const LoadOptions& options) {
  for (const std::string& pattern : options.collective_patterns) {
    if (MarkMatches(shard, pattern)) shard.summary.reset();
  }
}

void SummarizeShard(TraceShard& shard, const Work& work) {
  const Detail* const detail = shard.detail.get();
  Summary& summary = shard.summary.emplace();
  summary.segments.resize(shard.segments.size());
  summary.has_run.resize(shard.sites.size());
  summary.launches = detail->launches.size();
  if (MayHaveReplays(shard)) summary.replays = TimeReplays(shard, work);
  summary.total_time = detail->total_time;
  InternDeviceNames(shard);
  const auto sum_and_measure = [&] {
    SumSites(shard, *detail, summary, work);
    const Activity activity(shard, *detail, work);
    MeasureSteps(shard, *detail, activity, work);
    ListCollectives(*detail, activity, summary, work);
  };
  // Summing the calls takes one thread, so it runs beside all the rest.
  ParallelDo(work, {sum_and_measure, [&] { SumCalls(shard, *detail, summary, work); }});
  for (const MemoryHistory& history : detail->memory) {
    summary.peaks.push_back(PeaksOf(history));
    summary.level_counts.push_back(static_cast<LevelId>(history.levels.size()));
    if (detail->executions.empty())
      summary.origin = std::min(summary.origin, history.levels[0].time);
  }
}

}  // namespace oplens
