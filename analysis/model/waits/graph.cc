#include "analysis/model/waits/graph.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "analysis/model/waits/file_graph.h"

#include "analysis/text/decimal.h"

namespace oplens {

using waits::NodeId;

// Joins the files' graphs at their meetings, and puts the nodes in order.
class WaitGraph::Assembler {
 public:
  explicit Assembler(WaitGraph& graph) : graph_(graph) {}

  void Add(waits::FileGraph file) {
    const auto first = static_cast<NodeId>(nodes_.size());
    for (waits::Node node : file.nodes) {
      node.first_piece += static_cast<uint32_t>(graph_.pieces_.size());
      nodes_.push_back(node);
    }
    if (graph_.pieces_.empty()) {
      graph_.pieces_ = std::move(file.pieces);
    } else {
      graph_.pieces_.insert(graph_.pieces_.end(), file.pieces.begin(), file.pieces.end());
    }
    for (auto [to, edge] : file.links) {
      edge.from += first;
      links_.push_back({to + first, edge});
    }
    for (const waits::Arrival& arrival : file.arrivals) {
      const auto [meeting, is_new] = meetings_.try_emplace(arrival.meeting, nodes_.size());
      if (is_new) nodes_.push_back({.span = {}, .is_meeting = true});
      links_.push_back(
          {meeting->second, {arrival.start + first, false, static_cast<double>(arrival.lead)}});
      if (arrival.waits)
        links_.push_back({arrival.end + first, {meeting->second, arrival.is_pair}});
    }
    for (const waits::StepNodes& step : file.steps) {
      graph_.steps_.push_back({step.segment, step.start + first, step.end + first,
                               step.host_start + first, step.host_end + first, step.follows_host});
    }
  }

  void Finish(const Work& work) && {
    GroupLinks();
    place_.assign(nodes_.size(), kUnseen);
    graph_.first_edges_ = {0};
    graph_.nodes_.reserve(nodes_.size());
    graph_.edges_.reserve(edges_.size());
    for (NodeId node = 0; node < nodes_.size(); ++node) {
      work.ThrowIfCancelled();
      if (place_[node] == kUnseen) PlaceWithCauses(node);
    }
    for (waits::StepNodes& step : graph_.steps_) {
      for (NodeId* const node : {&step.start, &step.end, &step.host_start, &step.host_end})
        *node = place_[*node];
    }
  }

 private:
  static constexpr NodeId kUnseen = std::numeric_limits<NodeId>::max();
  static constexpr NodeId kOpen = kUnseen - 1;

  void GroupLinks() {
    ends_.assign(nodes_.size() + 1, 0);
    for (const waits::Link& link : links_) ++ends_[link.to + 1];
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    edges_.resize(links_.size());
    for (const waits::Link& link : links_) edges_[ends_[link.to]++] = link.edge;
    links_ = std::vector<waits::Link>();
  }
  uint32_t BeginOf(NodeId node) const { return node == 0 ? 0 : ends_[node - 1]; }

  // A search in depth. An edge to a node that is still open would close a cycle, and is left out.
  void PlaceWithCauses(NodeId root) {
    const auto open = [&](NodeId node) {
      place_[node] = kOpen;
      stack_.emplace_back(node, BeginOf(node));
    };
    for (open(root); !stack_.empty();) {
      auto& [node, next] = stack_.back();
      if (next == ends_[node]) {
        Place(node);
        stack_.pop_back();
      } else if (const NodeId cause = edges_[next++].from; place_[cause] == kUnseen) {
        open(cause);
      } else if (place_[cause] == kOpen) {
        NoteCycle(cause);
      }
    }
  }

  // Within one file a cycle is only two timers that disagree.
  void NoteCycle(NodeId first) {
    for (const auto& [node, next] : std::views::reverse(stack_)) {
      if (graph_.has_cycle_ || meetings_.empty()) return;
      graph_.has_cycle_ = nodes_[node].is_meeting;
      if (node == first) return;
    }
  }

  // The cause that was ready last keeps its whole delay, so no change gives the recording back.
  void Place(NodeId node) {
    std::vector<waits::Edge>& edges = graph_.edges_;
    double least = std::numeric_limits<double>::max();
    for (uint32_t index = BeginOf(node); index < ends_[node]; ++index) {
      const waits::Edge edge = edges_[index];
      if (place_[edge.from] == kOpen) continue;
      edges.push_back({place_[edge.from], edge.is_wait, edge.slack});
      least = std::min(least, edge.slack);
    }
    for (waits::Edge& edge : std::span(edges).subspan(graph_.first_edges_.back()))
      edge.slack -= least;
    graph_.first_edges_.push_back(static_cast<uint32_t>(edges.size()));
    place_[node] = static_cast<NodeId>(graph_.nodes_.size());
    graph_.nodes_.push_back(nodes_[node]);
  }

