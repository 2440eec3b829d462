// The rows of one process in the large tables. They wait here for their turn, at a few bytes each.
#pragma once

#include <string>
#include <vector>

#include "analysis/base/interner.h"
#include "analysis/model/span.h"
#include "analysis/text/decimal.h"

namespace oplens::nsight {

struct Event {
  static constexpr Nanos kUnfinished = -1;

  Nanos start = 0;  // Since the epoch.
  Nanos length = 0;
  uint32_t correlation = 0;  // 0 is none. CUPTI counts in 32 bits.
  uint32_t label = 0;
};

// Events that follow one another in a table.
class EventPiece {
 public:
  size_t size() const { return size_; }
  // From the first start of any to the last end of a finished one.
  Span span() const { return span_; }

  void Add(const Event& event);
  // Compresses it. Nothing may be added afterwards.
  void Close();
  // Each label becomes the one that stands at its index in `labels`.
  void Relabel(std::vector<uint32_t> labels) { labels_ = std::move(labels); }
  // It must be closed and relabelled.
  std::vector<Event> Expand() &&;

 private:
  std::string bytes_;
  std::vector<uint32_t> labels_;
  Event last_;
  size_t size_ = 0;
  Span span_ = {kMaxMagnitude, -kMaxMagnitude};
};

// A piece as one thread reads it, with labels of its own.
template <typename Label>
struct LabelledPiece {
  EventPiece events;
  Interner<Label> labels;
};

template <typename Label>
class Events {
 public:
  const std::vector<Label>& labels() const { return labels_.items(); }
  size_t size() const { return size_; }
  Span span() const { return span_; }

  void Append(EventPiece piece, const std::vector<Label>& labels) {
    if (piece.size() == 0) return;
    std::vector<uint32_t> indexes;
    indexes.reserve(labels.size());
    for (const Label& label : labels) indexes.push_back(labels_.Intern(label));
    piece.Relabel(std::move(indexes));
    size_ += piece.size();
    span_ = span_.With(piece.span());
    pieces_.push_back(std::move(piece));
  }

  // In the order of the file.
  std::vector<EventPiece> TakePieces() { return std::move(pieces_); }

 private:
  Interner<Label> labels_;
  std::vector<EventPiece> pieces_;
  size_t size_ = 0;
  Span span_ = {kMaxMagnitude, -kMaxMagnitude};
};

}  // namespace oplens::nsight
