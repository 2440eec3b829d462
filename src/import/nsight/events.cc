#include "src/import/nsight/events.h"

#include "analysis/base/varints.h"
#include "src/import/pack/columns.h"

namespace oplens::nsight {

void EventPiece::Add(const Event& event) {
  AppendVarint(bytes_, event.start - last_.start);
  AppendVarint(bytes_, event.length);
  AppendVarint(bytes_, int64_t{event.correlation} - last_.correlation);
  AppendVarint(bytes_, event.label);
  last_ = event;
  ++size_;
  span_.start = std::min(span_.start, event.start);
  if (event.length >= 0) span_.end = std::max(span_.end, event.start + event.length);
}

void EventPiece::Close() {
  if (size_ > 0) bytes_ = pack::Compress(std::exchange(bytes_, {}), 1);
}

std::vector<Event> EventPiece::Expand() && {
  const std::string bytes = pack::Expand(std::exchange(bytes_, {}));
  std::vector<Event> events;
  events.reserve(size_);
  Event event;
  for (VarintReader reader(bytes); !reader.done(); events.push_back(event)) {
    event.start += reader.Next();
    event.length = reader.Next();
    event.correlation += static_cast<uint32_t>(reader.Next());
    event.label = labels_[reader.Next()];
  }
  return events;
}

}  // namespace oplens::nsight
