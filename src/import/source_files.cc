#include "src/import/source_files.h"

#include <filesystem>
#include <fstream>

#include "analysis/text/strings.h"
#include "src/import/find_files.h"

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

// The folders of copies beside the files among `paths`, and under the folders.
std::vector<std::string> FoldersOfCopies(const std::vector<std::string>& paths) {
  std::vector<std::string> folders;
  for (const FoundFile& file : FindFiles(paths, {})) {
    std::error_code error;
    const std::string copies = fs::path(file.path).replace_filename(kSourceCopies);
    if (std::ranges::count(folders, copies) == 0 && fs::is_directory(copies, error)) {
      folders.push_back(copies);
    }
  }
  return folders;
}

std::optional<SourceText> Search(std::string_view recorded,
                                 const std::vector<std::string>& folders) {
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

SourceReader SourceReaderFor(std::span<const std::string> trace_paths,
                             std::string_view named_source) {
  std::vector<std::string> usual;
  if (Contains(named_source, "/")) usual.emplace_back(DirName(named_source));
  for (const std::string& path : trace_paths) {
    std::error_code error;
    usual.emplace_back(fs::is_directory(path, error) ? path : DirName(path));
  }
  usual.emplace_back(".");
  return [usual, paths = std::vector(trace_paths.begin(), trace_paths.end())](
             std::string_view recorded, std::vector<std::string> folders) {
    // PyTorch records paths such as "train.py", which the current folder may have by chance.
    for (const std::string& folder : folders) {
      if (recorded.starts_with('/')) break;
      if (auto text = ReadIfSource(fs::path(folder) / recorded)) return text;
    }
    // A copy has the path that PyTorch records. Only a whole path can be longer than that.
    for (const std::string& copies : FoldersOfCopies(paths)) {
      auto text = recorded.starts_with('/') ? Search(recorded, {copies})
                                            : ReadIfSource(fs::path(copies) / recorded);
      if (text) return text;
    }
    if (auto text = ReadIfSource(recorded)) return text;
    folders.insert(folders.end(), usual.begin(), usual.end());
    return Search(recorded, folders);
  };
}

}  // namespace oplens
