// Shows a load's progress on standard error, if that is a terminal, for as long as it lives.
#pragma once

#include <thread>

#include "analysis/base/progress.h"

namespace oplens {

class ProgressLine {
 public:
  explicit ProgressLine(const Progress& progress);

 private:
  std::jthread painter_;
};

}  // namespace oplens
