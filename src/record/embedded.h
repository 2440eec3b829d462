// The Python that runs inside the recorded program. embed.py writes the definitions.
#pragma once

#include <span>
#include <string_view>

namespace oplens::record {

struct RecorderFile {
  std::string_view path;  // From a folder on PYTHONPATH.
  std::string_view text;
};

// The package `oplens_record`, and the sitecustomize.py that starts it.
std::span<const RecorderFile> RecorderFiles();

// A module that holds the same package, for `--print-module`.
std::string_view RecorderAsOneFile();

}  // namespace oplens::record
