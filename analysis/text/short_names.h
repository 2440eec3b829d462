// Shortens names that are shown together, so that different ones stay different.
#pragma once

#include <map>
#include <set>
#include <string>

namespace oplens {

// One thread at a time may use it. Names must be Printable.
class ShortNames {
 public:
  // Add them all before fitting any.
  void Add(std::string name) { names_.insert(std::move(name)); }

  // As ShortName, unless another of the names would look the same. Each then ends in the words at
  // which they part, such as a tile size or an element type.
  std::string Fit(std::string_view name, int width) const;

 private:
  std::set<std::string, std::less<>> names_;
  mutable std::map<int, std::map<std::string_view, std::string>> by_width_;
};

}  // namespace oplens
