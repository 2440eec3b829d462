// A RawTrace with what every dialect wants to know about it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <vector>

#include "src/import/chrome/raw_trace.h"
#include "src/import/importer.h"

namespace oplens::chrome {

// A pid and a tid, as text.
using Thread = std::pair<StringId, StringId>;

class Source {
 public:
  Source(RawTrace raw, Import& load);

  std::string_view Text(const Label& label, Part part) const {
    return import.builder.text(label[part]);
  }

  // Whether some span's label passes. Other labels may come from a cut that was guessed wrongly.
  bool HasSpan(const std::function<bool(const Label&)>& passes) const;
  bool IsUsedBySpan(size_t label) const { return used_by_span_[label] != 0; }

  // No pid means 0, and no tid means the pid.
  Thread ThreadOf(const Label& label) const {
    const StringId process = label[Part::kProcess] != kNoString ? label[Part::kProcess] : zero_;
    return {process, label[Part::kThread] != kNoString ? label[Part::kThread] : process};
  }

  // What the metadata calls it, or else its id.
  StringId ProcessName(Thread thread) const;
  StringId ThreadName(Thread thread) const;

  RawTrace trace;
  Import& import;

 private:
  StringId zero_;
  std::vector<uint8_t> used_by_span_;
  absl::flat_hash_map<StringId, StringId> process_names_;
  absl::flat_hash_map<Thread, StringId> thread_names_;
};

}  // namespace oplens::chrome
