// One rank's last collectives, as PyTorch's flight recorder dumped them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/ids.h"

namespace oplens {

inline constexpr std::string_view kFlightFormat = "torch-flight";

// A send or a receive. Its numbers are places among the group's members.
struct PeerTransfer {
  bool is_send = false;
  int64_t own = 0;
  int64_t peer = 0;
};

// A collective, or a batch of transfers.
struct FlightEntry {
  StringId group = kNoString;
  StringId description = kNoString;  // Of the group.
  StringId collective = kNoString;
  StringId sizes = kNoString;  // Of its inputs, as JSON.
  StringId types = kNoString;  // The distinct ones of its inputs, in order.
  StackId stack = kNoStack;
  int64_t number = 0;    // In its group. Ranks share those of collectives alone.
  int64_t group_id = 0;  // The rank's own number for the group.
  uint64_t elements = 0;
  std::optional<int64_t> timeout_ms = {};
  bool is_transfer = false;
  bool is_gloo = false;
  bool is_open = false;
  bool has_started = false;
  std::vector<PeerTransfer> transfers = {};
};

struct FlightDump {
  std::string path;
  std::optional<int64_t> rank = {};                       // From the file's name.
  int64_t recorded_entries = 0;                           // Before batches were joined.
  std::vector<FlightEntry> entries = {};                  // Oldest first.
  std::map<StringId, std::vector<int64_t>> members = {};  // By group.
  std::map<int64_t, int64_t> last_completed = {};         // By group_id.
};

}  // namespace oplens
