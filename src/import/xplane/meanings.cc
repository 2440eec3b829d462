#include "src/import/xplane/meanings.h"

#include <absl/container/flat_hash_set.h>

#include <map>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/device_calls.h"
#include "src/import/find_files.h"
#include "src/import/source_files.h"
#include "src/import/tensorflow/step.h"
#include "src/import/xplane/xla.h"

namespace oplens::xplane {
namespace {

using Part = Meaning::Part;

struct GraphOp {
  std::string node;
  std::string type;
};

std::optional<GraphOp> ParseGraphOp(std::string_view name) {
  static const RE2 kGraphOp(R"(([\w.][\w./>-]*):([A-Z_]\w*))");
  GraphOp op;
  return RE2::FullMatch(name, kGraphOp, &op.node, &op.type) ? std::optional(op) : std::nullopt;
}

class Interpreter {
 public:
  Interpreter(RawSpace& space, Import& import)
      : space_(space), import_(import), builder_(import.builder), programs_(space, import) {}

  Meaning MeaningOf(const Label& label) {
    const Line& line = space_.lines[label.line];
    Meaning meaning;
    meaning.site = {.node = label.name, .op_type = label.name};
    if (line.role == LineRole::kHostThread) {
      DescribeHostEvent(label, meaning);
    } else if (line.role == LineRole::kDeviceSteps) {
      meaning.is_step_marker = true;
      meaning.step_number = ParseInteger(
          builder_.text(label.Has(Stat::kStepNumber) ? label[Stat::kStepNumber] : label.name));
    } else {
      DescribeDeviceWork(label, line.role, meaning);
    }
    meaning.site.device = line.device;
    return meaning;
  }

  // XLA names a file by its path, and a Python frame by its base name. A recording has a copy of
  // each file that ran, so where only one has that name, the two are the same file.
  void CompleteFramePaths(std::vector<Meaning>& meanings) {
    std::map<std::string_view, StringId> path_of_name;
    absl::flat_hash_set<StackId> seen = {kNoStack};
    for (const Meaning& meaning : meanings) {
      for (StackId id = meaning.site.stack; seen.insert(id).second;
           id = builder_.frame(id).caller) {
        const StringId path = builder_.frame(id).file;
        if (import_.user_code.AuthorshipOf(path) == Authorship::kUser)
          path_of_name.emplace(BaseName(builder_.text(path)), path);
      }
    }
    for (Meaning& meaning : meanings) {
      const auto path = path_of_name.find(builder_.text(meaning.frame.file));
      if (path != path_of_name.end() && OwnFiles().at(std::string(path->first)) == 1)
        meaning.frame.file = path->second;
      if (meaning.frame.file != kNoString && !import_.user_code.Counts(meaning.frame.file))
        meaning.frame = {};
    }
  }

 private:
  void DescribeHostEvent(const Label& label, Meaning& meaning) {
    const std::string_view name = builder_.text(label.name);
    Site& site = meaning.site;
    meaning.is_execution = !name.starts_with("end: ");
    if (name.starts_with('$')) {
      DescribeFrame(name.substr(1), meaning);
    } else if (label.Has(Stat::kStepNumber) || label.Has(Stat::kFunctionCall)) {
      site.kind = Kind::kAnnotation;
      meaning.is_step_marker = site.marks_step = label.Has(Stat::kStepNumber);
      meaning.step_number = ParseInteger(builder_.text(label[Stat::kStepNumber]));
    } else if (label.Has(Stat::kCorrelation)) {
      site.kind = Kind::kRuntime;
      meaning.part = Part::kLaunch;
    } else if (label.Has(Stat::kHloOp)) {
      const XlaOp op = programs_.Describe(label, builder_.text(label[Stat::kHloOp]));
      site = op.site;
      site.kind = IsXlaCollective(op.opcode) ? Kind::kCollective : Kind::kOp;
    } else if (name.starts_with("Iterator::")) {
      site.op_type = builder_.Intern("Dataset");
      site.phase = Phase::kInput;
    } else if (const std::optional<GraphOp> op = ParseGraphOp(name)) {
      meaning.part = Part::kGraphOp;
      site.node = builder_.Intern(op->node);
      TakeTypeAndScope(*op, site);
    } else {
      DescribeRuntime(label, meaning);
    }
    if (site.kind == Kind::kRuntime && (name.starts_with("cu") || name.starts_with("hip")))
      site.call = CallNamed(name);
    meaning.is_overhead = name == "WARNING: CommandBuffer disabled when profiling";
    site.shapes = label[Stat::kShape];
  }

  void TakeTypeAndScope(const GraphOp& op, Site& site) {
    site.op_type = builder_.Intern(op.type);
    site.scope = builder_.Intern(DirName(op.node));
    site.phase = tensorflow::PhaseOfNode(op.node, op.type);
    site.fetches_input = tensorflow::FetchesInput(op.type);
  }

