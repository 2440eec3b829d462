#include "src/import/chrome/json/piece.h"

#include "analysis/base/varints.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/json/boundaries.h"
#include "src/import/chrome/json/lenient_scan.h"
#include "src/import/chrome/json/limits.h"
#include "src/import/chrome/json/repair.h"

namespace oplens::chrome {
namespace {

// The fast path takes a stretch at a time. It is short, so that one fault sends little text down
// the slow path, and so that the parser's own tables stay in the cache.
constexpr size_t kStretchSize = size_t{16} << 10;
constexpr size_t kLongestStretch = 2 * kStretchSize;
// The fast path does not count depth, so it must never see enough text to pass the limit.
static_assert(kLongestStretch < 2 * kDeepestJson);

class PieceReader {
 public:
  PieceReader(std::string_view text, uint64_t offset, bool is_last, EventParser& parser)
      : text_(text), offset_(offset), is_last_(is_last), parser_(parser) {}

  PieceResult Read() && {
    size_t slow_until = 0;
    size_t& at = result_.at;
    while ((at = SkipSpaceAndCommas(text_, at)) < text_.size()) {
      if (text_[at] == ']') {
        result_.stop = PieceResult::Stop::kClosed;
        ++at;
        break;
      }
      if (at >= slow_until) {
        slow_until = StretchEnd(at);
        if (ReadFast(slow_until)) continue;
      }
      if (!ReadSlowly()) break;
    }
    Seal();
    return std::move(result_);
  }

 private:
  void Seal() {
    Batch& batch = result_.batch;
    for (RunWriter* runs : {&batch.spans, &batch.edges, &batch.flows}) runs->Pack();
    SortEvents(batch.samples);
    batch.samples.shrink_to_fit();
    std::pair<int64_t, int64_t> last = {0, 0};
    for (const std::pair<int64_t, int64_t> entry : batch.external_ids) {
      AppendVarint(result_.external_ids, entry.first - last.first);
      AppendVarint(result_.external_ids, WrappingDifference(entry.second, last.second));
      last = entry;
    }
    result_.external_ids.shrink_to_fit();
  }

  size_t StretchEnd(size_t at) const {
    const std::string_view reach = text_.substr(0, at + kLongestStretch);
    return NextBoundary(reach, at + kStretchSize).value_or(reach.size());
  }

  bool ReadFast(size_t end) {
    std::string_view events = text_.substr(result_.at, end - result_.at);
    events = events.substr(0, events.find_last_not_of(", \t\r\n") + 1);
    if (!events.ends_with('}') || !parser_.Parse(events, offset_ + result_.at, result_.batch))
      return false;
    result_.at = end;
    result_.had_events = true;
    return true;
  }

  // Reads or skips one event. False if the piece stops here.
  bool ReadSlowly() {
    const auto stop = [&](PieceResult::Stop why) {
      result_.stop = why;
      return false;
    };
    const uint64_t offset = offset_ + result_.at;
    Repair repair = RepairEvent(text_, result_.at, is_last_);
    switch (repair.status) {
      case Repair::Status::kIncomplete:
        return stop(PieceResult::Stop::kIncomplete);
      case Repair::Status::kTooDeep:
        return stop(PieceResult::Stop::kTooDeep);
      case Repair::Status::kSkipped:
        break;
      case Repair::Status::kEvent:
        if (!parser_.Parse(repair.json, offset, result_.batch)) repair.fault = &kSkippedEvent;
        result_.had_events = true;
    }
    if (repair.end - result_.at > kLargestEvent) return stop(PieceResult::Stop::kTooLarge);
    if (repair.fault != nullptr) result_.batch.faults.Add(*repair.fault, offset);
    result_.at = repair.end;
    return true;
  }

  std::string_view text_;
  uint64_t offset_;
  bool is_last_;
  EventParser& parser_;
  PieceResult result_;
};

}  // namespace

PieceResult ReadPiece(std::string_view text, uint64_t offset, bool is_last, EventParser& parser) {
  return PieceReader(text, offset, is_last, parser).Read();
}

}  // namespace oplens::chrome
