#include "analysis/views/options.h"

#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "analysis/base/error.h"
#include "analysis/measures/trees/tree.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/rows/columns.h"
#include "analysis/query/tfdbg_flags.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "analysis/views/option_values.h"

namespace oplens {
namespace {

using namespace option_values;

Choices NamesOf(const auto& specs) {
  Choices names;
  for (const auto& spec : specs) names.emplace_back(spec.name);
  return names;
}

// Each list is in the order of its enum.
Choices FormatChoices() { return {"table", "csv", "json"}; }
Choices TimeUnitChoices() { return {"auto", "us", "ms", "s"}; }
Choices SectionChoices() { return {"run_order", "top_time", "top_memory", "node_type", "totals"}; }
Choices OpSpanChoices() { return {"schedule", "gpu", "all"}; }
Choices ExportChoices() { return {"chrome", "pprof", "folded"}; }
Choices DimensionChoices() { return NamesOf(Dimensions()); }

Choices CostChoices() {
  Choices names = NamesOf(Costs());
  names.emplace_back("bytes");
  return names;
}

void AddTerm(Query& query, Text term) { query.filter = WithTerm(query.filter, term); }

void AddFilter(Query& query, Text filter) {
  ParseFilter(filter);
  AddTerm(query, Trim(filter));
}

template <Field field>
void AddAnchored(Query& query, Text pattern) {
  AddTerm(query, AnchoredTerm(field, pattern));
}

void AddInterval(Query& query, Text figure, Text interval) {
  for (const std::string& term : IntervalTerms(figure, interval)) AddTerm(query, term);
}

void SetMinLine(Query& query, Text value) {
  if (Integer(value) > 0) AddTerm(query, fmt::format("line:{}-", Integer(value)));
}

void SetMaxLine(Query& query, Text value) {
  if (Integer(value) > 0) AddTerm(query, fmt::format("line:0-{}", Integer(value) - 1));
}

void SetStep(Query& query, Text value) {
  if (Integer(value) == -1 && IsTreeView(query.view)) return;  // tfprof's way to say all steps.
  query.required_step = Integer(value);
  query.filter = WithTerm(query.filter, ExactTerm(Field::kStep, Integer(value)));
}

void SetGrouping(Query& query, Text list) {
  query.by.clear();
  query.is_by_given = true;
  for (const Text name : Split(list, ',')) {
    const auto dimension = Choose<Dimension>(Trim(name), DimensionChoices());
    if (std::ranges::count(query.by, dimension) == 0) query.by.push_back(dimension);
  }
  if (query.by.size() > 1 && std::ranges::count(query.by, Dimension::kExec) > 0) {
    throw UsageError("'exec' lists single executions, so it goes alone, not in '{}'", list);
  }
}

template <bool descending>
void SetSort(Query& query, Text column) {
  query.sort = {std::string(FindColumn(column).heading.name), descending};
}

void SetLimit(Query& query, Text value) {
  query.limit = Amount(value);
  query.is_limit_given = true;
}

void AddLibrary(Query& query, Text pattern) {
  CompileRegex(pattern);
  query.load.library_patterns.emplace_back(pattern);
}

void AddCollective(Query& query, Text pattern) {
  CompileRegex(pattern);
  query.load.collective_patterns.emplace_back(pattern);
}

void SetStepMarker(Query& query, Text pattern) {
  if (pattern.empty()) throw UsageError("it needs a regex, such as '^iteration'");
  CompileRegex(pattern);
  query.load.step_marker = pattern;
}

void SetLinesFrom(Query& query, Text path) {
  if (path.empty() || path == "-") throw UsageError("it needs the path of a trace, or of a folder");
  query.load.lines_from = path;
}

// Bytes are no cost of an execution's, so only the views that read blocks can show them.
void SetCost(Query& query, Text value) {
  const bool is_bytes = value == "bytes";
  if (is_bytes && query.view != "ps" && query.view != "flame")
    throw UsageError("only ps and flame can show bytes. For a table, run: oplens memory --by line");
  query.source.by_bytes = is_bytes;
  query.flame.by_bytes |= is_bytes;
  if (!is_bytes) query.cost = Choose<Cost>(value, CostChoices());
}

void SetGate(Query& query, Text value) {
  constexpr int kDecimals = 6;
  constexpr double kScale = 1e6;
  const Text number = value.substr(0, value.size() - (value.ends_with('%') ? 1 : 0));
  const std::optional<int64_t> scaled = ParseScaled(number, kDecimals);
  if (!scaled || number.starts_with('-')) {
    throw UsageError("'{}' is not a percentage of 0 or more, such as 5%", value);
  }
  query.diff.fail_above = static_cast<double>(*scaled) / kScale;
}

double Rate(Text value, Text example) {
  constexpr double kLowest = 1e-30;  // These keep every figure finite.
  constexpr double kHighest = 1e30;
  double rate = 0;
  if (!absl::SimpleAtod(std::string(value), &rate) || std::isnan(rate) || rate < kLowest ||
      rate > kHighest)
    throw UsageError("'{}' is not a number above 0, such as {}", value, example);
  return rate;
}

void RequireOneChange(const Query& query) {
  if (query.whatif.speedup && query.whatif.removes)
    throw UsageError("--speedup and --remove are two experiments, so give only one");
}

void SetSpeedup(Query& query, Text value) {
  constexpr double kSlowest = 1e-3;
  query.whatif.speedup =
      Rate(value.substr(0, value.size() - (value.ends_with('x') ? 1 : 0)), "2 or 1.5");
  if (query.whatif.speedup < kSlowest)
    throw UsageError("'{}' is under the least speedup, {}", value, kSlowest);
  RequireOneChange(query);
}

void SetRemoval(Query& query, Text /*value*/) {
  query.whatif.removes = true;
  RequireOneChange(query);
}

std::vector<Option> MainOptions() {
  return {
      {.name = "by",
       .value = "KEY,...",
       .help = "Group by these keys; node by default, op in diff, line in whatif, and op,shape in "
               "roofline. In "
               "steps, only device. In memory, line, function or file",
       .apply = SetGrouping,
       .choices = DimensionChoices},
      {.name = "sort_by",
       .letter = 's',
       .value = "COLUMN",
       .help = "Sort, smallest first",
       .apply = SetSort<false>,
       .choices = SortKeys},
      {.name = "top",
       .value = "COLUMN",
       .help = "Sort, largest first; op_ns by default",
       .apply = SetSort<true>,
       .choices = SortKeys},
      {.name = "reverse",
       .letter = 'r',
       .help = "Reverse the order",
       .apply = [](Query& query, Text) { query.reverse = true; }},
      {.name = "device_name_filter",
       .letter = 'd',
       .value = "RE",
       .help = "Keep devices whose name starts with a match",
       .apply = AddAnchored<Field::kDevice>},
      {.name = "node_name_filter",
       .letter = 'n',
       .value = "RE",
       .help = "Keep nodes whose name starts with a match",
       .apply = AddAnchored<Field::kNode>},
      {.name = "op_type_filter",
       .letter = 't',
       .value = "RE",
       .help = "Keep op types that start with a match",
       .apply = AddAnchored<Field::kOpType>},
      {.name = "file_path_filter",
       .letter = 'f',
       .value = "RE",
       .help = "Keep source paths that start with a match",
       .apply = AddAnchored<Field::kFile>},
      {.name = "min_lineno", .value = "N", .help = "Keep lines from N on", .apply = SetMinLine},
      {.name = "max_lineno", .value = "N", .help = "Keep lines before N", .apply = SetMaxLine},
      {.name = "execution_time",
       .letter = 'e',
       .value = "INTERVAL",
       .help = "Keep executions by exec_ns: '>1ms', '[10us,2ms)'",
       .apply = [](Query& query, Text value) { AddInterval(query, "exec", value); }},
      {.name = "op_time",
       .letter = 'o',
       .value = "INTERVAL",
       .help = "Keep executions by op_ns",
       .apply = [](Query& query, Text value) { AddInterval(query, "time", value); }},
      {.name = "time_unit",
       .value = "UNIT",
       .help = "The unit of times in a table",
       .apply = [](Query& query,
                   Text value) { query.time_unit = Choose<TimeUnit>(value, TimeUnitChoices()); },
       .choices = TimeUnitChoices},
      {.name = "speedup",
       .value = "X",
       .help = "Make the selected work X times as fast; 2 by default",
       .apply = SetSpeedup},
      {.name = "remove",
       .help = "Make it take no time, and end the host's selected waits",
       .apply = SetRemoval},
      {.name = "inclusive",
       .help = "Also count what each line calls, as total_ns",
       .apply = [](Query& query, Text) { query.source.inclusive = true; }},
      {.name = "cost_type",
       .value = "COST",
       .help = "The figure to show",
       .apply = SetCost,
       .choices = CostChoices},
      {.name = "init_line",
       .value = "N",
       .help = "In the interface, start at line N",
       .apply = [](Query& query, Text value) { query.source.initial_line = Integer(value); }},

      {.name = "section",
       .value = "NAME",
       .help = "Print one section; top_time in CSV and JSON by default",
       .apply = [](Query& query,
                   Text value) { query.section = Choose<SummarySection>(value, SectionChoices()); },
       .choices = SectionChoices},
      {.name = "allocator",
       .value = "NAME",
       .help = "List the blocks that are live at this allocator's peak",
       .apply = [](Query& query, Text name) { query.allocator = name; }},
      {.name = "op_span",
       .value = "SPAN",
       .help = "For a RunMetadata: a GPU op spans its launch, its kernels or both",
       .apply = [](Query& query,
                   Text value) { query.load.op_span = Choose<OpSpan>(value, OpSpanChoices()); },
       .choices = OpSpanChoices},
      {.name = "to",
       .value = "FORMAT",
       .help = "The format to write",
       .apply =
           [](Query& query, Text value) {
             query.exporting.format = Choose<ExportFormat>(value, ExportChoices());
           },
       .choices = ExportChoices},
      {.name = "outfile",
       .letter = 'O',
       .value = "FILE",
       .help = "The file to write: gzipped if it ends in .gz, and - for standard output",
       .apply = [](Query& query, Text path) { query.outfile = path; }},
      {.name = "show_dataflow",
       .value = kTruthValue,
       .help = "For a RunMetadata: draw arrows for tensors; true by default",
       .apply = [](Query& query, Text value) { query.exporting.show_dataflow = Truth(value); }},
      {.name = "show_memory",
       .value = kTruthValue,
       .help = "For a RunMetadata: add tensors and allocators",
       .apply = [](Query& query, Text value) { query.exporting.show_memory = Truth(value); }},
      {.name = "debug",
       .value = kTruthValue,
       .help = "Also list the inputs whose values are known",
       .apply = [](Query& query, Text value) { query.model.debug = Truth(value); }},
      {.name = "assume_valid_feeds",
       .value = kTruthValue,
       .help = "Trust the placeholders' shapes; true by default",
       .apply = [](Query& query, Text value) { query.model.assume_valid_feeds = Truth(value); }},
      {.name = "modules",
       .help = "Draw the tree of modules or scopes, not of calls",
       .apply = [](Query& query, Text) { query.flame.by_scope = true; }},
      {.name = "bytes",
       .help = "Measure the bytes allocated, not time",
       .apply = [](Query& query, Text) { query.flame.by_bytes = true; }},
      {.name = "slowest",
       .help = "Start at the slowest execution that the filter keeps",
       .apply = [](Query& query, Text) { query.timeline.starts_at_slowest = true; }},
      {.name = "total",
       .help = "Compare totals, not figures per step",
       .apply = [](Query& query, Text) { query.wants_per_step = false; }},
      {.name = "fail_above",
       .value = "PERCENT",
       .help = "Exit 3 if the mean step time grew by more than this, and beyond noise",
       .apply = SetGate},
      {.name = "peak_flops",
       .value = "RATE",
       .help = "The device's flops a second, for every type: 989e12",
       .apply = [](Query& query, Text value) { query.peaks.flops = Rate(value, "989e12"); }},
      {.name = "peak_bandwidth",
       .value = "RATE",
       .help = "Its memory's bytes a second: 3.35e12",
       .apply = [](Query& query, Text value) { query.peaks.bandwidth = Rate(value, "3.35e12"); }},
      {.name = "filter",
       .value = "TERMS",
       .help = "Keep what matches every term: 'conv !kind:runtime'",
       .apply = AddFilter,
       .common = true},
      {.name = "step",
       .value = "N",
       .help = "Keep one step",
       .apply = SetStep,
       .common = true,
       .single_dash = true},
      {.name = "limit",
       .value = "N",
       .help = "Show the first N rows; 0 shows all",
       .apply = SetLimit,
       .common = true},
      {.name = "python",
       .help = "Show Python frames as rows",
       .apply = [](Query& query, Text) { query.python = true; },
       .common = true},
      {.name = "job",
       .help = "Show the whole job, from its light log, in place of the traced steps",
       .apply = [](Query& query, Text) { query.job = true; },
       .common = true},
      {.name = "source",
       .value = "DIR",
       .help = "Look for source files in DIR",
       .apply = [](Query& query, Text folder) { query.load.source_folders.emplace_back(folder); },
       .common = true},
      {.name = "library",
       .value = "RE",
       .help = "Charge code in matching paths to its caller",
       .apply = AddLibrary,
       .common = true},
      {.name = "collective",
       .value = "RE",
       .help = "Count kernels whose name or op matches as communication",
       .apply = AddCollective,
       .common = true},
      {.name = "step_marker",
       .value = "RE",
       .help = "Make a step of each host event or Python function whose name matches, or with "
               "'none', of the whole recording",
       .apply = SetStepMarker,
       .common = true},
      {.name = "lines_from",
       .value = "TRACE",
       .help = "Give the kernels that graphs replay the ops and lines of a trace without graphs",
       .apply = SetLinesFrom,
       .common = true},
      {.name = "run",
       .value = "NAME",
       .help = "Read this run of a log folder; the last by default",
       .apply = [](Query& query, Text name) { query.load.run = name; },
       .common = true},
      {.name = "format",
       .value = "FORMAT",
       .help = "How to print the rows",
       .apply = [](Query& query,
                   Text value) { query.format = Choose<OutputFormat>(value, FormatChoices()); },
       .choices = FormatChoices,
       .common = true},
      {.name = "threads",
       .value = "N",
       .help = "Use at most N cores; 0 uses all",
       .apply = [](Query& query, Text value) { query.threads = Amount(value); },
       .common = true},
  };
}

}  // namespace

std::span<const Option> Options() {
  static const std::vector<Option> kOptions = [] {
    std::vector<Option> options = MainOptions();
    std::ranges::copy(TfprofOptions(), std::back_inserter(options));
    return options;
  }();
  return kOptions;
}

}  // namespace oplens
