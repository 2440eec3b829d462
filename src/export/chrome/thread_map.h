// Gives each span of a generic trace a thread on which it nests, as viewers require.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/model/profile.h"
#include "src/export/chrome/event_writer.h"
#include "src/export/chrome/row_packer.h"

namespace oplens {

// A lane's events, or its Python frames. The two do not nest in each other.
using TrackId = size_t;

inline size_t TrackCount(const Profile& profile) { return 2 * profile.lanes.size(); }
inline TrackId TrackOf(const Profile& profile, const Execution& execution) {
  const bool is_frame = profile.sites[execution.site].kind == Kind::kPython;
  return 2 * TrackId{execution.lane} + (is_frame ? 1 : 0);
}

// There is a process for each rank and device, and a thread for each track. A span that overlaps
// another in part goes to a spare thread. Each is named in `events` when it is first used.
class ThreadMap {
 public:
  ThreadMap(const Profile& profile, EventWriter& events);

  // A track's spans must come by start, the longer first.
  TraceThread Place(TrackId id, Span span);

 private:
  struct Track {
    std::optional<TraceThread> main;
    std::vector<Nanos> open_ends;  // On the main thread, the outermost first.
    RowPacker spare_rows;
    std::vector<TraceThread> spares;
  };

  uint32_t ProcessOf(const Lane& lane);
  TraceThread AddThread(TrackId id, std::string_view suffix);

  const Profile& profile_;
  EventWriter& events_;
  bool has_several_ranks_;
  std::vector<Track> tracks_;
  std::map<std::pair<std::optional<int64_t>, StringId>, uint32_t> processes_;
  uint32_t last_id_ = 0;  // Viewers take a thread with its process's number for the main one.
};

}  // namespace oplens
