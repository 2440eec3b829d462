// Finds the launch of each kernel and copy: by correlation, or else by a flow or an External id.
#pragma once

#include <vector>

#include "analysis/model/periods.h"
#include "src/import/chrome/kineto/meanings.h"
#include "src/import/events/device_work.h"
#include "src/import/events/sweep.h"

namespace oplens::chrome {

class Launches {
 public:
  static constexpr uint64_t kNoWork = std::numeric_limits<uint64_t>::max();

  // Makes each runtime call's link the index of its first device event, or kNoWork. It changes
  // neither the builder nor the meanings, so it can run beside the attribution.
  Launches(Source& source, const Meanings& meanings, std::vector<RawEvent> events);

  // Adds probes to the source's spans for the work that no correlation explains.
  void AddProbes(Meanings& meanings);

  // AddWork gives them their ids in this order.
  const std::vector<RawEvent>& events() const { return work_.events(); }

  // A call during `captures` only builds a graph, so it lacks no kernel.
  void AddWork(const std::vector<Tie>& ties, const StepMap& steps, const Periods& captures);

 private:
  struct FlowEnd {
    StringId category;
    uint64_t id;
  };

  std::vector<RawEvent> Prepared(std::vector<RawEvent> events);
  void NoteOverlaps(const std::vector<RawEvent>& events);
  void IndexFlows();
  const FlowEnd* FlowInto(const RawEvent& work) const;
  const RawEvent* StartOf(const FlowEnd& flow) const;
  void FindCorrelatedCalls();
  void ProbeExternalIds(const std::vector<size_t>& orphans, Meanings& meanings, RunWriter& probes);
  void TieByExternalIds(const std::vector<Tie>& ties);

  Source& source_;
  const Meanings& meanings_;
  absl::flat_hash_map<std::pair<Thread, Nanos>, FlowEnd> flow_ends_;
  absl::flat_hash_map<std::pair<StringId, uint64_t>, RawEvent> flow_starts_;
  DeviceWork work_;
  std::vector<uint8_t> is_claimed_;  // For the first event of each correlation: a call has it.
  uint64_t lowest_correlation_ = DeviceWork::kNoCorrelation;
  // The device events that want the first op, or the first call, with an External id.
  absl::flat_hash_map<std::pair<uint8_t, uint64_t>, std::vector<size_t>> wanting_id_;
};

}  // namespace oplens::chrome
