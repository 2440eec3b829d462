#include "src/export/plan.h"

#include <absl/container/flat_hash_set.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "analysis/base/error.h"
#include "analysis/measures/diff/comparison.h"
#include "analysis/measures/trees/tree_kinds.h"
#include "src/export/chrome/layouts.h"
#include "src/export/destination.h"
#include "src/export/print_table.h"
#include "src/export/stacks/folded.h"
#include "src/export/stacks/pprof.h"

namespace oplens {
namespace {

bool IsExport(const Query& query) { return FindView(query.view)->is_export; }

bool WritesPprof(const Query& query) {
  return IsExport(query) ? query.exporting.format == ExportFormat::kPprof
                         : query.tree.output == TreeOutput::kPprof;
}

bool WritesFilePerStep(const Query& query) {
  return TreeKindOf(query).is_of_inputs && query.tree.output == TreeOutput::kTimeline &&
         query.outfile != kStandardOutput;
}

std::string FileOfStep(const Query& query, int64_t step) {
  return fmt::format("{}_{}", query.outfile, step);
}

class OutputPlanner {
 public:
  explicit OutputPlanner(const ViewInput& input)
      : input_(input), query_(input.query), profile_(input.analyzer.profile()) {}

  OutputPlan Plan(const std::optional<RowsTarget>& rows) && {
    if (IsExport(query_)) {
      AddExport();
      return std::move(plan_);
    }
    const TreeOutput output = query_.tree.output;
    if (output == TreeOutput::kFile) AddRows(OutputFormat::kTable, {query_.outfile});
    if (output == TreeOutput::kTimeline) AddTimeline();
    if (output == TreeOutput::kPprof) AddCodePprof();
    if (rows && (output == TreeOutput::kStdout || query_.format != OutputFormat::kTable)) {
      AddRows(query_.format, *rows);
    } else if (output == TreeOutput::kNone) {
      RunView(query_);  // Its errors and its warnings are still wanted.
    }
    return std::move(plan_);
  }

 private:
  void Add(const std::string& path, Encoding encoding,
           std::function<void(Output&, const Work&)> write) {
    ProtectInputs(path, profile_);
    if (const Analyzer* before = input_.analyzer.baseline()) ProtectInputs(path, before->profile());
    plan_.documents.push_back({path, encoding, std::move(write)});
  }

  void AddOutfile(std::function<void(Output&, const Work&)> write) {
    const Encoding encoding =
        WritesPprof(query_) ? Encoding::kGzip : EncodingOfName(query_.outfile);
    Add(query_.outfile, encoding, std::move(write));
  }

  Table RunView(const Query& query) {
    Table table =
        FindView(query.view)->run({input_.analyzer, query, input_.work, input_.read_source});
    plan_.warnings = table.warnings;
    plan_.failed_gate = table.failed_gate;
    return table;
  }

  void AddRows(OutputFormat format, const RowsTarget& target) {
    // The table may point into its query.
    const auto query = std::make_shared<Query>(query_);
    query->format = format;
    Add(target.path, EncodingOfName(target.path),
        [query, table = RunView(*query), width = target.width](Output& output, const Work& work) {
          // Aligned text is measured before any of it is written, which can take long too.
          Table cancellable = table;
          cancellable.cell = [&](size_t row, size_t column) {
            work.ThrowIfCancelled();
            return table.cell(row, column);
          };
          PrintTable(cancellable, *query, width, output, work);
        });
  }

  void AddExport() {
    Selection selection = input_.analyzer.Select(query_, input_.work);
    std::vector<StackCost> costs = CostsByStack(input_.analyzer, selection, input_.work);
    if (costs.empty())
      plan_.warnings.emplace_back("the filter matches nothing, so the export is empty");

    if (query_.exporting.format == ExportFormat::kChrome) {
      if (profile_.is_sampled)
        throw InputError("a light log's samples have no timeline. Use --to pprof or --to folded");
      AddOutfile([&profile = profile_, chosen = std::move(selection), options = query_.exporting](
                     Output& output, const Work& work) {
        WriteChromeTrace(profile, chosen, options, work, output);
      });
      return;
    }
    AddOutfile([&profile = profile_, stacks = std::move(costs),
                write = WritesPprof(query_) ? WritePprof : WriteFolded](
                   Output& output, const Work&) { write(profile, stacks, output); });
  }

  void AddTimeline() {
    const std::shared_ptr<const Tree> tree =
        GrowTree(input_.analyzer, query_, Audience::kProgram, input_.work);
    if (TreeKindOf(query_).is_of_inputs) {
      AddRunsOf(*tree);
      return;
    }
    AddOutfile([&profile = profile_, tree, title = query_.view](Output& output, const Work&) {
      WriteFlameChart(profile, *tree, title, output);
    });
  }

