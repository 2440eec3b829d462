#include "src/import/chrome/json/assembler.h"

#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/json/limits.h"
#include "src/import/chrome/json/members.h"

namespace oplens::chrome {
namespace {

const std::string kEventTooLarge = fmt::format("an event is over {} MiB", kLargestEvent >> 20);
const std::string kGapTooLong = fmt::format("over {} MiB pass without an event", kLongestGap >> 20);

}  // namespace

Assembler::Assembler(RawTrace& trace, LabelTable& labels, std::string file_name, uint64_t offset,
                     bool in_object)
    : trace_(trace),
      parser_(labels),
      file_name_(std::move(file_name)),
      in_object_(in_object),
      end_(offset),
      last_event_(offset) {}

bool Assembler::wants_more() const { return in_array_ || rest_.size() <= kLongestGap; }

void Assembler::Add(std::string_view text, PieceResult guess) {
  end_ += text.size();
  if (in_array_ && rest_.empty()) {
    Accept(text, std::move(guess));
    return;
  }
  rest_ += text;
  // Waiting until a long event's text has doubled keeps the time linear.
  if (in_array_ && rest_.size() >= std::min(retry_size_, kLargestEvent + 1)) {
    const std::string joined = std::move(rest_);
    Accept(joined, ReadPiece(joined, end_ - joined.size(), false, parser_));
  }
}

void Assembler::Accept(std::string_view text, PieceResult result) {
  using enum PieceResult::Stop;
  Batch& batch = result.batch;
  if (!batch.spans.empty()) trace_.spans.push_back(std::move(batch.spans));
  if (!batch.edges.empty()) trace_.edges.push_back(std::move(batch.edges));
  if (!batch.samples.empty()) trace_.samples.push_back(std::move(batch.samples));
  trace_.metadata.insert(trace_.metadata.end(), batch.metadata.begin(), batch.metadata.end());
  trace_.last_moment = std::max(trace_.last_moment, batch.last_moment);
  trace_.faults.Add(batch.faults);

  rest_ = text.substr(result.at);
  retry_size_ = 2 * rest_.size();
  in_array_ = result.stop != kClosed;
  const uint64_t stopped_at = end_ - rest_.size();
  if (result.had_events) last_event_ = stopped_at;

  if (result.stop == kTooDeep)
    Refuse(stopped_at, fmt::format("JSON nests over {} deep", kDeepestJson));
  if (result.stop == kTooLarge || (in_array_ && rest_.size() > kLargestEvent))
    Refuse(stopped_at, kEventTooLarge);
  if (stopped_at - last_event_ > kLongestGap) Refuse(last_event_, kGapTooLong);
  if (end_ >= RawEvent::kMostOffsets) Refuse(end_, "the file is over 1 TiB");
}

bool Assembler::ReadTail() {
  const uint64_t offset = end_ - rest_.size();
  MemberScan scan = {MemberScan::Stop::kClosed};
  if (in_object_)
    scan = ScanMembers(rest_, offset, MemberPlace::kAfterEvents, trace_.members, trace_.faults);
  if (scan.stop != MemberScan::Stop::kClosed) {
    if (!wants_more()) Refuse(offset, kGapTooLong);
    return false;
  }
  if (!Trim(std::string_view(rest_).substr(scan.at)).empty())
    trace_.faults.Add(kSkippedLeftover, offset + scan.at);
  return true;
}

void Assembler::Finish(Ending ending) {
  if (in_array_ && !rest_.empty()) {
    const std::string last = std::move(rest_);
    Accept(last, ReadPiece(last, end_ - last.size(), true, parser_));
  }

  const bool event_was_cut = in_array_ && !rest_.empty();
  const bool is_closed = !in_array_ && ReadTail();
  if (ending == Ending::kCorrupt) {
    trace_.faults.Add(kCorruptCompression, end_);
  } else if (event_was_cut || (ending == Ending::kCutShort && !is_closed)) {
    trace_.faults.Add(kTruncated, event_was_cut ? end_ - rest_.size() : end_);
  } else if (ending == Ending::kCutShort) {
    trace_.faults.Add(kLostTrailer, end_);
  } else if (!is_closed && in_object_) {
    trace_.left_open_at = end_;
  }
}

void Assembler::Refuse(uint64_t offset, std::string_view cause) const {
  throw InputError(
      "{}: at byte {}, {}, which is past oplens's limit. The file is damaged, or is no trace",
      file_name_, FormatCount(static_cast<int64_t>(offset)), cause);
}

}  // namespace oplens::chrome
