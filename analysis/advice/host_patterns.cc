// The patterns in the runtime's calls, which hold the device up.
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "analysis/advice/pattern.h"
#include "analysis/advice/stake.h"
#include "analysis/measures/steps/measure_steps.h"
#include "analysis/query/source/places.h"
#include "analysis/text/strings.h"

namespace oplens::patterns {
namespace {

// Passes the runtime's calls of that name, which lacks its "cuda" or "hip".
SiteTest CallsOf(const Profile& profile, std::string_view name) {
  const auto pattern = std::make_shared<RE2>(fmt::format(R"((cuda|hip){}(_v\d+)?)", name));
  return {profile, [&profile, pattern](const Site& site) {
            return site.kind == Kind::kRuntime &&
                   RE2::FullMatch(profile.strings[site.node], *pattern);
          }};
}

struct Timings {
  int waits = 0;
  int readings = 0;
  EventIndex last = 0;

  // A convolution that is timed once has nothing to choose from.
  bool is_search() const { return std::max(waits, readings) >= 2; }
};

// By convolution.
std::map<EventIndex, Timings> SearchesIn(const Profile& profile, const LaunchedWork& file) {
  const SiteTest is_wait = CallsOf(profile, "EventSynchronize");
  const SiteTest is_reading = CallsOf(profile, "EventElapsedTime");
  const auto is_convolution = [&](SiteId site) {
    return profile.sites[site].category == Category::kConv;
  };
  std::map<EventIndex, Timings> all;
  for (EventIndex index = 0; index < file.events.size(); ++index) {
    const SiteId site = file.events[index].site;
    if (!is_wait(site) && !is_reading(site)) continue;
    const EventIndex op = file.OpAround(index, is_convolution);
    if (op == kNoEvent) continue;
    Timings& timings = all[op];
    ++(is_wait(site) ? timings.waits : timings.readings);
    timings.last = index;
  }
  std::erase_if(all, [](const auto& each) { return !each.second.is_search(); });
  return all;
}

bool HasOneStep(const Profile& profile, FileId file) {
  const TraceFile& own = profile.files[file];
  return std::count_if(profile.segments.begin() + own.first_segment(),
                       profile.segments.begin() + own.end_segment(),
                       [](const Segment& each) { return each.role == Segment::Role::kStep; }) == 1;
}

using Calls = std::vector<const HostEvent*>;

// Those that give memory back. A library also calls cudaFree to set itself up, which takes seconds
// the first time and microseconds after that.
Calls RealFrees(const Calls& frees) {
  constexpr Nanos kQuickest = 10'000;
  constexpr Nanos kFarLonger = 20;  // Times.
  std::map<SiteId, Calls> by_site;
  for (const HostEvent* const call : frees) {
    if (call->span.length() >= kQuickest) by_site[call->site].push_back(call);
  }
  Calls real;
  for (const auto& [site, calls] : by_site) {
    const Nanos first = calls.front()->span.length();
    const bool sets_up =
        first >= kStall && std::all_of(calls.begin() + 1, calls.end(), [&](const HostEvent* later) {
          return later->span.length() < first / kFarLonger;
        });
    real.insert(real.end(), calls.begin() + (sets_up ? 1 : 0), calls.end());
  }
  return real;
}

size_t StepsWith(const Calls& calls) {
  std::set<SegmentId> steps;
  for (const HostEvent* const call : calls) steps.insert(call->segment);
  return steps.size();
}

// A first step that allocates far more than the later ones is filling the cache.
void DropFirstFilling(SegmentId first_step, Calls& mallocs) {
  const auto is_early = [&](const HostEvent* call) { return call->segment == first_step; };
  const auto early = static_cast<size_t>(std::ranges::count_if(mallocs, is_early));
  const size_t later_steps = StepsWith(mallocs) - 1;
  if (early * later_steps > 2 * (mallocs.size() - early)) std::erase_if(mallocs, is_early);
}

bool IsChurn(const Profile& profile, const Calls& frees, const Calls& mallocs) {
  constexpr size_t kManyInOneStep = 10;
  if (StepsWith(frees) >= 2) return StepsWith(mallocs) >= 2;
  // A cache that is filling up takes far more than it gives back.
  if (mallocs.empty() || 4 * frees.size() < mallocs.size()) return false;
  return frees.size() >= kManyInOneStep || std::ranges::any_of(frees, [&](const HostEvent* call) {
           const SiteId caller = profile.sites[call->site].caller;
           return caller != kNoSite &&
                  Contains(profile.strings[profile.sites[caller].node], "emptyCache");
         });
}

}  // namespace

Proposal ProposeFixedAlgorithms(Search& search) {
  const Profile& profile = search.profile;
  Proposal proposal;
  TimeByPlace searches;
  bool recurs = false;
  for (const LaunchedWork& file : search.files) {
    const std::map<EventIndex, Timings> all = SearchesIn(profile, file);
    const bool goes_on = std::ranges::any_of(
        all, [&](const auto& each) { return file.events[each.first].segment != file.first_step; });
    const bool has_stopped = !goes_on && !HasOneStep(profile, file.file);
    recurs |= goes_on;
    absl::flat_hash_set<EventIndex> trials;
    for (const auto& [op, timings] : all) {
      const HostEvent& convolution = file.events[op];
      const Nanos end = file.events[timings.last].span.end;
      // Its workspace is freed after the last trial, so all of the op is taken.
      for (EventIndex index = op + 1;
           index < file.events.size() && file.events[index].op != kNoEvent &&
           convolution.span.Holds(file.events[index].span.start);
           ++index) {
        const HostEvent& event = file.events[index];
        search.taken.insert(event.id);
        const bool is_real_run = event.span.start >= end && event.launched > 0;
        if (is_real_run || has_stopped) continue;
        trials.insert(index);
        proposal.Scale(event.id, event.span, kGone);
      }
      if (search.Measures(convolution.segment) && !has_stopped)
        searches.Add(profile, convolution.site, end - convolution.span.start);
    }
    for (const std::vector<Task>& stream : file.streams) {
      for (const Task& task : stream) {
        if (trials.empty() || !trials.contains(task.call)) continue;
        search.taken.insert(task.id);
        proposal.Scale(task.id, task.span, kGone);
      }
    }
  }
  if (searches.empty()) return {};

  proposal.explain = [&search, searches, recurs](Finding& finding) {
    const Site& worst = search.profile.sites[searches.Worst(1).front().site];
    const int64_t count = searches.Total().count;
    const int64_t steps = search.inquiry.Job().step_count();
    const std::string how_many =
        count < steps
            ? fmt::format("{} over {}", CountOf(count, "convolution"), CountOf(steps, "step"))
            : CountOf(search.PerStep(count), "convolution") + " a step";
    finding.location = worst.stack;
    finding.message = fmt::format(
        "Not searching for convolution algorithms {}. Several kernels are timed in {}, "
        "for longest in {}{}. A search runs for each new input size, so pad the inputs to a few "
        "fixed sizes, or set torch.backends.cudnn.benchmark = False, which may pick slower "
        "kernels.",
        finding.Saves(), how_many, NameInProse(search.profile, worst.node),
        AtPlace(search.profile, worst.stack));
    finding.evidence = search.inquiry.Listing({Dimension::kOp, Dimension::kNode},
                                              "node:EventSynchronize|EventElapsedTime", {});
    finding.is_unproven = !recurs;
    if (!recurs) finding.message += " But a first step always searches. Record later ones too.";
  };
  return proposal;
}

Proposal ProposeCaching(Search& search) {
  const Profile& profile = search.profile;
  const SiteTest is_free = CallsOf(profile, "Free");
  const SiteTest is_malloc = CallsOf(profile, "Malloc");
  Proposal proposal;
  TimeByPlace freed;
  TimeByPlace allocated;
  for (const LaunchedWork& file : search.files) {
    Calls frees;
    Calls mallocs;
    for (const HostEvent& event : file.events) {
      if ((is_free(event.site) || is_malloc(event.site)) && !search.taken.contains(event.id))
        (is_free(event.site) ? frees : mallocs).push_back(&event);
    }
    frees = RealFrees(frees);
    if (!IsChurn(profile, frees, mallocs)) continue;
    DropFirstFilling(file.first_step, mallocs);
    for (const auto& [calls, places] : {std::pair(&frees, &freed), {&mallocs, &allocated}}) {
      for (const HostEvent* const call : *calls) {
        proposal.Scale(call->id, call->span, kGone);
        // The calls count alike, since a long one may only have waited for the device.
        if (search.Measures(call->segment)) places->Add(profile, call->site, 1);
      }
    }
  }
  if (freed.empty() || allocated.empty()) return {};

  proposal.explain = [&search, freed, allocated](Finding& finding) {
    const Site& frees = search.profile.sites[freed.Worst(1).front().site];
    const Site& allocates = search.profile.sites[allocated.Worst(1).front().site];
    finding.location = frees.stack;
    finding.message = fmt::format(
        "Reusing device memory {}. Drop any empty_cache(){}. A step gives memory back in {} of {}, "
        "and takes it again in {} of {}. "
        "If nothing empties the cache, turn the allocator's caching on, or lower the peak if "
        "memory is nearly full.{}",
        finding.Saves(),
        frees.stack == kNoStack ? " from the loop"
                                : AtPlace(search.profile, frees.stack) + ", which frees most",
        CountOf(search.PerStep(freed.Total().count), "call"),
        NameInProse(search.profile, frees.node),
        FormatCount(search.PerStep(allocated.Total().count)),
        NameInProse(search.profile, allocates.node), DoubtOfUnmarkedSteps(search.profile));
    finding.evidence = search.inquiry.Listing(search.inquiry.ByLineAnd(Dimension::kNode),
                                              "kind:runtime node:Free|Malloc", {});
  };
  return proposal;
}

}  // namespace oplens::patterns
