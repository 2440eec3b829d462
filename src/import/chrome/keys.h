// The members of an event that are read. To read another, add it to the table, and ask a label for
// it by name: label["args.Input Dims"]. A name that is not in the table does not compile.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace oplens::chrome {

inline constexpr std::string_view kArgumentPrefix = "args.";

// Those that repeat from one event to the next, and so are kept once, in a label.
inline constexpr auto kLabelKeys = std::to_array<std::string_view>({
    "ph",
    "cat",
    "name",
    "pid",
    "tid",
    "args.name",
    "args.op",
    "args.op_name",
    "args.provider",
    "args.parent_name",
    "args.input_type_shape",
    "args.Input Dims",
    "args.Input type",
    "args.Input Strides",
    "args.Concrete Inputs",
    "args.kernel_flop",
    "args.Call stack",
    "args.Fwd thread id",
    "args.Collective name",
    "args.dtype",
    "args.In msg nelems",
    "args.Out msg nelems",
    "args.Group size",
    "args.Process Group Name",
    "args.Process Group Ranks",
    "args.grid",
    "args.block",
    "args.registers per thread",
    "args.est. achieved occupancy %",
    "args.bytes",
    "args.kernel",
    "args.Task Type",
    "args.device",
    "args.stream",
    "args.wait_on_stream",
    "args.Device Id",
    "args.Device Type",
});

// Those that differ for every event. The parser turns them into numbers.
inline constexpr auto kOwnKeys = std::to_array<std::string_view>({
    "ts",
    "dur",
    "id",
    "id2",
    "args",
    "args.correlation",
    "args.External id",
    "args.wait_on_cuda_event_record_corr_id",
    "args.Sequence number",
    "args.Bytes",
    "args.Addr",
    "args.Total Allocated",
    "args.Total Reserved",
});

inline constexpr size_t kKeyCount = kLabelKeys.size() + kOwnKeys.size();

constexpr std::string_view KeyName(size_t index) {
  return index < kLabelKeys.size() ? kLabelKeys.at(index) : kOwnKeys.at(index - kLabelKeys.size());
}

struct Key {
  consteval Key(const char* name) {  // NOLINT(google-explicit-constructor): it reads as a literal.
    while (KeyName(index) != name) ++index;
  }

  size_t index = 0;
};

}  // namespace oplens::chrome
