// A buffered stream of results, which may be compressed on its way out.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/base/work.h"

namespace oplens {

enum class Encoding : uint8_t { kPlain, kGzip };

// Every failure to write is an InputError that gives the name and the cause. Writing stops with
// Cancelled once `work` is.
class Output {
 public:
  Output(std::FILE* stream, std::string name, Encoding encoding = Encoding::kPlain, Work work = {});
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  template <typename... Pieces>
  void Write(const Pieces&... pieces) {
    (buffer_.append(pieces), ...);
    if (buffer_.size() >= kBufferSize) Drain(false);
  }
  void WriteLine(std::string_view line) { Write(line, "\n"); }
  // Ends the stream. Nothing may be written afterwards.
  void Finish();

 private:
  struct Deflater;
  static constexpr size_t kBufferSize = size_t{1} << 18;

  void Drain(bool is_last);
  void Put(const void* bytes, size_t size);

  std::FILE* stream_;
  std::string name_;
  Work work_;
  std::string buffer_;
  std::unique_ptr<Deflater> deflater_;  // Null unless compressing.
};

// To standard output.
void PrintWhole(std::string_view text);

// Throws the InputError for what errno holds.
[[noreturn]] void FailToWrite(std::string_view name);

}  // namespace oplens
