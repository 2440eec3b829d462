#include "analysis/measures/efficiency/roofline.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/query/filter_text.h"

namespace oplens {
namespace {

Roof RoofOf(const Rating& rating) {
  return {rating.peaks->device_name, rating.type, rating.peak_flops(), rating.peaks->bandwidth};
}

// Numbers the rows in the order in which they are met.
class RowFinder {
 public:
  RowFinder(const Analyzer& analyzer, const std::vector<Dimension>& by)
      : known_(analyzer.profile().sites.size()) {
    for (const Dimension dimension : by) {
      keys_.push_back(&analyzer.index().KeysOf(dimension));
      grain_ = std::max(grain_, Spec(dimension).main_field().grain);
    }
  }

  Grain grain() const { return grain_; }

  size_t RowOf(SiteInSegment where) {
    const SegmentId segment = grain_ == Grain::kSite ? 0 : where.segment;
    std::optional<std::pair<SegmentId, uint32_t>>& known = known_[where.site];
    if (!known || known->first != segment)
      known.emplace(segment, rows_.try_emplace(KeyOf(where), rows_.size()).first->second);
    return known->second;
  }

  // Keys ascend as their names do.
  std::vector<uint32_t> KeyOf(SiteInSegment where) const {
    std::vector<uint32_t> key;
    key.reserve(keys_.size());
    for (const Keys* keys : keys_) key.push_back(keys->Of(where));
    return key;
  }

 private:
  std::vector<const Keys*> keys_;
  Grain grain_ = Grain::kSite;
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> rows_;
  std::vector<std::optional<std::pair<SegmentId, uint32_t>>> known_;  // Each site's last row.
};

bool HasUnjoinedReplays(const Profile& profile, const Scope& scope) {
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    const Segment& segment = profile.segments[id];
    if (scope.segments[id] != 0 && segment.summary->step.figures[StepFigure::kGraphKernels] > 0 &&
        profile.files[segment.file].shard->summary.replays.bare > 0)
      return true;
  }
  return false;
}

}  // namespace

std::string Roof::FlopsInProse() const {
  const std::string rate = FormatMetric(flops, "FLOP/s");
  return type == ElementType::kNone ? rate : rate + " in " + std::string(Spec(type).name);
}

Roofline::Roofline(Analyzer& analyzer, const Query& query, const Work& work)
    : by(RooflineGrouping(query)) {
  steps = analyzer.StepsToDivideBy(query, work);
  const Selection selection = analyzer.Select(query, work);
  has_unjoined_replays = HasUnjoinedReplays(analyzer.profile(), selection.scope);
  RowFinder finder(analyzer, by);
  // For each row, of the calls that stand for it. Those with a floor come first.
  std::vector<std::pair<bool, Nanos>> weights;
  std::vector<bool> is_lack_noted(analyzer.profile().sites.size(), false);
  const auto add = [&](const RatedCalls& calls) {
    const size_t index = finder.RowOf(calls.where);
    if (index == rows.size()) {
      rows.push_back({calls.where});
      weights.emplace_back(false, -1);
    }
    RooflineRow& row = rows[index];
    row.sums.Add(calls);
    if (const std::pair weight(calls.each.floor_ns > 0, calls.time); weight > weights[index]) {
      weights[index] = weight;
      row.where = calls.where;
      row.roof = RoofOf(calls.each);
    }
    if (!calls.each.lacks_only_peak) return;
    time_lacking_peaks += calls.time;
    if (!is_lack_noted[calls.where.site]) lacking_peaks.insert(RoofOf(calls.each));
    is_lack_noted[calls.where.site] = true;
  };
  ForEachRatedCall(analyzer, selection, finder.grain(), query.peaks, work, add);

  for (const RooflineRow& row : rows) total.Add(row.sums);
  std::ranges::sort(rows, [&](const RooflineRow& a, const RooflineRow& b) {
    const std::pair first(a.sums.gain(), a.sums.time());
    const std::pair second(b.sums.gain(), b.sums.time());
    return first != second ? first > second : finder.KeyOf(a.where) < finder.KeyOf(b.where);
  });
}

std::vector<Dimension> RooflineGrouping(const Query& query) {
  return query.is_by_given ? query.by : std::vector{Dimension::kOp, Dimension::kShape};
}

bool HasWorkFigures(const Profile& profile) {
  return std::ranges::any_of(profile.workloads,
                             [](const Workload& each) { return each.flops > 0 || each.bytes > 0; });
}

std::map<int32_t, Efficiency> EfficiencyOfLines(Analyzer& analyzer, const Query& query,
                                                StringId file, const Work& work) {
  const Profile& profile = analyzer.profile();
  std::map<int32_t, Efficiency> lines;
  if (!HasWorkFigures(profile)) return lines;
  Query in_file = query;
  in_file.by = {Dimension::kLine};
  in_file.is_by_given = true;
  in_file.filter =
      WithTerm(query.filter, ExactTerm(Field::kFile, std::string(profile.strings[file])));
  for (const RooflineRow& row : Roofline(analyzer, in_file, work).rows) {
    if (row.sums.floor()) lines[profile.Location(profile.sites[row.where.site]).line] = row.sums;
  }
  return lines;
}

}  // namespace oplens
