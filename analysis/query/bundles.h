// The cells whose executions count as one call when they are in one row: an op and its kernels.
#pragma once

#include <span>
#include <vector>

#include "analysis/query/totals.h"

namespace oplens {

class Bundles {
 public:
  // It reads summaries alone, unless the cells' scope has terms on time.
  Bundles(const Profile& profile, const Cells& cells, const Work& work);

  // Calls `visit` with the indexes of a bundle's cells, one for each execution, and its runs.
  void ForEach(const auto& visit) const {
    const uint32_t* members = members_.data();
    for (const auto [size, runs] : bundles_) {
      visit(std::span(members, size), runs);
      members += size;
    }
  }

 private:
  class Gatherer;
  struct Bundle {
    uint32_t size;
    uint32_t runs;
  };

  std::vector<Bundle> bundles_;
  std::vector<uint32_t> members_;  // Each bundle's in turn.
};

}  // namespace oplens
