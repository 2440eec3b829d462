#include "analysis/reports/overview/overview_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/advice/rules.h"
#include "analysis/measures/job/job_bar.h"
#include "analysis/measures/job/job_chart.h"
#include "analysis/measures/memory/out_of_memory.h"
#include "analysis/measures/steps/headline.h"
#include "analysis/measures/steps/step_bar.h"
#include "analysis/query/derived.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/query/source/places.h"
#include "analysis/text/display.h"
#include "analysis/text/short_names.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

using OverviewLines = std::vector<OverviewLine>;

class OverviewTypesetter {
 public:
  OverviewTypesetter(const Overview& overview, int width)
      : overview_(overview),
        profile_(overview.profile),
        room_(std::max(width - kLabelWidth, 1)),
        findings_(OnceForEachRule(overview.findings)) {}

  OverviewLines Typeset(int height) && {
    AddRun();
    has_hang_ = AddLeading(Finding::Priority::kHang, "Hang");
    has_doubt_ = AddLeading(Finding::Priority::kDoubt, "Doubt");
    AddWallTime();
    AddJob();
    AddSteps();
    AddCategories();
    AddCompute();
    AddRanks();
    AddMemory();
    if (!profile_.Has(Feature::kTimings)) {
      // The lines on memory have told of a failure already.
      const auto is_news = [](const Finding& each) { return !each.ends_job; };
      if (overview_.job || !profile_.flight_dumps.empty() ||
          std::ranges::any_of(findings_, is_news))
        AddFindings(FindingLines(height - static_cast<int>(lines_.size()) - 1));
      return std::move(lines_);
    }

    constexpr int kHeightForPath = 18;
    if (!overview_.critical.empty() && height >= kHeightForPath) {
      Add("Critical", CriticalHeading(), overview_.critical_listing);
      AddGroups(overview_.critical, overview_.critical.size());
    }

    // The findings may have half of what the three headings leave, and more if the lists are short.
    constexpr int kHeadings = 3;
    const int spare = height - static_cast<int>(lines_.size()) - kHeadings;
    const auto listed = static_cast<int>(overview_.ops.size() + overview_.places.size());
    const OverviewLines findings = FindingLines(std::max({spare / 2, spare - listed, 1}));
    const auto rows = static_cast<size_t>(std::max<int64_t>(spare - std::ssize(findings), 2));
    const size_t place_rows = std::min(rows / 2, overview_.places.size());

    AddHeading("Ops", Dimension::kOp, overview_.ops, ThreadsHint());
    AddGroups(overview_.ops, rows - place_rows);
    AddHeading(PlacesLabel(), overview_.place_dimension, overview_.places, overview_.python_hint);
    AddGroups(overview_.places, place_rows);
    AddFindings(findings);
    return std::move(lines_);
  }

 private:
  static constexpr int kLabelWidth = 10;
  static constexpr int kWidestBar = 100;

  void AddFindings(const OverviewLines& findings) {
    const size_t count = findings_.size();
    Add("Findings",
        count > 0    ? CountOf(count, "problem") + (has_hang_    ? ", besides the hang above"
                                                    : has_doubt_ ? ", besides the doubt above"
                                                                 : "")
        : has_hang_  ? "none besides the hang above"
        : has_doubt_ ? "none, in what the trace does show"
                     : "none: no wait, stall or shortage passed its threshold",
        To("advise"));
    lines_.insert(lines_.end(), findings.begin(), findings.end());
  }

  Query To(std::string_view view) const { return Switched(overview_.query, view); }
  std::string Time(Nanos time) const { return FormatTime(time, overview_.query.time_unit); }

  OverviewLine LineOf(std::string_view label, std::string_view text, Query leads_to) const {
    return {PadRight(label, kLabelWidth), ElideEnd(Printable(text), room_), std::move(leads_to)};
  }
  void Add(std::string_view label, std::string_view text, Query leads_to) {
    lines_.push_back(LineOf(label, text, std::move(leads_to)));
  }

