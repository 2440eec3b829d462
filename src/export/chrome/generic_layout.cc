// Lays any profile out as nested spans, with flows from launches to what they launched.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "analysis/base/parallel_sort.h"
#include "analysis/source/places.h"
#include "analysis/text/strings.h"
#include "src/export/chrome/event_writer.h"
#include "src/export/chrome/layouts.h"
#include "src/export/chrome/thread_map.h"
#include "src/export/json_text.h"

namespace oplens {
namespace {

// The categories by which a reader would take the file for another program's.
bool IsMarkOfAFormat(std::string_view category, bool has_compute_process) {
  return IsAnyOf(category, {"cpu_op", "Session"}) || (category == "Op" && has_compute_process);
}

class GenericLayout {
 public:
  GenericLayout(const Profile& profile, const std::vector<bool>& chosen, const Work& work,
                Output& output)
      : profile_(profile),
        columns_(profile.executions),
        chosen_(chosen),
        work_(work),
        events_(output, profile.strings, EventWriter::Decimals::kAlways),
        threads_(profile, events_),
        sources_(profile.stacks.size()),
        has_compute_process_(std::ranges::any_of(profile.lanes, [&](const Lane& lane) {
          return profile.strings[lane.device].ends_with("Compute");
        })) {}

  // Most tracks are stored in nesting order, and go straight out. Only the rest are sorted.
  void Write() {
    FindLaunches();
    const std::vector<bool> is_unordered = FindUnorderedTracks();
    std::vector<ExecId> postponed;
    for (ExecId execution = 0; execution < chosen_.size(); ++execution) {
      if (!chosen_[execution]) continue;
      if (is_unordered[TrackOf(profile_, execution)]) {
        postponed.push_back(execution);
      } else {
        WriteExecution(execution);
      }
    }
    ParallelSort(work_, postponed, [&](ExecId a, ExecId b) { return Order(a) < Order(b); });
    for (const ExecId execution : postponed) WriteExecution(execution);
    events_.Finish();
  }

 private:
  using NestingOrder = std::tuple<Nanos, Nanos, ExecId>;

  NestingOrder Order(ExecId execution) const {
    return {columns_.start[execution], -columns_.exec_ns[execution], execution};
  }

  std::vector<bool> FindUnorderedTracks() const {
    std::vector<bool> is_unordered(TrackCount(profile_));
    std::vector<NestingOrder> latest(is_unordered.size(),
                                     {std::numeric_limits<Nanos>::min(), 0, 0});
    for (ExecId execution = 0; execution < chosen_.size(); ++execution) {
      if (!chosen_[execution]) continue;
      const TrackId track = TrackOf(profile_, execution);
      if (Order(execution) < latest[track]) is_unordered[track] = true;
      latest[track] = Order(execution);
    }
    return is_unordered;
  }

  // A flow needs both its ends.
  void FindLaunches() {
    is_call_.resize(chosen_.size());
    is_launched_.resize(chosen_.size());
    for (size_t index = 0; index < profile_.launches.size(); ++index) {
      const Launch& launch = profile_.launches[index];
      if (!chosen_[launch.call] || !chosen_[launch.work] || is_launched_[launch.work]) continue;
      launches_.push_back(launch);
      is_call_[launch.call] = true;
      is_launched_[launch.work] = true;
    }
    ParallelSort(work_, launches_, [](const Launch& a, const Launch& b) {
      return std::tie(a.call, a.work) < std::tie(b.call, b.work);
    });
  }

  void WriteExecution(ExecId execution) {
    // Viewers hold times in doubles, which keep nanoseconds only when the clock starts near 0.
    const Nanos start = columns_.start[execution] - profile_.origin;
    const Span span = {start, start + columns_.exec_ns[execution]};
    const TraceThread thread = threads_.Place(TrackOf(profile_, execution), span);
    const Site& site = profile_.sites[columns_.site[execution]];

    events_.Begin("X", CategoryOf(site), events_.Json(site.node), thread, start);
    events_.Time("dur", span.length()).Args().Member("kind", events_.Json(KindOf(site)));
    if (site.device != profile_.lanes[columns_.lane[execution]].device) {
      events_.Member("device", events_.Json(site.device));
    }
    if (site.scope != kNoString) events_.Member("scope", events_.Json(site.scope));
    if (site.shapes != kNoString) events_.Member("shapes", events_.Json(site.shapes));
    if (site.stack != kNoStack) events_.Member("source", SourceOf(site.stack));
    events_.End();

    const auto begin_flow = [&](std::string_view phase, ExecId launched) -> EventWriter& {
      return events_.Begin(phase, R"("launch")", R"("launch")", thread, start)
          .Number("id", launched);
    };
    if (is_launched_[execution]) begin_flow("f", execution).Member("bp", R"("e")").End();
    if (!is_call_[execution]) return;
    for (const Launch& launch : std::ranges::equal_range(launches_, execution, {}, &Launch::call)) {
      begin_flow("s", launch.work).End();
    }
  }

  StringId KindOf(const Site& site) const {
    return profile_.kind_names[static_cast<size_t>(site.kind)];
  }

  // A reader takes the op type from here, or from the name if this is empty.
  std::string_view CategoryOf(const Site& site) {
    if (site.op_type == kNoString) return events_.Json(KindOf(site));
    const std::string_view type = profile_.strings[site.op_type];
    if (!IsMarkOfAFormat(type, has_compute_process_)) return events_.Json(site.op_type);
    disguised_category_ = JsonString(site.op_type == site.node ? "" : fmt::format("{}_", type));
    return disguised_category_;
  }

  std::string_view SourceOf(StackId stack) {
    std::string& source = sources_[stack];
    if (source.empty()) {
      source = JsonString(FileAndLine(profile_, profile_.stacks[stack]));
    }
    return source;
  }

  const Profile& profile_;
  const Executions& columns_;
  const std::vector<bool>& chosen_;
  const Work& work_;
  EventWriter events_;
  ThreadMap threads_;
  std::vector<std::string> sources_;  // As JSON, by StackId; empty until asked for.
  bool has_compute_process_;
  std::string disguised_category_;
  std::vector<Launch> launches_;  // By call.
  std::vector<bool> is_call_;
  std::vector<bool> is_launched_;
};

}  // namespace

void WriteGenericLayout(const Profile& profile, const std::vector<bool>& chosen, const Work& work,
                        Output& output) {
  GenericLayout(profile, chosen, work, output).Write();
}

}  // namespace oplens
