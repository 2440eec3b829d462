// Runs work off the input thread, and brings the results back to it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "analysis/base/work.h"

namespace oplens::ui {

// Runs on the input thread.
using Delivery = std::function<void()>;
// Runs on a worker. It must own all that it reads, since whoever asked may be gone by then.
using Job = std::function<Delivery(const Work&)>;

class Mailbox {
 public:
  Mailbox();
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  // Readable while there is mail.
  int descriptor() const { return descriptor_; }

  void Post(Delivery delivery);
  // Waits up to `patience` for mail, and then runs all there is. False if there was none.
  bool Deliver(std::chrono::milliseconds patience = {});

 private:
  int descriptor_;
  std::mutex mutex_;
  std::vector<Delivery> mail_;
};

// A claim on a job's result. Dropping or replacing it cancels the job and its delivery.
class Ticket {
 public:
  Ticket() = default;
  Ticket(Ticket&&) = default;
  Ticket& operator=(Ticket&& other) noexcept {
    stop_.request_stop();
    stop_ = std::move(other.stop_);
    return *this;
  }
  ~Ticket() { stop_.request_stop(); }

  bool pending() const { return stop_.stop_possible() && !stop_.stop_requested(); }

 private:
  friend class Worker;
  std::stop_source stop_{std::nostopstate};  // Also stopped once the result is delivered.
};

// One thread that takes jobs in order.
class Worker {
 public:
  using OnFailure = std::function<void(const std::string& message)>;

  enum class Priority : uint8_t { kNormal, kLow };

  // Each job may use `threads` threads.
  Worker(Mailbox& mailbox, size_t threads, Priority priority);

  [[nodiscard]] Ticket Submit(Job job, OnFailure on_failure);

 private:
  struct Task {
    Job job;
    OnFailure on_failure;
    std::stop_source stop;
  };

  void Serve(const std::stop_token& shutdown, Priority priority);
  Delivery Perform(const Task& task) const;

  Mailbox& mailbox_;
  size_t threads_;
  std::mutex mutex_;
  std::condition_variable_any has_tasks_;
  std::deque<Task> tasks_;
  std::jthread thread_;
};

}  // namespace oplens::ui
