// A command as plain values. The shell, the prompt and the keys all make one of these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "analysis/model/figures.h"
#include "analysis/model/load_options.h"
#include "analysis/query/fields.h"
#include "analysis/text/units.h"

namespace oplens {

enum class OutputFormat : uint8_t { kTable, kCsv, kJson };

// The figure that bars and shares are drawn from.
enum class Cost : uint8_t { kExecTime, kOpTime, kHost, kDevice, kCritical };
inline constexpr size_t kCostCount = 5;
inline constexpr std::string_view kCriticalColumn = "critical_ns";

struct SortOrder {
  std::string column;
  bool descending = false;
};

enum class TreeOutput : uint8_t { kStdout, kNone, kFile, kTimeline, kPprof };

// tfprof's options. Each pattern must match a whole name.
struct TreeOptions {
  using Patterns = std::vector<std::string>;

  std::optional<Patterns> account_types;  // Null matches all.
  std::optional<Patterns> start_names;
  std::optional<Patterns> show_names;
  Patterns trim_names;
  Patterns hide_names;
  std::optional<int64_t> max_depth;
  Figures minimum;  // Of kRuns for --min_occurrence.
  bool displayed_only = false;
  bool callers = false;  // Upside down: each row is followed by those that lead to it.

  std::optional<Figure> order_by = Figure::kTime;  // Null orders by name.
  std::vector<Figure> selected_figures = {Figure::kTime, Figure::kRequestedBytes};
  std::vector<std::string> selected_facts;  // Of "device", "op_types" and "input_shapes".
  TreeOutput output = TreeOutput::kStdout;

  bool Names(Figure figure) const {
    return order_by == figure || std::ranges::count(selected_figures, figure) > 0;
  }
};

enum class SummarySection : uint8_t { kRunOrder, kTopTime, kTopMemory, kNodeType, kTotals };

enum class ExportFormat : uint8_t { kChrome, kPprof, kFolded };

struct ExportOptions {
  std::optional<ExportFormat> format;
  bool show_dataflow = true;
  bool show_memory = false;
};

struct SourceOptions {
  std::string file;
  bool inclusive = false;
  bool by_bytes = false;  // The cost is what is live at the allocators' peaks.
  int64_t initial_line = 0;
};

struct ModelOptions {
  bool debug = false;
  bool assume_valid_feeds = true;
};

// A flame graph is otherwise of the call tree, and of the query's cost.
struct FlameOptions {
  bool by_scope = false;
  bool by_bytes = false;
};

struct TimelineOptions {
  bool starts_at_slowest = false;  // Of the selected executions.
};

struct DiffOptions {
  std::optional<double> fail_above;  // A percentage.
};

struct WhatIfOptions {
  std::optional<double> speedup;
  bool removes = false;

  // What the selected work's time is multiplied by.
  double factor() const { return removes ? 0 : 1 / speedup.value_or(2); }
};

// They replace those of the device.
struct GivenPeaks {
  std::optional<double> flops;      // A second, for every type.
  std::optional<double> bandwidth;  // Bytes a second.
};

// Every query carries its peaks on to the next, but only these views take the flags.
inline constexpr std::array<std::string_view, 4> kViewsWithPeaks = {"roofline", "ps", "advise",
                                                                    "overview"};

struct Query {
  std::string view = "lp";
  bool is_view_open = false;  // None was named, so a profile that is no trace's picks its own.
  OutputFormat format = OutputFormat::kTable;
  std::string outfile;  // For `export` and for a tree's output.
  LoadOptions load;
  size_t threads = 0;  // 0 is every core.

  // What is selected. Flags such as -t and --step add terms to the filter.
  std::string filter;
  std::optional<int64_t> required_step;  // It is an error if the profile has no such step.
  bool python = false;
  bool job = false;  // The light log's samples of the whole job stand in for the traced steps.
  bool in_steps_only = false;  // No flag sets it: figures per step do.
  // What the user has asked for: figures per step, or totals. Null leaves each view its own way.
  std::optional<bool> wants_per_step;
  bool divides_by_steps = false;  // The interface sets it for a view that otherwise has totals.

  std::vector<Dimension> by = {Dimension::kNode};
  bool is_by_given = false;  // Otherwise a view may have a grouping of its own.
  std::optional<SortOrder> sort;
  bool reverse = false;
  size_t limit = 0;             // 0 is all.
  bool is_limit_given = false;  // Otherwise a view may have one of its own.
  TimeUnit time_unit = TimeUnit::kAuto;
  std::optional<Cost> cost;
  GivenPeaks peaks;

  // Each view's own.
  SourceOptions source;
  ModelOptions model;
  FlameOptions flame;
  TimelineOptions timeline;
  DiffOptions diff;
  WhatIfOptions whatif;
  TreeOptions tree;
  std::optional<SummarySection> section;
  std::string allocator;
  ExportOptions exporting;

  bool wants_totals() const { return wants_per_step == false; }

  // The critical path takes time to find, so it is found only when it is asked for.
  bool WantsCriticalPath() const {
    return cost == Cost::kCritical || (sort && sort->column == kCriticalColumn);
  }
};

}  // namespace oplens
