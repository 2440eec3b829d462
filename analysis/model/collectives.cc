#include "analysis/model/collectives.h"

#include <absl/strings/str_replace.h>

#include "analysis/text/strings.h"

namespace oplens {

std::string_view OperationIn(std::string_view name) {
  std::string plain =
      Lowercase(absl::StrReplaceAll(std::string(name), {{"cross_device_reduce", "allreduce"},
                                                        {"quickreduce", "allreduce"},
                                                        {"deep_ep::", "alltoall"},
                                                        {"::ep::", "alltoall"}}));
  std::erase_if(plain, [](char c) { return c == '_' || c == '-'; });
  for (const std::string_view operation : kCollectiveOperations) {
    if (Contains(plain, operation)) return operation;
  }
  return {};
}

std::string BareKernelName(std::string_view name) {
  const std::string bare = absl::StrReplaceAll(std::string(name), {{"(anonymous namespace)", ""}});
  return bare.substr(0, bare.find_first_of("<("));
}

}  // namespace oplens
