#include "src/export/chrome/thread_map.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/query/table.h"

namespace oplens {

ThreadMap::ThreadMap(const Profile& profile, EventWriter& events)
    : profile_(profile),
      events_(events),
      has_several_ranks_(std::ranges::any_of(
          profile.files,
          [&](const TraceFile& file) { return file.rank != profile.files[0].rank; })),
      tracks_(TrackCount(profile)) {}

TraceThread ThreadMap::Place(TrackId id, Span span) {
  Track& track = tracks_[id];
  std::vector<Nanos>& ends = track.open_ends;
  while (!ends.empty() && ends.back() <= span.start) ends.pop_back();
  if (ends.empty() || span.end <= ends.back()) {
    ends.push_back(span.end);
    if (!track.main) track.main = AddThread(id, "");
    return *track.main;
  }
  const uint32_t row = track.spare_rows.Place(span);
  if (row == track.spares.size()) {
    track.spares.push_back(AddThread(id, fmt::format(" (overlap {})", row + 1)));
  }
  return track.spares[row];
}

uint32_t ThreadMap::ProcessOf(const Lane& lane) {
  const std::optional<int64_t> rank = profile_.files[lane.file].rank;
  uint32_t& pid = processes_[{rank, lane.device}];
  if (pid != 0) return pid;
  pid = ++last_id_;
  std::string name(lane.device == kNoString ? kUnknown : profile_.strings[lane.device]);
  if (rank && has_several_ranks_) name = fmt::format("rank {} {}", *rank, name);
  events_.NameProcess(pid, name);
  return pid;
}

TraceThread ThreadMap::AddThread(TrackId id, std::string_view suffix) {
  const Lane& lane = profile_.lanes[id / 2];
  const bool holds_frames = id % 2 == 1;
  const uint32_t pid = ProcessOf(lane);
  const TraceThread thread = {pid, ++last_id_};
  const std::string_view name = lane.name == kNoString ? kUnknown : profile_.strings[lane.name];
  events_.NameThread(thread, fmt::format("{}{}{}", name, holds_frames ? " (Python)" : "", suffix));
  return thread;
}

}  // namespace oplens
