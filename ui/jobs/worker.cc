#include "ui/jobs/worker.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <tuple>
#include <utility>

#include "analysis/base/error.h"

namespace oplens::ui {

Mailbox::Mailbox() : descriptor_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
}

Mailbox::~Mailbox() { close(descriptor_); }

void Mailbox::Post(Delivery delivery) {
  const std::scoped_lock lock(mutex_);
  mail_.push_back(std::move(delivery));
  eventfd_write(descriptor_, 1);
}

bool Mailbox::Deliver(std::chrono::milliseconds patience) {
  pollfd readable = {.fd = descriptor_, .events = POLLIN, .revents = 0};
  if (poll(&readable, 1, static_cast<int>(patience.count())) <= 0) return false;
  std::vector<Delivery> mail;
  {
    const std::scoped_lock lock(mutex_);
    eventfd_t count = 0;
    eventfd_read(descriptor_, &count);
    mail = std::exchange(mail_, {});
  }
  for (const Delivery& delivery : mail) delivery();
  return true;
}

Worker::Worker(Mailbox& mailbox, size_t threads, Priority priority)
    : mailbox_(mailbox),
      threads_(threads),
      thread_([this, priority](const std::stop_token& shutdown) { Serve(shutdown, priority); }) {}

Ticket Worker::Submit(Job job, OnFailure on_failure) {
  Ticket ticket;
  ticket.stop_ = std::stop_source();
  const std::scoped_lock lock(mutex_);
  tasks_.push_back({std::move(job), std::move(on_failure), ticket.stop_});
  has_tasks_.notify_one();
  return ticket;
}

void Worker::Serve(const std::stop_token& shutdown, Priority priority) {
  constexpr int kNiceness = 10;
  if (priority == Priority::kLow) std::ignore = nice(kNiceness);  // On Linux, this thread alone.

  // Signals are for the input thread, whose wait they must interrupt. Faults cannot be put off.
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  while (true) {
    std::unique_lock lock(mutex_);
    if (!has_tasks_.wait(lock, shutdown, [this] { return !tasks_.empty(); })) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();

    if (task.stop.stop_requested()) continue;
    mailbox_.Post([stop = task.stop, delivery = Perform(task)]() mutable {
      // Only the first request to stop succeeds, so this fails if the ticket was dropped.
      if (stop.request_stop() && delivery) delivery();
    });
  }
}

Delivery Worker::Perform(const Task& task) const {
  try {
    return task.job({.threads = threads_, .stop = task.stop.get_token()});
  } catch (const Cancelled&) {
    return {};
  } catch (const std::bad_alloc&) {
    return std::bind_front(task.on_failure, kOutOfMemory);
  } catch (const std::exception& error) {
    return std::bind_front(task.on_failure, std::string(error.what()));
  }
}

}  // namespace oplens::ui
