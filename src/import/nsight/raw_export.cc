#include "src/import/nsight/raw_export.h"

#include <re2/re2.h>

#include <mutex>

#include "analysis/model/flight_dump.h"
#include "analysis/text/strings.h"
#include "src/import/nsight/range_text.h"

namespace oplens::nsight {
namespace {

constexpr std::string_view kStringTable = "StringIds";
constexpr std::string_view kStartTable = "TARGET_INFO_SESSION_START_TIME";
constexpr std::string_view kDetailsTable = "ANALYSIS_DETAILS";
constexpr std::string_view kRangeTable = "NVTX_EVENTS";
constexpr std::string_view kCallTable = "CUPTI_ACTIVITY_KIND_RUNTIME";
constexpr std::string_view kKernelTable = "CUPTI_ACTIVITY_KIND_KERNEL";
constexpr std::string_view kCopyTable = "CUPTI_ACTIVITY_KIND_MEMCPY";
constexpr std::string_view kFillTable = "CUPTI_ACTIVITY_KIND_MEMSET";
constexpr std::string_view kGraphTable = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
constexpr std::string_view kMemoryTable = "CUDA_GPU_MEMORY_USAGE_EVENTS";
constexpr std::string_view kThreadTable = "ThreadNames";
constexpr std::string_view kRankTable = "MPI_RANKS";
constexpr std::string_view kGpuTable = "TARGET_INFO_GPU";
constexpr std::string_view kCudaDeviceTable = "TARGET_INFO_CUDA_DEVICE";
constexpr std::string_view kDiagnosticTable = "DIAGNOSTIC_EVENT";

constexpr std::array kTablesRead = {kStringTable, kStartTable,      kDetailsTable,   kRangeTable,
                                    kCallTable,   kKernelTable,     kCopyTable,      kFillTable,
                                    kGraphTable,  kMemoryTable,     kThreadTable,    kRankTable,
                                    kGpuTable,    kCudaDeviceTable, kDiagnosticTable};

constexpr int64_t OrZero(int64_t number) { return number == kNull ? 0 : number; }

class TableReader {
 public:
  explicit TableReader(const Database& database) : database_(database), main_(database) {}

  RawExport Read() && {
    if (!main_.Has(kStringTable)) {
      throw NotATrace(
          "{}: an SQLite database, but no export of Nsight Systems, which `nsys export "
          "--type=sqlite` writes",
          database_.name());
    }
    // That check uses one core. In a large file, the tables that are read are checked side by side.
    constexpr uint64_t kLargestCheckedWhole = 32 << 20;
    if (database_.size() <= kLargestCheckedWhole) main_.CheckWhole();

    ReadClock();
    ParallelDo(database_.work(),
               {[this] { ReadDeviceWork(); }, [this] { ReadRanges(); }, [this] { ReadCalls(); }});
    ReadMemory();
    ReadProcessFacts();
    ReadGpus();
    ReadWarnings();
    ReadNamedStrings();
    return std::move(raw_);
  }

 private:
  // One task's way to the processes. Tasks share them, but each fills members of its own.
  class ProcessFinder {
   public:
    explicit ProcessFinder(TableReader& reader) : reader_(reader) {}

    Process& Of(int64_t global_id) {
      Process*& process = known_[ProcessOf(OrZero(global_id))];
      if (process == nullptr) process = &reader_.AddProcess(ProcessOf(OrZero(global_id)));
      return *process;
    }

   private:
    TableReader& reader_;
    absl::flat_hash_map<ProcessId, Process*> known_;
  };

  Process& AddProcess(ProcessId id) {
    constexpr size_t kMostProcesses = 16384;
    const std::scoped_lock lock(mutex_);
    Process& process = raw_.processes[id];
    process.id = id;
    if (raw_.processes.size() > kMostProcesses)
      database_.Refuse("it has more processes than the limit of 16,384");
    return process;
  }

  void ReadClock() {
    main_.Read(kStartTable, {"utcEpochNs"}, [&](const Row& row) { epoch_ = OrZero(row[0]); });
    if (epoch_ < 0 || epoch_ > kMaxMagnitude / 2) epoch_ = 0;
    main_.Read(kDetailsTable, {"duration", "stopTime"}, [&](const Row& row) {
      if (row[0] != kNull) after_recording_ = {row[0], row[1]};
    });
  }

