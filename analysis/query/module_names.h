// What to call a scope on screen: "layers.3.attn" says more than "Attention_3" does.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/model/profile.h"

namespace oplens {

class ModuleNames {
 public:
  explicit ModuleNames(const Profile& profile) {
    for (const Site& site : profile.sites) {
      if (site.module == kNoString) continue;
      const std::string_view name = profile.strings[site.module];
      const auto [entry, is_new] = names_.try_emplace(profile.strings[site.scope], name);
      if (entry->second != name) entry->second = {};  // The ranks of a pipeline can differ.
    }
  }

  std::string_view Of(std::string_view scope, std::string_view otherwise) const {
    const auto found = names_.find(scope);
    return found == names_.end() || found->second.empty() ? otherwise : found->second;
  }

 private:
  absl::flat_hash_map<std::string_view, std::string_view> names_;
};

}  // namespace oplens
