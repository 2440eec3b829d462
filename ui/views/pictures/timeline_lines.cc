#include "ui/views/pictures/timeline_lines.h"

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens::ui {
namespace {

enum class TimelinePart : uint8_t { kRank, kDevice, kQuietLanes, kLane };

RowKey TimelineKey(TimelinePart part, std::optional<int64_t> rank, size_t device = 0,
                   size_t lane = 0, size_t row = 0) {
  return absl::HashOf(part, rank.has_value(), rank.value_or(0), device, lane, row);
}

std::string DeviceLabel(const Profile& profile, const TimelineDevice& device) {
  std::string_view name = profile.strings[device.name];
  // TensorFlow's names are paths, which differ only in their ends.
  if (const size_t last = name.rfind("device:"); last != kNowhere) name.remove_prefix(last + 7);
  return name.empty() ? "device" : Printable(name);
}

// Lays out one rank.
class RankOutline {
 public:
  RankOutline(const Profile& profile, const TimelineRank& rank, const Position& folds, bool python)
      : profile_(profile),
        devices_(rank.lanes->devices),
        keys_{rank.number},
        folds_(folds),
        python_(python) {}

  std::vector<TimelineLine> Fit(int height) {
    // Lanes leave until a third of the height is free for the rows of nested events.
    lanes_of_device_ = static_cast<size_t>(std::max(height, 1));
    while (lanes_of_device_ > 1 && std::ssize(Lines({})) > height * 2 / 3) --lanes_of_device_;
    DealRows(height);
    return Lines(folds_);
  }

 private:
  // Each spare line goes to the lane whose next row is the fullest.
  void DealRows(int height) {
    const std::vector<TimelineLine> lines = Lines({});
    for (auto spare = height - std::ssize(lines); spare > 0; --spare) {
      const TimelineLane* neediest = nullptr;
      Nanos most = -1;
      for (const TimelineLine& line : lines) {
        if (line.lane == nullptr || RowsOf(*line.lane) >= line.lane->rows.size()) continue;
        const Nanos busy = line.lane->rows[RowsOf(*line.lane)].busy();
        if (busy > most) std::tie(neediest, most) = std::pair(line.lane, busy);
      }
      if (neediest == nullptr) return;
      rows_of_lane_[neediest] = RowsOf(*neediest) + 1;
    }
  }

  size_t RowsOf(const TimelineLane& lane) const {
    const auto rows = rows_of_lane_.find(&lane);
    return rows == rows_of_lane_.end() ? 1 : rows->second;
  }

  static std::optional<bool> IsFolded(const Position& folds, RowKey key) {
    const auto fold = folds.collapsed.find(key);
    return fold == folds.collapsed.end() ? std::nullopt : std::optional(fold->second);
  }

  std::vector<TimelineLine> Lines(const Position& folds) const {
    std::vector<TimelineLine> lines;
    for (size_t device = 0; device < devices_.size(); ++device) AddDevice(device, folds, lines);
    return lines;
  }

  void AddDevice(size_t index, const Position& folds, std::vector<TimelineLine>& lines) const {
    const TimelineDevice& device = devices_[index];
    std::vector<size_t> lanes;
    for (size_t lane = 0; lane < device.lanes.size(); ++lane) {
      if (python_ || !device.lanes[lane].is_python) lanes.push_back(lane);
    }
    if (lanes.empty()) return;
    if (lanes.size() == 1) {
      AddLane(index, lanes.front(), false, folds, lines);
      return;
    }

    const RowKey key = keys_.OfDevice(index);
    const bool is_open = !IsFolded(folds, key).value_or(false);
    // An accelerator is idle only when all of its streams are, so its heading shows their union.
    lines.push_back({.key = key,
                     .fold = key,
                     .is_open = is_open,
                     .label = DeviceLabel(profile_, device),
                     .device = &device,
                     .track = is_open && !device.is_accelerator ? nullptr : &device.summary()});
    if (!is_open) return;

    // A line that stands for a single lane would save nothing.
    const size_t busy_lanes =
        lanes.size() <= lanes_of_device_ + 1 ? lanes.size() : lanes_of_device_;
    for (const size_t lane : std::span(lanes).first(busy_lanes))
      AddLane(index, lane, true, folds, lines);
    if (busy_lanes == lanes.size()) return;

    const RowKey quiet = keys_.OfQuietLanes(index);
    const bool shows_all = !IsFolded(folds, quiet).value_or(folds.all_collapsed.value_or(true));
    lines.push_back({.key = quiet,
                     .fold = quiet,
                     .is_open = shows_all,
                     .indent = 1,
                     .label = fmt::format("{} more", lanes.size() - busy_lanes),
                     .device = &device,
                     .is_remainder = true});
    if (!shows_all) return;
    for (const size_t lane : std::span(lanes).subspan(busy_lanes))
      AddLane(index, lane, true, folds, lines);
  }

  void AddLane(size_t device_index, size_t index, bool has_heading, const Position& folds,
               std::vector<TimelineLine>& lines) const {
    const TimelineDevice& device = devices_[device_index];
    const TimelineLane& lane = device.lanes[index];
    const RowKey key = keys_.OfLane(device_index, index);
    std::optional<bool> is_folded = IsFolded(folds, key);
    if (!is_folded) is_folded = folds.all_collapsed;
    size_t rows = RowsOf(lane);
    if (is_folded) rows = *is_folded ? 1 : lane.rows.size();

    TimelineLine line = {.key = key,
                         .fold = key,
                         .indent = has_heading ? 1 : 0,
                         .label = LaneLabel(profile_, device, lane),
                         .device = &device,
                         .lane = &lane,
                         .track = rows == 1 ? &lane.summary() : &lane.rows.front()};
    if (!has_heading && lane.name != kNoString) {
      line.label = fmt::format("{} {}", DeviceLabel(profile_, device), line.label);
    }
    if (lane.rows.size() > 1) line.is_open = rows == lane.rows.size();
    lines.push_back(line);
    for (size_t row = 1; row < rows; ++row) {
      lines.push_back({.key = keys_.OfLane(device_index, index, row),
                       .fold = key,
                       .indent = line.indent,
                       .device = &device,
                       .lane = &lane,
                       .track = &lane.rows[row],
                       .is_nested = true});
    }
    if (rows > 1 && rows < lane.rows.size()) {
      lines.back().label = fmt::format("+{} deeper", lane.rows.size() - rows);
    }
  }

  const Profile& profile_;
  const std::vector<TimelineDevice>& devices_;
  TimelineKeys keys_;
  const Position& folds_;
  bool python_;
  size_t lanes_of_device_ = 1;
  absl::flat_hash_map<const TimelineLane*, size_t> rows_of_lane_;
};

}  // namespace

RowKey TimelineKeys::OfRank() const { return TimelineKey(TimelinePart::kRank, rank); }

RowKey TimelineKeys::OfDevice(size_t device) const {
  return TimelineKey(TimelinePart::kDevice, rank, device);
}

RowKey TimelineKeys::OfQuietLanes(size_t device) const {
  return TimelineKey(TimelinePart::kQuietLanes, rank, device);
}

RowKey TimelineKeys::OfLane(size_t device, size_t lane, size_t row) const {
  return TimelineKey(TimelinePart::kLane, rank, device, lane, row);
}

std::string LaneLabel(const Profile& profile, const TimelineDevice& device,
                      const TimelineLane& lane) {
  std::string name = Printable(profile.strings[lane.name]);
  // What tells threads apart goes first, since a narrow screen cuts the end.
  static const RE2 kNamedThread(R"(^thread (\S+) \((.+)\)$)");
  static const RE2 kNumber(R"(-?\d+)");
  RE2::Replace(&name, kNamedThread, R"(\2 \1)");
  if (RE2::FullMatch(name, kNumber)) name.insert(0, device.is_accelerator ? "stream " : "thread ");
  if (name.empty()) name = DeviceLabel(profile, device);
  return lane.is_python ? "frames of " + name : name;
}

std::vector<TimelineLine> TimelineLines(const Profile& profile,
                                        const std::vector<TimelineRank>& ranks,
                                        const Position& folds, bool python, int height) {
  constexpr int kLeastHeightOfRank = 14;
  constexpr int kMostFoldedRanksInSight = 2;
  const auto count = static_cast<int>(ranks.size());
  const int open_at_first = std::clamp(std::min(height / kLeastHeightOfRank, count), 1,
                                       static_cast<int>(kRanksOpenAtFirst));
  const int headings = count > 1 ? std::min(count, open_at_first + kMostFoldedRanksInSight) : 0;

  std::vector<TimelineLine> lines;
  for (size_t index = 0; index < ranks.size(); ++index) {
    const TimelineRank& rank = ranks[index];
    const RowKey key = TimelineKeys{rank.number}.OfRank();
    const auto fold = folds.collapsed.find(key);
    const bool is_wanted =
        fold != folds.collapsed.end() ? !fold->second : std::cmp_less(index, open_at_first);
    const bool is_open = rank.lanes != nullptr && (is_wanted || count == 1);
    if (count > 1) {
      lines.push_back({.key = key,
                       .fold = key,
                       .is_open = is_open,
                       .label = rank.number ? fmt::format("rank {}", *rank.number) : "no rank",
                       .rank = index});
    }
    if (!is_open) continue;
    for (TimelineLine& line :
         RankOutline(profile, rank, folds, python).Fit((height - headings) / open_at_first)) {
      line.rank = index;
      line.indent += count > 1 ? 1 : 0;
      lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace oplens::ui
