// Lays a forest out depth first, so that "is an ancestor of" is a comparison of two numbers.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace oplens {

class Forest {
 public:
  static constexpr uint32_t kRoot = std::numeric_limits<uint32_t>::max();

  struct Place {
    uint32_t node;
    uint32_t subtree_end;  // The first place after this one that is not a descendant's.
  };

  // `parents[node]` is less than `node`, or kRoot. Any depth will do: nothing recurses.
  explicit Forest(const std::vector<uint32_t>& parents) : places_(parents.size()) {
    std::vector<uint32_t> sizes(parents.size(), 1);
    for (size_t node = parents.size(); node-- > 0;) {
      if (parents[node] != kRoot) sizes[parents[node]] += sizes[node];
    }
    std::vector<uint32_t> next_child_place(parents.size());
    uint32_t next_root_place = 0;
    for (uint32_t node = 0; node < parents.size(); ++node) {
      uint32_t& place = parents[node] == kRoot ? next_root_place : next_child_place[parents[node]];
      places_[place] = {.node = node, .subtree_end = place + sizes[node]};
      next_child_place[node] = place + 1;
      place += sizes[node];
    }
  }

  const std::vector<Place>& places() const { return places_; }

 private:
  std::vector<Place> places_;
};

}  // namespace oplens
