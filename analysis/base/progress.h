// How far a load has come. The loader writes it while another thread shows it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace oplens {

struct Progress {
  std::atomic<uint64_t> stored_total = 0;  // Bytes on disk; 0 if unknown, as for a pipe.
  std::atomic<uint64_t> stored_read = 0;
  std::atomic<uint64_t> decoded_read = 0;  // Bytes after decompression.
  // Bytes that a format sets aside to go through again, and how many of them it has.
  std::atomic<uint64_t> revisit_total = 0;
  std::atomic<uint64_t> revisited = 0;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  // From 0 to 1; null if the total is unknown.
  std::optional<double> Fraction() const;
  // Such as "42%  420 MB  650 MB/s  1 s left".
  std::string Text() const;
};

}  // namespace oplens
