// The labels of one file, which all its threads share.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <mutex>
#include <string>

#include "src/import/chrome/raw_trace.h"

namespace oplens::chrome {

class LabelTable {
 public:
  struct Entry {
    absl::string_view key;  // Valid for as long as the table.
    uint32_t label;
  };
  using Texts = std::array<std::string, kLabelKeys.size()>;

  explicit LabelTable(std::string file_name) : file_name_(std::move(file_name)) {}

  // `key` is the label's undecoded text. Each thread should remember the answer, as this locks.
  Entry Intern(absl::string_view key, const Texts& texts, Link link) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = ids_.find(key); known != ids_.end())
      return {known->first, known->second};
    if (labels_.all.size() == RawEvent::kMostLabels) {
      throw InputError("{}: over 16 million distinct names. Record fewer steps", file_name_);
    }
    const Entry entry = {keys_.emplace_back(key), static_cast<uint32_t>(labels_.all.size())};
    Label& label = labels_.all.emplace_back(Label{.link = link});
    for (size_t part = 0; part < texts.size(); ++part) {
      if (!texts.at(part).empty()) label.parts.at(part) = labels_.strings.Intern(texts.at(part));
    }
    ids_.emplace(entry.key, entry.label);
    return entry;
  }

  Labels Take() { return std::move(labels_); }

 private:
  std::string file_name_;
  std::mutex mutex_;
  std::deque<std::string> keys_;
  absl::flat_hash_map<absl::string_view, uint32_t> ids_;
  Labels labels_;
};

}  // namespace oplens::chrome
