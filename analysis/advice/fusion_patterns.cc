// The patterns of kernels in a row, which one kernel could replace.
#include <fmt/format.h>
#include <re2/re2.h>

#include "analysis/advice/pattern.h"
#include "analysis/measures/steps/measure_steps.h"
#include "analysis/model/link/categories.h"
#include "analysis/query/derived.h"
#include "analysis/query/source/places.h"
#include "analysis/text/strings.h"

namespace oplens::patterns {
namespace {

// Whether the first tensor's last two sides are equal. Shapes that were not recorded pass too.
bool MayBeSquare(std::string_view shapes) {
  static const RE2 kLastTwo(R"(^\[\[(?:\d+, ?)*(\d+), ?(\d+)\])");
  std::string rows;
  std::string columns;
  return shapes.empty() ||
         (RE2::PartialMatch(shapes, kLastTwo, &rows, &columns) && rows == columns);
}

class AttentionFinder {
 public:
  explicit AttentionFinder(const Profile& profile)
      : is_other_work_(profile,
                       [&profile](const Site& site) {
                         return site.kind == Kind::kCollective ||
                                site.category == Category::kConv ||
                                CategoryOfKernel(profile.strings[site.node]) == Category::kGemm;
                       }),
        is_batched_(profile,
                    [&profile](const Site& site) {
                      return site.kind == Kind::kKernel &&
                             IsAnyOf(profile.strings[site.op_type], {"aten::bmm", "aten::baddbmm"});
                    }),
        is_softmax_(profile, [&profile](const Site& site) {
          const std::string_view op = profile.strings[site.op_type];
          return Contains(op, "softmax") && !Contains(op, "log_softmax") &&
                 !site.is_in_backward_pass() && MayBeSquare(profile.strings[site.shapes]);
        }) {}

  struct Scores {
    std::span<const Task> tasks;  // Those between the products.
    const Task* softmax;
  };

  // Null unless the first task is the product that makes attention's scores.
  std::optional<Scores> After(std::span<const Task> tasks) const {
    // Scaling, a mask, casts, dropout and a copy of the values come to this many.
    constexpr size_t kMostBetween = 14;
    if (!is_batched_(tasks.front().site)) return std::nullopt;
    const Task* softmax = nullptr;
    for (size_t index = 1; index < std::min(tasks.size(), kMostBetween + 2); ++index) {
      if (is_batched_(tasks[index].site) && softmax != nullptr)
        return Scores{tasks.subspan(1, index - 1), softmax};
      if (is_batched_(tasks[index].site) || is_other_work_(tasks[index].site)) break;
      if (is_softmax_(tasks[index].site)) softmax = &tasks[index];
    }
    return std::nullopt;
  }

 private:
  SiteTest is_other_work_;
  SiteTest is_batched_;
  SiteTest is_softmax_;
};

// One of PyTorch's own pointwise, copy and reduction  kernels.
bool IsFusible(const Profile& profile, const Site& site) {
  const std::string_view name = profile.strings[site.node];
  if (site.kind != Kind::kKernel ||
      (!Contains(name, "at::native") && !Contains(name, "2at6native")))
    return false;

  if (Contains(profile.strings[site.annotation], "Torch-Compiled")) return false;
  const Category category = CategoryOfKernel(name);
  return category >= Category::kElementwise && category <= Category::kCopy;
}

// The op is compiled already, or handles each parameter's gradient apart.
bool IsOutOfReach(std::string_view op) {
  return Contains(op, "Compiled") || Contains(op, "AccumulateGrad") || Contains(op, "::reducer::");
}

class ChainFinder {
 public:
  ChainFinder(const Search& search, Proposal& proposal)
      : search_(search),
        profile_(search.profile),
        proposal_(proposal),
        is_fusible_(profile_, [this](const Site& site) { return IsFusible(profile_, site); }),
        is_out_of_reach_(profile_, [this](const Site& site) {
          return IsOutOfReach(profile_.strings[site.node]);
        }) {}

  void SearchIn(const LaunchedWork& file) {
    file_ = &file;
    removed_.assign(file.events.size(), 0);
    for (const std::vector<Task>& stream : file.streams) SearchIn(stream);
    RemoveHostTime();
  }

  const TimeByPlace& chains() const { return chains_; }
  int64_t kernels() const { return kernels_; }

 private:
  struct Member {
    const Task* task;
    size_t link;
  };

