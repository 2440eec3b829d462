// Gives the work that a graph replayed the ops and lines of the launches that it was paired with.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <span>

#include "analysis/model/calls/lender.h"

namespace oplens {

// Whether it is worth expanding the shard's detail to look. It reads only the sites.
bool MayHaveReplays(const TraceShard& shard);

// Visits the call and the work of each replay that has borrowed nothing, in order of start.
void ForEachBareReplay(const TraceShard& shard, const Work& work,
                       const std::function<void(ExecId, std::span<const ExecId>)>& visit);

// One of the launches that an event may have come from.
struct Pairing {
  const Symbols* symbols;
  const LentLaunch* launch;
};

class Borrower {
 public:
  struct Terms {
    bool has_figures = true;  // The launch did as much work, so its flops and bytes hold.
    // The launch does not know who called it, so the replay's stack and scope stay around its own.
    bool keeps_callers = false;
  };
  struct Loan {
    SiteId site = kNoSite;
    uint32_t op = 0;  // These two are as in Replayed.
    uint32_t call = 0;
  };

  // The shard must have its detail.
  explicit Borrower(TraceShard& shard) : shard_(shard) {}

  // For work of the site `own`. It takes what all the launches agree on.
  Loan Borrow(SiteId own, std::span<const Pairing> all, Terms terms);
  // A loan with no site leaves the work as it is.
  void Give(ExecId work, const Loan& loan);

  // Changes the executions. If any has borrowed, the shard loses its summary.
  void Finish() &&;

 private:
  StringId Agreed(std::span<const Pairing> all,
                  const std::function<StringId(const Symbols&, const LentLaunch&)>& text_of);
  StringId Agreed(std::span<const Pairing> all, SiteId LentLaunch::* which,
                  StringId Site::* member);
  SiteId AgreedOwner(std::span<const Pairing> all, bool has_figures);
  StackId AgreedStack(std::span<const Pairing> all, StackId callers);
  SiteId Added(const Site& site);

  TraceShard& shard_;
  std::vector<std::pair<ExecId, SiteId>> new_sites_;
  std::vector<Replayed> replayed_;
  // What this has added to the shard. The Linker merges any that it had already.
  absl::flat_hash_map<Site, SiteId> sites_;
  absl::flat_hash_map<Frame, StackId> frames_;
  absl::flat_hash_map<Workload, WorkloadId> workloads_;
};

}  // namespace oplens