  void AddRun() {
    std::vector<std::string> facts = Headline(profile_);
    if (!profile_.StepNumbers().empty()) facts.pop_back();  // It has a line of its own.
    if (profile_.Has(Feature::kTimings))
      facts.push_back(CountOf(profile_.execution_count, "execution"));
    const std::string about = Join(facts, ", ");
    const std::string paths = Printable(Join(profile_.paths, " "));
    constexpr int kLeastPathWidth = 8;
    const std::string name = ElideStart(paths, std::max(room_ - Width(about) - 2, kLeastPathWidth));
    Add("Run", name + (name.empty() || about.empty() ? "" : ": ") + about, To("info"));
  }

  // A hang, and what the trace lacks, come before any figure. False if there is none.
  bool AddLeading(Finding::Priority priority, std::string_view label) {
    if (findings_.empty() || findings_.front().priority() != priority) return false;
    constexpr int kMostLines = 3;
    const size_t first = lines_.size();
    AddFinding(findings_.front(), kMostLines, lines_);
    lines_[first].label = PadRight(label, kLabelWidth);
    findings_.erase(findings_.begin());
    return true;
  }

  // Empty for marked steps that all count.
  std::string StepsInProse() const {
    std::vector<std::string> aside;
    if (overview_.start_up_steps > 0)
      aside.push_back(fmt::format("{} start-up", overview_.start_up_steps));
    if (overview_.partial_steps > 0)
      aside.push_back(fmt::format("{} partial", overview_.partial_steps));
    std::vector<std::string> parts;
    for (const FoundBy way : {FoundBy::kLandmark, FoundBy::kRepetition}) {
      if (parts.empty() && profile_.HasStep(way))
        parts.push_back(fmt::format("found by {} (see --step_marker)", NameOf(way)));
    }
    if (!aside.empty()) parts.push_back(Join(aside, " and ") + " left out");
    return Join(parts, "; ");
  }

  void AddKinds() {
    std::string_view label = "Steps";
    if (const std::string prose = StepsInProse(); !prose.empty())
      Add(std::exchange(label, ""), prose, To("steps"));
    const std::vector<KindSteps>& kinds = overview_.kinds;
    if (kinds.size() == 1 && kinds.front().tokens == 0) return;
    Nanos whole = 0;
    int name_width = 0;
    int count_width = 0;
    int time_width = 0;
    for (const KindSteps& each : kinds) {
      whole += each.total.length();
      name_width = std::max(name_width, Width(KindInProse(each.kind)));
      count_width = std::max(count_width, Width(FormatCount(each.count)));
      time_width = std::max(time_width, Width(Time(each.mean())));
    }
    for (const KindSteps& each : kinds) {
      std::string text =
          fmt::format("{} {} x {} {:4.0f}%", PadRight(KindInProse(each.kind), name_width),
                      PadLeft(FormatCount(each.count), count_width),
                      PadLeft(Time(each.mean()), time_width), Percent(each.total.length(), whole));
      if (const std::optional<double> rate = each.TokensPerSecond()) {
        text += fmt::format("  {} a token, {} tokens/s", Time(each.TimePerToken().value_or(0)),
                            *rate < 100 ? fmt::format("{:.1f}", *rate)
                                        : FormatCount(std::llround(std::min(*rate, 1e18))));
      }
      Add(std::exchange(label, ""), text,
          Narrowed(To("overview"), Field::kStepKind, TextOrNull(NameOf(each.kind))));
    }
  }

  void AddSteps() {
    const StepTimes& steps = overview_.steps;
    if (steps.count() == 0) return;
    std::string text = Time(steps.PerStep(steps.length()));
    if (Time(overview_.shortest_step) != Time(overview_.longest_step)) {
      text += fmt::format(" on average, from {} to {}", Time(overview_.shortest_step),
                          Time(overview_.longest_step));
    }
    if (profile_.HasStep(FoundBy::kNone))
      text += ": the whole recording, since no steps were marked or found";
    if (overview_.kinds.size() > 1)
      text = fmt::format("{}: {}", KindInProse(overview_.kinds.front().kind), text);
    AddKinds();
    Add("Step", text, To("steps"));
    Add("", StepBar(steps, std::min(room_, kWidestBar)), To("steps"));
    for (const std::string& line : LegendLines(StepLegend(steps))) Add("", line, To("steps"));
  }

