// Blocks of one size, which any thread reuses once another is done with them.
//
// That is how a trace's raw events give way to its executions without the two adding up, and how
// one file after another is read without touching fresh pages, which costs as much as nesting.
#pragma once

#include <cstddef>
#include <memory>

namespace oplens {

class Block {
 public:
  static constexpr size_t kBytes = 10
                                   << 10;  // A multiple of the size of an event and an execution.

  Block();  // Its bytes have no value yet.

  template <typename T>
  T* As() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  struct GiveBack {
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, GiveBack> memory_;
};

}  // namespace oplens
