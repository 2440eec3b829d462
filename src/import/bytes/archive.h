// Reads the files of a tar or a zip where they lie.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "src/import/bytes/input.h"

namespace oplens {

bool IsArchive(std::string_view head);

struct ArchiveMember {
  std::string name;
  uint64_t size = 0;  // 0 if the archive does not say beforehand.
  int64_t modified_ns = 0;
  mode_t mode = 0;
  Opener opener;  // It is quick for members that are opened in the archive's order.
};

// Calls `visit` with each regular file and its bytes, which it need not read. `opener` gives the
// archive, compressed or not. Returns false if the archive stops short.
bool ForEachMember(const std::string& path, const Opener& opener, const Work& work,
                   const std::function<void(ArchiveMember, std::unique_ptr<ByteSource>)>& visit);

}  // namespace oplens
