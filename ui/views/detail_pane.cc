#include "ui/views/detail_pane.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/query/rows/columns.h"
#include "analysis/query/source/places.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "ui/screen/glyphs.h"
#include "ui/views/labels.h"

namespace oplens::ui {
namespace {

std::string WholeName(const Profile& profile, const Row& row, Dimension dimension) {
  const Frame& location = profile.Location(profile.sites[row.where.site]);
  if (dimension != Dimension::kLine || location.file == kNoString) {
    return RowLabel(profile, row, dimension);
  }
  return Printable(fmt::format("{}:{}", profile.strings[location.file], location.line));
}

// What all of the row's executions share. Shapes, if they differ, are those of its costliest site.
Line Facts(const Profile& profile, const Row& row, SiteInSegment costliest, int width) {
  Line line;
  if (const std::string fused = FusedLinesText(profile, costliest.site); !fused.empty())
    AddFact(line, "fuses", fused);
  const Value shapes = Spec(Field::kShapes).ValueOf(profile, costliest);
  if (shapes != Value()) {
    const bool shared = row.Common(profile, Field::kShapes) != Value();
    AddFact(line, shared ? "shapes" : "top shapes",
            ElideEnd(FormatValue(shapes, Unit::kCode), width / 3));
  }
  for (const Field field : {Field::kOpType, Field::kDevice, Field::kKind, Field::kPhase,
                            Field::kModule, Field::kScope, Field::kAnnotation}) {
    const Value value = row.Common(profile, field);
    const Unit unit = Spec(field).heading.unit;
    const int room = width - WidthOf(line) - Width(Spec(field).term) - 3;
    constexpr int kLeastRoom = 8;
    if (value == Value() || room < kLeastRoom) continue;
    AddFact(line, Spec(field).term,
            FitValue(FormatValue(value, unit), unit, std::min(room, width / 3)));
  }
  return line;
}

Line Statistics(const Row& row) {
  const Totals& totals = row.totals;
  Line line;
  AddFact(line, "min", FormatTime(totals.min_ns));
  if (row.distribution != nullptr) {
    AddFact(line, "p50", FormatTime(row.distribution->p50_ns));
    AddFact(line, "p99", FormatTime(row.distribution->p99_ns));
  }
  AddFact(line, "max", FormatTime(totals.max_ns));
  if (row.distribution != nullptr && totals.min_ns != totals.max_ns) {
    line.push_back({"  " + Sparkline(row.distribution->histogram), {.color = Color::kBar}});
  }
  const Nanos busy = totals.device_ns > 0 ? totals.device_ns : totals.exec_ns;
  if (totals.flops > 0 && busy > 0) {
    const double per_second = 1e9 * static_cast<double>(totals.flops) / static_cast<double>(busy);
    line.push_back({"  " + FormatMetric(per_second, "FLOP/s")});
  }
  return line;
}

// How a single kernel or copy was launched.
Line LaunchFacts(const Profile& profile, const Row& row) {
  Line line;
  for (const Column& column : Columns()) {
    const Value value = column.is_of_launch ? column.ValueOf(profile, row, 0) : Null();
    if (value == Value()) continue;
    AddFact(line, Lowercase(column.heading.title),
            FormatValue(value, column.heading.unit) +
                (column.heading.name.ends_with("percent") ? "%" : ""));
  }
  return line;
}

// For a row that has time on the critical path, and no execution.
Line ChargesAlone(const Profile& profile, SiteInSegment where) {
  const Site& site = profile.sites[where.site];
  if (site.kind != Kind::kGap) return {{"It belongs to another step, and held this one up"}};
  if (!site.on_accelerator) return {{"No thread was in anything that the trace records"}};
  return {{profile.strings[site.node] == kLaunchGap
               ? "The work had been launched, and had not yet started. 5 then ) shows each"
               : "The work waited after the work before it ended. 5 then ) shows each"}};
}

// The stack of the row's costliest site or, if that has none, one that ends on its costliest line.
Line Stack(const Profile& profile, const Row& row, SiteInSegment costliest, Cost cost, int width) {
  Line line;
  Frame innermost = profile.Location(profile.sites[costliest.site]);
  if (innermost.file == kNoString) {
    innermost = row.CostliestLine(profile, cost).value_or(innermost);
    line.push_back({innermost.file == kNoString ? "no stack" : "partly no stack; else ", kMuted});
  }
  line.push_back(
      {ElideStart(Printable(StackText(profile, innermost)), width - WidthOf(line)), kAccent});
  return line;
}

}  // namespace

void AddFact(Line& line, std::string_view label, std::string value) {
  line.push_back({fmt::format("{}{} ", line.empty() ? "" : "  ", label), kMuted});
  line.push_back({std::move(value)});
}

std::vector<Line> NameLines(std::string_view name, int width, int most_lines, Style style) {
  std::vector<std::string> parts = WrapWithin(name, width, most_lines);
  std::vector<Line> lines;
  lines.reserve(parts.size());
  for (std::string& part : parts) lines.push_back({{std::move(part), style}});
  return lines;
}

Line StackLine(const Profile& profile, StackId stack, int width) {
  if (stack == kNoStack) return {{"no stack", kMuted}};
  return {{ElideStart(Printable(StackText(profile, profile.stacks[stack])), width), kAccent}};
}

std::vector<Line> DetailLines(const Profile& profile, const Row& row, Dimension dimension,
                              Cost cost, int width, int most_lines) {
  std::vector<Line> lines =
      NameLines(WholeName(profile, row, dimension), width, most_lines - kLeastDetailLines + 1);
  const SiteInSegment costliest = row.CostliestSite(cost);
  lines.push_back(Facts(profile, row, costliest, width));
  Line figures = LaunchFacts(profile, row);
  if (profile.is_sampled) {
    figures = {{"From samples, so short times are rough. The times of workers add up", kMuted}};
  }
  if (figures.empty())
    figures = row.totals.execs > 0 ? Statistics(row) : ChargesAlone(profile, costliest);
  lines.push_back(std::move(figures));
  lines.push_back(Stack(profile, row, costliest, cost, width));
  return lines;
}

}  // namespace oplens::ui
