#include "tests/support/space_writer.h"

#include <google/protobuf/text_format.h>

#include <stdexcept>

#include "proto/xplane.pb.h"
#include "tests/xspace.pb.h"

namespace oplens::test {
namespace {

template <typename Map>
int64_t IdOf(Map& metadata, const std::string& name) {
  for (const auto& [id, entry] : metadata) {
    if (entry.name() == name) return id;
  }
  const auto id = static_cast<int64_t>(metadata.size());
  metadata[id].set_name(name);
  return id;
}

// Text goes by reference, as the profilers write it.
void AddStats(const XStats& stats, XPlane& plane, google::protobuf::RepeatedPtrField<XStat>& to) {
  for (const auto& [name, value] : stats) {
    XStat& stat = *to.Add();
    stat.set_metadata_id(IdOf(*plane.mutable_stat_metadata(), name));
    if (const auto* text = std::get_if<std::string>(&value)) {
      stat.set_ref_value(IdOf(*plane.mutable_stat_metadata(), *text));
    } else {
      stat.set_int64_value(std::get<int64_t>(value));
    }
  }
}

void AddProgram(const std::string& name, const std::string& text, XPlane& plane) {
  proto::HloProto hlo;
  if (!google::protobuf::TextFormat::ParseFromString(text, &hlo)) throw std::invalid_argument(text);
  XStat& stat =
      *(*plane.mutable_event_metadata())[IdOf(*plane.mutable_event_metadata(), name)].add_stats();
  stat.set_metadata_id(IdOf(*plane.mutable_stat_metadata(), "Hlo Proto"));
  stat.set_bytes_value(text.empty() ? "\xff not a message" : hlo.SerializeAsString());
}

}  // namespace

std::string SpaceBytes(const std::vector<XSheet>& planes, const std::string& warning) {
  XSpace space;
  for (const XSheet& sheet : planes) {
    XPlane& plane = *space.add_planes();
    plane.set_name(sheet.name);
    AddStats(sheet.stats, plane, *plane.mutable_stats());
    for (const auto& [name, text] : sheet.programs) AddProgram(name, text, plane);
    for (const XLane& lane : sheet.lanes) {
      XLine& line = *plane.add_lines();
      line.set_id(lane.id);
      line.set_name(lane.name);
      for (const XSpan& span : lane.spans) {
        XEvent& event = *line.add_events();
        event.set_metadata_id(IdOf(*plane.mutable_event_metadata(), span.name));
        event.set_offset_ps(span.start * 1000);
        event.set_duration_ps(span.length * 1000);
        AddStats(span.stats, plane, *event.mutable_stats());
      }
    }
  }
  if (!warning.empty()) space.add_warnings(warning);
  return space.SerializeAsString();
}

}  // namespace oplens::test