  // The tree has applied the filter to its nodes, so all that is left of it is the choice of steps.
  Selection ExecutionsOf(const Tree& tree) {
    absl::flat_hash_set<std::string_view> displayed;
    for (const TreeRow& row : tree.rows) displayed.insert(row.name);
    Selection selection = input_.analyzer.Select(query_, input_.work);
    selection.scope.time_terms.clear();
    for (SiteId site = 0; site < profile_.sites.size(); ++site) {
      // A graph's names have no colon, so what follows one only tells an op's records apart.
      const std::string_view name = profile_.strings[profile_.sites[site].node];
      selection.sites[site] = displayed.contains(name.substr(0, name.find(':'))) ? 1 : 0;
    }
    return selection;
  }

  void AddRunsOf(const Tree& tree) {
    const auto selection = std::make_shared<const Selection>(ExecutionsOf(tree));
    const auto writer_of = [&](std::optional<int64_t> step) {
      return [&profile = profile_, selection, step](Output& output, const Work& work) {
        Selection part = *selection;
        for (SegmentId id = 0; id < profile.segments.size(); ++id) {
          if (step && profile.segments[id].step != step) part.scope.segments[id] = 0;
        }
        WriteChromeTrace(profile, part, {}, work, output);
      };
    };
    if (!WritesFilePerStep(query_)) {
      AddOutfile(writer_of(std::nullopt));
      return;
    }

    std::set<int64_t> steps;
    for (SegmentId id = 0; id < profile_.segments.size(); ++id) {
      const std::optional<int64_t> step = profile_.segments[id].step;
      if (step && selection->scope.segments[id] != 0) steps.insert(*step);
    }
    if (steps.empty())
      plan_.warnings.emplace_back("the filter matches no step, so no file is written");
    for (const int64_t step : steps)
      Add(FileOfStep(query_, step), Encoding::kPlain, writer_of(step));
  }

  void AddCodePprof() {
    AddOutfile([&profile = profile_, accounts = CountNodes(input_.analyzer, query_, input_.work),
                figure = query_.tree.selected_figures.front()](Output& output, const Work&) {
      WriteCodePprof(profile, accounts, figure, output);
    });
  }

  const ViewInput& input_;
  const Query& query_;
  const Profile& profile_;
  OutputPlan plan_;
};

void CheckTreeOutput(const Query& query) {
  const TreeOptions& tree = query.tree;
  if (tree.output == TreeOutput::kTimeline && TreeKindOf(query).is_list) {
    throw UsageError("--output: 'timeline' is not for op. Use it with graph, scope or code");
  }
  if (tree.output != TreeOutput::kPprof) return;
  if (!TreeKindOf(query).is_of_frames) {
    throw UsageError("--output: 'pprof' is for code only. See also: oplens export --to pprof");
  }
  if (tree.selected_figures.size() != 1 || !tree.selected_facts.empty()) {
    throw UsageError(
        "--output: 'pprof' takes exactly one --select figure, and the default is two. Give one, "
        "as in: --select micros");
  }
}

}  // namespace

bool WritesOutfile(const Query& query) {
  return IsExport(query) ||
         (query.tree.output != TreeOutput::kStdout && query.tree.output != TreeOutput::kNone);
}

void CheckOutputs(const Query& query) {
  if (IsExport(query) && !query.exporting.format) {
    throw UsageError("export needs --to chrome, --to pprof or --to folded");
  }
  if (IsExport(query) && query.outfile.empty()) {
    throw UsageError("export needs -O FILE, the file to write");
  }
  CheckTreeOutput(query);
  if (FindView(query.view)->compares()) DiffGrouping(query);  // It refuses what cannot be compared.
  if (WritesPprof(query) && query.outfile == kStandardOutput && isatty(STDOUT_FILENO) != 0) {
    throw UsageError("'-' is the terminal, and pprof's format is binary. Name a file");
  }
}

std::vector<std::string> OutfilesOf(const Query& query, const Profile& profile) {
  if (!WritesFilePerStep(query)) return {query.outfile};
  if (query.required_step) return {FileOfStep(query, *query.required_step)};
  const std::vector<int64_t> steps = profile.StepNumbers();
  std::vector<std::string> paths;
  paths.reserve(steps.size());
  for (const int64_t step : steps) paths.push_back(FileOfStep(query, step));
  return paths;
}

void OutputPlan::Write(const Work& work) const {
  for (const Document& document : documents) {
    WriteTo(document.path, document.encoding, work,
            [&](Output& output) { document.write(output, work); });
  }
}

void RefusePicture(const Query& query) {
  if (!FindView(query.view)->is_picture) return;
  throw UsageError(
      "{} is drawn in a terminal, and has no rows to write. For a file, see: oplens export --help",
      query.view);
}

OutputPlan PlanOutputs(const ViewInput& input, const std::optional<RowsTarget>& rows) {
  RefusePicture(input.query);
  CheckOutputs(input.query);
  return OutputPlanner(input).Plan(rows);
}

}  // namespace oplens
