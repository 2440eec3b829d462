#include "analysis/model/waits/dependencies.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <map>

#include "analysis/model/collectives.h"
#include "analysis/model/waits/meetings.h"
#include "analysis/text/strings.h"

#include "analysis/text/decimal.h"

namespace oplens::waits {
namespace {

// A device's clock is about this far off from its host's.
constexpr Nanos kSkew = 5'000;

enum class CallUse : uint8_t { kOther, kSyncsDevice, kSyncsStream, kSyncsEvent, kRecords, kOrders };

// A collective orders its own streams, and those calls say nothing of the program's.
bool IsInCollective(const Profile& profile, SiteId site) {
  for (; site != kNoSite; site = profile.sites[site].parent) {
    const Site& outer = profile.sites[site];
    if (!OperationIn(profile.strings[profile.WorkloadOf(outer).collective]).empty() ||
        RequestsCollective(profile.strings[outer.node]))
      return true;
  }
  return false;
}

CallUse UseOf(const Profile& profile, SiteId site) {
  using enum CallUse;
  const std::string_view name = profile.strings[profile.sites[site].node];
  if (profile.sites[site].call == Call::kSynchronizes)
    return Contains(name, "Event")    ? kSyncsEvent
           : Contains(name, "Stream") ? kSyncsStream
                                      : kSyncsDevice;
  const CallUse use = Contains(name, "EventRecord")       ? kRecords
                      : Contains(name, "StreamWaitEvent") ? kOrders
                                                          : kOther;
  return use == kOther || IsInCollective(profile, site) ? kOther : use;
}

// A guess that holds for all of a site's executions or for none, since they run the same code.
class SiteGuesses {
 public:
  void Add(SiteId site, Awaited guess, bool is_refuted) {
    Tally& tally = tallies_[site];
    ++tally.all;
    if (is_refuted) {
      ++tally.refuted;
    } else {
      guesses_.emplace_back(site, guess);
    }
  }

  void AddUnrefuted(std::vector<Awaited>& all) const {
    for (const auto& [site, guess] : guesses_) {
      if (const Tally& tally = tallies_.at(site); 10 * tally.refuted <= tally.all)
        all.push_back(guess);
    }
  }

 private:
  struct Tally {
    size_t all = 0;
    size_t refuted = 0;
  };
  absl::flat_hash_map<SiteId, Tally> tallies_;
  std::vector<std::pair<SiteId, Awaited>> guesses_;
};

// What the calls so far have put on one device.
struct DeviceState {
  LaneIndex main_lane = kNowhere;  // It computes the most.
  WorkIndex next_on_main = kNowhere;
  std::map<LaneIndex, WorkIndex> last = {};  // By lane.
  std::vector<WorkIndex> pending = {};       // The main lane has been told to wait for these.
  std::deque<WorkIndex> unawaited = {};      // On other lanes, the oldest first.
  WorkIndex just_launched = kNowhere;        // The same, if the main lane has had nothing since.
  bool has_ordered = false;                  // Some stream was told to wait, since the last launch.
  std::vector<WorkIndex> recorded = {};      // What each event of the program's comes after.

  std::optional<WorkIndex> LastOnMain() const {
    const auto found = last.find(main_lane);
    return found == last.end() ? std::nullopt : std::optional(found->second);
  }
};

class DependencyFinder {
 public:
  DependencyFinder(const Profile& profile, const Schedule& schedule)
      : profile_(profile),
        schedule_(schedule),
        tasks_(schedule.tasks),
        is_stated_(!schedule.detail.unlinked().dependencies.empty()),
        device_of_thread_(schedule.threads.size(), nullptr),
        queues_(schedule.threads.size()) {
    FindMainLanes();
  }

  std::vector<Awaited> Find(const Work& work) && {
    for (const DeviceTask& task : tasks_) AddStated(task.id);
    std::vector<std::pair<Nanos, ExecId>> calls;
    for (const HostThread& thread : schedule_.threads) {
      for (const ExecId id : thread.calls) calls.emplace_back(schedule_.detail[id].start, id);
      for (const Wait& wait : thread.waits) AddSeenWait(wait);
    }
    std::ranges::stable_sort(calls);
    for (const auto& [start, id] : calls) {
      work.ThrowIfCancelled();
      TakeCall(id);
    }
    for (const std::vector<WorkIndex>& queue : queues_) AddQueueWaits(queue);
    after_compute_.AddUnrefuted(found_);
    blocking_.AddUnrefuted(found_);
    std::ranges::sort(found_);
    found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
    return std::move(found_);
  }

