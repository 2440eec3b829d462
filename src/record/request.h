// What `oplens record` was asked to do.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oplens::record {

inline constexpr std::string_view kSummary = "Run a program, and record some of its steps";
inline constexpr std::string_view kUsage = "oplens record [FLAGS] -- COMMAND...";
inline constexpr std::string_view kExample = "oplens record --steps 5 --stop -- python train.py";

struct Request {
  std::string folder;  // Empty for a new one, named after the time.
  int64_t skip = 3;
  int64_t steps = 3;
  double delay = 0;  // Seconds.
  std::optional<double> seconds;
  bool stops = false;
  bool prints_module = false;
  bool wants_help = false;
  std::vector<std::string> command;
};

struct Flag {
  std::string_view name;
  char letter;
  std::string_view value;  // Empty for a switch.
  std::string_view help;
  void (*apply)(Request&, std::string_view value);
};

std::span<const Flag> Flags();

// `words` are those after "record". Throws a UsageError.
Request ParseRequest(const std::vector<std::string>& words);

}  // namespace oplens::record
