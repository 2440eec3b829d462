#include "src/import/source_files.h"

#include <filesystem>
#include <fstream>

#include "analysis/text/strings.h"

namespace oplens {
namespace {

namespace fs = std::filesystem;

std::optional<SourceText> ReadIfSource(const fs::path& path) {
  constexpr uintmax_t kLargestSource = 16 << 20;
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);  // Fails for all but a regular file.
  if (error || size > kLargestSource) return std::nullopt;
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    return std::nullopt;
  }
  return SourceText::FromBytes(path.string(), bytes);
}

std::optional<SourceText> Search(std::string_view recorded,
                                 const std::vector<std::string>& folders) {
  if (auto text = ReadIfSource(recorded)) return text;
  for (std::string_view ending = recorded; !ending.empty();) {
    for (const std::string& folder : folders) {
      if (ending.starts_with('/')) continue;
      if (auto text = ReadIfSource(fs::path(folder) / ending)) return text;
    }
    const size_t separator = ending.find('/');
    ending.remove_prefix(separator == std::string_view::npos ? ending.size() : separator + 1);
  }
  return std::nullopt;
}

}  // namespace

SourceReader SourceReaderFor(std::span<const std::string> trace_paths) {
  std::vector<std::string> usual;
  for (const std::string& path : trace_paths) {
    std::error_code error;
    usual.emplace_back(fs::is_directory(path, error) ? path : DirName(path));
  }
  usual.emplace_back(".");
  return [usual](std::string_view recorded, std::vector<std::string> folders) {
    // PyTorch records paths such as "train.py", which the current folder may have by chance.
    for (const std::string& folder : folders) {
      if (auto text = ReadIfSource(fs::path(folder) / recorded)) return text;
    }
    folders.insert(folders.end(), usual.begin(), usual.end());
    return Search(recorded, folders);
  };
}

}  // namespace oplens
