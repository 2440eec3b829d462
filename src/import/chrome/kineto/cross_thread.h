// The work that one thread does for another, and whose source is therefore the other's.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>

#include "src/import/chrome/kineto/attribution.h"
#include "src/import/chrome/kineto/meanings.h"

namespace oplens::chrome {

// Joins backward ops to forward ops by their sequence numbers, which count per thread.
class ForwardOps {
 public:
  ForwardOps(const Runs& events, const Source& source, const Meanings& meanings);

  void Add(const RawEvent& forward, const Attribution& attribution);
  // That of the last forward op so far that fits; null if there is none.
  const Attribution* Find(const RawEvent& backward) const;

 private:
  static constexpr LaneId kAnyLane = std::numeric_limits<LaneId>::max();

  StringId ProcessOf(const RawEvent& event) const;
  std::pair<StringId, StringId> ForwardThreadId(const RawEvent& backward) const;

  const Source& source_;
  const Meanings& meanings_;
  // By process and "Fwd thread id", where a flow shows which thread that is.
  absl::flat_hash_map<std::pair<StringId, StringId>, LaneId> lanes_;
  absl::flat_hash_map<std::tuple<StringId, LaneId, uint64_t>, Attribution> ops_;
};

// Joins gloo's collectives, which run on its own threads, to the ops that asked for them.
class GlooRequests {
 public:
  GlooRequests(const Runs& events, const Source& source, const Meanings& meanings);

  void Add(const RawEvent& op, const Attribution& attribution);
  // That of the earliest op of the same operation that has not been taken.
  std::optional<Attribution> Take(const RawEvent& collective);

 private:
  std::deque<Attribution>& QueueOf(const RawEvent& event);

  const Source& source_;
  const Meanings& meanings_;
  std::vector<std::pair<LaneId, Nanos>> enqueues_;  // Sorted. An op that holds one is not gloo's.
  std::map<std::string_view, std::deque<Attribution>> waiting_;  // By operation.
};

}  // namespace oplens::chrome
