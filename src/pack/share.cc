#include "src/pack/share.h"

#include <re2/re2.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "analysis/base/error.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"

namespace oplens::pack {
namespace {

std::optional<uint64_t> NumberIn(const char* variable) {
  const char* const text = std::getenv(variable);
  return text == nullptr ? std::nullopt : ParseInteger<uint64_t>(text);
}

// A batch script has SLURM_NTASKS and SLURM_PROCID too, though it runs alone.
std::optional<uint64_t> SlurmTasks() {
  if (const auto of_step = NumberIn("SLURM_STEP_NUM_TASKS")) return of_step;
  const bool is_batch_script = NumberIn("SLURM_JOB_ID") && !NumberIn("SLURM_STEP_ID");
  return is_batch_script ? std::nullopt : NumberIn("SLURM_NTASKS");
}

// "2(x3),1" is two tasks on each of three nodes, and then one.
std::optional<uint64_t> SlurmTasksOnNode() {
  static const RE2 kEntry(R"((\d{1,9})(?:\(x(\d{1,9})\))?)");
  const char* const list = std::getenv("SLURM_STEP_TASKS_PER_NODE");
  uint64_t node = NumberIn("SLURM_NODEID").value_or(0);
  for (const std::string_view entry : Split(list == nullptr ? "" : list, ',')) {
    uint64_t tasks = 0;
    std::string repeats;
    if (!RE2::FullMatch(entry, kEntry, &tasks, &repeats)) break;
    const uint64_t nodes = ParseInteger<uint64_t>(repeats).value_or(1);
    if (node < nodes) return tasks;
    node -= nodes;
  }
  return std::nullopt;
}

struct TaskLauncher {
  const char* place;
  std::optional<uint64_t> (*tasks)();
  const char* place_on_node;
  std::optional<uint64_t> (*tasks_on_node)();
};

// Slurm comes last, since the others pass on its variables when they run inside a job.
constexpr std::array kTaskLaunchers = std::to_array<TaskLauncher>({
    {"OMPI_COMM_WORLD_RANK", [] { return NumberIn("OMPI_COMM_WORLD_SIZE"); },
     "OMPI_COMM_WORLD_LOCAL_RANK", [] { return NumberIn("OMPI_COMM_WORLD_LOCAL_SIZE"); }},
    {"PMI_RANK", [] { return NumberIn("PMI_SIZE"); }, "MPI_LOCALRANKID",
     [] { return NumberIn("MPI_LOCALNRANKS"); }},
    {"SLURM_PROCID", SlurmTasks, "SLURM_LOCALID", SlurmTasksOnNode},
});

}  // namespace

Share ShareOfThisTask(bool is_local) {
  for (const TaskLauncher& launcher : kTaskLaunchers) {
    const char* const variable = is_local ? launcher.place_on_node : launcher.place;
    const std::optional<uint64_t> place = NumberIn(variable);
    const std::optional<uint64_t> tasks = is_local ? launcher.tasks_on_node() : launcher.tasks();
    if (!place || !tasks) continue;
    if (*place >= *tasks)
      throw InputError("{} is {}, but there are only {} tasks. Unset it, or correct it", variable,
                       *place, *tasks);
    return {*place, *tasks};
  }
  return {};
}

}  // namespace oplens::pack
