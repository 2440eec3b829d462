// Adapts ISA-L and zstd to ByteSource. Both give all that decodes before any damage.
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <vector>

#include "src/import/bytes/byte_source.h"

namespace oplens {
namespace {

class Decompressor : public ByteSource {
 public:
  explicit Decompressor(std::unique_ptr<ByteSource> compressed)
      : compressed_(std::move(compressed)) {}

  size_t Read(std::span<char> buffer) final {
    while (!ending_) {
      if (pending_.empty()) pending_ = std::span(chunk_).first(compressed_->Read(chunk_));
      const bool starved = pending_.empty();
      if (starved && between_frames_) {
        ending_ = Ending::kClean;
        break;
      }
      const Step step = Decode(pending_, buffer);
      pending_ = pending_.subspan(step.consumed);
      between_frames_ = step.frame_ended;
      if (step.failed) ending_ = Ending::kCorrupt;
      if (step.produced > 0) return step.produced;
      if (starved && !step.frame_ended && !step.failed) ending_ = Ending::kCutShort;
    }
    return 0;
  }

  Ending ending() const final { return ending_.value_or(Ending::kClean); }

 protected:
  struct Step {
    size_t consumed = 0;
    size_t produced = 0;
    bool frame_ended = false;
    bool failed = false;
  };

  virtual Step Decode(std::span<char> input, std::span<char> output) = 0;
  bool between_frames() const { return between_frames_; }

 private:
  static constexpr size_t kChunkSize = size_t{1} << 17;

  std::unique_ptr<ByteSource> compressed_;
  std::vector<char> chunk_ = std::vector<char>(kChunkSize);
  std::span<char> pending_;
  bool between_frames_ = true;
  std::optional<Ending> ending_;
};

class GzipSource : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Step Decode(std::span<char> input, std::span<char> output) override {
    if (between_frames()) {
      // gzip itself passes over the zeros that pad a file to a block.
      const auto member = std::ranges::find_if(input, [](char byte) { return byte != 0; });
      const auto padding = static_cast<size_t>(member - input.begin());
      if (padding > 0) return {.consumed = padding, .frame_ended = true};
      isal_inflate_init(&state_);
      isal_gzip_header_init(&header_);
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      in_header_ = true;
    }
    output = output.first(std::min<size_t>(output.size(), UINT32_MAX));
    state_.next_in = reinterpret_cast<uint8_t*>(input.data());
    state_.avail_in = static_cast<uint32_t>(input.size());
    state_.next_out = reinterpret_cast<uint8_t*>(output.data());
    state_.avail_out = static_cast<uint32_t>(output.size());

    // isal_inflate would read the header too, but forgets one that spans two calls.
    const int status =
        in_header_ ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
    if (status == ISAL_DECOMP_OK) in_header_ = false;
    // On some corrupt data, ISA-L 2.30 counts past the end of its input, and the count wraps.
    const bool overran = state_.avail_in > input.size();
    return {.consumed = overran ? input.size() : input.size() - state_.avail_in,
            .produced = output.size() - state_.avail_out,
            .frame_ended = state_.block_state == ISAL_BLOCK_FINISH,
            .failed = status < 0 || overran};
  }

  inflate_state state_ = {};
  isal_gzip_header header_ = {};
  bool in_header_ = true;
};

class ZstdSource : public Decompressor {
 public:
  explicit ZstdSource(std::unique_ptr<ByteSource> compressed)
      : Decompressor(std::move(compressed)) {
    if (!context_) throw std::bad_alloc();
    constexpr int kLongestWindowLog = 31;  // As `zstd --long=31` writes.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLongestWindowLog);
  }

 private:
  Step Decode(std::span<char> input, std::span<char> output) override {
    ZSTD_inBuffer in = {input.data(), input.size(), 0};
    ZSTD_outBuffer out = {output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    return {.consumed = in.pos,
            .produced = out.pos,
            .frame_ended = status == 0,
            .failed = ZSTD_isError(status) != 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_ = {ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<ByteSource> Gunzip(std::unique_ptr<ByteSource> compressed) {
  return std::make_unique<GzipSource>(std::move(compressed));
}

std::unique_ptr<ByteSource> Unzstd(std::unique_ptr<ByteSource> compressed) {
  return std::make_unique<ZstdSource>(std::move(compressed));
}

}  // namespace oplens
