// The rules on memory that grows from step to step, that is freed late, or that ran out.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/base/saturating.h"
#include "analysis/measures/memory/out_of_memory.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/source/places.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

constexpr int64_t kLeastLeakPerStep = 1'000'000;

struct Trend {
  bool is_known = false;  // There were steps enough to tell.
  bool is_steady_growth = false;
  int64_t per_step = 0;
  int64_t last = 0;
};

using Levels = std::vector<std::pair<int64_t, int64_t>>;  // Each step or moment, and its bytes.

// A level swings within each part of the job, and what is never freed raises its lowest.
Trend TrendOf(Levels levels, size_t fewest) {
  constexpr size_t kParts = 4;
  constexpr int64_t kLeastGrowth = 64'000'000;
  if (levels.size() < fewest) return {};
  std::ranges::sort(levels);

  // The log is coarser for early steps than for late ones, so the parts go by steps.
  const int64_t first_step = levels.front().first;
  const int64_t part_length = (levels.back().first - first_step) / int64_t{kParts} + 1;
  std::array<int64_t, kParts> lowest = {};
  lowest.fill(std::numeric_limits<int64_t>::max());
  for (const auto& [step, bytes] : levels) {
    int64_t& own = lowest.at(static_cast<size_t>((step - first_step) / part_length));
    own = std::min(own, bytes);
  }
  if (std::ranges::count(lowest, std::numeric_limits<int64_t>::max()) > 0) return {};

  const int64_t growth = lowest.back() - lowest.front();
  Trend trend = {true, growth >= std::max(kLeastGrowth, lowest.front() / 20),
                 growth / (part_length * int64_t{kParts - 1}), levels.back().second};
  for (size_t part = 1; part < kParts; ++part)
    trend.is_steady_growth &= lowest.at(part) - lowest.at(part - 1) >= growth / 8;
  return trend;
}

// Saving a trace takes memory, so only the steps after it count.
Trend TrendOf(const RankJob& job, std::optional<int64_t> StepGroup::* level) {
  constexpr size_t kFewestSteps = 16;
  Levels levels;
  int64_t last_traced = 0;
  for (const StepGroup& group : job.log->step_groups) {
    if (group.role != StepGroup::Role::kPlain) last_traced = std::max(last_traced, group.last);
    if (const std::optional<int64_t> bytes = group.*level) levels.emplace_back(group.last, *bytes);
  }
  std::erase_if(levels, [&](const auto& each) { return each.first <= last_traced; });
  return TrendOf(std::move(levels), kFewestSteps);
}

std::optional<Finding> GrowthOfWorkers(const Inquiry& inquiry, const RankJob& job) {
  constexpr size_t kFewestReadings = 5;
  const LoaderFacts& loaders = job.log->loaders;
  if (!TrendOf(loaders.memory, kFewestReadings).is_steady_growth) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(loaders.memory);
  return Finding{
      .rank = job.log->rank,
      .message = fmt::format(
          "A loader worker's private memory grew steadily from {} to {} in {}, and the loader has "
          "{}. A forked worker copies each Python object that it reads, so keep the dataset's "
          "lists and strings in a NumPy array or a tensor. Also look for a cache that it adds to.",
          FormatBytes(first.second), FormatBytes(last.second), FormatTime(last.first - first.first),
          CountOf(loaders.workers, "worker")),
      .evidence = inquiry.InJob("steps", "", job.log->rank),
      .ends_job = true};
}

// The cheap sign of a leak, by which the blocks of most ranks need not be read.
bool PeaksRise(const Profile& profile, const Allocator& allocator, const RankSteps& rank) {
  std::map<int64_t, int64_t> of_step;
  for (const SegmentPeak& peak : allocator.peaks) {
    if (const std::optional<int64_t> step = profile.segments[peak.level.segment].step)
      of_step[*step] = peak.level.bytes;
  }
  for (size_t index = 1; index < rank.steps.size(); ++index) {
    const int64_t before = of_step[rank.steps[index - 1].number];
    if (of_step[rank.steps[index].number] / 2 - before / 2 < kLeastLeakPerStep / 4) return false;
  }
  return true;
}

struct Leak {
  const Allocator* allocator = nullptr;
  StackId stack = kNoStack;
  int64_t per_step = 0;
};

