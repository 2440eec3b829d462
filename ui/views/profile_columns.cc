#include "ui/views/profile_columns.h"

#include <algorithm>

#include "analysis/query/rows/listing.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens::ui {
namespace {

using Role = ProfileColumn::Role;

// The order in which columns get room. The name, the cost and the sorted column always do.
constexpr std::array<std::string_view, 20> kImportance = {
    "percent", "calls",   "bar",     "start_ns", "device_ns", "host_ns", "line",
    "device",  "mean_ns", "op_type", "exec_ns",  "step",      "execs",   "p50_ns",
    "p99_ns",  "max_ns",  "op_ns",   "min_ns",   "nodes",     "flops"};

int RankOf(std::string_view name) {
  return 1 + static_cast<int>(std::ranges::find(kImportance, name) - kImportance.begin());
}

class ColumnChooser {
 public:
  ColumnChooser(const Profile& profile, const Query& query, const ProfileIndex& index,
                int screen_width)
      : screen_width_(screen_width),
        profile_(profile),
        query_(query),
        index_(index),
        order_(OrderOf(query)),
        cost_(FindColumn(Spec(query.cost.value_or(Cost::kOpTime)).column)) {}

  std::vector<ProfileColumn> Choose() && {
    AddName();
    const bool lists_executions = query_.by.front() == Dimension::kExec;
    const bool has_device_time = profile_.Has(Feature::kDeviceTime);
    AddFigure(cost_);
    if (!lists_executions)
      Add(Role::kShare, cost_, {.title = "%", .width = 5, .rank = RankOf("percent")});
    Add(Role::kBar, cost_,
        {.width = 6, .full_width = 24, .left_aligned = true, .rank = RankOf("bar")});
    if (has_device_time && !lists_executions) AddFigures({"device_ns", "host_ns"});
    AddFigures({"op_ns"});
    if (!profile_.is_sampled) AddFigures({"exec_ns"});
    if (lists_executions) {
      AddFigures({"start_ns", "step"});
    } else if (profile_.is_sampled) {
      for (const Field field : {Field::kPhase, Field::kOpType}) {
        if (field != Spec(query_.by.front()).main_field().field) AddText(field);
      }
    } else {
      AddFigures({"calls"});
      if (profile_.launch_count > 0) AddFigures({"execs"});
      AddFigures({"mean_ns", "p50_ns", "p99_ns", "min_ns", "max_ns", "nodes"});
    }
    if (profile_.Has(Feature::kFlops)) AddFigures({"flops"});
    if (lists_executions || std::ranges::count(query_.by, Dimension::kNode) > 0) AddNodeFacts();

    const Column& sorted = FindColumn(order_.column);
    if (sorted.field && IsLeftAligned(sorted.heading.unit)) {
      AddText(*sorted.field);
    } else {
      AddFigure(sorted);
    }
    return std::move(columns_);
  }

 private:
  // Widths follow the profile, not the rows in sight, so that columns hold still during typing.
  int Longest(Field field) const {
    constexpr size_t kNumberedLabel = 12;
    constexpr size_t kWiderThanAnyScreen = 1000;
    const Keys& keys =
        field == Field::kLine ? index_.KeysOf(Dimension::kLine) : index_.KeysOf(field);
    const size_t longest =
        keys.by_segment && Spec(field).is_number() ? kNumberedLabel : keys.longest_text;
    return static_cast<int>(std::clamp(longest, kUnknown.size(), kWiderThanAnyScreen));
  }

  void Add(Role role, const Column& column, GridColumn grid) {
    const bool follows_cost = role == Role::kShare || role == Role::kBar;
    if (!follows_cost && std::ranges::count(columns_, &column, &ProfileColumn::column) > 0) return;
    if (!follows_cost && column.heading.name == order_.column) {
      grid.title += order_.descending ? " v" : " ^";
      grid.rank = 0;
    }
    if (!follows_cost && &column == &cost_) grid.rank = 0;
    grid.width = std::max(grid.width, Width(grid.title));
    grid.on_click = Request{Action::kSortBy, &column - Columns().data()};
    columns_.push_back({role, &column, std::move(grid)});
  }

  void AddName() {
    std::vector<std::string> titles;
    int longest = 0;
    for (const Dimension dimension : query_.by) {
      const FieldSpec& field = Spec(dimension).main_field();
      const int indent = query_.by.size() > 1 ? 2 * static_cast<int>(titles.size() + 1) : 0;
      titles.emplace_back(field.field == Field::kLine ? "Location" : field.heading.title);
      const bool names_place = field.field == Field::kLine || field.field == Field::kFunction;
      const int width = names_place ? Longest(Field::kLine) + Longest(Field::kFunction) + 3
                                    : Longest(field.field);
      longest = std::max(longest, indent + width);
    }
    const int useful_width = std::min(screen_width_ * 42 / 100, 56);
    Add(Role::kName, ColumnOf(Spec(query_.by.front()).fields.back()),
        {.title = Join(titles, " / "),
         .width = std::min(longest, useful_width),
         .full_width = longest,
         .left_aligned = true});
  }

  void AddFigure(const Column& column) {
    const Unit unit = column.heading.unit;
    int width = unit == Unit::kFlops ? 11 : 8;
    if (unit == Unit::kTime && query_.time_unit != TimeUnit::kAuto) width = 16;
    if (unit == Unit::kIndex) width = 0;
    if (unit == Unit::kCount) {
      width = 1 + Width(FormatCount(static_cast<int64_t>(profile_.execution_count)));
    }
    Add(Role::kValue, column,
        {.title = std::string(column.heading.title),
         .width = width,
         .rank = RankOf(column.heading.name)});
  }

  void AddFigures(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) AddFigure(FindColumn(name));
  }

  void AddText(Field field) {
    const int useful_width = std::max(14, screen_width_ / 9);
    constexpr int kAmpleWidth = 40;
    const Column& column = ColumnOf(field);
    const bool is_location = field == Field::kLine;
    const int longest = Longest(field) + (is_location ? 1 : 0);  // With the "+".
    Add(is_location ? Role::kLocation : Role::kValue, column,
        {.title = is_location ? "Location" : std::string(column.heading.title),
         .width = std::min(longest, useful_width),
         .full_width = std::min(longest, kAmpleWidth),
         .left_aligned = true,
         .rank = RankOf(column.heading.name)});
  }

  void AddNodeFacts() {
    AddText(Field::kOpType);
    if (profile_.Has(Feature::kStacks)) AddText(Field::kLine);
    const size_t devices = profile_.devices.size();
    if (devices > 1) AddText(Field::kDevice);
    // Beyond a host and one accelerator, names repeat, and only the device tells the rows apart.
    if (devices > (profile_.Has(Feature::kDeviceTime) ? 2 : 1)) {
      GridColumn& device =
          std::ranges::find(columns_, &ColumnOf(Field::kDevice), &ProfileColumn::column)->grid;
      device.rank = std::min(device.rank, RankOf("percent"));
    }
  }

  int screen_width_;
  const Profile& profile_;
  const Query& query_;
  const ProfileIndex& index_;
  SortOrder order_;
  const Column& cost_;
  std::vector<ProfileColumn> columns_;
};

}  // namespace

std::vector<ProfileColumn> ProfileColumns(const Profile& profile, const Query& query,
                                          const ProfileIndex& index, int screen_width) {
  return ColumnChooser(profile, query, index, screen_width).Choose();
}

}  // namespace oplens::ui
