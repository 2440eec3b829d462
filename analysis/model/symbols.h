// The strings, stacks and sites to which everything else in a shard or a profile refers.
#pragma once

#include <optional>
#include <vector>

#include "analysis/base/interner.h"
#include "analysis/model/site.h"
#include "analysis/model/string_pool.h"

namespace oplens {

struct Symbols {
  StringPool strings;
  std::vector<Frame> stacks = {Frame()};  // By StackId. A frame comes after its caller.
  std::vector<Workload> workloads = {Workload()};
  std::vector<Site> sites;  // A site comes after its parent and its caller.

  const Frame& Location(const Site& site) const { return stacks[site.stack]; }
  const Workload& WorkloadOf(const Site& site) const { return workloads[site.workload]; }
};

// Symbols while they are being gathered. Threads may read it at once while none adds to it.
class SymbolTable {
 public:
  SymbolTable() {
    frames_.Intern(Frame());
    workloads_.Intern(Workload());
  }

  StringId Intern(std::string_view text) { return strings_.Intern(text); }
  StackId Intern(const Frame& frame) { return frames_.Intern(frame); }
  WorkloadId Intern(const Workload& workload) { return workloads_.Intern(workload); }
  SiteId Intern(const Site& site) { return sites_.Intern(site); }

  std::string_view text(StringId id) const { return strings_[id]; }
  const Frame& frame(StackId id) const { return frames_[id]; }
  const Site& site(SiteId id) const { return sites_[id]; }
  const Workload& workload(WorkloadId id) const { return workloads_[id]; }
  // These three are valid until the next is added.
  const std::vector<Site>& sites() const { return sites_.items(); }
  const std::vector<Workload>& workloads() const { return workloads_.items(); }
  const std::vector<Frame>& stacks() const { return frames_.items(); }
  const StringPool& strings() const { return strings_; }
  size_t stack_count() const { return frames_.items().size(); }
  size_t site_count() const { return sites_.items().size(); }

  // The same stack, which `other` has under the id `stack`.
  StackId CopyStack(const SymbolTable& other, StackId stack);

  Symbols Copy() const { return {strings_, frames_.items(), workloads_.items(), sites_.items()}; }
  Symbols Take() && {
    return {std::move(strings_), std::move(frames_).Take(), std::move(workloads_).Take(),
            std::move(sites_).Take()};
  }

 private:
  StringPool strings_;
  Interner<Frame> frames_;
  Interner<Workload> workloads_;
  Interner<Site> sites_;
};

// The nearest op among a site and the events around it; kNoSite if there is none.
SiteId OpAround(const SymbolTable& symbols, SiteId site);

// The same for the outermost.
SiteId OutermostOp(const SymbolTable& symbols, SiteId site);

}  // namespace oplens
