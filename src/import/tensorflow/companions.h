// What graphs, op logs and debug info say about nodes: their types, flops and source lines.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>

#include "src/import/tensorflow/graph_merger.h"
#include "src/import/user_code.h"

namespace oplens::proto {
class GraphDebugInfo;
class OpLogProto;
}  // namespace oplens::proto

namespace oplens::tensorflow {

class Companions {
 public:
  Companions(ProfileBuilder& builder, UserCode& user_code)
      : builder_(builder), user_code_(user_code), graph_(builder.graph()) {}

  void Add(const proto::GraphDef& graph);
  void Add(const proto::MetaGraphDef& model);
  void Add(const proto::OpLogProto& log);
  void Add(const proto::GraphDebugInfo& info);

  GraphMerger& graph() { return graph_; }

  // These give nothing, 0 or kNoStack for a node that no companion describes.
  std::string_view OpType(std::string_view node) const;
  int64_t Flops(std::string_view node) const { return Logged(node).flops; }
  StackId Stack(std::string_view node) const;

  // What follows from a node's name and type.
  Site SiteOf(std::string_view node, std::string_view op_type) const;

  // By "node@function".
  const absl::flat_hash_map<std::string, StackId>& debug_stacks() const { return debug_stacks_; }

  // Completes the graph's records, once every file has been read.
  void Finish();

 private:
  struct LogEntry {
    int64_t flops = 0;
    StackId stack = kNoStack;
    std::vector<std::string> tags;
  };

  const LogEntry& Logged(std::string_view node) const;
  StackId DebugStack(std::string_view node, std::string_view function) const;
  StackId OwnStack(std::string_view node) const;

  ProfileBuilder& builder_;
  UserCode& user_code_;
  GraphMerger graph_;
  absl::flat_hash_map<std::string, LogEntry> logged_;
  absl::flat_hash_map<std::string, StackId> debug_stacks_;
};

}  // namespace oplens::tensorflow
