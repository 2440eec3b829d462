// Takes a trace's host events and frames in time order, and adds them with the work they launch.
#pragma once

#include "analysis/model/step_map.h"
#include "src/import/chrome/kineto/device_work.h"

namespace oplens::chrome {

// Uses up the source's samples and its spans, which must be host executions alone.
void SweepHost(Source& source, const Meanings& meanings, StepMap& steps, DeviceWork& device_work,
               FileId file);

}  // namespace oplens::chrome
