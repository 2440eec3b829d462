#include "src/export/chrome/layouts.h"

#include <algorithm>

#include "src/export/chrome/event_writer.h"
#include "src/export/json_text.h"

namespace oplens {

void WriteChromeTrace(const Profile& profile, const Selection& selection,
                      const ExportOptions& options, const Work& work, Output& output) {
  std::vector<bool> chosen(profile.execution_count);
  selection.ForEach(profile, work,
                    [&](SegmentId, ExecId id, const Execution&) { chosen[id] = true; });
  if (profile.dataflow.ops.size() == profile.execution_count) {
    WriteTimelineLayout(profile, chosen, options, output);
  } else {
    WriteGenericLayout(profile, selection.scope.Files(profile), chosen, work, output);
  }
}

void WriteFlameChart(const Profile& profile, const Tree& tree, std::string_view title,
                     Output& output) {
  constexpr TraceThread kThread = {.pid = 1, .tid = 1};
  EventWriter events(output, profile.strings, EventWriter::Decimals::kAlways);
  events.NameProcess(kThread.pid, title);
  events.NameThread(kThread, "total time");
  const std::string category = JsonString(title);

  // For each depth, what the latest row above it has not yet given to its children.
  std::vector<Span> room = {{0, std::numeric_limits<Nanos>::max()}};
  for (const TreeRow& row : tree.rows) {
    room.resize(row.depth + 1);
    const Nanos start = room.back().start;
    const Nanos length = std::clamp<Nanos>(row.total[Figure::kTime], 0, room.back().length());
    room.back().start += length;
    room.push_back({start, start + length});
    events.Begin("X", category, JsonString(row.name), kThread, start).Time("dur", length).End();
  }
  events.Finish();
}

}  // namespace oplens
