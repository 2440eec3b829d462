// Which files are this task's, when a launcher has started several.
#pragma once

#include <cstddef>

namespace oplens::pack {

struct Share {
  size_t place = 0;
  size_t tasks = 1;

  bool Has(size_t file) const { return file % tasks == place; }
};

// From the environment of mpirun, mpiexec or srun. `is_local` counts only this node's tasks.
Share ShareOfThisTask(bool is_local);

}  // namespace oplens::pack
