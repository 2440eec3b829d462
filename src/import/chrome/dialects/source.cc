#include "src/import/chrome/dialects/source.h"

#include <atomic>

namespace oplens::chrome {

Source::Source(RawTrace raw, Import& load)
    : trace(std::move(raw)),
      import(load),
      zero_(load.builder.Intern("0")),
      used_by_span_(trace.labels.size(), 0) {
  ParallelFor(import.work, trace.spans.size(), [&](size_t run) {
    for (const RawEvent& event : trace.spans[run]) {
      const std::atomic_ref used(used_by_span_[event.label]);
      if (used.load(std::memory_order_relaxed) == 0) used.store(1, std::memory_order_relaxed);
    }
  });
  for (const RawEvent& event : trace.metadata) {
    const Label& label = trace.labels[event.label];
    const StringId name = label[Part::kArgName];
    if (name == kNoString) continue;
    if (Text(label, Part::kName) == "process_name") process_names_[ThreadOf(label).first] = name;
    if (Text(label, Part::kName) == "thread_name") thread_names_[ThreadOf(label)] = name;
  }
}

bool Source::HasSpan(const std::function<bool(const Label&)>& passes) const {
  for (size_t label = 0; label < trace.labels.size(); ++label) {
    if (IsUsedBySpan(label) && passes(trace.labels[label])) return true;
  }
  return false;
}

StringId Source::ProcessName(Thread thread) const {
  const auto named = process_names_.find(thread.first);
  return named == process_names_.end() ? thread.first : named->second;
}

StringId Source::ThreadName(Thread thread) const {
  const auto named = thread_names_.find(thread);
  return named == thread_names_.end() ? thread.second : named->second;
}

}  // namespace oplens::chrome