// The line whose blocks from every step but the last are still there at the end.
Leak LeakOf(const Profile& profile, const Allocator& allocator, const RankSteps& rank) {
  struct Kept {
    StackId stack = kNoStack;
    std::map<int64_t, double> of_step = {};
  };
  std::map<std::pair<StringId, int32_t>, Kept> lines;
  for (size_t id = 0; id < allocator.blocks().size(); ++id) {
    const MemoryBlock& block = allocator.blocks()[id];
    const std::optional<int64_t> step =
        profile.segments[allocator.levels()[block.start].segment].step;
    if (block.is_freed || !step) continue;
    const Site& site = profile.sites[block.site];
    const Frame& location = profile.Location(site);
    lines.try_emplace({location.file, location.line}, Kept{site.stack})
        .first->second.of_step[*step] += static_cast<double>(block.bytes);
  }
  Leak worst;
  for (auto& [place, kept] : lines) {
    double least = 1e18;
    for (const Step& step : std::span(rank.steps).first(rank.steps.size() - 1))
      least = std::min(least, kept.of_step[step.number]);
    if (least > static_cast<double>(worst.per_step))
      worst = {&allocator, kept.stack, static_cast<int64_t>(least)};
  }
  return worst;
}

Leak LeakInTrace(const Profile& profile, const RankSteps* rank, bool is_suspected) {
  constexpr size_t kFewestSteps = 3;
  Leak worst;
  if (rank == nullptr || rank->steps.size() < kFewestSteps) return worst;
  for (const Allocator& allocator : profile.allocators) {
    if (allocator.rank != rank->rank || allocator.is_estimate) continue;
    if (!is_suspected && !PeaksRise(profile, allocator, *rank)) continue;
    const Leak leak = LeakOf(profile, allocator, *rank);
    if (leak.per_step > worst.per_step) worst = leak;
  }
  return worst;
}

std::optional<Finding> GrowthOf(const Inquiry& inquiry, const RankJob& job) {
  const Profile& profile = inquiry.profile;
  const Trend on_device = TrendOf(job, &StepGroup::device_bytes);
  const Trend trend = on_device.is_steady_growth ? on_device : TrendOf(job, &StepGroup::host_bytes);
  const Leak leak = LeakInTrace(profile, job.trace, trend.is_steady_growth);
  // What stops growing later in the job is a cache that was filling up.
  const bool goes_on =
      !trend.is_known || 4 * std::max(trend.per_step, on_device.per_step) > leak.per_step;
  const bool has_line = trend.is_steady_growth
                            ? 4 * leak.per_step > std::max<int64_t>(trend.per_step, 0)
                            : leak.per_step >= kLeastLeakPerStep && goes_on;
  if (!has_line && !trend.is_steady_growth) return std::nullopt;

  Finding finding = {.rank = job.log->rank, .ends_job = true};
  if (trend.is_steady_growth) {
    finding.message = fmt::format("The {} memory grows by {} a step, and has reached {}. ",
                                  on_device.is_steady_growth ? "device's" : "process's",
                                  FormatBytes(trend.per_step), FormatBytes(trend.last));
  }
  if (!has_line) {
    finding.evidence = inquiry.InJob("steps", "", finding.rank);
    finding.message +=
        "No trace shows which line keeps it. Look for a list or a cache that the loop adds to.";
    return finding;
  }
  finding.location = leak.stack;
  finding.evidence = inquiry.Evidence("memory", finding.rank);
  finding.evidence.allocator = profile.strings[leak.allocator->name];
  finding.message += fmt::format(
      "Each traced step keeps {} of the tensors that it makes{}. Keep a number or a summary "
      "instead, "
      "or let the old ones go.",
      FormatBytes(leak.per_step), AtPlace(profile, leak.stack));
  return finding;
}

constexpr std::string_view kAfterFailure =
    "Make that tensor smaller, work on it in pieces, or use a smaller batch.";

Findings FailuresInTraces(const Inquiry& inquiry) {
  const Profile& profile = inquiry.profile;
  const auto is_failure = [&](const Site& site) {
    return site.kind == Kind::kRuntime && profile.strings[site.node] == kFailedAllocation;
  };
  if (std::ranges::none_of(profile.sites, is_failure)) return {};
  std::map<std::optional<int64_t>, StackId> last_of_rank;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    if (inquiry.scope.segments[id] == 0) continue;
    profile.ForEachSum(id, false, [&](SiteId site, const Sums&) {
      if (is_failure(profile.sites[site]))
        last_of_rank[profile.RankOf(id)] = profile.sites[site].stack;
    });
  }
  Findings findings;
  for (const auto& [rank, stack] : last_of_rank) {
    findings.push_back(
        {.rank = rank,
         .location = stack,
         .message = fmt::format("An allocation failed{}, though the program may have recovered. {}",
                                AtPlace(profile, stack), kAfterFailure),
         .evidence = inquiry.Listing({Dimension::kExec},
                                     ExactTerm(Field::kNode, std::string(kFailedAllocation)), rank),
         .ends_job = true});
  }
  return findings;
}

}  // namespace

