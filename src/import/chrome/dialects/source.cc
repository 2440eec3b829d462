#include "src/import/chrome/dialects/source.h"

#include <algorithm>

namespace oplens::chrome {

Source::Source(RawTrace raw, const RecordMember& member, Import& shard)
    : trace(std::move(raw)),
      recorded(member),
      import(shard),
      used_labels(trace.UsedLabels(shard.work)),
      labels(trace.labels->all.size()),
      zero_(shard.builder.Intern("0")) {
  std::vector<StringId> ids(trace.labels->strings.size(), kNoString);
  for (const uint32_t index : used_labels) {
    labels[index] = trace.labels->all[index];
    for (StringId& part : labels[index].parts) {
      if (part == kNoString) continue;
      if (ids[part] == kNoString) ids[part] = import.builder.Intern(trace.labels->strings[part]);
      part = ids[part];
    }
  }
  for (const RawEvent& event : trace.metadata) {
    const Label& label = labels[event.label];
    const StringId name = label["args.name"];
    if (name == kNoString) continue;
    if (Text(label, "name") == "process_name") process_names_[ThreadOf(label).first] = name;
    if (Text(label, "name") == "thread_name") thread_names_[ThreadOf(label)] = name;
  }
}

bool Source::HasSpan(const std::function<bool(const Label&)>& passes) const {
  return std::ranges::any_of(labels,
                             [&](const Label& label) { return IsSpan(label) && passes(label); });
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
