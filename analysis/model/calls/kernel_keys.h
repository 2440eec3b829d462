// Numbers the kernels of a lender and of a borrower alike, so that they can be aligned.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "analysis/model/calls/alignment.h"
#include "analysis/model/link/categories.h"
#include "analysis/model/symbols.h"

namespace oplens {

class KernelKeys {
 public:
  // The kernels of `families` pair whatever their names. The keys have the numbers of `lenders`.
  KernelKeys(const Symbols& symbols, const StringPool& lenders, std::span<const Category> families)
      : symbols_(symbols), lenders_(lenders), families_(families) {}

  KernelKey Of(SiteId id) {
    const Site& site = symbols_.sites[id];
    const StringId grid = symbols_.WorkloadOf(site).grid;
    const auto [entry, is_new] = known_.try_emplace(Paired(site.node, grid));
    if (is_new) {
      const Category family = CategoryOfKernel(symbols_.strings[site.node]);
      const bool pairs = site.kind != Kind::kMemcpy && std::ranges::count(families_, family) > 0;
      entry->second = {Number(site.node), Number(grid), pairs ? family : Category::kOther};
    }
    return entry->second;
  }

 private:
  // Text that the lender lacks gets a number past all of its own.
  StringId Number(StringId text) const {
    return lenders_.Find(symbols_.strings[text]).value_or(lenders_.size() + text);
  }

  const Symbols& symbols_;
  const StringPool& lenders_;
  std::span<const Category> families_;
  absl::flat_hash_map<uint64_t, KernelKey> known_;
};

}  // namespace oplens
