// What device work takes from PyTorch's ops around its launch.
#pragma once

#include <vector>

#include "analysis/model/ancestry.h"
#include "src/import/chrome/kineto/collectives.h"
#include "src/import/chrome/kineto/workloads.h"

namespace oplens::chrome {

class LaunchContext {
 public:
  // All the host's sites must be there by now.
  explicit LaunchContext(SymbolTable& symbols)
      : symbols_(symbols),
        owners_(OwnersOfLaunches(symbols.sites(), symbols.workloads())),
        collective_describers_(CollectiveDescribers(symbols)) {}

  // `call` is the launch's site, or kNoSite. The work may state which collective it is.
  void HandDown(SiteId call, std::string_view stated_collective, Site& work) const {
    if (call != kNoSite) work.scope = symbols_.site(call).scope;
    if (const SiteId op = OpAround(symbols_, call); op != kNoSite) {
      work.op_type = symbols_.site(op).op_type;
      work.shapes = symbols_.site(op).shapes;
    }
    ClassifyKernel(work, call, stated_collective, symbols_);
    if (call == kNoSite) return;
    work.owner = owners_[call];
    const SiteId describer = collective_describers_[call];
    CompleteWorkload(work, symbols_.site(call),
                     describer == kNoSite ? nullptr : &symbols_.site(describer), symbols_);
  }

 private:
  SymbolTable& symbols_;
  std::vector<SiteId> owners_;  // These two are by the site of a launch.
  std::vector<SiteId> collective_describers_;
};

}  // namespace oplens::chrome
