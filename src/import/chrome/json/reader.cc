#include "src/import/chrome/json/reader.h"

#include <condition_variable>
#include <map>
#include <mutex>

#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/json/assembler.h"
#include "src/import/chrome/json/boundaries.h"
#include "src/import/chrome/json/lenient_scan.h"
#include "src/import/chrome/json/limits.h"
#include "src/import/chrome/json/members.h"

namespace oplens::chrome {
namespace {

struct Opening {
  bool is_object;
  std::string first_events;  // What was read past the array's "[".
};

// Reads up to the events, taking in the members that come before them.
Opening ReadOpening(Input& input, size_t piece_size, RawTrace& trace) {
  const std::string_view head = input.head();
  const size_t bracket = SkipSpace(head, head.size() - WithoutByteOrderMark(head).size());
  const bool is_object = input.ReadUpTo(bracket + 1).ends_with('{');
  if (!is_object) return {false, ""};

  std::string text;
  for (bool ended = false; !ended && text.size() < kLongestGap;) {
    const size_t wanted =
        std::min(std::max(piece_size, 3 * text.size()), kLongestGap - text.size());
    const std::string more = input.ReadUpTo(wanted);
    ended = more.size() < wanted;
    text += more;
    trace.members = {};
    trace.faults = {};
    const bool is_all = ended || text.size() == kLongestGap;
    const MemberPlace place = is_all ? MemberPlace::kBeforeEventsAtEnd : MemberPlace::kBeforeEvents;
    const MemberScan scan = ScanMembers(text, bracket + 1, place, trace.members, trace.faults);
    if (scan.stop == MemberScan::Stop::kEvents) return {true, text.substr(scan.at)};
    if (scan.stop == MemberScan::Stop::kClosed) break;
    if (ended && trace.members.has_kineto_mark && !Trim(text).ends_with("}")) {
      throw InputError(
          "{}: the trace is truncated before its first event. Was the job still writing it?",
          input.name());
    }
  }
  throw NotATrace(
      "{}: JSON, but no trace: it has no top-level \"traceEvents\"{}. Give oplens the file that "
      "the profiler wrote",
      input.name(),
      text.size() < kLongestGap ? "" : fmt::format(" in its first {} MiB", kLongestGap >> 20));
}

// Each thread cuts a piece, reads it, and hands it in. Cutting takes turns, and whoever hands in
// the next piece in order assembles it.
class Pipeline {
 public:
  Pipeline(Input& input, std::string uncut, Assembler& assembler, size_t piece_size, size_t threads)
      : input_(input),
        uncut_(std::move(uncut)),
        assembler_(assembler),
        piece_size_(piece_size),
        spare_(2 * threads) {}

  void Serve(LabelTable& labels, const Work& work) {
    try {
      EventParser parser(labels);
      while (std::optional<Piece> piece = Cut()) {
        work.ThrowIfCancelled();
        if (in_array_) piece->guess = ReadPiece(piece->text(), piece->offset, false, parser);
        HandIn(*std::move(piece));
      }
    } catch (...) {
      const std::scoped_lock lock(assembly_mutex_);
      stopped_ = true;
      has_spare_.notify_all();
      throw;
    }
  }

 private:
  struct Piece {
    std::vector<char> buffer;
    size_t size = 0;
    uint64_t number = 0;
    uint64_t offset = 0;
    PieceResult guess = {};

    std::string_view text() const { return {buffer.data(), size}; }
  };

  // Waiting for a buffer is what keeps a slow piece from piling up those after it.
  std::optional<std::vector<char>> TakeBuffer() {
    std::unique_lock lock(assembly_mutex_);
    has_spare_.wait(lock, [this] { return stopped_ || !spare_.empty(); });
    if (stopped_) return std::nullopt;
    std::vector<char> buffer = std::move(spare_.back());
    spare_.pop_back();
    return buffer;
  }

  std::optional<Piece> Cut() {
    const std::scoped_lock lock(input_mutex_);
    std::optional<std::vector<char>> buffer = ended_ ? std::nullopt : TakeBuffer();
    if (!buffer) return std::nullopt;
    Piece piece = {.buffer = *std::move(buffer),
                   .number = pieces_cut_++,
                   .offset = input_.offset() - uncut_.size()};
    const size_t kept = uncut_.size();
    if (piece.buffer.size() < kept + piece_size_) piece.buffer.resize(kept + piece_size_);
    uncut_.copy(piece.buffer.data(), kept);
    piece.size = kept + input_.Read(std::span(piece.buffer).subspan(kept, piece_size_));
    ended_ = piece.size < kept + piece_size_;

    const size_t cut = ended_ ? piece.size : LastBoundary(piece.text()).value_or(piece.size);
    uncut_ = piece.text().substr(cut);
    piece.size = cut;
    return piece;
  }

  void HandIn(Piece piece) {
    const std::scoped_lock lock(assembly_mutex_);
    waiting_.emplace(piece.number, std::move(piece));
    while (!stopped_ && !waiting_.empty() && waiting_.begin()->first == pieces_assembled_) {
      Piece next = std::move(waiting_.extract(waiting_.begin()).mapped());
      assembler_.Add(next.text(), std::move(next.guess));
      ++pieces_assembled_;
      spare_.push_back(std::move(next.buffer));
      in_array_ = assembler_.in_array();
      stopped_ = !assembler_.wants_more();
    }
    has_spare_.notify_all();
  }

  std::mutex input_mutex_;
  Input& input_;
  std::string uncut_;  // What the last piece left for the next.
  uint64_t pieces_cut_ = 0;
  bool ended_ = false;

  std::mutex assembly_mutex_;
  Assembler& assembler_;
  size_t piece_size_;
  std::vector<std::vector<char>> spare_;
  std::condition_variable has_spare_;
  std::map<uint64_t, Piece> waiting_;
  uint64_t pieces_assembled_ = 0;
  bool stopped_ = false;
  std::atomic<bool> in_array_ = true;
};

}  // namespace

RawTrace ReadRawTrace(Input& input, ProfileBuilder& builder, const Work& work, size_t piece_size) {
  RawTrace trace;
  Opening opening = ReadOpening(input, piece_size, trace);
  LabelTable labels(builder, input.name());
  Assembler assembler(trace, labels, input.name(), input.offset() - opening.first_events.size(),
                      opening.is_object);

  // Reading takes turns, so past this many, threads would only wait.
  constexpr size_t kMostThreads = 32;
  const size_t threads = std::min(work.threads, kMostThreads);
  Pipeline pipeline(input, std::move(opening.first_events), assembler, piece_size, threads);
  ParallelFor(work, threads, [&](size_t) { pipeline.Serve(labels, work); });
  assembler.Finish(input.ending());
  trace.labels = labels.Take();
  const bool has_events =
      !trace.labels.empty() || trace.last_moment > std::numeric_limits<Nanos>::min();
  if (!opening.is_object && !has_events && trace.faults.Has(kSkippedEvent)) {
    throw NotATrace(
        "{}: JSON, but no trace: its objects are no events. Give oplens the file that the profiler "
        "wrote",
        input.name());
  }
  return trace;
}

}  // namespace oplens::chrome