  // Null for a time that cannot be.
  std::optional<Nanos> TimeOf(int64_t stored) const {
    if (stored < -kMaxMagnitude / 2 || stored > kMaxMagnitude) return std::nullopt;
    return stored > epoch_ ? stored : stored + epoch_;
  }

  // An `end` of kNull is that of an unfinished range.
  template <typename Label>
  void Add(Events<Label>& events, const Label& label, int64_t start, int64_t end,
           int64_t correlation) {
    const std::optional<Nanos> from = TimeOf(start);
    const std::optional<Nanos> to = TimeOf(end);
    const bool is_unfinished = std::is_same_v<Label, RangeLabel> && end == kNull;
    if (!from || (!is_unfinished && (to < from || end < start))) {
      const std::scoped_lock lock(mutex_);
      raw_.faults.Add(kImpossibleTime, {});
      return;
    }
    events.Add(label, {*from, is_unfinished ? Event::kUnfinished : *to - *from,
                       static_cast<uint32_t>(correlation)});
  }

  void ReadRanges() {
    constexpr int64_t kPushAndPop = 59;
    constexpr int64_t kStartAndEnd = 60;
    constexpr int64_t kNamesDomain = 75;
    ProcessFinder processes(*this);
    std::string scratch;
    const auto add = [&](const Row& row) {
      const int64_t type = row[2];
      if (type != kPushAndPop && type != kStartAndEnd && type != kNamesDomain) return;
      const int64_t thread = OrZero(row[4]);
      const int64_t last_thread = row[5];
      const RangeLabel label = {{},
                                thread,
                                row[6],
                                raw_.inline_texts.Intern(WithoutCounters(row.Text(3), scratch)),
                                OrZero(row[7]),
                                OrZero(last_thread) != 0 && last_thread != thread ? 1 : 0};
      Process& process = processes.Of(thread);
      const int64_t end = row[1];
      const bool is_cut_off = end > after_recording_.start && end <= after_recording_.end;
      if (type == kNamesDomain) {
        process.domains[label.domain] = label;
      } else {
        Add(process.ranges, label, row[0], is_cut_off ? kNull : end, 0);
      }
    };
    Connection(database_).Read(
        kRangeTable,
        {"start", "end", "eventType", "text", "globalTid", "endGlobalTid", "textId", "domainId"},
        add);
  }

  void ReadCalls() {
    constexpr int64_t kBacktrace = 67;
    ProcessFinder processes(*this);
    Connection(database_).Read(
        kCallTable, {"start", "end", "eventClass", "globalTid", "correlationId", "nameId"},
        [&](const Row& row) {
          if (row[2] == kBacktrace) return;
          const int64_t thread = OrZero(row[3]);
          Add(processes.Of(thread).calls, {{}, thread, row[5]}, row[0], row[1], row[4]);
        });
  }

  void ReadDeviceWork() {
    using enum WorkLabel::Table;
    const Connection connection(database_);
    ProcessFinder processes(*this);
    // `describe` reads the table's own columns, which follow the six that all of them have.
    const auto read = [&](std::string_view name, WorkLabel::Table table,
                          std::vector<std::string_view> columns, const auto& describe) {
      columns.insert(columns.begin(),
                     {"start", "end", "deviceId", "streamId", "correlationId", "globalPid"});
      connection.Read(name, columns, [&](const Row& row) {
        WorkLabel label = {{}, table, OrZero(row[2]), OrZero(row[3])};
        describe(row, label);
        Add(processes.Of(row[5]).work, label, row[0], row[1], row[4]);
      });
    };
    read(kKernelTable, kKernel,
         {"demangledName", "registersPerThread", "gridX", "gridY", "gridZ", "blockX", "blockY",
          "blockZ"},
         [](const Row& row, WorkLabel& label) {
           label.subject = row[6];
           label.registers = row[7];
           label.grid = {row[8], row[9], row[10]};
           label.block = {row[11], row[12], row[13]};
         });
    read(kCopyTable, kCopy, {"bytes", "copyKind", "srcKind", "dstKind"},
         [](const Row& row, WorkLabel& label) {
           label.bytes = row[6];
           label.subject = row[7];
           label.source = row[8];
           label.target = row[9];
         });
    read(kFillTable, kFill, {"bytes", "memKind"}, [](const Row& row, WorkLabel& label) {
      label.bytes = row[6];
      label.target = row[7];
    });
    read(kGraphTable, kGraph, {"graphId"},
         [](const Row& row, WorkLabel& label) { label.subject = row[6]; });
  }

