// Finds the steps of an XSpace, whose host and devices may each mark the same ones.
#pragma once

#include <map>

#include "analysis/model/step_map.h"
#include "src/import/xplane/meanings.h"

namespace oplens::xplane {

struct Steps {
  StepMap host;
  std::map<StringId, StepMap> of_device;  // For the devices that mark their own.
};

// Markers of the same number share one segment, whose span is the host's if it has one.
Steps FindSteps(RawSpace& space, const std::vector<Meaning>& meanings, Import& import);

}  // namespace oplens::xplane
