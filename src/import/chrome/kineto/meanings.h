// Settles, once for each label, all that can be known of a Kineto event without its neighbours.
#pragma once

#include <optional>
#include <vector>

#include "src/import/chrome/dialects/source.h"

namespace oplens::chrome {

// What a Python frame's name says.
struct FrameName {
  Frame frame;  // Its file is null for a built-in or a module.
  Authorship authorship = Authorship::kLibrary;
  StringId module = kNoString;  // Such as "Linear_3".
};

struct Meaning {
  enum class Role : uint8_t { kNone, kHostEvent, kFrame, kDeviceWork };

  Role role = Role::kNone;
  Link link = Link::kNone;
  bool launches_kernel = false;
  uint32_t track = 0;  // An index into Meanings::tracks.
  Site site;           // Its phase is that which it starts, if it is not kForward.
  FrameName frame;
  std::optional<int64_t> step_number;
  StringId call_stack = kNoString;
};

struct Meanings {
  struct Track {
    Thread thread;
    LaneId lane;
  };

  std::vector<Meaning> of_label;
  std::vector<Track> tracks;  // The threads and the streams.
  absl::flat_hash_map<std::pair<Thread, StringId>, uint32_t> track_of_thread;  // And device.
  bool has_frames = false;
};

Meanings FindMeanings(Source& source, FileId file);

FrameName ParseFrameName(std::string_view name, Import& import);

}  // namespace oplens::chrome
