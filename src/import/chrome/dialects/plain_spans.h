// Adds the spans of a dialect in which a label alone settles what an event is.
#pragma once

#include <optional>

#include "src/import/chrome/dialects/source.h"

namespace oplens::chrome {

struct PlainMeaning {
  enum class Role : uint8_t {
    kNested,
    kStepMarker,  // Also nested.
    kKernel,      // Launched by the latest event named as its parent.
    kAsync,       // Has no self time.
  };

  Site site;
  Role role = Role::kNested;
};

// `meaning_of` gives null for a label whose events are no executions.
void AddPlainSpans(Source& source, FileId file,
                   const std::function<std::optional<PlainMeaning>(const Label&)>& meaning_of);

}  // namespace oplens::chrome
