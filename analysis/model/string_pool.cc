#include "analysis/model/string_pool.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

#include <deque>
#include <string>

#include "analysis/text/strings.h"

namespace oplens {

struct StringPool::Storage {
  std::deque<std::string> texts;  // A deque never moves its items.
  absl::flat_hash_map<absl::string_view, StringId> ids = {{"", kNoString}};
};

StringPool::StringPool() : storage_(std::make_unique<Storage>()), views_{""} {}
StringPool::StringPool(StringPool&&) noexcept = default;
StringPool& StringPool::operator=(StringPool&&) noexcept = default;
StringPool::~StringPool() = default;

StringPool::StringPool(const StringPool& other) : StringPool() {
  for (const std::string_view text : other.views_) Intern(text);
}

std::optional<StringId> StringPool::Find(std::string_view text) const {
  const auto known = storage_->ids.find({text.data(), text.size()});
  return known == storage_->ids.end() ? std::nullopt : std::optional(known->second);
}

StringId StringPool::Intern(std::string_view text) {
  const auto known = storage_->ids.find({text.data(), text.size()});
  if (known != storage_->ids.end()) return known->second;

  const std::string& kept = storage_->texts.emplace_back(ValidUtf8(text));
  const auto [entry, is_new] = storage_->ids.emplace(kept, static_cast<StringId>(views_.size()));
  if (is_new) {
    views_.emplace_back(kept);
  } else {
    storage_->texts.pop_back();  // Its repaired form was already here.
  }
  return entry->second;
}

}  // namespace oplens
