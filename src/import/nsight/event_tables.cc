#include "src/import/nsight/event_tables.h"

#include <atomic>
#include <deque>

#include "src/import/nsight/range_text.h"
#include "src/import/nsight/tables.h"

namespace oplens::nsight {
namespace {

void RequireFewProcesses(size_t count, const Database& database) {
  constexpr size_t kMostProcesses = 16384;
  if (count > kMostProcesses) database.Refuse("it has more processes than the limit of 16,384");
}

// Takes in the rows of one part of a table. It shares nothing with the other parts.
class PartReader {
 public:
  PartReader(const Database& database, const ExportClock& clock)
      : database_(database), clock_(clock) {}

  void AddRange(const Row& row) {
    constexpr int64_t kPushAndPop = 59;
    constexpr int64_t kStartAndEnd = 60;
    constexpr int64_t kNamesDomain = 75;
    const int64_t type = row[2];
    if (type != kPushAndPop && type != kStartAndEnd && type != kNamesDomain) return;
    const int64_t thread = OrZero(row[4]);
    const int64_t last_thread = row[5];
    const RangeLabel label = {{},
                              thread,
                              row[6],
                              texts_.Intern(WithoutCounters(row.Text(3), scratch_)),
                              OrZero(row[7]),
                              OrZero(last_thread) != 0 && last_thread != thread ? 1 : 0};
    ProcessRows& process = RowsOf(thread);
    const int64_t end = row[1];
    const bool is_cut_off = end > clock_.after_recording.start && end <= clock_.after_recording.end;
    if (type == kNamesDomain) {
      process.domains[label.domain] = label;
    } else {
      Add(process.ranges, label, row[0], is_cut_off ? kNull : end, 0);
    }
  }

  void AddCall(const Row& row) {
    constexpr int64_t kBacktrace = 67;
    if (row[2] == kBacktrace) return;
    const int64_t thread = OrZero(row[3]);
    Add(RowsOf(thread).calls, {{}, thread, row[5]}, row[0], row[1], row[4]);
  }

  void AddKernel(const Row& row) {
    WorkLabel label = WorkOf(row, WorkLabel::Table::kKernel);
    label.subject = row[6];
    label.registers = row[7];
    label.grid = {row[8], row[9], row[10]};
    label.block = {row[11], row[12], row[13]};
    AddWork(row, label);
  }

  void AddCopy(const Row& row) {
    WorkLabel label = WorkOf(row, WorkLabel::Table::kCopy);
    label.bytes = row[6];
    label.subject = row[7];
    label.source = row[8];
    label.target = row[9];
    AddWork(row, label);
  }

  void AddFill(const Row& row) {
    WorkLabel label = WorkOf(row, WorkLabel::Table::kFill);
    label.bytes = row[6];
    label.target = row[7];
    AddWork(row, label);
  }

  void AddGraph(const Row& row) {
    WorkLabel label = WorkOf(row, WorkLabel::Table::kGraph);
    label.subject = row[6];
    AddWork(row, label);
  }

  void Close() {
    for (auto& [id, rows] : processes_) {
      for (EventPiece* const piece : {&rows.ranges.events, &rows.calls.events, &rows.work.events})
        piece->Close();
    }
  }

  void AppendTo(RawExport& raw) && {
    const auto with_common_text = [&](RangeLabel label) {
      label.inline_text = raw.inline_texts.Intern(texts_[static_cast<StringId>(label.inline_text)]);
      return label;
    };
    for (auto& [id, rows] : processes_) {
      Process& process = ProcessIn(raw, rows.global_id, database_);
      std::vector<RangeLabel> ranges = std::move(rows.ranges.labels).Take();
      std::ranges::transform(ranges, ranges.begin(), with_common_text);
      process.ranges.Append(std::move(rows.ranges.events), ranges);
      process.calls.Append(std::move(rows.calls.events), rows.calls.labels.items());
      process.work.Append(std::move(rows.work.events), rows.work.labels.items());
      for (const auto& [domain, label] : rows.domains)
        process.domains[domain] = with_common_text(label);
    }
    raw.faults.Add(faults_);
  }

 private:
  struct ProcessRows {
    int64_t global_id = 0;  // Of any of its threads.
    LabelledPiece<RangeLabel> ranges;
    LabelledPiece<CallLabel> calls;
    LabelledPiece<WorkLabel> work;
    std::map<int64_t, RangeLabel> domains;
  };