  void ReadMemory() {
    constexpr int64_t kDeviceMemory = 2;
    ProcessFinder processes(*this);
    main_.Read(kMemoryTable,
               {"start", "globalPid", "deviceId", "address", "bytes", "memKind",
                "memoryOperationType", "correlationId"},
               [&](const Row& row) {
                 const std::optional<Nanos> time = TimeOf(row[0]);
                 if (!time || row[5] != kDeviceMemory || (row[6] != 0 && row[6] != 1)) return;
                 processes.Of(row[1]).memory.push_back(
                     {*time, OrZero(row[2]), row[3], std::clamp<int64_t>(row[4], 0, kMaxMagnitude),
                      static_cast<uint32_t>(row[7]), row[6] == 1});
               });
  }

  // The host's other processes are in these tables too, and are no concern of ours.
  void ReadProcessFacts() {
    main_.Read(kThreadTable, {"globalTid", "nameId"}, [&](const Row& row) {
      if (const auto known = raw_.processes.find(ProcessOf(row[0])); known != raw_.processes.end())
        known->second.thread_names[row[0]] = row[1];
    });
    main_.Read(kRankTable, {"globalTid", "rank"}, [&](const Row& row) {
      const auto known = raw_.processes.find(ProcessOf(row[0]));
      if (known != raw_.processes.end() && row[1] >= 0 && row[1] < kRankLimit)
        known->second.rank = row[1];
    });
    std::map<int64_t, Process*> by_pid;
    for (auto& [id, process] : raw_.processes) by_pid[LocalPart(id)] = &process;
    main_.Read(kCudaDeviceTable, {"pid", "cudaId", "gpuId"}, [&](const Row& row) {
      if (by_pid.contains(row[0])) by_pid[row[0]]->gpu_ids[row[1]] = row[2];
    });
  }

  void ReadGpus() {
    constexpr size_t kMostGpus = 1024;
    main_.Read(kGpuTable, {"id", "cuDevice", "name", "smCount", "totalMemory"},
               [&](const Row& row) {
                 if (raw_.gpus.size() == kMostGpus) return;
                 raw_.gpus.push_back({row[0],
                                      row[1],
                                      {.device = "",
                                       .name = ValidUtf8(row.Text(2)),
                                       .processors = std::clamp<int64_t>(row[3], 0, INT32_MAX),
                                       .memory_bytes = std::max<int64_t>(row[4], 0)}});
               });
  }

  void ReadWarnings() {
    static const RE2 kTellsOfLoss("(?i)lost|dropped|overflow|not all (CUDA|NVTX) events");
    constexpr int64_t kWarning = 2;
    constexpr int64_t kError = 3;
    main_.Read(kDiagnosticTable, {"severity", "text", "globalPid"}, [&](const Row& row) {
      if (row[0] != kWarning && row[0] != kError) return;
      const std::string text = ValidUtf8(row.Text(1));
      if (!RE2::PartialMatch(text, kTellsOfLoss)) return;
      raw_.warnings.push_back(
          {row[2] == kNull ? std::nullopt : std::optional(ProcessOf(row[2])), text});
    });
  }

  void ReadNamedStrings() {
    absl::flat_hash_map<int64_t, std::string>& strings = raw_.named_strings;
    for (const auto& [id, process] : raw_.processes) {
      for (const RangeLabel& range : process.ranges.labels()) strings.try_emplace(range.text_id);
      for (const auto& [domain, label] : process.domains) strings.try_emplace(label.text_id);
      for (const CallLabel& call : process.calls.labels()) strings.try_emplace(call.name_id);
      for (const auto& [thread, name] : process.thread_names) strings.try_emplace(name);
      for (const WorkLabel& work : process.work.labels()) {
        if (work.table == WorkLabel::Table::kKernel) strings.try_emplace(work.subject);
      }
    }
    strings.erase(kNull);
    main_.Read(kStringTable, {"id", "value"}, [&](const Row& row) {
      if (const auto named = strings.find(row[0]); named != strings.end())
        named->second = ValidUtf8(row.Text(1));
    });
  }

  const Database& database_;
  Connection main_;
  RawExport raw_;
  std::mutex mutex_;  // For the map of processes, and for the faults.
  Nanos epoch_ = 0;
  // Some versions end an unfinished range at a time of another clock, which falls in here.
  Span after_recording_;
};

}  // namespace

RawExport ReadTables(const Database& database) { return TableReader(database).Read(); }

std::span<const std::string_view> TablesRead() { return kTablesRead; }

}  // namespace oplens::nsight
