#include "src/import/vocabularies/pytorch/compiled.h"

#include <ranges>

#include "analysis/text/strings.h"
#include "src/import/vocabularies/pytorch/formulas.h"
#include "src/import/vocabularies/pytorch/names.h"

namespace oplens::pytorch {

StackId ParseCompiledStack(std::string_view text, SymbolTable& symbols) {
  StackId stack = kNoStack;
  const std::vector<std::string_view> names = Split(text, '\n');
  for (const std::string_view name : std::views::reverse(names)) {
    Frame frame = FrameNamed(name, symbols);
    frame.caller = stack;
    if (frame.file != kNoString) stack = symbols.Intern(frame);
  }
  return stack;
}

Lender LenderOfWrappers(std::span<const std::vector<WrapperCall>> graphs) {
  SymbolTable symbols;
  std::vector<LaunchSeries> all;
  for (const std::vector<WrapperCall>& calls : graphs) {
    LaunchSeries& series = all.emplace_back();
    for (const WrapperCall& call : calls) {
      const StringId name = symbols.Intern(call.name);
      const Workload workload = {.family = WorkloadOfOp(call.name, {}, 0).family,
                                 .fused_lines = symbols.Intern(call.fused_lines)};
      const SiteId site = symbols.Intern(Site{.node = name,
                                              .op_type = name,
                                              .stack = ParseCompiledStack(call.stack, symbols),
                                              .workload = symbols.Intern(workload)});
      const auto place = static_cast<ExecId>(series.size());
      series.push_back(
          {place, site, site, workload.family == Category::kOther ? kNoSite : site, place, place});
    }
  }
  return {std::nullopt, std::move(symbols).Take(), std::move(all)};
}

}  // namespace oplens::pytorch
