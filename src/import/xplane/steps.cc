#include "src/import/xplane/steps.h"
#include "src/import/events/sift.h"

namespace oplens::xplane {

Steps FindSteps(RawSpace& space, const std::vector<Meaning>& meanings, Import& import) {
  ShardBuilder& builder = import.builder;
  const auto is_marker = [&](const RawEvent& event) {
    return meanings[event.label].is_step_marker;
  };
  struct Marker {
    Span span;
    int64_t number;
  };
  // By device, with kNoString for the host.
  std::map<StringId, std::vector<Marker>> markers;
  for (Line& line : space.lines) {
    if (line.role != LineRole::kHostThread && line.role != LineRole::kDeviceSteps) continue;
    int64_t place = 0;
    for (const RawEvent& event : EventsWhere(line.runs, import.work, is_marker)) {
      markers[line.role == LineRole::kHostThread ? kNoString : line.device].push_back(
          {event.span(), meanings[event.label].step_number.value_or(place)});
      ++place;
    }
  }

  struct Step {
    Span span;
    bool marked_by_host;
    SegmentId segment = 0;
  };
  std::map<int64_t, Step> steps;
  for (const auto& [device, list] : markers) {
    for (const Marker& marker : list) {
      Step& step =
          steps.try_emplace(marker.number, Step{marker.span, device == kNoString}).first->second;
      if (step.marked_by_host && device != kNoString) continue;
      step.span = {std::min(step.span.start, marker.span.start),
                   std::max(step.span.end, marker.span.end)};
    }
  }
  const Unmarked rest = Unmarked::AddTo(builder, !steps.empty());
  for (auto& [number, step] : steps) step.segment = builder.AddStep(number, step.span);

  const auto map_of = [&](const std::vector<Marker>& list) {
    std::vector<PlacedMarker> placed;
    placed.reserve(list.size());
    for (const Marker& marker : list)
      placed.push_back({marker.span, steps.at(marker.number).segment});
    return StepMap(rest, std::move(placed));
  };
  Steps found = {.host = map_of(markers[kNoString]), .of_device = {}};
  for (const auto& [device, list] : markers) {
    if (device != kNoString) found.of_device.emplace(device, map_of(list));
  }
  return found;
}

}  // namespace oplens::xplane
