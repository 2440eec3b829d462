// The two parts of the XPlane benchmark that need protobuf.
// usage: xspace_tool grow SOURCE OUTPUT BYTES   repeats a real profile's events, with their stats
//        xspace_tool parse FILE                 prints the seconds that ParseFromString alone takes
#include <chrono>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

#include "tests/xspace.pb.h"

namespace oplens::test {
namespace {

std::string ReadWhole(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

// The stats that differ from one step to the next, by id.
std::set<int64_t> MovingStats(const XPlane& plane) {
  const std::set<std::string> names = {
      "step_num", "correlation_id", "id", "run_id", "step_id", "_c", "_p"};
  std::set<int64_t> ids;
  for (const auto& [id, metadata] : plane.stat_metadata()) {
    if (names.contains(metadata.name())) ids.insert(id);
  }
  return ids;
}

void AddCopy(const XLine& source, uint64_t copy, int64_t period_ps, const std::set<int64_t>& moving,
             XLine& line) {
  constexpr uint64_t kStride = 100'000;
  for (const XEvent& original : source.events()) {
    XEvent& event = *line.add_events() = original;
    event.set_offset_ps(original.offset_ps() + static_cast<int64_t>(copy) * period_ps);
    for (XStat& stat : *event.mutable_stats()) {
      if (!moving.contains(stat.metadata_id())) continue;
      if (stat.has_uint64_value()) stat.set_uint64_value(stat.uint64_value() + copy * kStride);
      if (stat.has_int64_value())
        stat.set_int64_value(static_cast<int64_t>(stat.int64_value() + copy * kStride));
    }
  }
}

bool Grow(const std::string& source_path, const std::string& output_path, size_t size) {
  XSpace source;
  if (!source.ParseFromString(ReadWhole(source_path))) return false;
  int64_t period_ps = 0;
  for (const XPlane& plane : source.planes()) {
    for (const XLine& line : plane.lines()) {
      for (const XEvent& event : line.events())
        period_ps = std::max(period_ps, event.offset_ps() + event.duration_ps() + 1000);
    }
  }

  XSpace grown = source;
  size_t bytes = source.ByteSizeLong();
  for (uint64_t copy = 1; bytes < size && period_ps > 0; ++copy) {
    for (int plane = 0; plane < source.planes_size(); ++plane) {
      const std::set<int64_t> moving = MovingStats(source.planes(plane));
      for (int line = 0; line < source.planes(plane).lines_size(); ++line) {
        XLine added;
        AddCopy(source.planes(plane).lines(line), copy, period_ps, moving, added);
        bytes += added.ByteSizeLong();
        grown.mutable_planes(plane)->mutable_lines(line)->MergeFrom(added);
      }
    }
  }
  std::ofstream output(output_path, std::ios::binary);
  return grown.SerializeToOstream(&output) && output.flush();
}

bool TimeParse(const std::string& path) {
  const std::string bytes = ReadWhole(path);
  XSpace space;
  const auto start = std::chrono::steady_clock::now();
  const bool parsed = space.ParseFromString(bytes);
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
            << '\n';
  return parsed;
}

}  // namespace
}  // namespace oplens::test

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 4 && words[0] == "grow")
    return oplens::test::Grow(words[1], words[2], std::stoull(words[3])) ? 0 : 1;
  if (words.size() == 2 && words[0] == "parse") return oplens::test::TimeParse(words[1]) ? 0 : 1;
  std::cerr << "usage: xspace_tool grow SOURCE OUTPUT BYTES, or xspace_tool parse FILE\n";
  return 2;
}
