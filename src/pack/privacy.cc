#include "src/pack/privacy.h"

#include <sys/stat.h>
#include <unistd.h>

namespace oplens::pack {
namespace {

constexpr mode_t kForOwner = 0600;
constexpr mode_t kForGroup = 0660;
constexpr mode_t kForAll = 0666;

// `right` is S_IROTH or S_IXOTH.
mode_t AdmittedBy(mode_t mode, mode_t right, bool is_same_group) {
  const bool has_group = (mode & (right << 3)) != 0;
  if (has_group && (mode & right) != 0) return kForAll;
  return has_group && is_same_group ? kForGroup : kForOwner;
}

gid_t GroupOfNewFileIn(const std::filesystem::path& folder) {
  struct stat status = {};
  const bool hands_down = stat(folder.c_str(), &status) == 0 && (status.st_mode & S_ISGID) != 0;
  return hands_down ? status.st_gid : getegid();
}

}  // namespace

mode_t ModeOfCopy(const std::filesystem::path& source, const std::filesystem::path& folder) {
  const gid_t group = GroupOfNewFileIn(folder);
  const auto admitted_by = [&](const std::filesystem::path& path, mode_t right) {
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0) return kForOwner;
    return AdmittedBy(status.st_mode, right, status.st_gid == group);
  };
  std::error_code error;
  const std::filesystem::path file = std::filesystem::canonical(source, error);
  if (error) return kForOwner;
  const std::string target = std::filesystem::canonical(folder, error) / "";
  mode_t mode = admitted_by(file, S_IROTH);
  for (auto above = file.parent_path();
       above.has_relative_path() && !target.starts_with((above / "").string());
       above = above.parent_path()) {
    mode &= admitted_by(above, S_IXOTH);
  }
  return mode;
}

mode_t ModeOfCopy(const Candidate& source, const std::filesystem::path& folder) {
  if (!source.archive_modified_ns || !source.folder) return ModeOfCopy(source.path, folder);
  return ModeOfCopy(*source.folder, folder) & AdmittedBy(source.archived_mode, S_IROTH, false);
}

void Restrict(const std::filesystem::path& path, mode_t most) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0 && (status.st_mode & ACCESSPERMS & ~most) != 0)
    chmod(path.c_str(), status.st_mode & most);
}

}  // namespace oplens::pack
