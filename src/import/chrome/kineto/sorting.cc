#include "src/import/chrome/kineto/sorting.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/events/sift.h"

namespace oplens::chrome {
namespace {

constexpr Nanos kHour = 3'600'000'000'000;
constexpr Nanos kYear = 365 * 24 * kHour;  // A longer duration is a timestamp written in its place.

constexpr Fault kZeroTimestamp = {"zero-timestamp", Severity::kDataLost,
                                  "skipped an event whose timestamp is 0, far from all the others"};

// A timestamp of 0 is a lost one if every other execution starts over an hour later.
bool ZeroMeansLost(const RawTrace& trace, const Meanings& meanings) {
  bool has_others = false;
  for (const Run& run : trace.spans) {
    const auto* const first = std::ranges::find_if(run, [&](const RawEvent& event) {
      return event.start != 0 && event.length >= 0 && meanings.of_label[event.label].is_execution();
    });
    if (first != run.end() && first->start <= kHour) return false;
    has_others |= first != run.end();
  }
  return has_others;
}

struct SortingFinds {
  std::vector<RawEvent> device_work;
  std::vector<RawEvent> overhead;
  std::vector<RawEvent> syncs;
  std::vector<RawEvent> capture_calls;
  std::vector<RawEvent> annotations;
  std::vector<StepMarker> markers;
  RunWriter attributing;
  absl::flat_hash_map<uint32_t, uint64_t> unknown;  // Counts, by label.
  FaultLog faults;
};

struct EventSorter {
  // True for a host execution.
  bool operator()(RawEvent& event, SortingFinds& finds) const {
    using enum Meaning::Role;
    const Meaning& meaning = meanings.of_label[event.label];
    if (meaning.role == kUnknown) ++finds.unknown[static_cast<uint32_t>(event.label)];
    if (meaning.role == kSkipped || meaning.role == kUnknown) return false;
    if (const Fault* fault = FaultOf(event)) {
      if (meaning.is_execution()) finds.faults.Add(*fault, uint64_t{event.offset});
      return false;
    }

    event.start += base_time;
    if (meaning.role == kOverhead) finds.overhead.push_back(event);
    if (meaning.role == kSync) finds.syncs.push_back(event);
    if (meaning.role == kDeviceWork) finds.device_work.push_back(event);
    if (meaning.site.marks_step) finds.markers.push_back({event.span(), meaning.step_number});
    if (meaning.site.kind == Kind::kAnnotation && !meaning.step_number)
      finds.annotations.push_back(event);
    if (meaning.part == Meaning::Part::kBeginsCapture ||
        meaning.part == Meaning::Part::kEndsCapture)
      finds.capture_calls.push_back(event);
    if (meaning.is_attributing) {
      finds.attributing.Add(event);
      finds.attributing.Pack();
    }
    return meaning.role == kHostEvent || meaning.role == kFrame;
  }

  const Fault* FaultOf(const RawEvent& event) const {
    const Nanos start = event.start + base_time;
    if (event.length < 0) return &kUnfinished;
    if (event.start == 0 && zero_means_lost) return &kZeroTimestamp;
    const bool is_possible = std::abs(start) <= kMaxMagnitude && event.length <= kYear &&
                             start + event.length <= kMaxMagnitude;
    return is_possible ? nullptr : &kImpossibleTime;
  }