  void DescribeRuntime(const Label& label, Meaning& meaning) {
    const std::string_view name = builder_.text(label.name);
    meaning.site.kind = Kind::kRuntime;
    meaning.eager_op = label[Stat::kEagerOp];
    // In a tf.function the op only starts the fetch, and this waits for it on another thread.
    if (name.starts_with("IteratorGetNext") && name.ends_with("Op::DoCompute")) {
      meaning.site.phase = Phase::kInput;
      meaning.site.fetches_input = true;
    }
    if (name == "EagerExecute")
      meaning.part =
          builder_.text(label[Stat::kIsFunction]) == "0" ? Part::kEagerOp : Part::kEagerCall;
    if (meaning.part == Part::kEagerOp) {
      meaning.site.phase = tensorflow::PhaseOfNode("", builder_.text(meaning.eager_op));
      meaning.site.fetches_input = tensorflow::FetchesInput(builder_.text(meaning.eager_op));
    }
    if (name == "FunctionRun" && label.Has(Stat::kId)) meaning.part = Part::kFunctionRun;
    if (name == "ExecutorState::Process" && label.Has(Stat::kId))
      meaning.part = Part::kExecutorWork;
  }

  // `name` reads "FILE:LINE FUNCTION" or, for a built-in, "MODULE FUNCTION".
  void DescribeFrame(std::string_view name, Meaning& meaning) {
    static const RE2 kLocated(R"((.*):(\d{1,10}) \S*)");
    const StringId function = builder_.Intern(name.substr(name.rfind(' ') + 1));
    meaning.site = {.node = builder_.Intern(name), .op_type = function, .kind = Kind::kPython};
    std::string file;
    int64_t line = 0;
    if (RE2::FullMatch(name, kLocated, &file, &line) && OwnFiles().contains(file)) {
      meaning.frame = {.file = builder_.Intern(file),
                       .function = function,
                       .line = LineNumber(line),
                       .is_definition = true};
    }
  }

  // A frame has only its file's base name, which does not tell the user's code from a library's.
  // Each name has the number of a recording's copies that bear it.
  const std::map<std::string, int>& OwnFiles() {
    if (own_files_) return *own_files_;
    own_files_.emplace();
    std::vector<FoundFile> files = FindFiles(import_.load.source_folders, import_.work);
    for (const auto& [path, text] : *import_.load.archived_sources) files.push_back({path, {}, {}});
    for (const FoundFile& file : files) {
      const std::string_view below =
          std::string_view(file.path).substr(file.folder.value_or("").size());
      const bool is_installed = Contains(below, "site-packages/") || Contains(below, "lib/python3");
      if (!file.path.ends_with(".py") || is_installed) continue;
      (*own_files_)[std::string(BaseName(file.path))] += Contains(file.path, kSourceCopies) ? 1 : 0;
    }
    return *own_files_;
  }

  void DescribeDeviceWork(const Label& label, LineRole role, Meaning& meaning) {
    Site& site = meaning.site;
    XlaOp xla;
    if (role == LineRole::kTpuOps) {
      xla = programs_.Describe(
          label, builder_.text(label.display_name != kNoString ? label.display_name : label.name));
      site = xla.site;
      site.flops = AmountOf(label, Stat::kFlops);
    } else if (label.Has(Stat::kHloOp)) {
      xla = programs_.DescribeKernel(label);
      site = xla.site;
      site.node = label.name;
    } else if (const std::optional<GraphOp> op = ParseGraphOp(builder_.text(
                   label[label.Has(Stat::kTfOp) ? Stat::kTfOp : Stat::kOutermostLevel]))) {
      TakeTypeAndScope(*op, site);
    }

    site.kind =
        KindOfDeviceWork(builder_.text(label.name), xla.opcode,
                         label.Has(Stat::kMemcpyDetails) || label.Has(Stat::kMemsetDetails));
    site.on_accelerator = true;
    site.workload = builder_.Intern(WorkloadOf(label, site.kind, xla.opcode));
    meaning.is_execution = true;
  }

  int64_t AmountOf(const Label& label, Stat stat) const {
    return std::max<int64_t>(ParseScaled(builder_.text(label[stat]), 0).value_or(0), 0);
  }

  // A copy's event only starts or awaits it, so the event's length is not that of the work.
  Workload WorkloadOf(const Label& label, Kind kind, std::string_view opcode) {
    if (kind == Kind::kCollective && IsXlaCollective(opcode))
      return {.collective = builder_.Intern(opcode)};
    if (kind != Kind::kKernel) return {};
    const int64_t flops = AmountOf(label, Stat::kFlops);
    // XLA cannot see into a custom call, so there no flops means that they are unknown.
    return {.flops = flops,
            .bytes = AmountOf(label, Stat::kBytesAccessed),
            .may_be_compute_bound = flops > 0 || opcode.starts_with("custom-call")};
  }

  const RawSpace& space_;
  Import& import_;
  ShardBuilder& builder_;
  XlaPrograms programs_;
  std::optional<std::map<std::string, int>> own_files_;
};

}  // namespace

std::vector<Meaning> FindMeanings(RawSpace& space, Import& import) {
  Interpreter interpreter(space, import);
  std::vector<Meaning> meanings;
  meanings.reserve(space.labels.size());
  for (const Label& label : space.labels) {
    import.work.ThrowIfCancelled();
    meanings.push_back(interpreter.MeaningOf(label));
  }
  interpreter.CompleteFramePaths(meanings);
  return meanings;
}

}  // namespace oplens::xplane
