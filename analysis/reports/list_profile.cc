// `lp`: picks the columns for a grouping and lays a Listing out as a Table.
#include <algorithm>
#include <numeric>

#include "analysis/query/rows/summaries.h"
#include "analysis/reports/reports.h"

namespace oplens {
namespace {

class ColumnList {
 public:
  void Add(const Column& column) {
    if (std::ranges::count(columns_, &column) == 0) columns_.push_back(&column);
  }
  void Add(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) Add(FindColumn(name));
  }
  void AddKeys(const std::vector<Dimension>& by) {
    for (const Dimension dimension : by) {
      for (const Field field : Spec(dimension).fields) Add(ColumnOf(field));
    }
  }
  const std::vector<const Column*>& columns() const { return columns_; }

 private:
  std::vector<const Column*> columns_;
};

bool GroupsBy(const Query& query, Dimension dimension) {
  return std::ranges::count(query.by, dimension) > 0;
}

ColumnList EveryColumn(const Query& query) {
  ColumnList list;
  if (GroupsBy(query, Dimension::kExec)) {
    list.Add({"start_ns", "step", "rank", "device", "node", "op_type", "kind", "phase", "scope",
              "shapes", "file", "line", "function", "op_ns", "exec_ns", "host_ns", "device_ns",
              "flops"});
    if (query.WantsCriticalPath()) list.Add({kCriticalColumn});
    list.Add({"calls", "category", "annotation"});
    for (const Column& column : Columns()) {
      if (column.is_of_launch) list.Add(column);
    }
    list.Add({"module"});
    return list;
  }
  list.AddKeys(query.by);
  if (GroupsBy(query, Dimension::kNode)) list.Add({"op_type", "file", "line", "function"});
  for (const Column& column : Columns()) {
    if (!column.field && column.IsListedIn(query)) list.Add(column);
  }
  if (GroupsBy(query, Dimension::kNode)) list.Add({"category", "annotation"});
  return list;
}

// Figures come first, because names can be of any length.
ColumnList MainColumns(const Profile& profile, const Query& query) {
  ColumnList list;
  const bool single = GroupsBy(query, Dimension::kExec);
  if (single) list.Add({"start_ns"});
  if (query.WantsCriticalPath()) list.Add({kCriticalColumn});
  list.Add({"op_ns"});
  if (!single) list.Add({"percent"});
  if (profile.Has(Feature::kDeviceTime) && !single) list.Add({"host_ns", "device_ns"});
  if (!profile.is_sampled) list.Add({"exec_ns"});
  // The mean is of executions, so it stands beside their count. Samples count no calls.
  if (!single && !profile.is_sampled) {
    list.Add({"calls"});
    if (profile.launch_count > 0) list.Add({"execs"});
    list.Add({"mean_ns"});
  }
  const Column& sorted = FindColumn(OrderOf(query).column);
  if (!sorted.field) list.Add(sorted);

  if (single) list.Add({"step"});
  list.AddKeys(query.by);
  if (single || GroupsBy(query, Dimension::kNode)) {
    list.Add({"op_type"});
    if (profile.Has(Feature::kStacks)) list.Add({"file", "line"});
  }
  list.Add(sorted);
  return list;
}

}  // namespace

Table ListProfile(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  const Query& query = input.query;
  const std::shared_ptr<const Listing> listing =
      List(input.analyzer, query, Layout::kFlat, input.work);
  const bool for_people = query.format == OutputFormat::kTable;
  const std::vector<const Column*> columns =
      (for_people ? MainColumns(profile, query) : EveryColumn(query)).columns();

  std::vector<Distribution> distributions;
  if (std::ranges::any_of(columns, &Column::needs_distribution)) {
    std::vector<size_t> rows(listing->size());
    std::iota(rows.begin(), rows.end(), 0);
    distributions = listing->DistributionsOf(rows, input.work);
  }

  Table table;
  for (const Column* column : columns) table.headings.push_back(column->heading);
  table.size = listing->size();
  table.expendable = {"execs"};
  const auto row_at = [listing, spread = std::make_shared<std::vector<Distribution>>(
                                    std::move(distributions))](size_t index) {
    Row row = listing->At(index);
    if (!spread->empty()) row.distribution = &(*spread)[index];
    return row;
  };
  const Nanos whole = listing->whole.totals.op_ns;
  table.cell = [&profile, row_at, columns, whole](size_t index, size_t column) {
    return columns[column]->ValueOf(profile, row_at(index), whole);
  };
  table.whole_row = [&profile, row_at, columns, whole](size_t index, std::span<Value> cells) {
    const Row row = row_at(index);
    for (size_t column = 0; column < columns.size(); ++column)
      cells[column] = columns[column]->ValueOf(profile, row, whole);
  };
  if (for_people) {
    table.notes.push_back(Coverage(profile, *listing,
                                   query.WantsCriticalPath() ? Cost::kCritical : Cost::kOpTime,
                                   query.time_unit));
    if (table.size == 0 && !query.filter.empty()) NoteNoMatch(query.filter, table.notes);
  }
  return table;
}

}  // namespace oplens
