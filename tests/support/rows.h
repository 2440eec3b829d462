// Runs a command on a profile, and gives its rows as short lines of text.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/query/analyzer.h"

namespace oplens::test {

using Lines = std::vector<std::string>;

// Flags by their long names, such as {{"by", "op"}, {"filter", "conv"}}.
using Flags = std::vector<std::pair<std::string, std::string>>;
Query QueryOf(const Flags& flags);

// A line for each row, with the values of `columns` ("op_type op_ns") between spaces.
Lines RowsOf(Analyzer& analyzer, Query query, std::string_view columns);

inline Lines Lp(Analyzer& analyzer, const Flags& flags, std::string_view columns) {
  return RowsOf(analyzer, QueryOf(flags), columns);
}

inline Lines Rows(Analyzer& analyzer, const std::string& view, const Flags& flags,
                  std::string_view columns) {
  Query query = QueryOf(flags);
  query.view = view;
  return RowsOf(analyzer, query, columns);
}

Lines Ps(Analyzer& analyzer, const std::string& file, const Flags& flags, std::string_view columns);

// The message of the exception that `action` throws, or "no error".
std::string ErrorOf(const std::function<void()>& action);

}  // namespace oplens::test
