// Where results go: standard output, a pipe or a device, or a file that appears whole or not at
// all.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>
#include <string_view>

#include "analysis/model/profile.h"
#include "src/export/output.h"

namespace oplens {

inline constexpr std::string_view kStandardOutput = "-";

// Gzip for a name that ends in ".gz".
Encoding EncodingOfName(std::string_view path);

// These throw an InputError if `path` is, by any name or link, a file that is being read.
void ProtectInput(const std::string& path, const std::string& input);
void ProtectInputs(const std::string& path, const Profile& profile);

// A regular file is replaced only once `write` has returned. Compressed data is refused a terminal.
void WriteTo(const std::string& path, Encoding encoding, const Work& work,
             const std::function<void(Output&)>& write, mode_t widest_mode = ACCESSPERMS);

}  // namespace oplens
