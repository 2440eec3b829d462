// Writes an export of Nsight Systems, with only the columns that matter. Times are microseconds.
#pragma once

#include <fmt/format.h>
#include <sqlite3.h>

#include <stdexcept>
#include <string>

namespace oplens::test {

class MadeUpExport {
 public:
  static int64_t Thread(int64_t pid, int64_t tid) { return pid << 24 | tid; }

  MadeUpExport& Sql(const std::string& statements) {
    sql_ += statements + ";";
    return *this;
  }
  // What follows is of that thread. The main thread has its process's number.
  MadeUpExport& On(int64_t pid, int64_t tid = 0, const std::string& name = "") {
    pid_ = pid;
    thread_ = Thread(pid, tid == 0 ? pid : tid);
    if (name.empty()) return *this;
    return Sql(fmt::format("INSERT INTO ThreadNames VALUES ({}, {})", Text(name), thread_));
  }
  MadeUpExport& Range(const std::string& text, int64_t start, int64_t end) {
    return Sql(fmt::format("INSERT INTO NVTX_EVENTS VALUES ({}000, {}000, 59, '{}', {})", start,
                           end, text, thread_));
  }
  // A call of a microsecond at `launch`, and its kernel.
  MadeUpExport& Kernel(const std::string& name, int64_t launch, int64_t start, int64_t end,
                       int64_t device = 0) {
    ++correlation_;
    Call("cudaLaunchKernel_v7000", launch, launch + 1, correlation_);
    return Sql(fmt::format(
        "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES ({}000, {}000, {}, 7, {}, {}, {})", start,
        end, device, correlation_, Thread(pid_, 0), Text(name)));
  }
  MadeUpExport& Call(const std::string& name, int64_t start, int64_t end, int64_t correlation = 0) {
    return Sql(
        fmt::format("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES ({}000, {}000, {}, {}, {})",
                    start, end, thread_, correlation, Text(name)));
  }
  int64_t Text(const std::string& text) {
    Sql(fmt::format("INSERT INTO StringIds VALUES ({}, '{}')", ++strings_, text));
    return strings_;
  }

  std::string Save(const std::string& path) const {
    sqlite3* database = nullptr;
    sqlite3_open(path.c_str(), &database);
    const int status = sqlite3_exec(database, (sql_ + "COMMIT").c_str(), nullptr, nullptr, nullptr);
    const std::string error = sqlite3_errmsg(database);
    sqlite3_close(database);
    if (status != SQLITE_OK) throw std::logic_error(error);
    return path;
  }

 private:
  std::string sql_ =
      "PRAGMA page_size = 512; PRAGMA synchronous = OFF; BEGIN;"
      "CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);"
      "CREATE TABLE ThreadNames (nameId, globalTid);"
      "CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid);"
      "CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);"
      "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL"
      " (start, end, deviceId, streamId, correlationId, globalPid, demangledName);";
  int64_t pid_ = 1;
  int64_t thread_ = Thread(1, 1);
  int64_t strings_ = 0;
  int64_t correlation_ = 0;
};

}  // namespace oplens::test
