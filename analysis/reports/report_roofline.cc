// `roofline`: each group of calls beside what its device could do, and what is not known.
#include "analysis/reports/report_roofline.h"

#include <fmt/format.h>

#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/query/source/places.h"
#include "analysis/query/table_of.h"
#include "analysis/reports/reports.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

using RooflineColumns = std::vector<TableColumn<RooflineRow>>;

RooflineColumns KeyColumns(const Profile& profile, const std::vector<Dimension>& by,
                           bool for_people) {
  std::vector<Field> fields;
  for (const Dimension dimension : by) {
    for (const Field field : Spec(dimension).fields) {
      if (std::ranges::count(fields, field) == 0) fields.push_back(field);
    }
  }
  RooflineColumns columns;
  for (const Field field : fields) {
    columns.push_back({Spec(field).heading, [=, &profile](const RooflineRow& row) {
                         return for_people && field == Field::kShapes
                                    ? TextOrNull(
                                          TensorShapes(profile, profile.sites[row.where.site]))
                                    : Spec(field).ValueOf(profile, row.where);
                       }});
  }
  return columns;
}

RooflineColumns FigureColumns() {
  using enum Unit;
  const auto whole = [](Heading heading, auto figure) -> TableColumn<RooflineRow> {
    return {heading, [figure](const RooflineRow& row) { return Value((row.sums.*figure)()); }};
  };
  const auto optional = [](Heading heading, auto figure) -> TableColumn<RooflineRow> {
    return {heading, [figure](const RooflineRow& row) { return OrNull((row.sums.*figure)()); }};
  };
  return {whole({"calls", "Calls", kCount, kSum}, &Efficiency::calls),
          whole({"time_ns", "Time", kTime, kSum}, &Efficiency::time),
          whole({"flops", "Flops", kFlops, kSum}, &Efficiency::flops),
          whole({"bytes", "Bytes", kBytes, kSum}, &Efficiency::bytes),
          {{"dtype", "Type", kLabel},
           [](const RooflineRow& row) {
             return TextOrNull(Spec(row.sums.type().value_or(ElementType::kNone)).name);
           }},
          optional({"flops_per_s", "Compute", kFlopRate}, &Efficiency::flops_per_second),
          optional({"bytes_per_s", "Memory", kByteRate}, &Efficiency::bytes_per_second),
          optional({"intensity", "FLOP/B", kIntensity}, &Efficiency::intensity),
          optional({"floor_ns", "Floor", kTime, kSum}, &Efficiency::floor),
          optional(kPeakHeading, &Efficiency::peak_percent),
          optional(kGainHeading, &Efficiency::gain),
          {{"bound", "Bound", kLabel}, [](const RooflineRow& row) {
             const std::optional<bool> by_compute = row.sums.is_compute_bound();
             return by_compute ? Value(std::string(*by_compute ? "compute" : "memory")) : Null();
           }}};
}

std::string LackOfPeaks(const Profile& profile, const Roofline& roofline) {
  std::set<std::string> subjects;
  for (const Roof& roof : roofline.lacking_peaks) {
    const std::string device = !roof.device_name.empty()           ? Printable(roof.device_name)
                               : profile.Has(Feature::kDeviceTime) ? "a device with no name"
                                                                   : "the host";
    const bool lacks_type = roof.bandwidth > 0 && roof.type != ElementType::kNone;
    subjects.insert(lacks_type ? fmt::format("{} on {}", Spec(roof.type).name, device) : device);
  }
  return fmt::format(
      "no peak is known for {}, so {:.0f}% of the time has no floor. Pass --peak_flops in FLOP/s "
      "and --peak_bandwidth in bytes a second",
      Join(std::vector(subjects.begin(), subjects.end()), " or "),
      Percent(roofline.time_lacking_peaks, roofline.total.time()));
}

std::vector<std::string> RooflineWarnings(const Profile& profile, const Roofline& roofline) {
  std::vector<std::string> warnings;
  if (!HasWorkFigures(profile)) {
    const std::string_view hint =
        profile.MainRecorder().how_to_record.at(static_cast<size_t>(Feature::kFlops));
    warnings.push_back(fmt::format(
        "no op has flops or bytes, so only times are known. {}",
        hint.empty() ? "PyTorch's traces with record_shapes=True have them, and a TPU's" : hint));
  }
  if (!roofline.lacking_peaks.empty()) warnings.push_back(LackOfPeaks(profile, roofline));
  return warnings;
}

// Those that gave the rows their floors, for the device of the first.
std::string PeaksInProse(const Roofline& roofline) {
  const Roof& first = roofline.rows.front().roof;
  std::set<Roof> roofs;
  bool has_other_devices = false;
  for (const RooflineRow& row : roofline.rows) {
    if (!row.sums.floor()) continue;
    has_other_devices |= row.roof.device_name != first.device_name;
    if (row.roof.device_name == first.device_name && row.sums.is_compute_bound() == true)
      roofs.insert(row.roof);
  }
  std::vector<std::string> peaks = {FormatMetric(first.bandwidth, "B/s")};
  for (const Roof& roof : roofs) {
    if (roof.flops > 0) peaks.push_back(roof.FlopsInProse());
  }
  return fmt::format("Peaks{}: {}{}.",
                     first.device_name.empty() ? "" : " of " + Printable(first.device_name),
                     Join(peaks, ", "), has_other_devices ? ". Other devices have their own" : "");
}

