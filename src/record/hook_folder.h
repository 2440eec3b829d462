// A temporary folder that puts the recorder into every Python that the command starts.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "src/import/bytes/descriptor.h"
#include "src/record/request.h"

namespace oplens::record {

class HookFolder {
 public:
  // Throws an InputError if it cannot be made.
  HookFolder();
  HookFolder(const HookFolder&) = delete;
  HookFolder& operator=(const HookFolder&) = delete;
  ~HookFolder() { Remove(); }

  const std::filesystem::path& path() const { return path_; }

  // Sets the environment that the command inherits.
  void Export(const Request& request, const std::filesystem::path& recording) const;

  // The recorders report through a pipe, which works on a full disk. TakeEvents never waits.
  int events() const { return events_.get(); }
  std::vector<std::string> TakeEvents();

  // The recorders that have saved watch for this, and end their programs.
  void OrderStop() const;

 private:
  bool Fill();
  void Remove() const;

  std::filesystem::path path_;
  Descriptor events_;
  std::string unread_;
};

}  // namespace oplens::record
