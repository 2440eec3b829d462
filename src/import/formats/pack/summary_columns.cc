#include "src/import/formats/pack/summary_columns.h"

#include <fmt/format.h>

#include "analysis/measures/summary/summarize.h"

namespace oplens::pack {
namespace {

// A summary is small and deeply nested, so all but its sums go into one column of numbers.
class NumberWriter {
 public:
  void Numbers(const auto&... values) { (numbers.push_back(static_cast<int64_t>(values)), ...); }
  void Sums(const auto& part) { sums.push_back(part.bytes); }
  void List(const auto& items, const auto& describe) {
    Numbers(items.size());
    for (const auto& item : items) describe(item);
  }

  std::vector<int64_t> numbers;
  std::vector<std::string> sums;
};

class NumberReader {
 public:
  template <typename... Values>
  void Numbers(Values&... values) {
    ((values = static_cast<Values>(Next())), ...);
  }
  void Sums(auto& part) {
    Require(sums_used_ < sums.size());
    part.bytes = std::move(sums[sums_used_++]);
  }
  void List(auto& items, const auto& describe) {
    for (int64_t count = Next(); count > 0; --count) describe(items.emplace_back());
  }

  std::vector<int64_t> numbers;
  std::vector<std::string> sums;

 private:
  int64_t Next() {
    Require(numbers_used_ < numbers.size());
    return numbers[numbers_used_++];
  }

  size_t numbers_used_ = 0;
  size_t sums_used_ = 0;
};

void DescribeStep(auto& codec, auto& step) {
  const auto figures = [&](auto& all) {
    for (auto& figure : all.values) codec.Numbers(figure);
  };
  const auto site_time = [&](auto& each) { codec.Numbers(each.site, each.time); };
  auto& quiet = step.longest_quiet;
  codec.Numbers(step.window.start, step.window.end, step.overhead);
  codec.Numbers(quiet.span.start, quiet.span.end, quiet.op, quiet.stack);
  figures(step.figures);
  codec.List(step.devices, [&](auto& device) {
    codec.Numbers(device.device);
    figures(device.figures);
  });

  codec.List(step.idle_frames, site_time);
  codec.List(step.compiles, [&](auto& span) { codec.Numbers(span.start, span.end); });
}

void DescribeSummary(auto& codec, auto& summary) {
  const auto number = [&](auto& each) { codec.Numbers(each); };
  codec.Numbers(summary.launches, summary.origin, summary.total_time, summary.replays.launched,
                summary.replays.bare);
  codec.List(summary.has_run, number);
  codec.List(summary.level_counts, number);
  codec.List(summary.bundle_sites, number);
  codec.List(summary.peaks, [&](auto& peaks) {
    codec.List(peaks, [&](auto& peak) {
      auto& level = peak.level;
      codec.Numbers(peak.id, level.time, level.bytes, level.reserved_bytes, level.segment);
    });
  });
  codec.List(summary.segments, [&](auto& segment) {
    codec.Numbers(segment.executions);
    codec.List(segment.parts, [&](auto& part) { codec.Sums(part); });
    DescribeStep(codec, segment.step);
    codec.Sums(segment.calls);
    codec.Sums(segment.bundles);
    codec.Sums(segment.collectives);
  });
}

// The stamp is in the name. It counts the figures too, in case a new one came with no new version.
std::string SummaryTable(std::string_view part) {
  return fmt::format("summary{}x{}_{}", kRulesVersion, static_cast<int>(StepFigure::kCount), part);
}

}  // namespace

void WriteSummary(const Summary& summary, ColumnWriter& writer) {
  NumberWriter codec;
  DescribeSummary(codec, summary);
  writer.Table(SummaryTable("numbers"), codec.numbers, kOneColumn);
  writer.Table(SummaryTable("sums"), codec.sums, kOneColumn);
}

std::optional<Summary> ReadSummary(const ColumnReader& reader) {
  if (!reader.source(SummaryTable("numbers.value"))) return std::nullopt;
  NumberReader codec;
  reader.Table(SummaryTable("numbers"), codec.numbers, kOneColumn);
  reader.Table(SummaryTable("sums"), codec.sums, kOneColumn);
  Summary summary;
  DescribeSummary(codec, summary);
  return summary;
}

}  // namespace oplens::pack