std::vector<std::string> RooflineNotes(const Query& query, const Roofline& roofline, size_t shown) {
  std::vector<std::string> notes;
  const Efficiency& total = roofline.total;
  if (const std::optional<double> share = total.peak_percent()) {
    notes.push_back(
        fmt::format("{:.0f}% of the {} is rated, at {} of the peak. Gain is the most to be won.",
                    Percent(total.time_with_floor(), total.time()),
                    FormatTime(total.time() / roofline.steps, query.time_unit),
                    FormatValue(*share, Unit::kShareOfPeak)));
    notes.push_back(PeaksInProse(roofline));
  }
  const auto rows = std::span(roofline.rows).first(shown);
  if (std::ranges::any_of(rows,
                          [](const RooflineRow& row) { return row.sums.peak_percent() > 100; }))
    notes.emplace_back(kOverPeakNote);
  if (roofline.has_unjoined_replays) {
    notes.emplace_back(
        "Some kernels that a graph replayed have no op. Record the graph's capture too, with "
        "record_shapes=True, and open both traces. Or give --lines_from a trace without graphs.");
  } else if (total.floor() && std::ranges::any_of(rows, [](const RooflineRow& row) {
               return row.sums.bytes() == Value();
             })) {
    notes.emplace_back(
        "A blank row has no formula or no shapes, or is a copy that leaves the device.");
  }
  if (roofline.rows.empty() && !query.filter.empty()) NoteNoMatch(query.filter, notes);
  return notes;
}

// From an op to its lines, from a line to its kernels, and from a kernel to each time that it ran.
Query DrilledQuery(const Profile& profile, const Roofline& roofline, SiteInSegment where,
                   Query query) {
  const auto has = [&](Dimension each) { return std::ranges::count(roofline.by, each) > 0; };
  for (const Dimension dimension : roofline.by) query = Narrowed(profile, query, dimension, where);
  const std::vector<FieldTerm> terms = ParseFilter(query.filter).field_terms;
  const auto is_settled = [&](Field field) {
    return std::ranges::any_of(terms, [&](const FieldTerm& term) {
      return !term.negated && term.test != FieldTerm::Test::kRegex && term.fields.front() == field;
    });
  };

  query.is_by_given = true;
  if (has(Dimension::kNode)) {
    // A kernel has its own op and shapes in `lp`, where a call has its owner's.
    query.filter = WithoutTermsOn(WithoutTermsOn(query.filter, Field::kOpType), Field::kShapes);
    return Listed(query, Dimension::kExec);
  }
  if (!is_settled(Field::kShapes)) {
    query.by = {Dimension::kOp, Dimension::kShape};
  } else if (!is_settled(Field::kLine) && profile.sites[where.site].stack != kNoStack) {
    query.by = {Dimension::kLine};
  } else {
    query.by = {Dimension::kNode};
  }
  return query;
}

}  // namespace

Table RooflineTable(const Profile& profile, const Query& query,
                    const std::shared_ptr<const Roofline>& roofline) {
  const bool for_people = query.format == OutputFormat::kTable;
  RooflineColumns columns = KeyColumns(profile, roofline->by, for_people);
  const size_t keys = columns.size();
  std::ranges::move(FigureColumns(), std::back_inserter(columns));
  Table table = TableOf<RooflineRow>({roofline, &roofline->rows}, std::move(columns));
  table.Limit(query.limit);
  table.warnings = RooflineWarnings(profile, *roofline);
  if (!for_people) return table;

  std::vector<std::string_view> names = {"gain_ns", "time_ns",     "peak_percent", "bound",
                                         "calls",   "flops_per_s", "bytes_per_s",  "dtype"};
  for (const Heading& key : std::span(table.headings).first(keys)) names.push_back(key.name);
  table = ColumnsForPeople(table, names);
  table.expendable = {"dtype", "bytes_per_s", "flops_per_s", "calls", "bound"};
  table.notes = RooflineNotes(query, *roofline, table.size);
  table.location = [&profile, roofline](size_t row) {
    return profile.sites[roofline->rows[row].where.site].stack;
  };
  table.follow = [&profile, roofline](size_t row, Query& next) {
    next = DrilledQuery(profile, *roofline, roofline->rows[row].where, next);
    return true;
  };
  return table;
}

Table ReportRoofline(const ViewInput& input) {
  return RooflineTable(input.analyzer.profile(), input.query,
                       std::make_shared<const Roofline>(input.analyzer, input.query, input.work));
}

}  // namespace oplens
