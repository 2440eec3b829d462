// Describes an XLA op from the HLO in the file, or failing that from the event's own stats.
#pragma once

#include <memory>

#include "src/import/importer.h"
#include "src/import/xplane/raw_space.h"

namespace oplens::xplane {

struct XlaOp {
  Site site;  // Its node is "MODULE/instruction". The device and the kind are not filled in.
  std::string opcode;
};

// Program ids are unsigned, but are sometimes written as signed.
std::optional<uint64_t> ParseProgramId(std::string_view text);

class XlaPrograms {
 public:
  XlaPrograms(RawSpace& space, Import& import);
  ~XlaPrograms();

  // Parses a module the first time one of its ops is asked for.
  XlaOp Describe(const Label& label, std::string_view instruction);

  // The same for a GPU's kernel, which may have been replayed from a command buffer.
  XlaOp DescribeKernel(const Label& label);

 private:
  class Module;

  // Null if the label names no program that the file has.
  const std::pair<const uint64_t, Program>* ProgramOf(const Label& label) const;
  Module& ModuleOf(uint64_t program_id);

  RawSpace& space_;
  Import& import_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<Module>> modules_;
};

}  // namespace oplens::xplane
