#include "analysis/reports/overview/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/rules.h"
#include "analysis/measures/steps/headline.h"
#include "analysis/measures/steps/step_bar.h"

#include "analysis/text/units.h"

namespace oplens {
namespace {

std::string NoProblem(const StepTimes& steps) {
  if (!steps.has_device || steps.length() == 0) return "No problem found.";
  const StepPart most =
      std::max({StepPart::kCompute, StepPart::kCommunication, StepPart::kCopies, StepPart::kInput,
                StepPart::kRest},
               [&](StepPart a, StepPart b) { return steps.part(a) < steps.part(b); });
  return fmt::format("No problem found. The step is {:.0f}% {}.",
                     Percent(steps.part(most), steps.length()), StepPartName(most, steps));
}

std::vector<LineFinding> LinesOf(const Profile& profile, const Findings& findings) {
  std::vector<LineFinding> lines;
  for (const Finding& finding : findings) {
    std::vector<StackId> stacks = finding.other_locations;
    stacks.push_back(finding.location);
    for (const StackId stack : stacks) {
      if (stack == kNoStack || finding.rule == kHotspot) continue;
      const Frame& frame = profile.stacks[stack];
      lines.push_back({std::string(profile.strings[frame.file]), frame.line, finding.rule,
                       finding.urgency, finding.message});
    }
  }
  return lines;
}

}  // namespace

RunVerdict JudgeRun(Analyzer& analyzer, const Query& query, const Work& work) {
  Query whole;
  whole.load = query.load;
  const Inquiry inquiry(analyzer, whole, work);
  const Findings findings = FindingsForPeople(inquiry);
  const auto is_problem = [](const Finding& each) { return each.urgency > Urgency::kInfo; };
  const StepTimes steps = TotalOfRanks(inquiry.Main().ranks);
  RunVerdict verdict = {
      .step_time = steps.mean_length(),
      .unit = MarksNoStep(analyzer.profile()) ? " long" : "/" + StepNoun(inquiry.kinds),
      .message = NoProblem(steps),
      .problems = static_cast<size_t>(std::ranges::count_if(findings, is_problem)),
      .lines = LinesOf(analyzer.profile(), findings)};
  if (!verdict.step_time && !inquiry.jobs.empty() && inquiry.jobs.front().Pace() > 0) {
    verdict.step_time = inquiry.jobs.front().Pace();
    verdict.unit = "/step";
  }
  if (findings.empty()) return verdict;

  // A doubt about the trace has its own place in the header, so it comes second to a problem.
  auto top = std::ranges::find_if(
      findings, [&](const Finding& each) { return is_problem(each) && !each.is_doubt; });
  if (top == findings.end()) top = findings.begin();
  const std::string message =
      top->step_kind == StepKind::kUnnamed
          ? top->message
          : fmt::format("In {} steps: {}", KindInProse(top->step_kind), top->message);
  verdict.message = is_problem(*top) ? message : verdict.message + " " + message;
  verdict.urgency = top->urgency;
  verdict.row = static_cast<size_t>(top - findings.begin());
  return verdict;
}

}  // namespace oplens