  // Which call of which function launched a task. The backward pass has the function alone, and a
  // trace with no stacks at most a scope.
  auto CallOf(const Task& task) const {
    const Site& site = profile_.sites[task.site];
    const Frame& frame = profile_.Location(site);
    return std::tuple(task.call == kNoEvent ? kNoEvent : file_->events[task.call].function,
                      frame.caller, frame.file, frame.function,
                      site.stack == kNoStack ? site.scope : kNoString, site.phase, task.segment);
  }

  // A graph replayed it, and nothing says which op or function it is of.
  bool IsBareReplay(const Task& task) const {
    if (task.call == kNoEvent) return false;
    const Site& call = profile_.sites[file_->events[task.call].site];
    return call.call == Call::kLaunchesGraph && call.stack == profile_.sites[task.site].stack;
  }

  // An op runs one kernel several times if its tensors are very large, or many.
  bool Continues(const Task& task, const Task& before) const {
    if (task.call == kNoEvent || before.call == kNoEvent || task.site != before.site) return false;
    const EventIndex op = file_->events[task.call].op;
    return op != kNoEvent && op == file_->events[before.call].op;
  }

  void SearchIn(const std::vector<Task>& stream) {
    Nanos idle_from = stream.front().span.start;
    for (const Task& task : stream) {
      const bool is_tiny = task.span.length() < kTinyKernel;
      const bool was_awaited =
          task.call != kNoEvent && file_->events[task.call].span.end > idle_from;
      idle_from = task.span.end;
      // A reduction clears its counters first.
      if (is_tiny && profile_.strings[profile_.sites[task.site].node].starts_with("Memset"))
        continue;
      const bool is_link = is_fusible_(task.site) && !search_.taken.contains(task.id) &&
                           !IsBareReplay(task) &&
                           file_->OpAround(task.call, is_out_of_reach_) == kNoEvent;
      if (!chain_.empty() && (!is_link || CallOf(task) != CallOf(*chain_.front().task))) EndChain();
      if (!is_link || (is_tiny && was_awaited)) continue;
      if (chain_.empty() || !Continues(task, *chain_.back().task)) link_times_.push_back(0);
      link_times_.back() += task.span.length();
      chain_.push_back({&task, link_times_.size() - 1});
    }
    EndChain();
  }

  void EndChain() {
    constexpr size_t kShortest = 3;
    if (link_times_.size() >= kShortest) {
      const auto longest =
          static_cast<size_t>(std::ranges::max_element(link_times_) - link_times_.begin());
      Nanos time = 0;
      for (const auto [task, link] : chain_) {
        // The fused kernel stands in for the longest.
        proposal_.Scale(task->id, task->span, link == longest ? 1 : kGone);
        if (link == longest) continue;
        time += task->span.length();
        for (EventIndex event = task->call; event != kNoEvent; event = file_->events[event].op)
          ++removed_[event];
      }
      if (const Task& first = *chain_.front().task; search_.Measures(first.segment)) {
        chains_.Add(profile_, first.site, time);
        kernels_ += std::ssize(chain_);
      }
    }
    chain_.clear();
    link_times_.clear();
  }

  // An op goes, with the events in it, once all that it launched is gone.
  void RemoveHostTime() {
    std::vector<bool> is_gone(removed_.size());
    for (EventIndex index = 0; index < removed_.size(); ++index) {
      const HostEvent& event = file_->events[index];
      // One that long waited for something else, such as the loading of its kernel.
      if (event.span.length() >= kStall) continue;
      is_gone[index] = (removed_[index] > 0 && removed_[index] == event.launched) ||
                       (event.op != kNoEvent && is_gone[event.op]);
      if (is_gone[index]) proposal_.Scale(event.id, event.span, kGone);
    }
  }

