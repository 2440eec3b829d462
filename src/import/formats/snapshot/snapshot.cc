#include "src/import/formats/snapshot/snapshot.h"

#include <fmt/format.h>

#include <re2/re2.h>

#include "analysis/base/allocator.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "analysis/text/units.h"
#include "src/import/decoders/pickle/frames.h"
#include "src/import/files/rank_in_name.h"
#include "src/import/formats/snapshot/replay.h"

namespace oplens::snapshot {
namespace {

using pickle::Item;

constexpr std::string_view kHowToRecord =
    "Call torch.cuda.memory._record_memory_history() before the program allocates, or use oplens "
    "record --memory_history";

const Recorder kSnapshotRecorder = {
    .name = "PyTorch memory snapshot",
    .how_to_record = {"A memory snapshot has only allocations, which `oplens memory` shows",
                      kHowToRecord}};

constexpr auto kKeysRead = std::to_array<std::string_view>(
    {"segments",      "device",   "address",        "total_size", "is_expandable",
     "blocks",        "size",     "requested_size", "state",      "history",
     "device_traces", "action",   "addr",           "time_us",    "device_free",
     "frames",        "filename", "line",           "name",       "segment_pool_id"});

constexpr auto kActions = std::to_array<std::pair<std::string_view, Action>>({
    {"alloc", Action::kAllocate},
    {"free_requested", Action::kAskToFree},
    {"free_completed", Action::kFree},  // Until then, another stream may still use the memory.
    {"segment_alloc", Action::kAddSegment},
    {"segment_free", Action::kDropSegment},
    {"segment_map", Action::kMap},
    {"segment_unmap", Action::kUnmap},
    {"oom", Action::kFail},
});

std::optional<int64_t> RankOfSnapshot(std::string_view path) {
  static const RE2 kRank(R"(rank[_-]?(\d+))", RE2::Latin1);
  return RankInName(path, kRank);
}

class SnapshotReader {
 public:
  SnapshotReader(const pickle::Data& data, Import& import)
      : data_(data),
        builder_(import.builder),
        work_(import.work),
        stacks_(data, import.builder, import.user_code),
        segment_(builder_.AddSegment(SegmentFacts::Role::kOutside)) {}

  // Returns how many entries its history has.
  int64_t Read() {
    for (const Item segment : Counted(data_.ListAt(data_.root(), "segments"))) ReadSegment(segment);
    int64_t number = 0;
    int64_t entries = 0;
    for (const Item trace : data_.ListAt(data_.root(), "device_traces")) {
      const std::span<const Item> items = Counted(data_.List(trace, "device_traces"));
      if (!items.empty()) ReadHistory(items, DeviceNumbered(number));
      entries += std::ssize(items);
      ++number;
    }
    for (auto& [unused, device] : devices_) {
      if (!device.replay) StartReplay(device, 0);
      device.replay->Finish(device.state, device.has_times ? earliest_ : std::nullopt);
    }

    if (entries > 0) return entries;
    builder_.AddNotice({.counter = "no-history",
                        .message = fmt::format("it has no history, so the peak is only the state "
                                               "when it was taken. {}",
                                               kHowToRecord)});
    return 0;
  }

 private:
  struct Device {
    StringId name = kNoString;
    FinalState state;
    std::optional<Replay> replay;
    bool has_times = false;
    std::vector<SiteId> sites;  // By stack.
  };

  // Lists are shared, so a small file could hold any number of them.
  std::span<const Item> Counted(std::span<const Item> items) {
    counted_ += items.size();
    if (counted_ > data_.file_bytes()) data_.RefuseAsPastLimit("it has more entries than bytes");
    return items;
  }

  Device& DeviceNumbered(int64_t number) {
    constexpr int64_t kMostDevices = 1024;
    if (number < 0 || number >= kMostDevices) data_.RefuseAsPastLimit("a device is not 0 to 1023");
    Device& device = devices_[number];
    if (device.name == kNoString) device.name = builder_.Intern(fmt::format("gpu:{}", number));
    return device;
  }

  SiteId SiteOf(Item frames, Device& device) {
    const StackId stack = stacks_.Of(frames);
    if (stack >= device.sites.size()) device.sites.resize(stack + 1, kNoSite);
    SiteId& site = device.sites[stack];
    if (site == kNoSite) site = builder_.Intern(Site{.device = device.name, .stack = stack});
    return site;
  }

  int64_t Size(Item item, std::string_view field) const {
    const int64_t size = data_.Integer(item, field);
    if (size < 0) data_.Refuse(field);
    return size;
  }

  bool IsInPrivatePool(Item segment) {
    return std::ranges::any_of(Counted(data_.ListAt(segment, "segment_pool_id")), [&](Item part) {
      return data_.Integer(part, "segment_pool_id") != 0;
    });
  }