  WaitGraph& graph_;
  std::vector<waits::Node> nodes_;
  std::vector<waits::Link> links_;
  absl::flat_hash_map<MeetingId, NodeId> meetings_;
  std::vector<waits::Edge> edges_;
  std::vector<uint32_t> ends_;  // Of each node's edges.
  std::vector<NodeId> place_;
  std::vector<std::pair<NodeId, uint32_t>> stack_;  // Each open node, and its next edge.
};

WaitGraph::WaitGraph(const Profile& profile, const Meetings& meetings,
                     const std::vector<std::vector<SegmentId>>& steps, const Work& work)
    : profile_(profile) {
  Assembler assembler(*this);
  ParallelInOrder<waits::FileGraph>(
      work, steps.size(),
      [&](size_t file) { return waits::GraphOfFile(profile, meetings, steps[file], work); },
      [&](waits::FileGraph& file) { assembler.Add(std::move(file)); });
  std::move(assembler).Finish(work);
}

std::vector<WaitGraph::Alterations> WaitGraph::Alter(
    const Change& change, size_t count, const std::function<size_t(const Piece&)>& group_of) const {
  std::vector<Alterations> groups(count);
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    for (const Piece& piece : PiecesOf(nodes_[node])) {
      if (piece.role == Piece::Role::kFixed) continue;
      const double factor = change(piece);
      const bool is_wait = piece.role >= Piece::Role::kHostWait;
      if (is_wait ? factor != 0 : factor == 1) continue;
      Alterations& own = groups[count == 1 ? 0 : group_of(piece)];
      if (own.empty() || own.back().node != node) own.push_back({node});
      own.back().ends_wait |= is_wait;
      own.back().extra += (factor - 1) * static_cast<double>(piece.time);
    }
  }
  return groups;
}

WaitGraph::Alterations WaitGraph::Alter(const Change& change) const {
  return std::move(Alter(change, 1, {}).front());
}

WaitGraph::Alterations WaitGraph::Scaled(Alterations removal, double factor) {
  if (factor == 0) return removal;
  for (Alteration& each : removal) each = {each.node, false, (1 - factor) * each.extra};
  std::erase_if(removal, [](const Alteration& each) { return each.extra == 0; });
  return removal;
}

void WaitGraph::Run(const Alterations& alterations, Shifts& shifts) const {
  shifts.assign(nodes_.size(), 0);
  if (alterations.empty()) return;
  auto next = alterations.begin();
  for (NodeId node = next->node; node < nodes_.size(); ++node) {
    const Alteration own = next != alterations.end() && next->node == node ? *next++ : Alteration();
    constexpr double kNever = std::numeric_limits<double>::lowest();
    double latest = kNever;
    for (const waits::Edge& edge : EdgesOf(node)) {
      if (!(own.ends_wait && edge.is_wait))
        latest = std::max(latest, shifts[edge.from] - edge.slack);
    }
    shifts[node] = (latest == kNever ? 0 : latest) + own.extra;
  }
}

double WaitGraph::Between(NodeId first, NodeId second, const Shifts& shifts) const {
  return static_cast<double>(nodes_[second].span.end - nodes_[first].span.end) + shifts[second] -
         shifts[first];
}

void WaitGraph::WalkBack(const waits::StepNodes& step, const Change& change, const Shifts& shifts,
                         const std::function<void(const Piece&)>& visit) const {
  double left = std::min(Between(step.start, step.end, shifts), static_cast<double>(kMaxMagnitude));
  const auto charge = [&](Piece piece, double time) {
    piece.time = std::llround(std::min(time, left));
    left -= time;
    if (piece.time > 0) visit(piece);
  };
  for (NodeId id = step.end; left > 0;) {
    const waits::Node& node = nodes_[id];
    bool ends_wait = false;
    double extra = 0;
    for (const Piece& piece : std::views::reverse(PiecesOf(node))) {
      const double factor = piece.role == Piece::Role::kFixed ? 1 : change(piece);
      ends_wait |= piece.role >= Piece::Role::kHostWait && factor == 0;
      extra += (factor - 1) * static_cast<double>(piece.time);
      if (left > 0) charge(piece, factor * static_cast<double>(piece.time));
    }
    const waits::Edge* binding = nullptr;
    for (const waits::Edge& edge : EdgesOf(id)) {
      if (ends_wait && edge.is_wait) continue;
      if (binding == nullptr ||
          shifts[edge.from] - edge.slack > shifts[binding->from] - binding->slack)
        binding = &edge;
    }
    if (binding == nullptr) return;

    const waits::Node& cause = nodes_[binding->from];
    if (!node.is_meeting && !cause.is_meeting && left > 0) {
      const double gap = static_cast<double>(node.span.start - cause.span.end) + shifts[id] -
                         extra - shifts[binding->from];
      if (node.work.site == kNoSite || gap < 0) {
        left -= gap;
      } else {
        const SiteId site = profile_.GapSite(node.work.site, cause.work.site == kNoSite);
        charge({.site = site,
                .shown_site = site,
                .segment = node.work.segment,
                .role = Piece::Role::kDevice},
               gap);
      }
    }
    id = binding->from;
  }
}

}  // namespace oplens
