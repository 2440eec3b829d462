#include "src/import/chrome/raw_trace.h"

#include <atomic>

namespace oplens::chrome {

std::vector<uint32_t> RawTrace::UsedLabels(const Work& work) const {
  constexpr uint64_t kUnused = std::numeric_limits<uint64_t>::max();
  std::vector<uint64_t> first_offsets(labels->all.size(), kUnused);
  const auto note = [&](const auto& events) {
    for (const auto& event : events) {
      const std::atomic_ref first(first_offsets[event.label]);
      uint64_t known = first.load(std::memory_order_relaxed);
      while (event.offset < known && !first.compare_exchange_weak(known, event.offset)) {
      }
    }
  };
  const auto note_all = [&](const auto& runs) {
    constexpr size_t kGrain = 256;
    ParallelRanges(work, runs.size(), kGrain, [&](size_t begin, size_t end) {
      std::ranges::for_each(std::span(runs).subspan(begin, end - begin), note);
    });
  };
  for (const Runs* runs : {&spans, &edges, &flows}) note_all(*runs);
  note_all(samples);
  note(metadata);

  std::vector<uint32_t> used;
  for (uint32_t label = 0; label < first_offsets.size(); ++label) {
    if (first_offsets[label] != kUnused) used.push_back(label);
  }
  std::ranges::sort(used, {}, [&](uint32_t label) { return first_offsets[label]; });
  return used;
}

}  // namespace oplens::chrome
