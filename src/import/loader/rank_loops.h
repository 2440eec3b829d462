// Has the ranks of a job with no markers agree on their steps.
#pragma once

#include <map>
#include <mutex>

#include "analysis/model/shard.h"
#include "src/import/loader/candidate.h"

namespace oplens {

class RankLoops {
 public:
  // Any thread may call this. True if the shard may be one of several ranks, and so must wait.
  bool Note(ShardKey key, const TraceShard& shard, bool has_other_files);

  // For when every shard has been noted. The count of steps that most ranks of a job found holds
  // for all of them. If too few found it, or they share no clock, each is one step.
  void Vote();

  // After the vote, any thread may call this.
  void Apply(ShardKey key, TraceShard& shard, const Work& work) const;

 private:
  struct Entry {
    std::optional<int64_t> rank;
    std::optional<ProcessFacts> process;
    std::vector<SegmentFacts> steps;
    Span extent;            // Of those.
    bool has_loop = false;  // Otherwise its one step is the whole recording.
    bool gives_up = false;  // These two are the outcome.
    const Entry* follows = nullptr;
  };

  // The first rank that has markers. One that found as many steps takes their numbers.
  struct MarkedRank {
    ShardKey key;
    std::optional<int64_t> rank;
    std::vector<std::optional<int64_t>> numbers = {};
  };

  void NoteMarked(ShardKey key, const TraceShard& shard);
  static void VoteAmong(const std::vector<Entry*>& job);
  void TakeMarkedNumbers(TraceShard& shard) const;

  std::mutex mutex_;
  std::map<ShardKey, Entry> entries_;
  std::optional<MarkedRank> marked_;
};

}  // namespace oplens
