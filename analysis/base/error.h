// The failures that reach the user. Each carries a whole message: what, where, and what to do.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace oplens {

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A file cannot be read or written, or the profile lacks what a view needs. Exit status 1.
class InputError : public Error {
 public:
  using Error::Error;
};

// A flag, filter or command is wrong. Exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

inline constexpr const char* kOutOfMemory =
    "out of memory. Open fewer files at once, or raise the memory limit";

}  // namespace oplens
