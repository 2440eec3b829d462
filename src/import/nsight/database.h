// Reads the tables of an SQLite file that nobody has vouched for.
#pragma once

#include <sqlite3.h>

#include <cstdio>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "src/import/bytes/input.h"

namespace oplens::nsight {

// What a null reads as, and so does a column that the table lacks.
inline constexpr int64_t kNull = std::numeric_limits<int64_t>::min();

// SQLite reads the input through this, and can open no other file, nor write to any.
class Database {
 public:
  // An input that cannot seek is first copied to a temporary file, which has no name.
  Database(Input& input, const Work& work);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  const std::string& name() const { return input_.name(); }
  const Work& work() const { return work_; }
  const char* file_system() const { return file_system_name_.c_str(); }
  uint64_t size() const { return size_; }
  size_t ReadAt(uint64_t offset, std::span<char> buffer) const;

  // Throws an InputError. `cause` must not quote the file, which holds secrets.
  [[noreturn]] void Refuse(std::string_view cause) const;

 private:
  void CopyInput();

  Input& input_;
  const Work& work_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy_;
  uint64_t size_ = 0;
  std::string file_system_name_;
  sqlite3_vfs file_system_ = {};
};

class Row {
 public:
  Row(const Database& database, sqlite3_stmt* statement)
      : database_(database), statement_(statement) {}

  int64_t operator[](int column) const {
    sqlite3_value* const value = sqlite3_column_value(statement_, column);
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER) [[likely]] {
      return sqlite3_value_int64(value);
    }
    if (type != SQLITE_NULL) database_.Refuse("a column of whole numbers holds something else");
    return kNull;
  }

  // Empty for a null. It is valid until the next row.
  std::string_view Text(int column) const {
    const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  const Database& database_;
  sqlite3_stmt* statement_;
};

// Each thread needs its own.
class Connection {
 public:
  using Visitor = std::function<void(const Row&)>;

  explicit Connection(const Database& database);

  bool Has(std::string_view table) const;
  // Throws an InputError if any page of the file is damaged.
  void CheckWhole() const { Check("PRAGMA quick_check(1)"); }
  // Checks the table, and then visits its rows. One that is absent has none.
  void Read(std::string_view table, const std::vector<std::string_view>& columns,
            const Visitor& visit) const;

 private:
  void Run(const std::string& statement, const Visitor& visit) const;
  void Check(const std::string& pragma) const;
  void RequireSuccess(int status) const;

  const Database& database_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace oplens::nsight
