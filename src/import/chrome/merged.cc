#include "src/import/chrome/merged.h"

#include <map>

#include "analysis/text/strings.h"

namespace oplens::chrome {
namespace {

// Empty if the process has none.
std::string_view MergerLabel(const Labels& labels, const Label& label) {
  const std::string_view process = labels.strings[label["pid"]];
  const size_t end = process.find("] ");
  return process.starts_with('[') && end != kNowhere ? process.substr(0, end + 1) : "";
}

}  // namespace

std::vector<RawTrace> SplitMerged(RawTrace trace, const Work& work) {
  const Labels& labels = *trace.labels;
  std::map<std::string_view, size_t> places;
  std::vector<size_t> place_of_label(labels.all.size(), 0);
  const auto is_merged = [&](const Label& label) { return !MergerLabel(labels, label).empty(); };
  if (std::ranges::any_of(labels.all, is_merged)) {
    for (const uint32_t label : trace.UsedLabels(work)) {
      const std::string_view name = MergerLabel(labels, labels.all[label]);
      if (!name.empty())
        place_of_label[label] = places.try_emplace(name, places.size()).first->second;
    }
  }

  std::vector<RawTrace> parts(std::max<size_t>(places.size(), 1));
  if (parts.size() == 1) {
    parts.front() = std::move(trace);
    return parts;
  }
  for (const auto sort : {&RawTrace::spans, &RawTrace::edges, &RawTrace::flows}) {
    std::vector<RunWriter> writers(parts.size());
    for (Run& each : trace.*sort) {
      const Run run = std::move(each);
      for (const RawEvent& event : run) {
        RunWriter& writer = writers[place_of_label[event.label]];
        writer.Add(event);
        writer.Pack();
      }
    }
    for (size_t place = 0; place < parts.size(); ++place)
      parts[place].*sort = std::move(writers[place]).Finish();
  }
  for (const RawEvent& event : trace.metadata)
    parts[place_of_label[event.label]].metadata.push_back(event);
  for (RawTrace& part : parts) part.samples.resize(1);
  for (const std::vector<RawSample>& run : trace.samples) {
    for (const RawSample& sample : run)
      parts[place_of_label[sample.label]].samples[0].push_back(sample);
  }

  for (size_t place = 0; place < parts.size(); ++place) {
    RawTrace& part = parts[place];
    SortEvents(part.samples[0]);
    part.labels = trace.labels;
    part.external_ids = trace.external_ids;
    part.last_moment = trace.last_moment;
    part.members = trace.members;
    part.members.rank = place;
  }
  parts.front().left_open_at = trace.left_open_at;
  parts.front().faults = trace.faults;
  return parts;
}

}  // namespace oplens::chrome
