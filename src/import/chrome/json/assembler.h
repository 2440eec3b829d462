// Takes the pieces of a file in order, confirms or redoes each, and gathers the RawTrace.
#pragma once

#include <string>

#include "src/import/bytes/byte_source.h"
#include "src/import/chrome/json/piece.h"

namespace oplens::chrome {

class Assembler {
 public:
  // The first piece is at `offset`. `in_object` says that members may follow the array.
  Assembler(RawTrace& trace, LabelTable& labels, std::string file_name, uint64_t offset,
            bool in_object);

  // `guess` is the piece as read on the assumption that it starts between two events.
  void Add(std::string_view text, PieceResult guess);

  // Once the array has closed, pieces need not be read, and there is a limit to how many matter.
  bool in_array() const { return in_array_; }
  bool wants_more() const;

  void Finish(Ending ending);

 private:
  // `result` is for `text`, which ends at `end_`.
  void Accept(std::string_view text, PieceResult result);
  // False if the text stops before the trace does.
  bool ReadTail();
  [[noreturn]] void Refuse(uint64_t offset, std::string_view cause) const;

  RawTrace& trace_;
  EventParser parser_;
  std::string file_name_;
  bool in_object_;
  bool in_array_ = true;
  uint64_t end_;         // The offset after the last piece.
  uint64_t last_event_;  // Roughly where the last event ended.
  std::string rest_;     // An event that has not ended yet; after the array, the tail.
  size_t retry_size_ = 0;
};

}  // namespace oplens::chrome