  const Search& search_;
  const Profile& profile_;
  Proposal& proposal_;
  SiteTest is_fusible_;
  SiteTest is_out_of_reach_;
  const LaunchedWork* file_ = nullptr;
  std::vector<uint32_t> removed_;  // By event: how many of its tasks go.
  std::vector<Member> chain_;
  std::vector<Nanos> link_times_;
  TimeByPlace chains_;
  int64_t kernels_ = 0;
};

void ExplainChains(const Search& search, const TimeByPlace& chains, int64_t kernels,
                   Finding& finding) {
  constexpr size_t kMostNamed = 3;
  const Profile& profile = search.profile;
  const std::vector<TimeByPlace::Place> worst = chains.Worst(kMostNamed);
  const Site& first = profile.sites[worst.front().site];
  const bool is_optimizer = first.phase == Phase::kOptimizer;
  finding.location = first.stack;
  finding.message = fmt::format(
      "Fusing kernels {}, by estimate. {}{}. A step runs {} in {}.", finding.Saves(),
      is_optimizer ? "Use fused=True or foreach=True for the optimizer" : "Use torch.compile",
      AtPlace(profile, first.stack), CountOf(search.PerStep(kernels), "pointwise kernel"),
      CountOf(search.PerStep(chains.Total().count), "chain"));

  std::vector<std::string> shares;
  for (const TimeByPlace::Place& place : std::span(worst).subspan(1)) {
    const StackId stack = profile.sites[place.site].stack;
    if (stack == kNoStack || place.time < worst.front().time / 10) continue;
    finding.other_locations.push_back(stack);
    shares.push_back(fmt::format("{:.0f}% is{}", Percent(place.time, chains.Total().time),
                                 AtPlace(profile, stack)));
  }
  if (!shares.empty())
    finding.message += fmt::format(" Of their time, another {}.", Join(shares, ", and "));
  if (first.stack == kNoStack && !is_optimizer) {
    finding.is_unproven = true;
    finding.message +=
        " But most have no stack, so the trace cannot tell which of them belong together.";
    if (!profile.Has(Feature::kStacks)) finding.message += " Record with with_stack=True.";
  }
  finding.evidence = search.inquiry.Listing(search.inquiry.ByLineAnd(Dimension::kOp),
                                            "kind:kernel node:at::native|2at6native", {});
}

}  // namespace

Proposal ProposeFusedAttention(Search& search) {
  const Profile& profile = search.profile;
  const AttentionFinder finder(profile);
  const SiteTest is_fallback(profile, [&](const Site& site) {
    return Contains(profile.strings[site.node], "scaled_dot_product");
  });
  Proposal proposal;
  TimeByPlace written_out;
  TimeByPlace fallbacks;
  for (const LaunchedWork& file : search.files) {
    for (const std::span<const Task> stream : file.streams) {
      for (size_t first = 0; first < stream.size(); ++first) {
        const std::optional<AttentionFinder::Scores> scores = finder.After(stream.subspan(first));
        if (!scores) continue;
        Nanos time = 0;
        for (const Task& task : scores->tasks) {
          search.taken.insert(task.id);
          proposal.Scale(task.id, task.span, kGone);
          time += task.span.length();
        }
        if (!search.Measures(scores->softmax->segment)) continue;
        (file.OpAround(scores->softmax->call, is_fallback) == kNoEvent ? written_out : fallbacks)
            .Add(profile, scores->softmax->site, time);
      }
    }
  }
  if (written_out.empty() && fallbacks.empty()) return {};

  const bool falls_back = written_out.empty() || fallbacks.Total().time > written_out.Total().time;
  const SiteId worst = (falls_back ? fallbacks : written_out).Worst(1).front().site;
  const int64_t count = written_out.Total().count + fallbacks.Total().count;
  proposal.explain = [&search, falls_back, worst, count](Finding& finding) {
    finding.location = search.profile.sites[worst].stack;
    const std::string place = AtPlace(search.profile, finding.location);
    finding.message = fmt::format(
        "Fused attention {}, by estimate. {} The kernels between the two products pass over all "
        "the scores, {} a step.",
        finding.Saves(),
        falls_back
            ? fmt::format("scaled_dot_product_attention{} fell back to its math backend. "
                          "Run it under torch.nn.attention.sdpa_kernel with a fused "
                          "backend, which then says what it cannot take.",
                          place)
            : fmt::format("Call scaled_dot_product_attention{}, where attention is written out.",
                          place),
        CountOf(search.PerStep(count), "time"));
    finding.evidence = search.inquiry.Listing({Dimension::kOp}, "kind:kernel", {});
    if (!place.empty())
      finding.evidence =
          Narrowed(search.profile, finding.evidence, Dimension::kFile, {.site = worst});
  };
  return proposal;
}

Proposal ProposeFusedOps(Search& search) {
  Proposal proposal;
  ChainFinder finder(search, proposal);
  for (const LaunchedWork& file : search.files) finder.SearchIn(file);
  if (finder.chains().empty()) return {};
  for (const auto& [id, factor] : proposal.factors) search.taken.insert(id);
  proposal.explain =
      std::bind_front(ExplainChains, std::cref(search), finder.chains(), finder.kernels());
  return proposal;
}

}  // namespace oplens::patterns
