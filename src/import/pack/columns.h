// Tables stored column by column. One description of a table both writes it and reads it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "analysis/base/varints.h"
#include "analysis/base/work.h"

namespace oplens::pack {

// Whoever catches it knows the file, and tells the user.
class Damaged : public std::exception {};

inline void Require(bool holds) {
  if (!holds) throw Damaged();
}

// By name, such as "site.node". Each is a zstd frame of varints, or of texts after their sizes.
using Columns = std::map<std::string, std::string>;
// Gives a column as it is stored; null if there is none of that name. Any thread may ask.
using ColumnSource = std::function<std::optional<std::string>(const std::string& name)>;

std::string Compress(std::string_view bytes, int level);
std::string Expand(std::string_view frame);

// What each number of a column is stored as the difference from.
struct FromZero {};
struct FromPrevious {};
// Or else it is another member of the same row, whose column has come before.

template <typename Base, typename Row>
int64_t BaseOf(Base base, const Row& row, int64_t previous) {
  if constexpr (std::is_same_v<Base, FromZero>) {
    return 0;
  } else if constexpr (std::is_same_v<Base, FromPrevious>) {
    return previous;
  } else {
    return static_cast<int64_t>(std::invoke(base, row));
  }
}

using Tasks = std::vector<std::function<void()>>;

// Adds the columns of one table, and a task that fills each. `member` is whatever gives a reference
// into a row.
template <typename Rows>
class TableWriter {
 public:
  TableWriter(std::string name, const Rows& rows, int level, Columns& columns, Tasks& tasks)
      : name_(std::move(name)), rows_(rows), level_(level), columns_(columns), tasks_(tasks) {}

  template <typename Base = FromZero>
  void Column(std::string_view name, auto member, Base base = {}) {
    std::string& column = columns_[name_ + "." + std::string(name)];
    tasks_.emplace_back([&column, &rows = rows_, level = level_, member, base] {
      column = Compress(Encode(rows, member, base), level);
    });
  }

  template <typename Base = FromZero>
  void LaterColumn(std::string_view name, auto member, Base base = {}) {
    Column(name, member, base);
  }

 private:
  static std::string Encode(const Rows& rows, const auto& member, const auto& base) {
    std::string bytes;
    int64_t previous = 0;
    for (size_t index = 0; index < rows.size(); ++index) {
      const auto& value = std::invoke(member, rows[index]);
      using Value = std::remove_cvref_t<decltype(value)>;
      if constexpr (std::is_same_v<Value, std::string>) {
        AppendVarint(bytes, std::ssize(value));
        bytes += value;
      } else if constexpr (std::is_scalar_v<Value>) {
        const auto number = static_cast<int64_t>(value);
        AppendVarint(bytes, WrappingDifference(number, BaseOf(base, rows[index], previous)));
        previous = number;
      } else {
        AppendVarint(bytes, value.has_value());
        if (value) AppendVarint(bytes, static_cast<int64_t>(*value));
      }
    }
    return bytes;
  }

  std::string name_;
  const Rows& rows_;
  int level_;
  Columns& columns_;
  Tasks& tasks_;
};

// Fills the rows of one table, making them as its first column is read, so that memory follows the
// bytes that there are. Throws Damaged, or BadVarint.
template <typename Rows>
class TableReader {
 public:
  TableReader(std::string name, Rows& rows, const ColumnSource& source)
      : name_(std::move(name)), rows_(rows), source_(source) {}

  template <typename Base = FromZero>
  void Column(std::string_view name, auto member, Base base = {}) {
    const std::string bytes = Bytes(name);
    VarintReader reader(bytes);
    int64_t previous = 0;
    const bool makes_rows = std::exchange(is_first_column_, false);
    for (size_t index = 0; makes_rows ? !reader.done() : index < rows_.size(); ++index) {
      if (makes_rows) rows_.push_back({});
      auto& value = std::invoke(member, rows_[index]);
      using Value = std::remove_cvref_t<decltype(value)>;
      if constexpr (std::is_same_v<Value, std::string>) {
        const auto size = static_cast<size_t>(reader.Next());
        value = reader.NextBytes(size);
        Require(value.size() == size);
      } else if constexpr (std::is_scalar_v<Value>) {
        previous = WrappingSum(reader.Next(), BaseOf(base, rows_[index], previous));
        value = static_cast<Value>(previous);
        Require(static_cast<int64_t>(value) == previous);
      } else if (reader.Next() != 0) {
        value = static_cast<typename Value::value_type>(reader.Next());
      }
    }
    Require(reader.done());
  }

  // For a column that earlier packs lack. Their rows keep the member's default.
  template <typename Base = FromZero>
  void LaterColumn(std::string_view name, auto member, Base base = {}) {
    if (source_(name_ + "." + std::string(name))) Column(name, member, base);
  }

 private:
  std::string Bytes(std::string_view name) const {
    const std::optional<std::string> stored = source_(name_ + "." + std::string(name));
    Require(stored.has_value());
    return Expand(*stored);
  }

  std::string name_;
  Rows& rows_;
  const ColumnSource& source_;
  bool is_first_column_ = true;
};

// A description is called with a TableWriter or a TableReader, and names each column.
struct ColumnWriter {
  int level;  // For zstd.
  Columns columns = {};
  Work work = {};

  template <typename Rows>
  void Table(std::string name, const Rows& rows, const auto& describe) {
    Tasks tasks;
    describe(TableWriter<Rows>(std::move(name), rows, level, columns, tasks));
    ParallelDo(work, tasks);
  }
};

struct ColumnReader {
  ColumnSource source;

  template <typename Rows>
  void Table(std::string name, Rows& rows, const auto& describe) const {
    describe(TableReader<Rows>(std::move(name), rows, source));
  }
};

// For a table of plain values, such as strings.
inline constexpr auto kOneColumn = [](auto table) { table.Column("value", std::identity()); };

}  // namespace oplens::pack
