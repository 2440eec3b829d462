#include "src/import/nsight/meanings.h"

#include <re2/re2.h>

#include <fmt/ranges.h>

#include "analysis/text/strings.h"
#include "src/import/chrome/kineto/collectives.h"
#include "src/import/chrome/kineto/flops.h"
#include "src/import/chrome/kineto/formulas.h"
#include "src/import/chrome/kineto/meanings.h"
#include "src/import/device_calls.h"
#include "src/import/nsight/range_text.h"

namespace oplens::nsight {
namespace {

constexpr std::string_view kUnnamed = "[unnamed]";

std::string Without(const RE2& ending, std::string_view text) {
  std::string rest(text);
  RE2::Replace(&rest, ending, "");
  return rest;
}

class HostDescriber {
 public:
  HostDescriber(const RawExport& raw, const Process& process, ShardBuilder& builder)
      : raw_(raw), process_(process), builder_(builder), host_(builder.Intern("cpu")) {}

  HostMeanings Describe() && {
    for (const RangeLabel& label : process_.ranges.labels()) AddRange(label);
    for (const CallLabel& label : process_.calls.labels()) AddCall(label);
    return std::move(meanings_);
  }

 private:
  HostMeaning& AddMeaning(std::string_view name, Kind kind, int64_t thread, bool is_async) {
    const StringId node = builder_.Intern(name.empty() ? kUnnamed : name);
    return meanings_.of_label.emplace_back(
        HostMeaning{.site = {.node = node, .op_type = node, .device = host_, .kind = kind},
                    .lane = LaneOf(thread, is_async),
                    .is_async = is_async});
  }

  // What does not nest gets a lane apart from its thread's.
  LaneId LaneOf(int64_t thread, bool is_async) {
    const auto [entry, is_new] = lanes_.try_emplace({thread, is_async});
    if (!is_new) return entry->second;
    const auto named = process_.thread_names.find(thread);
    const std::string_view name =
        named == process_.thread_names.end() ? "" : raw_.Text(named->second);
    std::string label = fmt::format("thread {}", LocalPart(thread));
    if (!name.empty()) label += fmt::format(" ({})", name);
    entry->second = builder_.AddLane({host_, builder_.Intern(label)});
    meanings_.runs_backward.push_back(!is_async && name.starts_with("pt_autograd"));
    if (!is_async && LocalPart(thread) == LocalPart(process_.id))
      meanings_.main_lane = entry->second;
    return entry->second;
  }

  void AddRange(const RangeLabel& label) {
    using Sort = RangeText::Sort;
    const RangeText text = ParseRangeText(raw_.TextOf(label));
    const std::string_view bare_name = text.name.empty() ? kUnnamed : text.name;
    std::string name(bare_name);
    if (const auto domain = process_.domains.find(label.domain);
        text.sort == Sort::kPlain && domain != process_.domains.end())
      name.insert(0, fmt::format("{}:", raw_.TextOf(domain->second)));

    const bool is_async = label.is_async != 0;
    HostMeaning& meaning =
        AddMeaning(name, is_async ? Kind::kAnnotation : text.kind, label.thread, is_async);
    meaning.is_module = text.sort == Sort::kModule;
    if (meaning.site.kind == Kind::kAnnotation) {
      meaning.bare_name = builder_.Intern(bare_name);
      meaning.scope_part = meaning.site.node;
    }
    if (text.sort == Sort::kThunk) {
      DescribeThunk(text, meaning);
    } else {
      DescribeAsPyTorchs(text, meaning.site);
    }
  }

  void DescribeThunk(const RangeText& text, HostMeaning& meaning) {
    static const RE2 kNumbers(R"((\.\d+)+$)");
    meaning.is_thunk = true;
    meaning.site.op_type = builder_.Intern(Without(kNumbers, text.name));
    meaning.scope_part = builder_.Intern(text.path);
    if (Contains(text.path, "transpose(")) meaning.site.phase = Phase::kBackward;
  }

  void DescribeAsPyTorchs(const RangeText& text, Site& site) {
    site.phase = chrome::PhaseStartedBy(text.name);
    site.fetches_input = site.phase == Phase::kInput;
    site.shapes = builder_.Intern(text.shapes);
    if (chrome::EnqueuesCollective(text.name))
      site.workload = builder_.Intern(Workload{.collective = site.node});
    if (site.kind != Kind::kOp) return;
    site.flops = chrome::FlopsOf(text.name, text.shapes, "");
    site.workload = builder_.Intern(chrome::WorkloadOfOp(text.name, {text.shapes}, 0));
  }

