// Keeps each distinct string once, under a 32-bit id.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/model/ids.h"

namespace oplens {

class StringPool {
 public:
  StringPool();
  StringPool(const StringPool& other);
  StringPool(StringPool&&) noexcept;
  StringPool& operator=(StringPool&&) noexcept;
  ~StringPool();

  // Empty text is kNoString. Bytes that are not UTF-8 are replaced, since no regex could match
  // across them.
  StringId Intern(std::string_view text);
  std::optional<StringId> Find(std::string_view text) const;

  // Valid for as long as the pool.
  std::string_view operator[](StringId id) const { return views_[id]; }
  size_t size() const { return views_.size(); }

 private:
  struct Storage;

  std::unique_ptr<Storage> storage_;
  std::vector<std::string_view> views_;
};

}  // namespace oplens
