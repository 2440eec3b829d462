// What `oplens record` adds to a PyTorch trace, in the top-level member "oplens_record".
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
#include <string>

#include "analysis/model/shard.h"
#include "src/import/vocabularies/pytorch/compiled.h"

namespace oplens::chrome {

struct RecordMember {
  explicit RecordMember(const std::string& json);

  // Gives each site in a module that module's path, unless it has one.
  void NameModules(TraceShard& shard) const;
  // Gives the kernels that compiled code replayed the lines of that code.
  void LendToReplays(TraceShard& shard, const Work& work) const;

  bool is_present = false;
  bool cache_lacks_lines = false;                           // Of some compiled code.
  std::set<std::string, std::less<>> threads;               // The recorder's own, by tid.
  std::map<std::string, std::string, std::less<>> modules;  // By label, such as "Linear_3".
  std::vector<std::vector<pytorch::WrapperCall>> graphs;
  absl::flat_hash_map<std::string, size_t> graph_of_frame;
};

}  // namespace oplens::chrome
