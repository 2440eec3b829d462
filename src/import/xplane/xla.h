// Describes an XLA op from the HLO in the file, or failing that from the event's own stats.
#pragma once

#include <memory>

#include "src/import/importer.h"
#include "src/import/xplane/raw_space.h"

namespace oplens::xplane {

struct XlaOp {
  Site site;  // Its node is "MODULE/instruction". The device and the kind are not filled in.
  std::string opcode;

  bool is_collective() const;
};

// Program ids are unsigned, but are sometimes written as signed.
std::optional<uint64_t> ParseProgramId(std::string_view text);

class XlaPrograms {
 public:
  XlaPrograms(RawSpace& space, Import& import);
  ~XlaPrograms();

  // Parses a module the first time one of its ops is asked for.
  XlaOp Describe(const Label& label, std::string_view instruction);

 private:
  class Module;

  RawSpace& space_;
  Import& import_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<Module>> modules_;
};

}  // namespace oplens::xplane
