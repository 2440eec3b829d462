#include "src/import/formats/watched/followed_process.h"

#include <fmt/format.h>

#include <sys/utsname.h>

#include <csignal>

#include "analysis/measures/job/recent_steps.h"
#include "analysis/text/strings.h"
#include "src/import/formats/flight/flight.h"

namespace oplens::watch {
namespace {

using namespace std::chrono_literals;

// A living process's log is touched every second.
constexpr auto kLongestSilence = 15s;
constexpr auto kLongestDoubt = 3s;

bool IsThisHost(std::string_view host) {
  utsname names = {};
  return uname(&names) == 0 && host == static_cast<const char*>(names.nodename);
}

}  // namespace

// False if it has nothing new.
bool FollowedProcess::ReadLog() {
  const std::string path = stem_ + std::string(kLogEnding);
  const JobFile file(path, stored_);
  if (file.modified_ns() == 0 || (file.modified_ns() == modified_ns_ && file.size() == bytes_read_))
    return false;
  if (file.modified_ns() != modified_ns_) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const std::chrono::nanoseconds modified(file.modified_ns());
    is_known_alive_ = reader_ || (modified > now - kLongestDoubt && modified < now + kLongestDoubt);
    changed_at_ = Clock::now();
    modified_ns_ = file.modified_ns();
  }

  constexpr size_t kBytesWithId = 80;
  if (std::string start = file.Read(0, kBytesWithId); start != first_bytes_ || !reader_) {
    first_bytes_ = std::move(start);
    reader_ = std::make_unique<light::LogReader>(path, linker_.user_code());
    bytes_read_ = 0;
  }
  std::string text = file.Read(bytes_read_, light::kLargestLightLog);
  text.resize(text.rfind('\n') + 1);  // The last line may still be on its way.
  reader_->Take(text);
  bytes_read_ += text.size();
  is_history_behind_ |= !text.empty();
  return !text.empty();
}

void FollowedProcess::ReadStall(const Work& work) {
  constexpr size_t kLargestStacks = 8 << 20;
  const JobFile file(stem_ + std::string(kStacksEnding), stored_);
  if (std::exchange(stacks_modified_ns_, file.modified_ns()) != file.modified_ns() || !stall_) {
    stall_ = light::ReadStall(file.Read(0, kLargestStacks), reader_->log().vitals.thread,
                              linker_.user_code());
  }
  if (stall_) {
    ReadDump(work);
  } else {
    dump_.reset();
    dump_notice_.reset();
    dump_modified_ns_ = 0;
  }
}

void FollowedProcess::ReadDump(const Work& work) {
  const std::string path =
      fmt::format("{}{}{}", stem_, kDumpInfix, reader_->log().rank.value_or(0));
  const JobFile file(path, stored_);
  if (std::exchange(dump_modified_ns_, file.modified_ns()) == file.modified_ns()) return;
  dump_.reset();
  dump_notice_.reset();
  if (file.modified_ns() == 0) return;
  try {
    Progress uncounted;
    Input input(path, OpenerOfBytes(file.Read(0, light::kLargestLightLog)), uncounted,
                {work.threads});
    dump_ = std::make_shared<const FlightDump>(
        flight::ReadDump(input, linker_.symbols(), linker_.user_code(), {}));
    dump_notice_ = flight::NoticeIfEmpty(*dump_);
  } catch (const InputError&) {
    dump_notice_ = {.counter = "unreadable",
                    .path = path,
                    .message = fmt::format("this dump is {}, so the rank is judged by its stack",
                                           file.size() == 0 ? "empty" : "damaged")};
  }
}

std::vector<Notice> FollowedProcess::Notices() const {
  std::vector<Notice> notices;
  if (dump_notice_) notices.push_back(*dump_notice_);
  if (std::optional<Notice> damage = reader_ ? reader_->Damage() : std::nullopt)
    notices.push_back(*std::move(damage));
  return notices;
}

bool FollowedProcess::IsLost() const {
  if (stored_ != nullptr) {
    const StoredFile& log = stored_->at(stem_ + std::string(kLogEnding));
    return log.stored_ns - log.modified_ns > std::chrono::nanoseconds(kLongestSilence).count();
  }
  const Vitals& vitals = reader_->log().vitals;
  // Nothing touches the log of a joined process while it is stuck in C.
  if (vitals.is_joined && IsThisHost(vitals.host))
    return kill(static_cast<pid_t>(vitals.process), 0) != 0 && errno == ESRCH;
  if (vitals.is_joined && stall_) return false;
  return Clock::now() - changed_at_ > (is_known_alive_ ? kLongestSilence : kLongestDoubt);
}

void FollowedProcess::Refresh(const Work& work) {
  const bool has_news = ReadLog();
  if (!reader_ || reader_->log().vitals.pulses.empty()) return;
  const Vitals& vitals = reader_->log().vitals;
  const bool had_stall = stall_.has_value();
  if (!has_news || !rank_ || had_stall || vitals.is_stalled) ReadStall(work);
  const bool is_lost = vitals.ending.empty() && IsLost();
  const bool can_be_asked = stored_ == nullptr && vitals.is_joined && IsThisHost(vitals.host);
  is_known_alive_ |= can_be_asked;
  const bool was_lost = rank_ && vitals.ending.empty() && rank_->state == RankState::kLost;
  if (rank_ && !has_news && !stall_ && !had_stall && is_lost == was_lost) return;

  WatchedRank rank = DescribeWatchedRank(reader_->log(), linker_.symbols().stacks());
  if (stall_) {
    rank.stack = stall_->stack;
    rank.stall = stall_->is_in_collective ? Stall::kWaiting : vitals.stall.value_or(Stall::kStuck);
    // A rank that goes on with ops is inside a backward pass for much of the time.
    if (vitals.stall == Stall::kWorking) rank.stall = Stall::kWorking;
    rank.awaited = vitals.awaited;
    if (rank.awaited && rank.awaited->stack != kNoStack) rank.stack = rank.awaited->stack;
    if (!rank.has_ended()) rank.state = RankState::kStalled;
    // A process that is stuck in C takes no samples.
    if (rank.state == RankState::kStalled && !vitals.is_stalled)
      rank.costs = {{rank.stack, ThreadState::kCall, rank.sampled_time}};
  }
  if (is_lost) rank.state = RankState::kLost;
  rank.is_only_silent = is_lost && !can_be_asked;
  rank_ = std::make_shared<const WatchedRank>(std::move(rank));
}

std::shared_ptr<const JobLog> FollowedProcess::History(int64_t& groups_left) {
  if (!history_ || (is_history_behind_ && groups_left > 0)) {
    history_ = std::make_shared<const JobLog>(reader_->log());
    groups_left -= std::ssize(history_->step_groups) + std::ssize(history_->readings) / 2;
    is_history_behind_ = false;
  }
  return history_;
}

}  // namespace oplens::watch