  void ReadSegment(Item segment) {
    Device& device = DeviceNumbered(data_.IntegerAt(segment, "device"));
    auto address = static_cast<uint64_t>(data_.IntegerAt(segment, "address"));
    device.state.segments.push_back(
        {address, Size(data_.Member(segment, "total_size"), "total_size"),
         data_.IsTrueAt(segment, "is_expandable"), IsInPrivatePool(segment)});
    const Item blocks = data_.Member(segment, "blocks");
    if (blocks.is_none()) data_.Refuse("blocks");
    for (const Item block : Counted(data_.List(blocks, "blocks"))) {
      const int64_t size = Size(data_.Member(block, "size"), "size");
      if (const std::string_view state = data_.TextAt(block, "state"); state != "inactive") {
        const Item requested = data_.Member(block, "requested_size");
        device.state.blocks.push_back(
            {address, size, requested.is_none() ? size : Size(requested, "requested_size"),
             SiteOf(FramesOfBlock(block), device),
             IsAnyOf(state, {"active_pending_free", "active_awaiting_free"})});
      }
      address += size;
    }
  }

  // Until 2023, they were in a list of the block's uses.
  Item FramesOfBlock(Item block) const {
    if (const Item frames = data_.Member(block, "frames"); !frames.is_none()) return frames;
    const std::span<const Item> history = data_.ListAt(block, "history");
    return history.empty() ? Item() : data_.Member(history.front(), "frames");
  }

  void StartReplay(Device& device, Nanos first_time) {
    device.replay.emplace(builder_, device.name, segment_, SiteOf({}, device), first_time);
  }

  Nanos TimeOf(Item micros, Device& device) {
    constexpr int64_t kNanosInMicro = 1000;
    device.has_times &= !micros.is_none();
    if (micros.is_none()) return 0;
    const int64_t time = Size(micros, "time_us");
    if (time > kMaxMagnitude / kNanosInMicro) data_.Refuse("time_us");
    earliest_ = std::min(earliest_.value_or(kMaxMagnitude), time * kNanosInMicro);
    return time * kNanosInMicro;
  }

  void ReadHistory(std::span<const Item> items, Device& device) {
    pickle::Fields<5> fields(data_, {"action", "addr", "size", "frames", "time_us"});
    device.has_times = true;
    for (const Item item : items) {
      work_.ThrowIfCancelled();
      const auto [action, address, size, frames, time] = fields.Of(item);
      Entry entry = {.time = TimeOf(time, device)};
      if (!device.replay) StartReplay(device, entry.time);
      const auto* const known = std::ranges::find(kActions, data_.Text(action, "action"),
                                                  &std::pair<std::string_view, Action>::first);
      if (known == kActions.end()) continue;

      entry.action = known->second;
      entry.size = Size(size, "size");
      if (entry.action == Action::kFail) {
        entry.device_free_bytes = Size(data_.Member(item, "device_free"), "device_free");
      } else {
        entry.address = static_cast<uint64_t>(data_.Integer(address, "addr"));
      }
      if (entry.action == Action::kAllocate || entry.action == Action::kFail)
        entry.site = SiteOf(frames, device);
      device.replay->Add(entry);
    }
  }

  const pickle::Data& data_;
  ShardBuilder& builder_;
  const Work& work_;
  pickle::Stacks stacks_;
  SegmentId segment_;
  std::map<int64_t, Device> devices_;
  std::optional<Nanos> earliest_;
  uint64_t counted_ = 0;
};

}  // namespace

bool IsSnapshot(std::string_view head) {
  head = head.substr(0, pickle::kBytesThatTell);
  return IsAnyOf(pickle::FirstKey(head), {"segments", "device_traces"}) &&
         (Contains(head, "total_size") || Contains(head, "device_traces"));
}

void ReadSnapshot(Input& input, const LoadContext& load, const ShardSink& sink) {
  Import import(load, input.name(), kFormatName, kSnapshotRecorder);
  import.builder.facts().rank = RankOfSnapshot(input.name());
  const int64_t entries =
      SnapshotReader(pickle::ReadPickle(input, load.work, kKeysRead), import).Read();
  ReleaseFreedMemory();
  sink(SnapshotShard{std::move(import).Finish(), entries});
}

PassedOver EarlierSnapshots(FoundFiles snapshots, FoundFiles /*all*/) {
  std::map<std::optional<int64_t>, std::vector<const FoundFile*>> by_rank;
  for (const FoundFile* const file : snapshots) by_rank[RankOfSnapshot(file->path)].push_back(file);
  PassedOver passed;
  for (auto& [rank, files] : by_rank) {
    if (files.size() == 1) continue;
    std::ranges::stable_sort(files, NaturallyBefore, &FoundFile::path);
    passed.files.insert(passed.files.end(), files.begin(), files.end() - 1);
    passed.notices.push_back(
        {.counter = "several-snapshots",
         .path = files.back()->path,
         .message =
             fmt::format("this is the last of {} snapshots {}, and the only one read. To see "
                         "another, name it alone",
                         files.size(),
                         rank ? fmt::format("of rank {}", *rank) : "with no rank in their names")});
  }
  return passed;
}

}  // namespace oplens::snapshot