  const Meanings& meanings;
  Nanos base_time;
  bool zero_means_lost;
};

// A recording can start or stop during a capture.
Periods CapturesOf(std::vector<RawEvent> calls, const Meanings& meanings) {
  SortEvents(calls);
  std::vector<Span> captures;
  std::vector<Nanos> begun;
  for (const RawEvent& call : calls) {
    if (meanings.of_label[call.label].part == Meaning::Part::kBeginsCapture) {
      begun.push_back(call.start);
    } else if (!begun.empty()) {
      captures.push_back({begun.back(), call.start});
      begun.pop_back();
    } else if (captures.empty()) {
      captures.push_back({-kMaxMagnitude, call.start});
    }
  }
  if (!begun.empty()) captures.push_back({begun.front(), kMaxMagnitude});
  return Periods(std::move(captures));
}

// A server's annotation leaves out sampling and scheduling, which belong to the step.
void ExtendToNext(std::vector<StepMarker>& markers) {
  std::ranges::sort(markers, {}, [](const StepMarker& each) {
    return std::pair(each.span.start, each.span.end);
  });
  for (size_t next = 1; next < markers.size(); ++next)
    markers[next - 1].span.end = markers[next].span.start;
}

void NoteUnknownCategories(const Source& source, const std::vector<SortingFinds>& parts) {
  std::map<std::string_view, uint64_t> counts;
  uint64_t total = 0;
  for (const SortingFinds& part : parts) {
    for (const auto& [index, count] : part.unknown) {
      const Label& label = source.labels[index];
      const StringId name =
          label["cat"] != kNoString ? label["cat"] : source.ProcessName(source.ThreadOf(label));
      counts[source.import.builder.text(name)] += count;
      total += count;
    }
  }
  if (total == 0) return;

  constexpr size_t kMostNamed = 5;
  std::vector<std::pair<std::string_view, uint64_t>> commonest(counts.begin(), counts.end());
  std::ranges::stable_sort(commonest, std::greater(), [](const auto& each) { return each.second; });
  std::vector<std::string> names;
  for (const auto& [name, count] :
       std::span(commonest).first(std::min(kMostNamed, commonest.size())))
    names.push_back(fmt::format("{} ({})", name, FormatCount(static_cast<int64_t>(count))));
  if (commonest.size() > kMostNamed)
    names.push_back(CountOf(commonest.size() - kMostNamed, "other"));
  source.import.builder.AddNotice(
      {.counter = "unknown-category",
       .message = fmt::format("skipped {} of an unknown category, which may be work: {}",
                              CountOf(total, "event"), Join(names, ", "))});
}

void ShiftSamplesAndFlows(Source& source, const EventSorter& sorter) {
  std::vector<std::vector<RawSample>>& samples = source.trace.samples;
  ParallelFor(source.import.work, samples.size(), [&](size_t run) {
    std::erase_if(samples[run], [&](const RawSample& sample) {
      return sorter.FaultOf({.start = sample.start}) != nullptr ||
             source.Text(source.labels[sample.label], "ph") == "C";
    });
    for (RawSample& sample : samples[run]) sample.start += sorter.base_time;
  });
  Sift<char>(source.trace.flows, source.import.work, [&](RawEvent& flow, char) {
    if (sorter.FaultOf(flow) != nullptr) return false;
    flow.start += sorter.base_time;
    return true;
  });
}

}  // namespace

SortedOut SortOut(Source& source, const Meanings& meanings) {
  RawTrace& trace = source.trace;
  ShardBuilder& builder = source.import.builder;
  const EventSorter sorter = {meanings, trace.members.base_time(), ZeroMeansLost(trace, meanings)};
  std::ranges::move(std::exchange(trace.edges, {}), std::back_inserter(trace.spans));
  std::vector<SortingFinds> parts = Sift<SortingFinds>(trace.spans, source.import.work, sorter);
  ShiftSamplesAndFlows(source, sorter);

  NoteUnknownCategories(source, parts);
  RunWriter attributing;
  for (SortingFinds& part : parts) {
    source.import.faults.Add(part.faults);
    attributing.Add(std::move(part.attributing));
  }
  std::vector<RawEvent> overhead = Concatenated(parts, &SortingFinds::overhead);
  SortEvents(overhead);
  for (const RawEvent& event : overhead)
    builder.AddOverhead({event.start, event.length, source.labels[event.label]["name"]});

  SortedOut sorted = {Concatenated(parts, &SortingFinds::device_work),
                      Concatenated(parts, &SortingFinds::markers),
                      std::move(attributing).Finish(),
                      Concatenated(parts, &SortingFinds::syncs),
                      CapturesOf(Concatenated(parts, &SortingFinds::capture_calls), meanings),
                      Concatenated(parts, &SortingFinds::annotations)};
  if (builder.facts().has_uneven_steps) ExtendToNext(sorted.markers);
  return sorted;
}

}  // namespace oplens::chrome
