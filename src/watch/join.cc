#include "src/watch/join.h"

#include <fmt/format.h>

#include <absl/strings/escaping.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <fstream>

#include "analysis/base/error.h"
#include "src/cli/tell.h"
#include "src/record/child.h"
#include "src/record/hook_folder.h"
#include "src/record/recording_folder.h"
#include "src/record/roll_call.h"
#include "src/watch/mark.h"

namespace oplens::watch {
namespace {

namespace fs = std::filesystem;

constexpr int kTooOld = 3;
constexpr int kNotPermitted = 4;
// Only the same version of Python can ask that of a process, so the process's own is run.
constexpr std::string_view kAsker = R"(import sys
if not hasattr(sys, "remote_exec"): sys.exit(3)
try: sys.remote_exec(int(sys.argv[1]), sys.argv[2])
except PermissionError: sys.exit(4)
except Exception as error: sys.exit(str(error))
)";

// The job runs this. The hook's folder goes into it as hexadecimal, which needs no quoting.
constexpr std::string_view kJoiner = R"(import importlib.util, os, sys
folder = os.fsdecode(bytes.fromhex("{}"))
path = folder + "/oplens_record/__init__.py"
spec = importlib.util.spec_from_file_location("oplens_record", path)
if "oplens_record" not in sys.modules:
    sys.modules["oplens_record"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["oplens_record"])
sys.modules["oplens_record"].join_running_job(folder)
)";

std::string PythonOf(int64_t process) {
  const std::string folder = fmt::format("/proc/{}", process);
  struct stat status = {};
  if (stat(folder.c_str(), &status) != 0) throw InputError("there is no process {}", process);
  std::error_code error;
  const fs::path program = fs::read_symlink(folder + "/exe", error);
  if (error || status.st_uid != geteuid())
    throw InputError("no permission to join process {}. Run this as the job's own user", process);
  if (!program.filename().string().starts_with("python")) {
    throw InputError("process {} is {}, and no Python. Give the PID of a rank", process,
                     program.string());
  }
  return program;
}

void Ask(const std::string& python, int64_t process, const fs::path& script) {
  const pid_t asker = fork();
  if (asker == 0)
    record::Become({python, "-I", "-c", std::string(kAsker), std::to_string(process), script});
  int status = -1;
  if (asker > 0) waitpid(asker, &status, 0);
  if (status == 0) return;
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  std::string_view cause = "its Python refused";
  if (code == kTooOld) cause = "that needs Python 3.14 or later, and it runs an older one";
  if (code == kNotPermitted)
    cause = "the system gives no permission to trace it (see /proc/sys/kernel/yama/ptrace_scope)";
  throw InputError("cannot join process {}: {}. Start the job under oplens watch", process, cause);
}

// Python runs the script when its main thread next runs Python.
void AwaitAnswer(record::HookFolder& hook, const record::Request& request, int64_t process) {
  record::RollCall roll_call(request);
  constexpr int kPatienceInMillis = 30'000;
  for (pollfd events = {hook.events(), POLLIN, 0}; poll(&events, 1, kPatienceInMillis) > 0;) {
    for (const std::string& event : hook.TakeEvents()) {
      if (const auto warning = roll_call.Take(event)) Tell("warning: " + *warning);
      if (event.starts_with("attached ")) return;
      if (event.starts_with("taken "))
        throw InputError("process {} is already watched or recorded", process);
    }
  }
  throw InputError("process {} ran no Python for 30 s, so it could not be joined. It may hang in C",
                   process);
}

}  // namespace

void JoinProcess(int64_t process, const record::Request& request) {
  const std::string python = PythonOf(process);
  record::HookFolder hook;
  const record::RecordingFolder folder(request.folder);
  try {
    std::ofstream(hook.path() / "join.py")
        << fmt::format(kJoiner, absl::BytesToHexString(hook.path().string()));
    std::ofstream(hook.path() / "settings")
        << fs::absolute(folder.path()).string() << '\0' << request.step_function << '\0'
        << request.least_stall << '\0' << request.keeps_memory_history;
    Ask(python, process, hook.path() / "join.py");
    AwaitAnswer(hook, request, process);
  } catch (const InputError&) {
    folder.Tidy({});
    throw;
  }
  MarkAsWatched(folder.path());
  Tell("watching. To see the job: oplens top " + record::PathToType(folder.path()));
}

}  // namespace oplens::watch
