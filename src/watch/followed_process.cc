#include "src/watch/followed_process.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <csignal>

#include "analysis/job/recent_steps.h"
#include "analysis/text/strings.h"
#include "src/import/flight/flight.h"
#include "src/record/descriptor.h"

namespace oplens::watch {
namespace {

using namespace std::chrono_literals;

// A living process's log is touched every second.
constexpr auto kLongestSilence = 15s;
constexpr auto kLongestDoubt = 3s;

// Opening a file, unlike asking about it, makes a network file system look at the server.
class SharedFile {
 public:
  explicit SharedFile(const std::string& path)
      : file_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (fstat(file_.get(), &status_) != 0 || !S_ISREG(status_.st_mode)) status_ = {};
  }

  // Both are 0 if there is no such file.
  size_t size() const { return static_cast<size_t>(status_.st_size); }
  int64_t modified_ns() const {
    return static_cast<int64_t>(static_cast<uint64_t>(status_.st_mtim.tv_sec) * 1'000'000'000 +
                                static_cast<uint64_t>(status_.st_mtim.tv_nsec));
  }

  std::string Read(size_t from, size_t until) const {
    std::string bytes(std::max(std::min(until, size()), from) - from, '\0');
    const ssize_t count = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(from));
    bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
    return bytes;
  }

 private:
  record::Descriptor file_;
  struct stat status_ = {};
};

bool IsThisHost(std::string_view host) {
  utsname names = {};
  return uname(&names) == 0 && host == static_cast<const char*>(names.nodename);
}

}  // namespace

// False if it has nothing new.
bool FollowedProcess::ReadLog() {
  const std::string path = stem_ + std::string(kLogEnding);
  const SharedFile file(path);
  if (file.size() == 0 || (file.modified_ns() == modified_ns_ && file.size() == bytes_read_))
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
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) reader_->Take(line);
  }
  bytes_read_ += text.size();
  is_history_behind_ |= !text.empty();
  return !text.empty();
}

void FollowedProcess::ReadStall(const Work& work) {
  constexpr size_t kLargestStacks = 8 << 20;
  const SharedFile file(stem_ + std::string(kStacksEnding));
  if (std::exchange(stacks_modified_ns_, file.modified_ns()) != file.modified_ns() || !stall_) {
    stall_ = light::ReadStall(file.Read(0, kLargestStacks), reader_->log().vitals.thread,
                              linker_.user_code());
  }
  if (stall_) {
    ReadDump(work);
  } else {
    dump_.reset();
    dump_modified_ns_ = 0;
  }
}

void FollowedProcess::ReadDump(const Work& work) {
  const std::string path = fmt::format("{}.flight_{}", stem_, reader_->log().rank.value_or(0));
  const int64_t modified_ns = SharedFile(path).modified_ns();
  if (std::exchange(dump_modified_ns_, modified_ns) == modified_ns) return;
  dump_.reset();
  try {
    Progress uncounted;
    Input input(path, OpenerOfFile(path), uncounted, {work.threads});
    dump_ = std::make_shared<const FlightDump>(
        flight::ReadDump(input, linker_.symbols(), linker_.user_code(), {}));
  } catch (const InputError&) {
    return;  // The stall has just ended. The rank is judged by its stack.
  }
}

bool FollowedProcess::IsLost() const {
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
  is_known_alive_ |= vitals.is_joined && IsThisHost(vitals.host);
  const bool was_lost = rank_ && vitals.ending.empty() && rank_->state == RankState::kLost;
  if (rank_ && !has_news && !stall_ && !had_stall && is_lost == was_lost) return;

  WatchedRank rank = DescribeWatchedRank(reader_->log(), linker_.symbols());
  if (stall_) {
    rank.stack = stall_->stack;
    rank.is_in_collective = stall_->is_in_collective;
    if (!rank.has_ended()) rank.state = RankState::kStalled;
    // A process that is stuck in C takes no samples.
    if (rank.state == RankState::kStalled && !vitals.is_stalled)
      rank.costs = {{rank.stack, Doing::kCall, rank.sampled_time}};
  }
  if (is_lost) rank.state = RankState::kLost;
  rank_ = std::make_shared<const WatchedRank>(std::move(rank));
}

std::shared_ptr<const JobLog> FollowedProcess::History(int64_t& stretches_left) {
  if (!history_ || (is_history_behind_ && stretches_left > 0)) {
    history_ = std::make_shared<const JobLog>(reader_->log());
    stretches_left -= std::ssize(history_->stretches);
    is_history_behind_ = false;
  }
  return history_;
}

}  // namespace oplens::watch