 private:
  const Site& SiteOf(WorkIndex index) const { return profile_.sites[tasks_[index].site]; }
  bool IsDoneBy(WorkIndex index, Nanos time) const {
    return tasks_[index].span.end <= time + kSkew;
  }

  void FindMainLanes() {
    std::map<StringId, size_t> most;
    for (WorkIndex begin = 0, end = 0; begin < tasks_.size(); begin = end) {
      size_t kernels = 0;
      for (; end < tasks_.size() && tasks_[end].lane == tasks_[begin].lane; ++end)
        kernels += SiteOf(end).kind == Kind::kKernel ? 1 : 0;
      DeviceState& device = devices_[SiteOf(begin).device];
      if (device.main_lane == kNowhere || kernels > most[SiteOf(begin).device]) {
        most[SiteOf(begin).device] = kernels;
        device = {tasks_[begin].lane, begin};
      }
    }
  }

  bool AddStated(ExecId waiter) {
    if (!is_stated_) return false;
    const std::vector<WorkIndex> causes = schedule_.StatedCauses(waiter);
    for (const WorkIndex cause : causes) found_.push_back({waiter, cause});
    return !causes.empty();
  }

  // A slow launch can outlast its own kernel without waiting for it, so TakeLaunch judges those.
  void AddSeenWait(const Wait& wait) {
    const DeviceTask& task = tasks_[wait.work];
    const bool is_blocking_copy =
        SiteOf(wait.work).kind == Kind::kMemcpy && task.span.end <= wait.call.end + kSlack;
    if (task.call != wait.id || is_blocking_copy) found_.push_back({wait.id, wait.work});
  }

  void TakeCall(ExecId id) {
    const Execution call = schedule_.detail[id];
    if (schedule_.Launches(id)) return TakeLaunch(id, call);
    const auto [use, is_new] = uses_.try_emplace(call.site);
    if (is_new) use->second = UseOf(profile_, call.site);
    if (use->second == CallUse::kOther || AddStated(id)) return;
    DeviceState* const own = device_of_thread_[schedule_.LaneOf(call)];
    DeviceState* const device = own != nullptr ? own : last_device_;
    if (device == nullptr) return;

    const auto await = [&](WorkIndex work) {
      if (IsDoneBy(work, call.end())) found_.push_back({id, work});
    };
    if (use->second == CallUse::kSyncsDevice) {
      for (const auto& [lane, work] : device->last) await(work);
    }
    const std::optional<WorkIndex> last = device->LastOnMain();
    if (is_stated_) return;
    if (use->second == CallUse::kOrders) TakeStreamWait(*device);
    if (use->second == CallUse::kRecords && last) device->recorded.push_back(*last);
    if (use->second == CallUse::kSyncsStream) {
      if (last) await(*last);
      std::ranges::for_each(device->pending, await);
    }
    if (use->second == CallUse::kSyncsEvent) {
      constexpr size_t kFurthestBack = 16;
      auto recent = device->recorded | std::views::reverse | std::views::take(kFurthestBack);
      const auto done =
          std::ranges::find_if(recent, [&](WorkIndex work) { return IsDoneBy(work, call.end()); });
      if (done != recent.end()) await(*done);
    }
  }

  void TakeLaunch(ExecId id, const Execution& call) {
    launched_.clear();
    schedule_.detail.ForEachLaunchOf(id, [&](ExecId work) {
      if (schedule_.TaskOf(work) != kNowhere) launched_.push_back(schedule_.TaskOf(work));
    });
    if (launched_.empty()) return;
    std::ranges::sort(launched_, {},
                      [&](WorkIndex each) { return std::pair(tasks_[each].span.start, each); });
    for (const WorkIndex index : launched_) {
      last_device_ = &devices_[SiteOf(index).device];
      if (!is_stated_) GuessCauses(index, *last_device_);
      last_device_->last[tasks_[index].lane] = index;
    }
    device_of_thread_[schedule_.LaneOf(call)] = last_device_;

    const WorkIndex last = launched_.back();
    queues_[tasks_[last].lane].push_back(last);
    if (profile_.sites[call.site].kind == Kind::kRuntime)
      blocking_.Add(call.site, {id, last}, tasks_[last].span.end > call.end());
  }

