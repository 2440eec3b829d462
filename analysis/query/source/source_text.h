// The text of a source file, laid beside its costs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/query/source/line_costs.h"

namespace oplens {

struct SourceText {
  std::string path;                // Where it was found.
  std::vector<std::string> lines;  // Printable, with tabs expanded.

  // Takes a file's bytes, with any line ending and perhaps a byte order mark.
  static SourceText FromBytes(std::string path, std::string_view bytes);
};

// Finds the text for a recorded path, looking in the folders given as well as the usual places.
using SourceReader = std::function<std::optional<SourceText>(
    const Profile&, std::string_view recorded_path, const std::vector<std::string>& folders)>;

// What to say when it finds none.
std::string NoSourceHint(std::string_view recorded_path);

struct AnnotatedLine {
  int32_t number = 0;  // 0 for costs whose line is unknown.
  std::string text;
  std::optional<LineCost> cost;
  std::string graph_break;  // Why torch.compile ends a graph here; empty if it does not.
  std::string fused_lines;  // Those of its costliest kernel, if that is a fused one.
};

// It stands in the margin beside a graph break.
inline constexpr std::string_view kBreakMark = "!";

struct AnnotatedSource {
  std::vector<AnnotatedLine> lines;  // Every line of the text, and every line that has a cost.
  std::vector<std::string> hints;    // What the reader should know about these lines.
  std::shared_ptr<const Listing> listing;  // The costs point into it.
  bool has_breaks = false;
  bool has_fused_kernels = false;
};

AnnotatedSource Annotate(const Profile& profile, const FileCosts& costs,
                         const std::optional<SourceText>& text);

}  // namespace oplens
