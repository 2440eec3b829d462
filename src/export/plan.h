// Turns a command into the work of writing its outputs. The shell and the prompt share it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/views/views.h"
#include "src/export/output.h"

namespace oplens {

// Whether the command writes to the file that `query.outfile` names, or should name.
bool WritesOutfile(const Query& query);

// Throws a UsageError if the outputs asked for make no sense. It needs no profile.
void CheckOutputs(const Query& query);

// Throws a UsageError for a view that exists only in the interface.
void RefusePicture(const Query& query);

// The files that `query.outfile` stands for. A filter may leave some of them unwritten.
std::vector<std::string> OutfilesOf(const Query& query, const Profile& profile);

struct RowsTarget {
  std::string path;
  std::optional<int> width = {};  // Of a terminal.
};

// It reads only the analyzer's profile and index, so it may be written while other queries run.
struct OutputPlan {
  struct Document {
    std::string path;
    Encoding encoding;
    std::function<void(Output&, const Work&)> write;
  };

  std::vector<Document> documents;
  std::vector<std::string> warnings;
  std::string failed_gate;  // As in a Table.

  void Write(const Work& work) const;
};

// Runs the query. Without `rows`, only its outfile is written. Throws if an input would be lost.
OutputPlan PlanOutputs(const ViewInput& input, const std::optional<RowsTarget>& rows);

}  // namespace oplens