  // The largest get a shade each, for as long as the legend fits one line.
  void AddCategories() {
    const std::vector<TopGroup>& groups = overview_.categories;
    Nanos whole = 0;
    for (const TopGroup& group : groups) whole += group.per_step;
    if (whole == 0) return;
    std::vector<BarPart> parts;
    BarPart rest = {kStepPartMarks.back(), "rest"};
    for (const TopGroup& group : groups) {
      if (parts.size() + 1 < kStepPartMarks.size()) {
        parts.push_back({kStepPartMarks.at(parts.size()), group.name, group.per_step});
      } else {
        rest.time += group.per_step;
      }
    }
    parts.push_back(rest);
    while (parts.size() > 2 && Width(LegendOf(parts, whole)) > room_) {
      parts.back().time += parts.end()[-2].time;
      parts.erase(parts.end() - 2);
    }
    const Query by_category = Listed(overview_.judged, Dimension::kCategory);
    const std::string total = Time(whole) + " ";
    Add("Device", total + StackedBar(parts, whole, std::min(room_, kWidestBar) - Width(total)),
        by_category);
    Add("", LegendOf(parts, whole), by_category);
  }

  // A part's name and its share stay on one line.
  std::vector<std::string> LegendLines(std::string legend) const {
    std::vector<std::string> lines = {std::move(legend)};
    while (Width(lines.back()) > room_) {
      std::string& line = lines.back();
      size_t cut = line.rfind("  ");
      while (cut != kNowhere && cut > 0 && Width(line.substr(0, cut)) > room_)
        cut = line.rfind("  ", cut - 1);
      if (cut == kNowhere || cut == 0) break;
      std::string rest = line.substr(cut + 2);
      line.resize(cut);
      lines.push_back(std::move(rest));
    }
    return lines;
  }

  void AddWallTime() {
    if (!overview_.wall || !overview_.job) return;
    const std::string total = Time(TotalOf(*overview_.wall)) + " ";
    const Query by_phase = overview_.InJob("lp");
    Add("Wall", total + JobBar(*overview_.wall, std::min(room_, kWidestBar) - Width(total)),
        by_phase);
    for (const std::string& line : LegendLines(JobLegend(*overview_.wall, *overview_.job->log)))
      Add("", line, by_phase);
  }

  void AddJob() {
    if (!overview_.job) return;
    constexpr int kNarrowestChart = 12;
    const std::string words = JobInProse(*overview_.job, overview_.query.time_unit);
    const int width = std::max(room_ - Width(words) - 1, kNarrowestChart);
    Add("Job", fmt::format("{} {}", JobChart(overview_.job->log->step_groups, width), words),
        overview_.InJob("steps"));
  }

  void AddCompute() {
    if (!profile_.Has(Feature::kDeviceTime)) return;
    const std::optional<ComputeRate>& compute = overview_.compute;
    if (!compute) {
      if (std::ranges::any_of(
              profile_.workloads,
              [](const Workload& each) { return each.family != Category::kOther; }) &&
          !profile_.Has(Feature::kShapes))
        Add("Compute", "unknown: record with record_shapes=True", To("roofline"));
      return;
    }
    if (compute->covered_percent < 1) {
      Add("Compute", "unknown: flops are known for under 1% of the device time", To("roofline"));
      return;
    }
    constexpr double kNearlyAll = 90;  // Percent. The rest of the time may hold flops too.
    const std::string share =
        compute->peak_percent
            ? fmt::format("{} of peak", FormatValue(*compute->peak_percent, Unit::kShareOfPeak))
            : "peak unknown";
    Add("Compute",
        fmt::format("{}{} a device, {}, from {:.0f}% of the device time",
                    compute->covered_percent < kNearlyAll ? "over " : "",
                    FormatMetric(compute->flops_per_second, "FLOP/s"), share,
                    compute->covered_percent),
        To("roofline"));
  }

