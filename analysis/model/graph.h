// A static dataflow graph, as TensorFlow's, and what its ops cost in each step.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/figures.h"
#include "analysis/model/ids.h"

namespace oplens {

using DataType = int32_t;  // TensorFlow's numbers; 0 is unknown.

inline constexpr int64_t kUnknownSize = -1;
using Dims = std::vector<int64_t>;  // Each is kUnknownSize, or at least 0.
using Shape = std::optional<Dims>;  // Null if the rank is unknown.

struct Constant {
  static constexpr size_t kMostKept = 64;

  DataType type = 0;
  Shape shape = {};
  // Row-major. Null unless it is an integer tensor of at most kMostKept elements.
  std::optional<std::vector<int64_t>> integers = {};
};

// A single value is a list of one. Booleans are integers.
struct Attribute {
  std::vector<int64_t> integers = {};
  std::vector<std::string> texts = {};
  std::vector<DataType> types = {};
  std::vector<Shape> shapes = {};
  std::optional<Constant> constant = {};
  std::string function = {};
};

using Attributes = std::map<std::string, Attribute, std::less<>>;

// An index among the ops of a graph, or of a function's body.
using OpId = uint32_t;
inline constexpr OpId kNoOp = std::numeric_limits<OpId>::max();

struct OpInput {
  OpId op = kNoOp;   // kNoOp if nothing has that name, or if it is `argument`.
  int32_t port = 0;  // Counts within `output`, if that is given.
  bool is_control = false;
  // These two occur only in a function.
  std::string output = {};              // The name of one of the producer's output arguments.
  std::optional<size_t> argument = {};  // An index among the function's inputs.
};

struct GraphOp {
  std::string name;
  std::string type = {};
  std::vector<OpInput> inputs = {};
  Attributes attributes = {};  // Less those at their default, perhaps: see OpSignature.
};

struct Argument {
  std::string name;
  DataType type = 0;
  // The attributes that give its type, its repeat count, or a list of types.
  std::string type_attribute = {};
  std::string count_attribute = {};
  std::string types_attribute = {};
  bool is_reference = false;
};

struct OpSignature {
  std::vector<Argument> inputs = {};
  std::vector<Argument> outputs = {};
  Attributes defaults = {};
};

struct GraphFunction {
  OpSignature signature = {};
  std::vector<GraphOp> body = {};
  std::vector<OpInput> results = {};  // For each of the signature's outputs.
};

// What the other files say of an op.
struct OpRecord {
  SiteId site = 0;                     // Its name, type, scope and stack, for filters.
  StackId forward_stack = kNoStack;    // For a gradient, that of the op which it differentiates.
  std::string device = {};             // In lower case; empty if it never ran.
  std::vector<std::string> tags = {};  // Such as "_trainable_variables".
  int64_t stated_flops = 0;            // Of one run; 0 if no file states them.
  std::optional<int64_t> first_run_micros = {};
  std::map<int32_t, Dims> outputs = {};  // By port, as in its earliest run.
};

// The runs of one op in one step. Flops, parameters and definitions are left at 0.
struct OpRuns {
  OpId op = 0;
  SegmentId segment = 0;
  Figures figures = {};
};

struct FirstRun {
  int64_t start_micros = 0;
  StringId device = kNoString;
  std::map<int32_t, Dims> outputs = {};
};

// The same as a shard has them, which knows its nodes by name alone.
struct NodeRuns {
  std::string name;
  SegmentId segment = 0;
  Figures figures = {};
  std::optional<FirstRun> first = {};
  OpRecord record = {};  // Only for a node that no graph defines.
};

struct Graph {
  // In file order. After the first `defined_ops` come those that only ran, which have no inputs.
  std::vector<GraphOp> ops;
  size_t defined_ops = 0;
  std::vector<OpId> fetches;  // What a model is run for: its training op and its outputs.
  std::map<std::string, OpSignature, std::less<>> signatures;  // By op type; often absent.
  std::map<std::string, GraphFunction, std::less<>> functions;

  std::vector<OpRecord> records;  // For each of `ops`.
  std::vector<OpRuns> runs;
};

}  // namespace oplens
