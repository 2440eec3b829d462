// Says in sentences which ranks stopped a job, and why.
#include <fmt/format.h>

#include "analysis/measures/hang/verdict.h"
#include "analysis/model/link/settle.h"
#include "analysis/query/source/places.h"

namespace oplens {
namespace {

std::string CollectiveInProse(const Profile& profile, const FlightEntry& entry) {
  return fmt::format("{} #{} of group {} ({})", profile.strings[entry.collective], entry.number,
                     profile.strings[entry.group], profile.strings[entry.description]);
}

std::string InputsInProse(const Profile& profile, const FlightEntry& entry) {
  return fmt::format("{} of {}", profile.strings[entry.sizes], profile.strings[entry.types]);
}

std::string AbsenceInProse(const Profile& profile, const HangVerdict& verdict) {
  const std::string missed =
      verdict.entry == nullptr
          ? ""
          : fmt::format("never arrived at {}, and ", CollectiveInProse(profile, *verdict.entry));
  const std::string at = AtPlace(profile, verdict.stack);
  const std::string last_seen = at.empty() ? "" : ". Last seen" + at;
  if (verdict.watched == nullptr)
    return fmt::format("{}got busy elsewhere or left the loop{}.", missed, last_seen);
  if (const std::optional<LoaderWorker>& worker = verdict.watched->awaited) {
    return fmt::format("{}waits for its loader, whose worker {} (PID {}) is stuck{}.", missed,
                       worker->number, worker->process,
                       worker->stack == kNoStack ? " outside your code" : at);
  }
  if (verdict.watched->stall || !verdict.watched->has_ended()) {
    const bool has_ended = verdict.watched->has_ended() && !verdict.watched->is_only_silent;
    return fmt::format("{}stalled{}{}.", missed, at.empty() ? " outside your code" : at,
                       has_ended ? " before ending" : "");
  }
  if (verdict.watched->state == RankState::kExited)
    return fmt::format("{}exited while others wait. Look at the job's output.", missed);
  return fmt::format("{}died, by a kill, a crash or a failed host{}.", missed, last_seen);
}

// What follows "Rank 3".
std::string FaultInProse(const Profile& profile, const HangVerdict& verdict) {
  if (verdict.state == HangState::kNeverArrived) return AbsenceInProse(profile, verdict);
  const std::string collective = CollectiveInProse(profile, *verdict.entry);
  const std::string at = AtPlace(profile, verdict.owns_entry ? verdict.entry->stack : kNoStack);
  switch (verdict.state) {
    case HangState::kOtherCollective:
      return fmt::format(
          "called {}{}, where the others called {}.", collective, at,
          verdict.usual == nullptr ? "something else" : profile.strings[verdict.usual->collective]);
    case HangState::kOtherSize:
      return fmt::format(
          "gave {} to {}{}, where the others gave {}.", InputsInProse(profile, *verdict.entry),
          collective, at,
          verdict.usual == nullptr ? "something else" : InputsInProse(profile, *verdict.usual));
    case HangState::kStalled:
      return fmt::format("queued {}{}, and the device stopped. Look for an error of that GPU.",
                         collective, at);
    case HangState::kNoDump:
      return fmt::format("left no dump, and others wait in {}. Look for a crash or a kill.",
                         collective);
    default:
      return fmt::format("entered {}{} in another order than the ranks that it waits for.",
                         collective, at);
  }
}

std::string NoFaultInProse(const Profile& profile, const std::vector<HangVerdict>& verdicts) {
  const auto any_is = [&](HangState state) {
    return std::ranges::count(verdicts, state, &HangVerdict::state) > 0;
  };
  if (HasOnlyFallenSilent(profile)) {
    return "No rank had stalled when the logs stopped. Either the job was killed together with "
           "oplens watch, or this is a copy that was made while it ran.";
  }
  if (any_is(HangState::kWaiting) && (any_is(HangState::kRunning) || any_is(HangState::kStarting)))
    return "Some ranks wait, and others have not stalled yet. Look again in a moment.";
  if (any_is(HangState::kAllArrived)) {
    return "No rank is at fault. All arrived at the collective, which points to the network or the "
           "communication library.";
  }
  if (any_is(HangState::kWaiting))
    return "Ranks wait, and nothing shows for whom. With the flight recorder on, dumps would.";
  const auto is_empty = [](const auto& dump) { return dump->entries.empty(); };
  if (!profile.is_watched && std::ranges::all_of(profile.flight_dumps, is_empty))
    return "The dumps list no collective, so they cannot show who waits.";
  return profile.is_watched ? "No rank is waiting, and none has stalled." : "No rank is waiting.";
}

}  // namespace

std::vector<std::string> HangInProse(const Profile& profile,
                                     const std::vector<HangVerdict>& verdicts) {
  std::map<std::string, std::vector<int64_t>> ranks_of;
  std::vector<std::string> faults;
  for (const HangVerdict& verdict : verdicts) {
    if (!verdict.is_at_fault) continue;
    const auto [entry, is_new] = ranks_of.try_emplace(FaultInProse(profile, verdict));
    if (is_new) faults.push_back(entry->first);
    if (verdict.rank) entry->second.push_back(*verdict.rank);
  }
  for (std::string& fault : faults) {
    const std::vector<int64_t>& ranks = ranks_of[fault];
    const std::string subject = ranks.size() > 1 ? "Ranks " : "Rank ";
    fault.insert(0, ranks.empty() ? "The process " : subject + RangesText(ranks) + " ");
  }
  const auto any_is = [&](RankState state) {
    return std::ranges::any_of(profile.watched_ranks, [&](const auto& rank) {
      return rank->state == state && !rank->stall;
    });
  };
  if (!faults.empty() && any_is(RankState::kLost) && any_is(RankState::kExited)) {
    faults.emplace_back(
        "Others have exited. A launcher kills the rest when one rank fails, so the job's output "
        "has to say which came first.");
  }
  return faults.empty() ? std::vector{NoFaultInProse(profile, verdicts)} : faults;
}

}  // namespace oplens