  void AddRanks() {
    const std::optional<Straggler>& straggler = overview_.straggler;
    const std::string among = AmongRanksRead(profile_);
    const auto has = [&](std::string_view rule) {
      return std::ranges::count(overview_.findings, rule, &Finding::rule) > 0;
    };
    if (straggler && straggler->lag.keeps_other_pace) {
      Add("Ranks",
          fmt::format("{} keeps another pace than the rest: are these files of one run?",
                      straggler->name),
          To("ranks"));
    } else if (straggler && straggler->is_stage) {
      Add("Ranks",
          fmt::format("the stage of {} works {} a step more than the others", straggler->name,
                      Time(straggler->lag.wait)),
          To("ranks"));
    } else if (straggler) {
      Add(straggler->is_devices ? "Devices" : "Ranks",
          fmt::format("{} {}{}: the others wait {} a step for {}", straggler->name,
                      straggler->is_one ? "is the straggler" : "are stragglers", among,
                      Time(straggler->lag.wait), straggler->is_one ? "it" : "them"),
          To(straggler->is_devices ? "steps" : "ranks"));
    } else if (overview_.ranks > 1 && has("imbalance")) {
      Add("Ranks", "no one straggler: the rank that comes last keeps changing", To("ranks"));
    } else if (overview_.ranks > 1 && overview_.steps[StepFigure::kComm] == 0) {
      Add("Ranks", "no collective was recorded, so no straggler can be seen", To("ranks"));
    } else if (overview_.ranks > 1 && !overview_.has_meetings) {
      Add("Ranks", "their collectives do not match: are these files of one run?", To("ranks"));
    } else if (overview_.may_hide_straggler) {
      Add("Ranks", "some collectives do not match, so a straggler may be hidden", To("ranks"));
    } else if (overview_.ranks > 1) {
      Add("Ranks",
          among.empty() ? "no straggler"
                        : fmt::format("no straggler{}; suspect a missing one", among),
          To("ranks"));
    }
  }

  void AddMemory() {
    if (!overview_.memory) {
      if (!profile_.Has(Feature::kTimings)) return;  // A light log alone has no allocators to lack.
      Add("Memory", profile_.Has(Feature::kAllocations) ? "none is selected" : "not recorded",
          To("memory"));
      return;
    }
    const Allocator& allocator = *overview_.memory->allocator;
    std::string text = fmt::format("{} of {}", allocator.is_estimate ? "estimated peak" : "peak",
                                   FormatBytes(overview_.memory->bytes));
    if (const std::optional<int64_t> capacity = allocator.capacity_bytes) {
      text += fmt::format(" ({:.0f}% of {})", Percent(overview_.memory->bytes, *capacity),
                          FormatBytes(*capacity));
    }
    text += " in allocator " + NameInProse(profile_, allocator.name);
    if (overview_.ranks > 1 && allocator.rank) text += fmt::format(" of rank {}", *allocator.rank);
    if (allocator.omits_earlier_blocks) text += ", of new blocks only";
    Add("Memory", text, To("memory"));
    if (const Allocator* const exhausted = overview_.exhausted) {
      Add("", ExplainOutOfMemory(profile_, *exhausted, *exhausted->out_of_memory()).front(),
          To("memory"));
    }
  }

  std::string CriticalHeading() const {
    constexpr double kMuchPercent = 25;
    const double unplaced = overview_.critical_percent_with_no_line;
    return fmt::format(
        "path, in {}{}", overview_.critical_where,
        unplaced >= kMuchPercent ? fmt::format("; {:.0f}% of it has no line", unplaced) : "");
  }

  std::string_view PlacesLabel() const {
    if (overview_.place_dimension == Dimension::kLine) return "Lines";
    return overview_.place_dimension == Dimension::kScope ? "Scopes" : "Nodes";
  }

