// A command as plain values. The shell, the prompt and the keys all make one of these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/query/fields.h"

namespace oplens {

enum class OutputFormat : uint8_t { kTable, kCsv, kJson };

// The figure that bars and shares are drawn from.
enum class Cost : uint8_t { kExecTime, kOpTime, kHost, kDevice };

// The options that change what is imported.
struct LoadOptions {
  std::vector<std::string> library_patterns;
  std::vector<std::string> source_folders;
  std::string run;  // Empty for the last by name.

  // Whether a profile loaded with `other` will do. Source text is found when it is shown.
  bool ImportsAlike(const LoadOptions& other) const {
    return library_patterns == other.library_patterns && run == other.run;
  }
};

struct SortOrder {
  std::string column;
  bool descending = false;
};

struct Query {
  std::string view = "lp";
  OutputFormat format = OutputFormat::kTable;
  LoadOptions load;
  size_t threads = 0;  // 0 is every core.

  // What is selected. Flags such as -t and --step add terms to the filter.
  std::string filter;
  std::optional<int64_t> required_step;  // It is an error if the profile has no such step.
  bool python = false;

  std::vector<Dimension> by = {Dimension::kNode};
  std::optional<SortOrder> sort;
  bool reverse = false;
  size_t limit = 0;  // 0 is all.
  TimeUnit time_unit = TimeUnit::kAuto;
  std::optional<Cost> cost;

  std::string source_file;
  bool inclusive = false;
  int64_t initial_line = 0;
};

}  // namespace oplens
