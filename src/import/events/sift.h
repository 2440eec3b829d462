// A pass over all the events of a file, on every thread.
#pragma once

#include <vector>

#include "analysis/base/work.h"
#include "src/import/events/raw_event.h"

namespace oplens {

// Calls `keeps` with each event and a Finds in which to note things, and drops those for which it
// returns false. Gives the Finds in the order of the runs.
template <typename Finds>
std::vector<Finds> Sift(Runs& runs, const Work& work, const auto& keeps) {
  constexpr size_t kRunsInTask = 64;
  std::vector<Finds> finds((runs.size() + kRunsInTask - 1) / kRunsInTask);
  std::vector<Runs> kept(finds.size());
  ParallelFor(work, finds.size(), [&](size_t task) {
    const size_t first = task * kRunsInTask;
    for (Run& each : std::span(runs).subspan(first, std::min(kRunsInTask, runs.size() - first))) {
      Run run = std::move(each);
      run.KeepIf([&](RawEvent& event) { return keeps(event, finds[task]); });
      if (run.size() > 0) kept[task].push_back(std::move(run));
    }
  });
  runs.clear();
  for (Runs& part : kept) std::ranges::move(part, std::back_inserter(runs));
  return finds;
}

// Copies of the events that pass, in nesting order.
std::vector<RawEvent> EventsWhere(Runs& runs, const Work& work, const auto& passes) {
  std::vector<RawEvent> events;
  for (const auto& part :
       Sift<std::vector<RawEvent>>(runs, work, [&](RawEvent& event, auto& finds) {
         if (passes(event)) finds.push_back(event);
         return true;
       })) {
    events.insert(events.end(), part.begin(), part.end());
  }
  SortEvents(events);
  return events;
}

// Moves one vector of each of `parts` into one.
template <typename Part, typename Item>
std::vector<Item> Concatenated(std::vector<Part>& parts, std::vector<Item> Part::* member) {
  size_t count = 0;
  for (const Part& part : parts) count += (part.*member).size();
  std::vector<Item> all;
  all.reserve(count);
  for (Part& part : parts) {
    std::vector<Item> items = std::move(part.*member);
    std::ranges::move(items, std::back_inserter(all));
  }
  return all;
}

}  // namespace oplens
