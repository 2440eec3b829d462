#include "src/import/chrome/kineto/cross_thread.h"

#include "analysis/model/collectives.h"

namespace oplens::chrome {

ForwardOps::ForwardOps(const Runs& events, const Source& source, const Meanings& meanings)
    : source_(source), meanings_(meanings) {
  if (!meanings.has_sources) return;
  using FlowId = std::pair<StringId, uint64_t>;
  absl::flat_hash_map<FlowId, LaneId> starts;
  absl::flat_hash_map<std::pair<LaneId, Nanos>, FlowId> ends;
  for (const Run& run : source.trace.flows) {
    for (const RawEvent& flow : run) {
      const Label& label = source.labels[flow.label];
      if (source.Text(label, "cat") != "fwdbwd") continue;
      const std::optional<LaneId> lane = meanings.HostLane(source.ThreadOf(label));
      const FlowId id = {source.ThreadOf(label).first, flow.link};
      if (lane && source.Text(label, "ph") == "s") starts.emplace(id, *lane);
      if (lane && source.Text(label, "ph") == "f") ends.emplace(std::pair(*lane, flow.start), id);
    }
  }

  // An id means one thread, so the earliest flow that explains it will do.
  absl::flat_hash_map<std::pair<StringId, StringId>, RawEvent> explained_by;
  for (const Run& run : events) {
    for (const RawEvent& event : run) {
      const Meaning& meaning = meanings.of_label[event.label];
      if (meaning.link != Link::kBackwardSequence) continue;
      const auto known = explained_by.find(ForwardThreadId(event));
      if (known != explained_by.end() && known->second < event) continue;
      const auto end = ends.find(std::pair(meaning.lane, event.start));
      const auto start = end == ends.end() ? starts.end() : starts.find(end->second);
      if (start == starts.end()) continue;
      explained_by[ForwardThreadId(event)] = event;
      lanes_[ForwardThreadId(event)] = start->second;
    }
  }
}

StringId ForwardOps::ProcessOf(const RawEvent& event) const {
  return meanings_.threads[meanings_.of_label[event.label].lane].first;
}

std::pair<StringId, StringId> ForwardOps::ForwardThreadId(const RawEvent& backward) const {
  return {ProcessOf(backward), source_.labels[backward.label]["args.Fwd thread id"]};
}

void ForwardOps::Add(const RawEvent& forward, const Attribution& attribution) {
  if (!meanings_.has_sources) return;
  const uint64_t number = forward.link;
  ops_[{ProcessOf(forward), kAnyLane, number}] = attribution;
  if (!lanes_.empty())
    ops_[{ProcessOf(forward), meanings_.of_label[forward.label].lane, number}] = attribution;
}

const Attribution* ForwardOps::Find(const RawEvent& backward) const {
  const auto lane = lanes_.find(ForwardThreadId(backward));
  const auto found = ops_.find(std::tuple(
      ProcessOf(backward), lane == lanes_.end() ? kAnyLane : lane->second, backward.link));
  return found == ops_.end() ? nullptr : &found->second;
}

GlooRequests::GlooRequests(const Runs& events, const Source& source, const Meanings& meanings)
    : source_(source), meanings_(meanings) {
  for (const Run& run : events) {
    for (const RawEvent& event : run) {
      const Meaning& meaning = meanings.of_label[event.label];
      if (meaning.part == Meaning::Part::kEnqueuesCollective)
        enqueues_.emplace_back(meaning.lane, event.start);
    }
  }
  std::ranges::sort(enqueues_);
}

std::deque<Attribution>& GlooRequests::QueueOf(const RawEvent& event) {
  return waiting_[OperationIn(source_.Text(source_.labels[event.label], "name"))];
}

void GlooRequests::Add(const RawEvent& op, const Attribution& attribution) {
  const LaneId lane = meanings_.of_label[op.label].lane;
  const auto inside = std::ranges::lower_bound(enqueues_, std::pair(lane, op.start));
  if (inside == enqueues_.end() || *inside >= std::pair(lane, op.end()))
    QueueOf(op).push_back(attribution);
}

std::optional<Attribution> GlooRequests::Take(const RawEvent& collective) {
  std::deque<Attribution>& queue = QueueOf(collective);
  if (queue.empty()) return std::nullopt;
  const Attribution attribution = queue.front();
  queue.pop_front();
  return attribution;
}

}  // namespace oplens::chrome
