// Lends threads something that is costly to make and that only one may use at a time.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace oplens {

template <typename T>
class Spares {
 public:
  // It goes back when the loan ends.
  class Loan {
   public:
    explicit Loan(Spares& lender) : lender_(lender) {
      std::unique_lock lock(lender.mutex_);
      if (!lender.idle_.empty()) held_.splice(held_.end(), lender.idle_, lender.idle_.begin());
      lock.unlock();
      if (held_.empty()) held_.push_back(lender.make_());
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::scoped_lock lock(lender_.mutex_);
      lender_.idle_.splice(lender_.idle_.begin(), held_);
    }

    T& operator*() const { return *held_.front(); }
    T* operator->() const { return held_.front().get(); }

   private:
    Spares& lender_;
    std::list<std::unique_ptr<T>> held_;
  };

  explicit Spares(std::function<std::unique_ptr<T>()> make) : make_(std::move(make)) {}

  Loan Borrow() { return Loan(*this); }

 private:
  std::function<std::unique_ptr<T>()> make_;
  std::mutex mutex_;
  std::list<std::unique_ptr<T>> idle_;
};

}  // namespace oplens
