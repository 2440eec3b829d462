// What graphs, op logs and debug info say about nodes: their types, flops and source lines.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <string_view>

#include "src/import/user_code.h"

namespace oplens::proto {
class GraphDebugInfo;
class GraphDef;
class OpLogProto;
}  // namespace oplens::proto

namespace oplens::tensorflow {

class Companions {
 public:
  explicit Companions(UserCode& user_code) : user_code_(user_code) {}

  void Add(const proto::GraphDef& graph);
  void Add(const proto::OpLogProto& log);
  void Add(const proto::GraphDebugInfo& info);

  // These give nothing, 0 or kNoStack for a node that no companion describes.
  std::string_view OpType(std::string_view node) const { return Find(node).op_type; }
  int64_t Flops(std::string_view node) const { return Find(node).flops; }
  StackId Stack(std::string_view node) const;

  // By "node@function".
  const absl::flat_hash_map<std::string, StackId>& debug_stacks() const { return debug_stacks_; }

 private:
  struct Node {
    std::string op_type;
    std::map<std::string, std::string, std::less<>> functions;  // By attribute.
    int64_t flops = 0;
    StackId logged_stack = kNoStack;
  };

  const Node& Find(std::string_view node) const;
  StackId DebugStack(std::string_view node, std::string_view function) const;
  StackId OwnStack(std::string_view node) const;

  UserCode& user_code_;
  absl::flat_hash_map<std::string, Node> nodes_;
  absl::flat_hash_map<std::string, StackId> debug_stacks_;
};

}  // namespace oplens::tensorflow