  ProcessRows& RowsOf(int64_t global_id) {
    if (latest_ == nullptr || latest_->global_id != global_id) {
      latest_ = &processes_[ProcessOf(global_id)];
      latest_->global_id = global_id;
      RequireFewProcesses(processes_.size(), database_);
    }
    return *latest_;
  }

  // These two read the columns that all device work has, which WorkColumns lists.
  static WorkLabel WorkOf(const Row& row, WorkLabel::Table table) {
    return {{}, table, OrZero(row[2]), OrZero(row[3])};
  }
  void AddWork(const Row& row, const WorkLabel& label) {
    Add(RowsOf(OrZero(row[5])).work, label, row[0], row[1], row[4]);
  }

  // An `end` of kNull is that of an unfinished range.
  template <typename Label>
  void Add(LabelledPiece<Label>& piece, const Label& label, int64_t start, int64_t end,
           int64_t correlation) {
    const std::optional<Nanos> from = clock_.TimeOf(start);
    const std::optional<Nanos> to = clock_.TimeOf(end);
    const bool is_unfinished = std::is_same_v<Label, RangeLabel> && end == kNull;
    if (!from || (!is_unfinished && (to < from || end < start))) {
      faults_.Add(kImpossibleTime, {});
      return;
    }
    piece.events.Add({*from, is_unfinished ? Event::kUnfinished : *to - *from,
                      static_cast<uint32_t>(correlation), piece.labels.Intern(label)});
  }

  const Database& database_;
  const ExportClock& clock_;
  std::map<ProcessId, ProcessRows> processes_;
  ProcessRows* latest_ = nullptr;
  StringPool texts_;
  std::string scratch_;
  FaultLog faults_;
};

struct EventTable {
  std::string_view name;
  Columns columns;
  void (PartReader::*add)(const Row&);
};

Columns WorkColumns(Columns own) {
  own.insert(own.begin(), {"start", "end", "deviceId", "streamId", "correlationId", "globalPid"});
  return own;
}

std::vector<EventTable> EventTables() {
  return {
      {kRangeTable,
       {"start", "end", "eventType", "text", "globalTid", "endGlobalTid", "textId", "domainId"},
       &PartReader::AddRange},
      {kKernelTable,
       WorkColumns({"demangledName", "registersPerThread", "gridX", "gridY", "gridZ", "blockX",
                    "blockY", "blockZ"}),
       &PartReader::AddKernel},
      {kCallTable,
       {"start", "end", "eventClass", "globalTid", "correlationId", "nameId"},
       &PartReader::AddCall},
      {kCopyTable, WorkColumns({"bytes", "copyKind", "srcKind", "dstKind"}), &PartReader::AddCopy},
      {kFillTable, WorkColumns({"bytes", "memKind"}), &PartReader::AddFill},
      {kGraphTable, WorkColumns({"graphId"}), &PartReader::AddGraph},
  };
}

}  // namespace

Process& ProcessIn(RawExport& raw, int64_t global_id, const Database& database) {
  Process& process = raw.processes[ProcessOf(global_id)];
  process.id = ProcessOf(global_id);
  RequireFewProcesses(raw.processes.size(), database);
  return process;
}

RawExport ReadEventTables(Connection& connection, const ExportClock& clock, size_t rows_in_part) {
  const Database& database = connection.database();
  const std::vector<EventTable> tables = EventTables();
  // The check is one long task, so it starts first and the reading goes on beside it.
  std::vector<std::function<void()>> tasks = {[&] { connection.CheckWhole(); }};
  std::deque<PartReader> parts;
  for (const EventTable& table : tables) {
    if (!connection.Has(table.name)) continue;
    for (const RowIds rows : connection.Split(table.name, rows_in_part)) {
      tasks.emplace_back([&, rows, &part = parts.emplace_back(database, clock)] {
        Connection(database).ReadPart(table.name, table.columns, rows,
                                      [&](const Row& row) { (part.*table.add)(row); });
        part.Close();
      });
    }
  }
  std::atomic<size_t> next = 0;  // ParallelFor's own indexes come in no such order.
  ParallelFor(database.work(), tasks.size(), [&](size_t) { tasks[next++](); });

  RawExport raw;
  for (; !parts.empty(); parts.pop_front()) std::move(parts.front()).AppendTo(raw);
  return raw;
}

}  // namespace oplens::nsight
