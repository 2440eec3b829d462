#include "analysis/query/views.h"

#include "analysis/reports/reports.h"

namespace oplens {

std::span<const ViewSpec> Views() {
  static const std::vector<ViewSpec> kViews = {
      {.name = "lp",
       .alias = "list_profile",
       .operand = "",
       .summary = "List the time taken, by node, op type, line, device and more",
       .example = "oplens lp logs/ --by op,line --filter 'conv|gemm !kind:runtime' --limit 20",
       .options = {"by", "sort_by", "top", "reverse", "device_name_filter", "node_name_filter",
                   "op_type_filter", "file_path_filter", "min_lineno", "max_lineno",
                   "execution_time", "op_time", "time_unit"},
       .run = ListProfile},
      {.name = "ps",
       .alias = "print_source",
       .operand = "FILE",
       .summary = "Print a source file with the cost of each line",
       .example = "oplens ps model.py logs/ --inclusive --step 3",
       .options = {"inclusive", "cost_type", "init_line", "device_name_filter", "node_name_filter",
                   "op_type_filter", "time_unit"},
       .run = PrintSource},
      {.name = "info",
       .alias = "",
       .operand = "",
       .summary = "List the files read, what the profile has and lacks, and the notices",
       .example = "oplens info logs/",
       .options = {},
       .run = DescribeProfile},
  };
  return kViews;
}

const ViewSpec* FindView(std::string_view name) {
  for (const ViewSpec& view : Views()) {
    if (!name.empty() && (view.name == name || view.alias == name)) return &view;
  }
  return nullptr;
}

std::vector<const Option*> ViewSpec::AllOptions() const {
  std::vector<const Option*> all;
  all.reserve(Options().size());
  for (const std::string_view own : options) {
    all.push_back(&*std::ranges::find(Options(), own, &Option::name));
  }
  for (const Option& option : Options()) {
    if (option.common) all.push_back(&option);
  }
  return all;
}

}  // namespace oplens
