// What an op or a kernel had to do, as far as the trace says. Many sites share one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "analysis/model/ids.h"

namespace oplens {

// The sort of work. Those from kGemm to kCopy are also the families of the ops that have a formula.
enum class Category : uint8_t {
  kOther,
  kGemm,
  kConv,
  kAttention,
  kNorm,
  kElementwise,
  kReduction,
  kCopy,
  kCommunication,
  kOptimizer,
};
inline constexpr std::array<std::string_view, 10> kCategoryNames = {
    "other",       "gemm",      "conv", "attention",     "norm",
    "elementwise", "reduction", "copy", "communication", "optimizer"};

// That of a kernel which torch.compile wrote, or of its op; kOther for any other name.
constexpr Category TritonFamily(std::string_view name) {
  if (name.starts_with("triton_poi")) return Category::kElementwise;
  if (name.starts_with("triton_red") || name.starts_with("triton_per")) return Category::kReduction;
  return name.starts_with("triton_tem") ? Category::kGemm : Category::kOther;
}

// Packs store these numbers, and those of Category.
enum class ElementType : uint8_t {
  kNone,
  kFloat64,
  kFloat32,
  kTFloat32,
  kFloat16,
  kBFloat16,
  kFloat8,
  kInt64,
  kInt32,
  kInt8,
  kUint8,
  kBool,
  kFloat4,  // An element is a byte, which holds two values.
};

struct ElementTypeSpec {
  std::string_view name;
  int width;  // In bytes.
};
inline constexpr auto kElementTypes = std::to_array<ElementTypeSpec>({
    {"", 0},
    {"float64", 8},
    {"float32", 4},
    {"tfloat32", 4},
    {"float16", 2},
    {"bfloat16", 2},
    {"float8", 1},
    {"int64", 8},
    {"int32", 4},
    {"int8", 1},
    {"uint8", 1},
    {"bool", 1},
    {"float4", 1},
});
constexpr const ElementTypeSpec& Spec(ElementType type) {
  return kElementTypes.at(static_cast<size_t>(type));
}

// A number that is not optional is 0 if it is unknown.
struct Workload {
  // Of one execution of an op.
  Category family = Category::kOther;  // kOther if it has no formula.
  ElementType type = ElementType::kNone;
  int64_t flops = 0;
  int64_t bytes = 0;                  // The least that must move to and from memory.
  bool may_be_compute_bound = false;  // Its flops count towards its floor, so it must have them.
  int64_t unaligned_size = 0;         // A matrix's side that is large, and no multiple of 8.

  // Of a kernel or a copy, or of the call that launched it.
  StringId grid = kNoString;
  StringId block = kNoString;
  StringId kernel = kNoString;  // The name of what a call launches.
  std::optional<int64_t> registers = {};
  std::optional<int64_t> occupancy_percent = {};
  std::optional<int64_t> moved_bytes = {};  // By a copy or a collective.

  // Of a fused kernel, or of the frame that called it: the lines that it was made from, as text.
  StringId fused_lines = kNoString;

  // Of a collective. It has a `type` too.
  StringId collective = kNoString;  // As the trace spells it.
  StringId group = kNoString;
  StringId members = kNoString;  // Of the group. PyTorch 2.7 can give sibling groups one name.
  int64_t group_size = 0;
  std::optional<int64_t> peer = {};  // The rank at the other end of a send or a receive.

  void TakeGroupOf(const Workload& other) {
    group = other.group;
    members = other.members;
    group_size = other.group_size;
    peer = other.peer;
  }

  bool operator==(const Workload&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Workload& each) {
    return Hash::combine(std::move(hash), each.flops, each.bytes, each.grid, each.block,
                         each.kernel, each.fused_lines, each.moved_bytes.value_or(0),
                         each.collective, each.group, each.peer.value_or(0));
  }
};

inline constexpr std::array kWorkloadTexts = {
    &Workload::grid,  &Workload::block,   &Workload::kernel,     &Workload::collective,
    &Workload::group, &Workload::members, &Workload::fused_lines};

}  // namespace oplens
