#include "src/import/chrome/kineto/sync_links.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "analysis/text/strings.h"
#include "src/import/chrome/kineto/external_ids.h"
#include "src/import/events/device_work.h"
#include "src/import/events/sift.h"

namespace oplens::chrome {
namespace {

// Correlations rise in the order of the calls, so they place a wait among a stream's work.
class StreamWork {
 public:
  StreamWork(const Source& source, std::span<const RawEvent> work) : work_(work) {
    for (uint32_t index = 0; index < work.size() && work[index].link < DeviceWork::kNoCorrelation;
         ++index) {
      const Label& label = source.labels[work[index].label];
      const StringId stream =
          label["args.stream"] != kNoString ? label["args.stream"] : label["tid"];
      of_stream_[{DeviceOf(label), stream}].push_back(index);
    }
  }

  std::optional<uint32_t> LastBefore(const Label& sync, Key stream, uint64_t correlation) {
    const std::vector<uint32_t>& all = of_stream_[{DeviceOf(sync), sync[stream]}];
    const auto after = std::ranges::partition_point(
        all, [&](uint32_t each) { return work_[each].link < correlation; });
    return after == all.begin() ? std::nullopt : std::optional(*std::prev(after));
  }

  std::optional<uint32_t> FirstAfter(const Label& sync, uint64_t correlation) {
    const std::vector<uint32_t>& all = of_stream_[{DeviceOf(sync), sync["args.stream"]}];
    const auto after = std::ranges::partition_point(
        all, [&](uint32_t each) { return work_[each].link <= correlation; });
    return after == all.end() ? std::nullopt : std::optional(*after);
  }

 private:
  static StringId DeviceOf(const Label& label) {
    return label["args.device"] != kNoString ? label["args.device"] : label["pid"];
  }

  std::span<const RawEvent> work_;
  absl::flat_hash_map<std::pair<StringId, StringId>, std::vector<uint32_t>> of_stream_;
};

}  // namespace

void ProbeSyncCalls(Source& source, Meanings& meanings, std::span<const RawEvent> syncs) {
  absl::flat_hash_set<uint64_t> correlations;
  for (const RawEvent& sync : syncs) correlations.insert(sync.link);
  if (correlations.empty()) return;
  const auto is_wanted = [&](const RawEvent& event) {
    const Meaning& meaning = meanings.of_label[event.label];
    return meaning.site.kind == Kind::kRuntime && meaning.link == Link::kCorrelation &&
           correlations.contains(event.link);
  };
  RunWriter probes;
  for (RawEvent probe : EventsWhere(source.trace.spans, source.import.work, is_wanted)) {
    probe.Identify(probe.offset + 1,
                   meanings.ProbeLabel(Meaning::Role::kProbeOfPrevious, kSyncCall, 0));
    probes.Add(probe);
  }
  std::ranges::move(std::move(probes).Finish(), std::back_inserter(source.trace.spans));
}

RecordIds RecordIdsOf(const Source& source, std::span<const RawEvent> syncs) {
  absl::flat_hash_set<uint64_t> offsets;
  for (const RawEvent& sync : syncs) offsets.insert(sync.offset);
  if (offsets.empty()) return {};
  // A record of -1 is none. Being no whole number, it reads as a hash, far above any correlation.
  return ExternalIdsWhere(source, [&](uint64_t offset, uint64_t id) {
    return id <= UINT32_MAX && offsets.contains(offset);
  });
}

void AddSyncLinks(Source& source, std::span<const RawEvent> syncs, const RecordIds& records,
                  std::span<const Tie> ties, std::span<const RawEvent> work, ExecId first_work) {
  if (syncs.empty()) return;
  ShardBuilder& builder = source.import.builder;
  absl::flat_hash_map<uint64_t, ExecId> calls;
  for (const Tie& tie : ties) {
    if (tie.purpose == kSyncCall) calls.emplace(tie.key, tie.execution);
  }
  StreamWork streams(source, work);
  for (const RawEvent& sync : syncs) {
    const Label& label = source.labels[sync.label];
    const std::string_view name = source.Text(label, "name");
    std::optional<uint32_t> awaited;
    if (name == "Stream Sync") {
      awaited = streams.LastBefore(label, "args.stream", sync.link);
    } else if (const auto record = records.find(uint64_t{sync.offset}); record != records.end()) {
      awaited = streams.LastBefore(label, "args.wait_on_stream", record->second);
    }
    if (!awaited) continue;

    if (name == "Stream Wait Event") {
      const std::optional<uint32_t> waiter = streams.FirstAfter(label, sync.link);
      if (waiter && work[*awaited].start < work[*waiter].start)
        builder.AddDependency({first_work + *waiter, first_work + *awaited});
    } else if (const auto call = calls.find(sync.link); call != calls.end()) {
      // cudaEventQuery writes an Event Sync too, and waits for nothing.
      const std::string_view called =
          builder.text(builder.site(builder.execution(call->second).site).node);
      if (name == "Stream Sync" || (name == "Event Sync" && Contains(called, "Synchronize")))
        builder.AddDependency({call->second, first_work + *awaited});
    }
  }
}

}  // namespace oplens::chrome
