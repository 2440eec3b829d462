// Where results go: an open stream, or a file that appears whole or not at all.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

namespace oplens {

// Every failure to write is an InputError that gives the name and the cause.
class Output {
 public:
  Output(std::FILE* stream, std::string name) : stream_(stream), name_(std::move(name)) {}

  void Write(std::string_view bytes);
  void WriteLine(std::string_view line) {
    Write(line);
    Write("\n");
  }
  void Flush();

 private:
  std::FILE* stream_;
  std::string name_;
};

// Gives `write` a temporary file beside `path`, which replaces `path` only once it is complete.
void WriteFile(const std::string& path, const std::function<void(Output&)>& write);

}  // namespace oplens
