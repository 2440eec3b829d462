// Finds the text of a source file that a trace names, on a machine that may not be the one it ran
// on.
#pragma once

#include <span>
#include <string>

#include "analysis/source/source_text.h"

namespace oplens {

// The folder in which `oplens record` keeps the source files as they ran.
inline constexpr std::string_view kSourceCopies = "oplens-sources";

// Looks among a recording's copies; then at the recorded path; and then under the folders it is
// given, the folders of `trace_paths` and the current folder, for the longest ending of that path.
// A trace is untrusted, so only a regular file of at most 16 MiB is read.
// `named_source` is the FILE of `ps`, whose folder is searched too.
SourceReader SourceReaderFor(std::span<const std::string> trace_paths,
                             std::string_view named_source = {});

}  // namespace oplens
