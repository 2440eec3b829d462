// Adds the spans of a dialect in which a label alone settles what an event is.
#pragma once

#include <optional>

#include "src/import/chrome/dialects/source.h"

namespace oplens::chrome {

struct PlainMeaning {
  enum class Role : uint8_t {
    kNested,
    kFlat,      // It does not nest, and all its time is its own.
    kAsync,     // It does not nest, and has no self time.
    kLaunched,  // By the latest event that has the name of its parent.
  };

  Site site;
  Role role = Role::kNested;
  Frame frame = {};  // If it has a file, the stack is this call inside the parent's.
};

// `meaning_of` gives null for a label whose events are no executions.
void AddPlainSpans(Source& source,
                   const std::function<std::optional<PlainMeaning>(const Label&)>& meaning_of);

}  // namespace oplens::chrome
