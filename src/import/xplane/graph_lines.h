// Finds the source line of an op of a tf.function, in the debug info of a SavedModel.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/import/importer.h"

namespace oplens::xplane {

class GraphLines {
 public:
  explicit GraphLines(Import& import);

  // kNoStack unless the debug info gives exactly one location.
  StackId Find(StringId node, StringId function);

 private:
  struct Entry {
    std::string_view function;
    StackId stack;
  };

  StackId Search(std::string_view node, std::string_view function) const;
  StackId Only(std::string_view node, std::string_view function, bool in_function) const;

  const ProfileBuilder& builder_;
  std::map<std::string_view, std::vector<Entry>> entries_;  // By node.
  absl::flat_hash_map<std::pair<StringId, StringId>, StackId> found_;
};

}  // namespace oplens::xplane
