// Brings ops and lines to the replays of graphs: from captures, which may be in other files of the
// same load, and from the eager trace that `--lines_from` names.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "analysis/model/calls/twins.h"
#include "analysis/model/profile.h"
#include "src/import/loader/candidate.h"

namespace oplens {

// Any thread may use it.
class ReplayLenders {
 public:
  // It reads the eager trace, if there is one.
  ReplayLenders(const LoadOptions& options, Progress& progress, const Work& work);

  // Takes note of the shard's captures and replays. True if it must wait for the other files.
  bool Note(ShardKey key, TraceShard& shard, const Work& work);

  // These two are for when every shard has been noted. One that only lends is to be left out.
  bool OnlyLends(ShardKey key) const;
  void Lend(ShardKey key, TraceShard& shard, const Work& work);

  // Says how much the eager trace matched or, without one, how replays can get their lines.
  void Report(Profile& profile) const;

 private:
  Notice MatchNotice() const;

  std::string eager_path_;
  std::vector<EagerSteps> eager_;
  std::vector<std::string> eager_files_;
  std::vector<Notice> eager_notices_;

  std::mutex mutex_;
  std::map<ShardKey, Lender> captures_;
  // The processes of one recording have no ranks yet, so each keeps its captures to itself.
  std::map<ShardKey, Lender> captures_of_processes_;
  std::map<ShardKey, std::optional<int64_t>> ranks_of_replays_;
  TwinShare share_;
};

}  // namespace oplens
