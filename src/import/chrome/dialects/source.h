// A RawTrace with what every dialect wants to know about it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <vector>

#include "src/import/chrome/kineto/record_member.h"
#include "src/import/chrome/raw_trace.h"
#include "src/import/importer.h"

namespace oplens::chrome {

// A pid and a tid, as text.
using Thread = std::pair<StringId, StringId>;

class Source {
 public:
  Source(RawTrace raw, const RecordMember& member, Import& shard);

  std::string_view Text(const Label& label, Key key) const {
    return import.builder.text(label[key]);
  }
  bool IsSpan(const Label& label) const { return Text(label, "ph") == "X"; }
  bool HasSpan(const std::function<bool(const Label&)>& passes) const;

  // No pid means 0, and no tid means the pid.
  Thread ThreadOf(const Label& label) const {
    const StringId process = label["pid"] != kNoString ? label["pid"] : zero_;
    return {process, label["tid"] != kNoString ? label["tid"] : process};
  }

  // What the metadata calls it, or else its id.
  StringId ProcessName(Thread thread) const;
  StringId ThreadName(Thread thread) const;
  bool HasThreadName(Thread thread) const { return thread_names_.contains(thread); }

  RawTrace trace;
  const RecordMember& recorded;
  Import& import;
  std::vector<uint32_t> used_labels;  // In order of first use.
  std::vector<Label> labels;          // With the builder's strings. Those not used are empty.

 private:
  StringId zero_;
  absl::flat_hash_map<StringId, StringId> process_names_;
  absl::flat_hash_map<Thread, StringId> thread_names_;
};

}  // namespace oplens::chrome