  void GuessCauses(WorkIndex index, DeviceState& device) {
    const DeviceTask& task = tasks_[index];
    const bool is_on_main = task.lane == device.main_lane;
    const bool is_collective = SiteOf(index).kind == Kind::kCollective;
    if (is_on_main || is_collective) {
      for (const WorkIndex cause : device.pending) {
        if (IsDoneBy(cause, task.span.start)) found_.push_back({task.id, cause});
      }
    }
    const bool was_ordered = std::exchange(device.has_ordered, false);
    device.just_launched = is_on_main ? kNowhere : index;
    if (is_on_main) {
      device.pending.clear();
      device.next_on_main = schedule_.Neighbour(index, 1) != nullptr ? index + 1 : kNowhere;
      return;
    }

    constexpr size_t kMostUnawaited = 256;
    if (device.unawaited.size() == kMostUnawaited) device.unawaited.pop_front();
    device.unawaited.push_back(index);
    if (const std::optional<WorkIndex> last = device.LastOnMain();
        last && (is_collective || was_ordered))
      after_compute_.Add(task.site, {task.id, *last}, !IsDoneBy(*last, task.span.start));
  }

  // Such work is started ahead of the compute that needs it, and is then awaited in order.
  bool BringsInput(WorkIndex index) {
    const auto [entry, is_new] = brings_input_.try_emplace(tasks_[index].site);
    if (!is_new) return entry->second;
    const Site& site = SiteOf(index);
    return entry->second = site.kind == Kind::kCollective
                               ? IsAnyOf(OperationOf(profile_, site), {"allgather", "recv"})
                               : Contains(profile_.strings[site.node], "HtoD");
  }

  // The call names no stream and no event.
  void TakeStreamWait(DeviceState& device) {
    device.has_ordered = true;
    const Nanos deadline =
        device.next_on_main == kNowhere ? kMaxMagnitude : tasks_[device.next_on_main].span.start;
    std::deque<WorkIndex>& open = device.unawaited;
    auto one = std::ranges::find_if(open, [&](WorkIndex each) { return BringsInput(each); });
    if (one == open.end() || !IsDoneBy(*one, deadline))
      one = std::ranges::find(open, device.just_launched);
    const WorkIndex only = one != open.end() && IsDoneBy(*one, deadline) ? *one : kNowhere;
    std::erase_if(open, [&](WorkIndex each) {
      const bool is_meant = only != kNowhere ? each == only : IsDoneBy(each, deadline);
      if (!is_meant) return false;
      // The later work on a lane stands for the earlier.
      std::erase_if(device.pending, [&](WorkIndex other) {
        return tasks_[other].lane == tasks_[each].lane && other < each;
      });
      device.pending.push_back(each);
      return true;
    });
  }

  // A launch blocks while about 1,000 earlier ones are not done. `queue` has each one's last work.
  void AddQueueWaits(const std::vector<WorkIndex>& queue) {
    constexpr size_t kUsualDepth = 1024;
    constexpr size_t kLeastDepth = 900;
    if (queue.size() <= kLeastDepth) return;
    size_t deepest = 0;
    for (size_t next = 0, done = 0; next < queue.size(); ++next) {
      const Nanos returned = schedule_.detail[tasks_[queue[next]].call].end();
      while (done < next && tasks_[queue[done]].span.end <= returned) ++done;
      deepest = std::max(deepest, next + 1 - done);
    }
    const size_t depth = deepest >= kLeastDepth ? deepest : kUsualDepth;
    for (size_t next = depth; next < queue.size(); ++next)
      found_.push_back({tasks_[queue[next]].call, queue[next - depth]});
  }

  const Profile& profile_;
  const Schedule& schedule_;
  const std::vector<DeviceTask>& tasks_;
  bool is_stated_;  // The file says what its streams and events waited for.
  std::map<StringId, DeviceState> devices_;
  std::vector<DeviceState*> device_of_thread_;  // That of its last launch.
  DeviceState* last_device_ = nullptr;
  std::vector<std::vector<WorkIndex>> queues_;  // By lane.
  absl::flat_hash_map<SiteId, CallUse> uses_;
  absl::flat_hash_map<SiteId, bool> brings_input_;
  SiteGuesses after_compute_;  // Work on a side stream waits for the compute launched before it.
  SiteGuesses blocking_;       // A call returns only once its own work is done.
  std::vector<WorkIndex> launched_;
  std::vector<Awaited> found_;
};

}  // namespace

std::vector<Awaited> FindDependencies(const Profile& profile, const Schedule& schedule,
                                      const Work& work) {
  return DependencyFinder(profile, schedule).Find(work);
}

}  // namespace oplens::waits
