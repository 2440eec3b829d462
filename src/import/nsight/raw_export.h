// What an export's tables hold, sorted by process, and with no meaning given to it yet.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <map>
#include <string>
#include <vector>

#include "analysis/model/shard.h"
#include "src/import/faults.h"
#include "src/import/nsight/database.h"
#include "src/import/nsight/events.h"

namespace oplens::nsight {

// A globalTid is a process, and then the 24 bits of a tid. A process ends in those of its pid.
using ProcessId = int64_t;
constexpr ProcessId ProcessOf(int64_t global_id) { return global_id >> 24; }
constexpr int64_t LocalPart(int64_t id) { return id & 0xffffff; }

// A label is all that many rows have in common. Every member is an int64_t, and may be kNull.
template <typename Label>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): the labels must stay aggregates.
struct HashedAsNumbers {
  bool operator==(const HashedAsNumbers&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Label& label) {
    return Hash::combine(std::move(hash), std::bit_cast<std::array<char, sizeof(Label)>>(label));
  }
};

struct RangeLabel : HashedAsNumbers<RangeLabel> {
  int64_t thread;
  int64_t text_id;      // In StringIds.
  int64_t inline_text;  // In RawExport::inline_texts.
  int64_t domain;
  int64_t is_async;

  bool operator==(const RangeLabel&) const = default;
};

struct CallLabel : HashedAsNumbers<CallLabel> {
  int64_t thread;
  int64_t name_id;

  bool operator==(const CallLabel&) const = default;
};

struct WorkLabel : HashedAsNumbers<WorkLabel> {
  // NOLINTNEXTLINE(performance-enum-size): a smaller one would leave padding in what is hashed.
  enum class Table : int64_t { kKernel, kCopy, kFill, kGraph };

  Table table;
  int64_t device;
  int64_t stream;
  int64_t subject = kNull;  // A kernel's name in StringIds, a kind of copy, or a graph's number.
  int64_t source = kNull;   // These two are kinds of memory.
  int64_t target = kNull;
  int64_t bytes = kNull;
  int64_t registers = kNull;
  std::array<int64_t, 3> grid = {kNull};
  std::array<int64_t, 3> block = {kNull};

  bool operator==(const WorkLabel&) const = default;
};

struct MemoryEvent {
  Nanos time;
  int64_t device;
  int64_t address;
  int64_t bytes;
  uint32_t correlation;
  bool is_free;
};

struct Process {
  ProcessId id = 0;
  Events<RangeLabel> ranges;
  Events<CallLabel> calls;
  Events<WorkLabel> work;
  std::vector<MemoryEvent> memory;
  std::map<int64_t, RangeLabel> domains;    // By id. Only their texts count.
  std::map<int64_t, int64_t> thread_names;  // From a globalTid to an id in StringIds.
  std::map<int64_t, int64_t> gpu_ids;       // By the number that CUDA gives the device.
  std::optional<int64_t> rank;

  Span span() const { return ranges.span().With(calls.span()).With(work.span()); }
};

struct Gpu {
  int64_t id;
  int64_t cuda_number;
  DeviceModel model;
};

struct Warning {
  std::optional<ProcessId> process;
  std::string text;
};

struct RawExport {
  std::string_view Text(int64_t id) const {
    const auto found = named_strings.find(id);
    return found == named_strings.end() ? std::string_view() : found->second;
  }
  std::string_view TextOf(const RangeLabel& range) const {
    const std::string_view registered = Text(range.text_id);
    return registered.empty() ? inline_texts[static_cast<StringId>(range.inline_text)] : registered;
  }

  std::map<ProcessId, Process> processes;
  StringPool inline_texts;
  // Only those that an event or a thread names: the rest of StringIds holds the user's secrets.
  absl::flat_hash_map<int64_t, std::string> named_strings;
  std::vector<Gpu> gpus;
  std::vector<Warning> warnings;  // Of lost events.
  FaultLog faults;
};

[[noreturn]] inline void RefuseForItsNames(const std::string& path) {
  throw InputError("{}: over the limit of 16 million distinct names. Record a shorter time", path);
}

// Throws NotATrace for a database that is no export.
RawExport ReadTables(const Database& database, size_t rows_in_part);

}  // namespace oplens::nsight
