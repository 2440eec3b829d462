#include "src/export/output.h"

#include <isa-l/igzip_lib.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "analysis/base/error.h"

namespace oplens {

struct Output::Deflater {
  Deflater() {
    isal_deflate_init(&state);
    state.gzip_flag = IGZIP_GZIP;
    state.level = 1;
    state.level_buf = workspace.data();
    state.level_buf_size = static_cast<uint32_t>(workspace.size());
  }

  isal_zstream state = {};
  alignas(std::max_align_t) std::array<uint8_t, size_t{ISAL_DEF_LVL1_DEFAULT}> workspace = {};
  std::array<uint8_t, kBufferSize> compressed = {};
};

Output::Output(std::FILE* stream, std::string name, Encoding encoding, Work work)
    : stream_(stream),
      name_(std::move(name)),
      work_(std::move(work)),
      deflater_(encoding == Encoding::kGzip ? std::make_unique<Deflater>() : nullptr) {}

Output::~Output() = default;

void Output::Finish() {
  Drain(true);
  if (std::fflush(stream_) != 0) FailToWrite(name_);
}

void Output::Drain(bool is_last) {
  work_.ThrowIfCancelled();
  if (!deflater_) {
    Put(buffer_.data(), buffer_.size());
    buffer_.clear();
    return;
  }

  isal_zstream& state = deflater_->state;
  state.next_in = reinterpret_cast<uint8_t*>(buffer_.data());
  state.avail_in = static_cast<uint32_t>(buffer_.size());
  state.end_of_stream = is_last ? 1 : 0;
  while (is_last ? state.internal_state.state != ZSTATE_END : state.avail_in > 0) {
    state.next_out = deflater_->compressed.data();
    state.avail_out = kBufferSize;
    if (isal_deflate(&state) != COMP_OK) throw InputError("{}: cannot compress it", name_);
    Put(deflater_->compressed.data(), kBufferSize - state.avail_out);
  }
  buffer_.clear();
}

void Output::Put(const void* bytes, size_t size) {
  if (std::fwrite(bytes, 1, size, stream_) != size) FailToWrite(name_);
}

void PrintWhole(std::string_view text) {
  Output output(stdout, "standard output");
  output.Write(text);
  output.Finish();
}

void FailToWrite(std::string_view name) {
  throw InputError("{}: cannot write it: {}", name, std::generic_category().message(errno));
}

}  // namespace oplens
