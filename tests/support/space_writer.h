// Writes small XSpaces, with names in place of ids.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace oplens::test {

using XStats = std::vector<std::pair<std::string, std::variant<int64_t, std::string>>>;

// Times are nanoseconds.
struct XSpan {
  std::string name;
  int64_t start = 0;
  int64_t length = 0;
  XStats stats = {};
};

struct XLane {
  std::string name;
  std::vector<XSpan> spans;
  int64_t id = 0;
};

struct XSheet {
  std::string name;
  std::vector<XLane> lanes = {};
  XStats stats = {};
  // Event metadata that no event uses, each with an HloProto in text format. Empty text gives
  // bytes that cannot be parsed.
  std::vector<std::pair<std::string, std::string>> programs = {};
};

std::string SpaceBytes(const std::vector<XSheet>& planes, const std::string& warning = "");

}  // namespace oplens::test
