// The stack, scope and phase of whatever starts on a thread at any moment.
//
// They come from the Python frames that are open then or, in the backward pass, from the forward op
// that caused it, which is on another thread and may be long past. Few events bear on that, so one
// pass over those settles it all, and the sweep's slices then only look it up.
#pragma once

#include <vector>

#include "analysis/model/site.h"
#include "src/import/events/raw_event.h"

namespace oplens::chrome {

struct Attribution {
  StackId stack = kNoStack;
  StringId scope = kNoString;
  Phase phase = Phase::kForward;

  bool operator==(const Attribution&) const = default;
};

class Attributions {
 public:
  // An event has every frame that starts with it, and a frame only those that come before it.
  struct Pair {
    Attribution of_events;
    Attribution of_frames;

    bool operator==(const Pair&) const = default;
  };

  explicit Attributions(size_t lanes) : changes_(lanes) {}

  // It holds from the place that `from` has in nesting order. Places must ascend on each lane.
  void Set(LaneId lane, const RawEvent& from, const Pair& pair) {
    std::vector<Change>& changes = changes_[lane];
    if (pair != (changes.empty() ? Pair() : changes.back().pair)) changes.push_back({from, pair});
  }

  // Each thread needs its own. Its events must come in nesting order.
  class Cursor {
   public:
    explicit Cursor(const Attributions& all) : all_(&all), passed_(all.changes_.size(), 0) {}

    Attribution Of(const RawEvent& event, LaneId lane, bool is_frame) {
      const std::vector<Change>& changes = all_->changes_[lane];
      size_t& passed = passed_[lane];
      constexpr size_t kMostSteps = 4;
      for (size_t steps = 0; passed < changes.size() && !(event < changes[passed].from); ++passed) {
        if (++steps < kMostSteps) continue;
        passed = static_cast<size_t>(
            std::ranges::upper_bound(changes, event, std::less(), &Change::from) - changes.begin());
        break;
      }
      if (passed == 0) return {};
      return is_frame ? changes[passed - 1].pair.of_frames : changes[passed - 1].pair.of_events;
    }

   private:
    const Attributions* all_;
    std::vector<size_t> passed_;  // By lane.
  };

 private:
  struct Change {
    RawEvent from;
    Pair pair;
  };

  std::vector<std::vector<Change>> changes_;  // By lane.
};

}  // namespace oplens::chrome
