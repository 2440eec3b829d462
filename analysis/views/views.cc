#include "analysis/views/views.h"

#include "analysis/measures/diff/comparison.h"
#include "analysis/measures/efficiency/roofline.h"
#include "analysis/measures/memory/live_groups.h"
#include "analysis/reports/reports.h"
#include "analysis/views/basis.h"

namespace oplens {

namespace {

ViewSpec TreeViewSpec(std::string_view name, std::string_view summary, std::string_view example) {
  ViewSpec view = {.name = name,
                   .summary = summary,
                   .example = example,
                   .run = PrintTree,
                   .figures = kPerStep,
                   .switches_figures = true};
  if (name != "graph") view.job_use = JobUse::kShown;
  for (const Option& option : TfprofOptions()) view.options.push_back(option.name);
  view.options.insert(view.options.end(), {"reverse", "time_unit"});
  return view;
}

// Every dimension that is one, which `exec` is not.
std::vector<Dimension> EveryGrouping() {
  std::vector<Dimension> groupings;
  for (const DimensionSpec& spec : Dimensions()) {
    if (spec.dimension != Dimension::kExec) groupings.push_back(spec.dimension);
  }
  return groupings;
}

}  // namespace

std::span<const ViewSpec> Views() {
  static const std::vector<ViewSpec> kViews = {
      {.name = "lp",
       .alias = "list_profile",
       .summary = "List the time taken, by node, op type, line, device and more",
       .example = "oplens lp logs/ --by op,line --filter 'conv|gemm !kind:runtime' --limit 20",
       .options = {"by", "sort_by", "top", "reverse", "device_name_filter", "node_name_filter",
                   "op_type_filter", "file_path_filter", "min_lineno", "max_lineno",
                   "execution_time", "op_time", "time_unit"},
       .run = ListProfile,
       .figures = kTotals,
       .switches_figures = true,
       .job_use = JobUse::kShown},
      {.name = "ps",
       .alias = "print_source",
       .operand = "FILE",
       .summary = "Print a source file with the cost of each line",
       .example = "oplens ps model.py logs/ --inclusive --step 3",
       .options = {"inclusive", "cost_type", "init_line", "device_name_filter", "node_name_filter",
                   "op_type_filter", "time_unit"},
       .run = PrintSource,
       .figures = kTotals,
       .switches_figures = true,
       .job_use = JobUse::kShown},
      TreeViewSpec("scope", "Print the tree of modules or name scopes, per step",
                   "oplens scope logs/ --max_depth 3 --select micros,float_ops"),
      TreeViewSpec("code", "Print the tree of calls, per step",
                   "oplens code logs/ --min_micros 1000"),
      TreeViewSpec("op", "Print the op types, per step",
                   "oplens op logs/ --order_by float_ops --select float_ops,micros"),
      TreeViewSpec("graph", "Print a TensorFlow graph as a tree of inputs",
                   "oplens graph logs/ --step 0 --output timeline:outfile=timeline.json"),
      {.name = "flame",
       .summary = "Draw a flame graph, in the interface",
       .example = "oplens flame logs/ --modules --cost_type device",
       .options = {"modules", "cost_type", "bytes", "callers"},
       .run = nullptr,
       .is_picture = true,
       .figures = kTotals,
       .switches_figures = true,
       .job_use = JobUse::kShown},
      {.name = "timeline",
       .summary = "Draw the threads and streams over time, in the interface",
       .example = "oplens timeline logs/ --filter gemm --slowest",
       .options = {"slowest"},
       .run = nullptr,
       .is_picture = true,
       .figures = "single events"},
      {.name = "memory",
       .summary = "List each allocator's peak, and what was live then",
       .example = "oplens memory logs/ --allocator gpu:0 --limit 20",
       .options = {"by", "allocator", "op_span", "time_unit"},
       .run = ReportMemory,
       .groupings = {kPlaceGroupings.begin(), kPlaceGroupings.end()},
       .figures = "at one moment"},
      {.name = "overview",
       .summary = "Show the run on one screen: steps, top ops and lines, memory, findings",
       .example = "oplens overview logs/",
       .options = {"time_unit"},
       .run = ReportOverview,
       .figures = kPerStep,
       .job_use = JobUse::kAlways},
      {.name = "advise",
       .summary = "Say what slows the steps, largest time at stake first",
       .example = "oplens advise logs/ --filter 'rank:0 step:3-5'",
       .options = {"time_unit"},
       .run = Advise,
       .figures = kPerStep,
       .job_use = JobUse::kAlways},
      {.name = "whatif",
       .summary = "Predict what a step would take if the selected work were faster, or gone",
       .example = "oplens whatif logs/ --filter 'kind:kernel gemm' --speedup 4",
       .options = {"by", "speedup", "remove", "time_unit"},
       .run = ReportWhatIf,
       .groupings = EveryGrouping(),
       .grouping =
           [](const Query& query) {
             return query.is_by_given ? query.by : std::vector{Dimension::kLine};
           },
       .figures = kPerStep},
      {.name = "steps",
       .summary = "Split each step into compute, communication, copies, input and idle",
       .example = "oplens steps logs/ --filter rank:0",
       .options = {"by", "time_unit"},
       .run = ReportSteps,
       .groupings = {Dimension::kDevice},
       .figures = "each step",
       .job_use = JobUse::kShown},
      {.name = "ranks",
       .summary = "Compare the ranks, and name the one that the others wait for",
       .example = "oplens ranks logs/",
       .options = {"time_unit"},
       .run = ReportRanks,
       .figures = kPerStep},
      {.name = "roofline",
       .summary = "Say how far each op is from the device's peaks, largest gain first",
       .example = "oplens roofline logs/ --by op,shape --filter category:gemm",
       .options = {"by", "time_unit"},
       .run = ReportRoofline,
       .groupings = EveryGrouping(),
       .grouping = RooflineGrouping,
       .figures = kTotals,
       .switches_figures = true},
      {.name = "collectives",
       .summary = "List the collectives, with their sizes, waits and bandwidths",
       .example = "oplens collectives logs/ --filter rank:0",
       .options = {"time_unit"},
       .run = ReportCollectives,
       .figures = kTotals,
       .switches_figures = true},
      {.name = "top",
       .summary = "Show a watched job live: each rank's state, steps, memory and hottest line",
       .example = "oplens top job/",
       .options = {"time_unit"},
       .run = ReportTop,
       .is_live = true,
       .figures = "now",
       .job_use = JobUse::kAlways},
      {.name = "hang",
       .summary = "Say which rank stopped a job, why, and on which line",
       .example = "oplens hang job/",
       .run = ReportHang,
       .job_use = JobUse::kAlways},
      {.name = "diff",
       .operand = kBaselineOperand,
       .summary = "Compare two runs, per step, and mark what is within noise",
       .example = "oplens diff before/ after/ --by line --fail_above 5%",
       .options = {"by", "cost_type", "total", "fail_above", "time_unit"},
       .run = ReportDiff,
       .grouping = DiffGrouping,
       .figures = kPerStep,
       .switches_figures = true,
       .job_use = JobUse::kShown},
      {.name = "summary",
       .summary = "Print statistics by node, by type and by step",
       .example = "oplens summary logs/ --section node_type",
       .options = {"section", "time_unit"},
       .run = Summarize,
       .figures = kPerStep},
      {.name = "model",
       .summary = "Infer the type and shape of each tensor in a graph",
       .example = "oplens model saved_model/ --debug",
       .options = {"debug", "assume_valid_feeds"},
       .run = ReportModel},
      {.name = "export",
       .summary = "Write what the filter selects, for a browser, pprof or a flame graph tool",
       .example = "oplens export logs/ --step 3 --to chrome -O step3.json.gz",
       .options = {"to", "outfile", "show_dataflow", "show_memory", "op_span"},
       .run = nullptr,
       .is_export = true,
       .job_use = JobUse::kShown},
      {.name = "info",
       .summary = "List the files read, what the profile has and lacks, and the notices",
       .example = "oplens info logs/",
       .run = DescribeProfile,
       .job_use = JobUse::kAlways},
  };
  return kViews;
}

std::string_view UsualView(const Profile& profile) {
  if (profile.is_watched) return "top";
  if (profile.Has(Feature::kTimings)) return {};
  if (!profile.flight_dumps.empty()) return "hang";
  if (std::ranges::any_of(profile.files,
                          [](const TraceFile& file) { return file.snapshot_entries.has_value(); }))
    return "memory";
  return {};
}

const ViewSpec* FindView(std::string_view name) {
  for (const ViewSpec& view : Views()) {
    if (!name.empty() && (view.name == name || view.alias == name)) return &view;
  }
  return nullptr;
}

std::vector<const Option*> ViewSpec::AllOptions() const {
  std::vector<const Option*> all;
  all.reserve(Options().size());
  std::vector<std::string_view> names = options;
  if (std::ranges::count(kViewsWithPeaks, name) > 0)
    names.insert(names.end(), {"peak_flops", "peak_bandwidth"});
  for (const std::string_view own : names) {
    all.push_back(&*std::ranges::find(Options(), own, &Option::name));
  }
  for (const Option& option : Options()) {
    if (option.common) all.push_back(&option);
  }
  return all;
}

}  // namespace oplens
