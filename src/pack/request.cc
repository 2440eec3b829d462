#include "src/pack/request.h"

#include <array>

#include "analysis/base/error.h"
#include "src/pack/packer.h"

namespace oplens::pack {
namespace {

constexpr std::array kPackFlags = std::to_array<ToolFlag<Request>>({
    {{"outdir", 'O', "DIR", "Write the packs here"},
     [](Request& request, std::string_view value) { request.folder = value; }},
    {{"local", 0, "",
      "The PATHs are on each node's own disk, so only that node's tasks share them"},
     [](Request& request, std::string_view) { request.is_local = true; }},
    {{"run", 0, "NAME", "Pack this run of a log folder; by default, the last"},
     [](Request& request, std::string_view value) { request.load.run = value; }},
    {{"source", 0, "DIR", "Your code is here, for the Python frames of an XPlane"},
     [](Request& request, std::string_view value) {
       request.load.source_folders.emplace_back(value);
     }},
    {{"threads", 0, "N", "Use this many threads; by default, one for each core"},
     [](Request& request, std::string_view value) { request.threads = CountFrom(0, value); }},
});

int RunPack(const std::vector<std::string>& words) {
  Request request;
  request.paths = TakeFlags(PackTool(), words, [&](size_t flag, std::string_view value) {
    kPackFlags.at(flag).apply(request, value);
  });
  if (request.paths.empty() || request.folder.empty())
    throw UsageError("pack needs a PATH to read and a folder to write to, as in: {}",
                     PackTool().example);
  return Pack(request) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

const Tool& PackTool() {
  static const Tool kTool = {
      .name = "pack",
      .operands = "PATH... -O DIR",
      .summary = "Write a pack for each trace. Under srun or mpirun, the tasks share the work",
      .example = "oplens pack logs/ -O packs/",
      .flags = TextsOf(kPackFlags),
      .run = RunPack};
  return kTool;
}

}  // namespace oplens::pack
