// Reads the node records of a RunMetadata.
#pragma once

#include <vector>

#include "src/import/tensorflow/step.h"

namespace oplens::proto {
class RunMetadata;
}  // namespace oplens::proto

namespace oplens::tensorflow {

std::vector<Record> RecordsOf(const proto::RunMetadata& run, Import& import, FaultLog& faults);

}  // namespace oplens::tensorflow
