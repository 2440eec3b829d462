// Works out a trace's Attributions.
#pragma once

#include "src/import/chrome/kineto/attribution.h"
#include "src/import/chrome/kineto/meanings.h"

namespace oplens::chrome {

// `events` are the host's whose meaning `is_attributing`, on the profile's clock.
Attributions Attribute(Runs events, const Source& source, const Meanings& meanings);

}  // namespace oplens::chrome