  // Explains ops that add up to more than the step.
  std::string_view ThreadsHint() const {
    Nanos listed = 0;
    for (const TopGroup& op : overview_.ops) listed += op.per_step;
    const bool overlap = overview_.steps.count() > 0 && listed > overview_.longest_step;
    return overlap && MainCost(profile_) == Cost::kOpTime ? "threads add up, those that wait too"
                                                          : "";
  }

  void AddHeading(std::string_view label, Dimension dimension, const std::vector<TopGroup>& groups,
                  std::string_view hint) {
    std::string text = groups.empty() ? "none"
                                      : fmt::format("by {} per {}", Spec(MainCost(profile_)).words,
                                                    StepNoun(overview_.kinds));
    if (!hint.empty()) text += fmt::format("; {}", hint);
    Add(label, text, Listed(overview_.judged, dimension));
  }

  static std::string_view RemarkOn(const TopGroup& group) {
    if (group.is_in_no_op()) return " (in no op)";
    return group.kind == Kind::kRuntime ? " (runtime)" : "";
  }

  void AddGroups(const std::vector<TopGroup>& groups, size_t most) {
    const std::span<const TopGroup> shown(groups.data(), std::min(most, groups.size()));
    int time_width = 0;
    ShortNames names;
    for (const TopGroup& group : shown) {
      time_width = std::max(time_width, Width(Time(group.per_step)));
      names.Add(group.name);
    }
    for (const TopGroup& group : shown) {
      const std::string figures =
          fmt::format("{} {:5.1f}%  ", PadLeft(Time(group.per_step), time_width), group.percent);
      const std::string_view remark = RemarkOn(group);
      const int room = std::max(room_ - Width(figures) - Width(remark), 1);
      const std::string name =
          group.location != kNoStack ? ElideEnd(group.name, room) : names.Fit(group.name, room);
      Add("", fmt::format("{}{}{}", figures, name, remark), group.inside);
      lines_.back().location = group.location;
    }
  }

  // Each finding gets two lines or more, so that it can reach its cause.
  OverviewLines FindingLines(int height) const {
    OverviewLines lines;
    const Findings& findings = findings_;
    for (size_t index = 0; index < findings.size() && std::ssize(lines) < height; ++index) {
      const int left = height - static_cast<int>(lines.size());
      const int share = std::max(left / static_cast<int>(findings.size() - index), 2);
      if (left < 2 && index > 0) break;
      AddFinding(findings[index], std::min(share, left), lines);
    }
    return lines;
  }

  void AddFinding(const Finding& finding, int most_lines, OverviewLines& lines) const {
    const bool is_one = finding.rank && finding.ranks_text == std::to_string(*finding.rank);
    const std::string rank =
        overview_.ranks > 1 && finding.rank && !finding.names_rank
            ? fmt::format(" on rank{} {}", is_one ? "" : "s", finding.ranks_text)
            : "";
    const std::string kind = finding.step_kind == StepKind::kUnnamed
                                 ? ""
                                 : fmt::format(" in {}", KindInProse(finding.step_kind));
    const std::string rule =
        finding.is_hang ? "" : fmt::format("{}{}{}: ", finding.rule, kind, rank);
    const std::vector<std::string> parts =
        WrapWithin(Printable(rule + finding.message), room_, most_lines);
    Query evidence = finding.evidence;
    evidence.limit = 0;
    for (const std::string& part : parts) {
      const bool is_first = &part == &parts.front();
      OverviewLine line =
          LineOf(is_first ? fmt::format("  {}", finding.urgency_name()) : "", part, evidence);
      line.urgency = finding.urgency;
      line.location = finding.location;
      lines.push_back(std::move(line));
    }
  }

  const Overview& overview_;
  const Profile& profile_;
  int room_;
  Findings findings_;
  bool has_hang_ = false;
  bool has_doubt_ = false;
  OverviewLines lines_;
};

}  // namespace

std::vector<OverviewLine> TypesetOverview(const Overview& overview, int width, int height) {
  return OverviewTypesetter(overview, width).Typeset(height);
}

}  // namespace oplens