Findings FindMemoryGrowth(const Inquiry& inquiry, double /*threshold*/) {
  // Finding the line means reading a rank's blocks, and the ranks all run the same code.
  constexpr size_t kMostFindings = 4;
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    if (findings.size() == kMostFindings) break;
    std::optional<Finding> finding = GrowthOf(inquiry, job);
    if (std::optional<Finding> of_workers = GrowthOfWorkers(inquiry, job); of_workers && finding) {
      finding->message += " " + of_workers->message;
    } else if (of_workers) {
      finding = std::move(of_workers);
    }
    if (finding) findings.push_back(*std::move(finding));
  }
  return findings;
}

Findings FindPendingFrees(const Inquiry& inquiry, double threshold) {
  const Profile& profile = inquiry.profile;
  Findings findings;
  for (const Allocator& allocator : profile.allocators) {
    if (!allocator.snapshot || allocator.snapshot->pending_frees.empty()) continue;
    const MemoryLevel& peak = allocator.peaks.front().level;
    if (inquiry.scope.segments[peak.segment] == 0) continue;
    int64_t bytes = 0;
    std::map<std::pair<StringId, int32_t>, PendingFrees> lines;
    PendingFrees worst;
    for (const PendingFrees& each : allocator.snapshot->pending_frees) {
      const Frame& frame = profile.stacks[each.stack];
      PendingFrees& line = lines[{frame.file, frame.line}];
      line = {each.stack, SaturatingSum(line.bytes, each.bytes)};
      worst = std::ranges::max(worst, line, {}, &PendingFrees::bytes);
      bytes = SaturatingSum(bytes, each.bytes);
    }
    const double percent = Percent(bytes, peak.bytes);
    if (percent < threshold) continue;
    Finding& finding = findings.emplace_back(Finding{
        .value = percent,
        .rank = allocator.rank,
        .location = worst.stack,
        .message =
            fmt::format("{} of the {} at the peak ({:.0f}%) were freed already, and wait for "
                        "another stream to finish with them.{} "
                        "Drop record_stream, and make the tensor's own stream wait for an event of "
                        "the other before you let it go.",
                        FormatBytes(bytes), FormatBytes(peak.bytes), percent,
                        worst.stack == kNoStack
                            ? ""
                            : fmt::format(" {} of them were made{}.",
                                          worst.bytes == bytes ? "All" : FormatBytes(worst.bytes),
                                          AtPlace(profile, worst.stack))),
        .evidence = inquiry.Evidence("memory", allocator.rank),
        .urgency = percent > kWarningSaving ? Urgency::kWarning : Urgency::kInfo});
    finding.evidence.allocator = profile.strings[allocator.name];
  }
  return findings;
}

Findings FindFailedAllocations(const Inquiry& inquiry, double /*threshold*/) {
  Findings findings = FailuresInTraces(inquiry);
  for (const RankJob& job : inquiry.jobs) {
    const std::optional<FailedAllocation>& failure = job.log->failed_allocation;
    if (!failure) continue;
    constexpr int kLongestQuote = 240;
    std::erase_if(findings, [&](const Finding& each) { return each.rank == job.log->rank; });
    findings.push_back(
        {.rank = job.log->rank,
         .location = failure->stack,
         .message = fmt::format("Memory ran out in step {}{}. {} The error was: {}", failure->step,
                                AtPlace(inquiry.profile, failure->stack), kAfterFailure,
                                ElideEnd(Printable(failure->message), kLongestQuote)),
         .evidence = inquiry.Evidence(
             inquiry.profile.Has(Feature::kAllocations) ? "memory" : "overview", job.log->rank),
         .ends_job = true,
         .urgency = Urgency::kSevere});
  }
  // A snapshot knows why it failed, which says more than either of the others.
  for (const Allocator& allocator : inquiry.profile.allocators) {
    const OutOfMemory* const failure = allocator.out_of_memory();
    if (failure == nullptr || inquiry.scope.segments[allocator.peaks.front().level.segment] == 0)
      continue;
    const bool ended_job = std::ranges::any_of(findings, [&](const Finding& each) {
      return each.rank == allocator.rank && each.urgency == Urgency::kSevere;
    });
    std::erase_if(findings, [&](const Finding& each) { return each.rank == allocator.rank; });
    findings.push_back(
        {.rank = allocator.rank,
         .location = failure->stack,
         .message = Join(ExplainOutOfMemory(inquiry.profile, allocator, *failure), " "),
         .evidence = inquiry.Evidence("memory", allocator.rank),
         .ends_job = true});
    if (ended_job) findings.back().urgency = Urgency::kSevere;
  }
  return findings;
}

}  // namespace oplens