  void AddCall(const CallLabel& label) {
    static const RE2 kVersion(R"(_v\d{4,}$)");
    const std::string name = Without(kVersion, raw_.Text(label.name_id));
    AddMeaning(name, Kind::kRuntime, label.thread, false).site.call = CallNamed(name);
  }

  const RawExport& raw_;
  const Process& process_;
  ShardBuilder& builder_;
  StringId host_;
  HostMeanings meanings_;
  absl::flat_hash_map<std::pair<int64_t, bool>, LaneId> lanes_;
};

std::string_view NameIn(std::span<const std::string_view> names, int64_t number) {
  return number >= 0 && number < std::ssize(names) ? names[number] : "Unknown";
}

// They are named as in PyTorch's traces, so that the same rules and filters apply.
std::string NameOfWork(const RawExport& raw, const WorkLabel& label) {
  static constexpr auto kCopies =
      std::to_array<std::string_view>({"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD",
                                       "DtoA", "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"});
  static constexpr auto kMemories = std::to_array<std::string_view>(
      {"Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"});
  switch (label.table) {
    case WorkLabel::Table::kCopy:
      return fmt::format("Memcpy {} ({} -> {})", NameIn(kCopies, label.subject),
                         NameIn(kMemories, label.source), NameIn(kMemories, label.target));
    case WorkLabel::Table::kFill:
      return fmt::format("Memset ({})", NameIn(kMemories, label.target));
    case WorkLabel::Table::kGraph:
      return label.subject == kNull ? "CUDA graph" : fmt::format("CUDA graph {}", label.subject);
    default:
      return std::string(raw.Text(label.subject).empty() ? kUnnamed : raw.Text(label.subject));
  }
}

Workload WorkloadOfLabel(const WorkLabel& label, ShardBuilder& builder) {
  const auto amount = [](int64_t number) {
    return number >= 0 && number <= kMaxMagnitude ? std::optional(number) : std::nullopt;
  };
  const auto sides = [&](const std::array<int64_t, 3>& numbers) {
    return std::ranges::min(numbers) > 0
               ? builder.Intern(fmt::format("[{}]", fmt::join(numbers, ",")))
               : kNoString;
  };
  return {.grid = sides(label.grid),
          .block = sides(label.block),
          .registers = amount(label.registers),
          .moved_bytes = amount(label.bytes)};
}

}  // namespace

HostMeanings DescribeHostLabels(const RawExport& raw, const Process& process,
                                ShardBuilder& builder) {
  return HostDescriber(raw, process, builder).Describe();
}

std::vector<WorkKind> DescribeWorkLabels(const RawExport& raw, const Process& process,
                                         ShardBuilder& builder) {
  using enum WorkLabel::Table;
  std::vector<WorkKind> kinds;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, LaneId> lanes;
  for (const WorkLabel& label : process.work.labels()) {
    const StringId name = builder.Intern(NameOfWork(raw, label));
    const StringId device = builder.Intern(GpuName(label.device));
    const auto [lane, is_new] = lanes.try_emplace({label.device, label.stream});
    if (is_new)
      lane->second =
          builder.AddLane({device, builder.Intern(fmt::format("stream {}", label.stream))});
    const bool moves_bytes = label.table == kCopy || label.table == kFill;
    kinds.push_back({.site = {.node = name,
                              .op_type = name,
                              .device = device,
                              .workload = builder.Intern(WorkloadOfLabel(label, builder)),
                              .kind = moves_bytes ? Kind::kMemcpy : Kind::kKernel,
                              .on_accelerator = true},
                     .lane = lane->second,
                     .has_correlation = true});
  }
  return kinds;
}

std::optional<MarkerName> AsUsualMarker(std::string_view bare_name) {
  static const RE2 kNumbered(R"((?i)(?:^|[^a-z]|profiler)(?:step|iter|iteration)[ _#:=-]*(\d+)$)");
  static const RE2 kUnnumbered(R"((?i)^(?:train(?:ing)?[ _-]?step|iter|iteration)$)");
  static const RE2 kOptimizers("(?i)optim");
  if (RE2::PartialMatch(bare_name, kOptimizers)) return std::nullopt;
  const std::optional<MarkerName> numbered = MatchMarker(kNumbered, bare_name);
  return numbered ? numbered : MatchMarker(kUnnumbered, bare_name);
}

bool HasUsualMarker(const RawExport& raw, const Process& process) {
  return std::ranges::any_of(process.ranges.labels(), [&](const RangeLabel& label) {
    const RangeText text = ParseRangeText(raw.TextOf(label));
    return text.kind == Kind::kAnnotation && AsUsualMarker(text.name);
  });
}

}  // namespace oplens::nsight
