#include "src/import/formats/light/light_log.h"

#include <fmt/format.h>

#include <simdjson.h>

#include "analysis/text/strings.h"

namespace oplens::light {
namespace {

using Json = simdjson::simdjson_result<simdjson::dom::element>;

constexpr int64_t kLightLogVersion = 2;
// These two keep every sum in range.
constexpr int64_t kLargestAmount = int64_t{1} << 56;
constexpr int64_t kLargestTotal = int64_t{1} << 58;

// Null unless it is a whole number from 0 up to kLargestAmount.
std::optional<int64_t> AmountOf(Json json) {
  int64_t number = 0;
  if (json.get(number) || number < 0 || number > kLargestAmount) return std::nullopt;
  return number;
}

std::string_view WordsOf(Json json) {
  std::string_view text;
  return json.get(text) ? "" : text;
}

std::optional<int64_t> PercentOf(Json json) {
  const std::optional<int64_t> amount = AmountOf(json);
  return amount ? std::optional(std::min<int64_t>(*amount, 100)) : std::nullopt;
}

// The place of a name among `names`, which is their count if it is not there.
template <typename Enum>
Enum NamedIn(const auto& names, std::string_view name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

// Calls `take` with each element, if it is an array.
void ForEachIn(Json json, const auto& take) {
  simdjson::dom::array array;
  if (json.get(array)) return;
  for (const simdjson::dom::element each : array) take(Json(simdjson::dom::element(each)));
}

std::vector<GpuReading> GpusOf(Json list) {
  std::vector<GpuReading> gpus;
  ForEachIn(list, [&](Json gpu) {
    gpus.push_back({AmountOf(gpu["index"]).value_or(0), PercentOf(gpu["busy"]),
                    AmountOf(gpu["memory"]), AmountOf(gpu["capacity"]), AmountOf(gpu["power"]),
                    AmountOf(gpu["temperature"]), PercentOf(gpu["slowed"]).value_or(0),
                    AmountOf(gpu["reasons"]).value_or(0)});
  });
  return gpus;
}

}  // namespace

class LogReader::Parser {
 public:
  Parser(std::string name, UserCode& user_code, JobLog& log)
      : name_(std::move(name)), user_code_(user_code), log_(log) {}

  // A record of a kind that this release does not know is passed over.
  bool Take(std::string_view line, bool follows_damage) {
    thread_local simdjson::dom::parser json;
    const Json record = json.parse(line.data(), line.size());
    if (!record.is_object()) return false;
    if (!record["format"].error()) return TakeHeader(record);
    // Frames are numbered by their order, so after a lost line their numbers are unknown.
    if (!record["frame"].error()) return follows_damage || TakeFrame(record["frame"]);
    if (!record["steps"].error()) return TakeStepGroup(record);
    if (!record["now"].error()) return TakePulse(record["now"]);
    if (!record["machine"].error()) return TakeReading(record["machine"]);
    for (size_t index = 0; index < kOutsideNames.size(); ++index) {
      if (const Json costs = record[kOutsideNames.at(index)]; !costs.error())
        return TakeOutside(costs, static_cast<Outside>(index));
    }
    TakeVitals(record);
    TakeLoaders(record);
    TakeSettings(record);
    TakeCompilerNotes(record);
    if (!record["rank"].error()) log_.rank = AmountOf(record["rank"]);
    if (const Json source = record["steps_from"]; !source.error()) {
      log_.waits_when_traced = WordsOf(source) == "jit";
      log_.is_inference = WordsOf(source) == "module";
      log_.trains = IsAnyOf(WordsOf(source), {"optimizer", "keras", "session"});
    }
    log_.trains |= AmountOf(record["trains"]) == 1;
    log_.runs_ahead |= log_.waits_when_traced || AmountOf(record["runs_ahead"]) == 1;
    if (const Json failure = record["out_of_memory"]; !failure.error()) {
      log_.failed_allocation = {AmountOf(failure["step"]).value_or(0), StackOf(failure["stack"]),
                                std::string(WordsOf(failure["message"]))};
    }
    return true;
  }

 private:
  void TakeVitals(Json record) {
    Vitals& vitals = log_.vitals;
    if (const Json watched = record["watched"]; !watched.error()) {
      vitals.thread = static_cast<uint64_t>(AmountOf(watched["thread"]).value_or(0));
      vitals.is_joined = AmountOf(watched["joined"]) == 1;
    }
    if (!record["ended"].error()) vitals.ending = WordsOf(record["ended"]);
    if (!record["stall"].error()) {
      const auto* const name = std::ranges::find(kStallNames, WordsOf(record["stall"]));
      vitals.stall.reset();
      if (name != kStallNames.end()) vitals.stall = static_cast<Stall>(name - kStallNames.begin());
    }
    if (const Json awaited = record["awaited"]; !awaited.error())
      vitals.awaited = awaited.is_object() ? std::optional(WorkerOf(awaited)) : std::nullopt;
    if (const Json snap = record["snap"]; !snap.error())
      vitals.snap = {AmountOf(snap.at(0)).value_or(0), std::string(WordsOf(snap.at(1)))};
  }

  LoaderWorker WorkerOf(Json worker) const {
    return {AmountOf(worker["worker"]).value_or(0), AmountOf(worker["pid"]).value_or(0),
            AmountOf(worker["memory"]), PercentOf(worker["busy"]).value_or(0),
            StackOf(worker["stack"])};
  }

  void TakeLoaders(Json record) {
    LoaderFacts& facts = log_.loaders;
    if (const Json loader = record["loader"]; !loader.error()) {
      facts.starts = AmountOf(loader["starts"]).value_or(0);
      facts.restarts = AmountOf(loader["restarts"]).value_or(0);
      facts.workers = AmountOf(loader["workers"]).value_or(0);
      facts.batch_time = AmountOf(loader["batch_ns"]).value_or(0);
    }
    if (const Json levels = record["worker_memory"]; !levels.error()) {
      facts.memory.clear();
      ForEachIn(levels, [&](Json level) {
        facts.memory.emplace_back(AmountOf(level.at(0)).value_or(0),
                                  AmountOf(level.at(1)).value_or(0));
      });
    }
  }

  void TakeSettings(Json record) {
    TorchSettings& settings = log_.settings;
    if (const Json anomaly = record["anomaly"]; !anomaly.error()) {
      settings.anomaly_steps = AmountOf(anomaly["steps"]).value_or(0);
      settings.anomaly_stack = StackOf(anomaly["stack"]);
    }
    if (const Json threads = record["threads"]; !threads.error()) {
      settings.op_threads = AmountOf(threads["ops"]).value_or(0);
      settings.cores = AmountOf(threads["cores"]).value_or(0);
    }
  }

  void TakeCompilerNotes(Json record) {
    if (const Json breaks = record["graph_breaks"]; !breaks.error()) {
      log_.graph_breaks.clear();
      ForEachIn(breaks, [&](Json each) {
        log_.graph_breaks.push_back({StackOf(each["stack"]), std::string(WordsOf(each["reason"]))});
      });
    }
    if (const Json guards = record["failed_guards"]; !guards.error()) {
      log_.failed_guards.clear();
      ForEachIn(guards, [&](Json each) {
        log_.failed_guards.push_back({StackOf(each["stack"]), StackOf(each["read_at"]["stack"]),
                                      std::string(WordsOf(each["subject"])),
                                      AmountOf(each["shape"]) == 1, AmountOf(each["limit"]) == 1,
                                      AmountOf(each["count"]).value_or(0)});
      });
    }
  }

  // Each such record has all that came before it, and replaces the last.
  bool TakeOutside(Json list, Outside which) {
    std::vector<JobCost> costs;
    if (!TakeCosts(list, costs)) return false;
    // Until the first step has ended, nothing says that the loop has begun.
    const bool is_start = which == Outside::kStartUp || log_.step_groups.empty();
    for (JobCost& cost : costs) cost.phase = is_start ? JobPhase::kStartUp : cost.phase;
    Replace(which, std::move(costs));
    return true;
  }

  void Replace(Outside which, std::vector<JobCost> costs) {
    std::vector<JobCost>& kept = log_.outside.at(static_cast<size_t>(which));
    for (const JobCost& cost : kept) total_ -= cost.time + cost.count;
    kept = std::move(costs);
  }

  bool TakeReading(Json record) {
    const std::optional<int64_t> first = AmountOf(record["steps"].at(0));
    const std::optional<int64_t> end = AmountOf(record["steps"].at(1));
    const std::optional<int64_t> time = AmountOf(record["ns"]);
    if (!first || !end || !time || *end < *first || !Spend(*time + *end - *first)) return false;
    log_.readings.push_back(
        {*first, *end, *time, PercentOf(record["cpu"]), AmountOf(record["quota"]),
         std::min(AmountOf(record["throttled"]).value_or(0), *time), GpusOf(record["gpus"])});
    return true;
  }

  bool TakePulse(Json now) {
    constexpr size_t kPulsesKept = 4;
    Pulse pulse;
    if (!TakeCosts(now["costs"], pulse)) return false;
    Vitals& vitals = log_.vitals;
    vitals.steps = AmountOf(now["steps"]).value_or(0);
    vitals.is_stalled = AmountOf(now["stalled"]) == 1;
    vitals.host_bytes = AmountOf(now["memory"]["host"]);
    vitals.device_bytes = AmountOf(now["memory"]["device"]);
    vitals.resources = {{}, GpusOf(now["gpus"]), AmountOf(now["silent"]) == 1};
    ForEachIn(now["workers"],
              [&](Json worker) { vitals.resources.workers.push_back(WorkerOf(worker)); });
    if (vitals.pulses.size() == kPulsesKept) vitals.pulses.erase(vitals.pulses.begin());
    vitals.pulses.push_back(std::move(pulse));
    return true;
  }

  bool TakeHeader(Json header) {
    log_.vitals.host = WordsOf(header["host"]);
    log_.vitals.process = AmountOf(header["pid"]).value_or(0);
    const std::optional<int64_t> version = AmountOf(header["version"]);
    log_.has_phases = version > 1;
    if (version <= kLightLogVersion) return version.has_value();
    throw NewerFormat(
        "{}: this light log has version {}, and this oplens reads up to {}. Use a newer oplens, or "
        "move the file away to open the trace without it",
        name_, version.value_or(0), kLightLogVersion);
  }

  StackId StackOf(Json number) const { return PartialStackOf(number).Reduced(); }

  PartialStack PartialStackOf(Json number) const {
    const auto index = static_cast<size_t>(AmountOf(number).value_or(0));
    return index < stacks_.size() ? stacks_[index] : PartialStack();
  }

  bool TakeFrame(Json frame) {
    const std::optional<int64_t> line = AmountOf(frame.at(3));
    if (!line) return false;
    stacks_.push_back(user_code_.Push(PartialStackOf(frame.at(0)), WordsOf(frame.at(1)), *line,
                                      WordsOf(frame.at(2))));
    return true;
  }

  bool TakeStepGroup(Json record) {
    const std::optional<int64_t> first = AmountOf(record["steps"].at(0));
    const std::optional<int64_t> last = AmountOf(record["steps"].at(1));
    const std::optional<int64_t> count = AmountOf(record["steps"].at(2));
    const std::optional<int64_t> time = AmountOf(record["ns"]);
    if (!first || !last || !count || !time) return false;
    if (*count == 0 || *count > *last - *first + 1 || !Spend(*time + *count)) return false;

    StepGroup group = {*first, *last, *count, *time, AmountOf(record["end"]).value_or(0)};
    if (WordsOf(record["role"]) != "plain") group.role = StepGroup::Role::kProbed;
    if (WordsOf(record["role"]) == "traced") group.role = StepGroup::Role::kTraced;
    group.host_bytes = AmountOf(record["memory"]["host"]);
    group.device_bytes = AmountOf(record["memory"]["device"]);
    group.worker_bytes = AmountOf(record["memory"]["workers"]);
    if (!TakeCosts(record["costs"], group.costs)) return false;
    Replace(Outside::kUnfinished, {});  // It was of this step.
    log_.runs_ahead |= group.device_bytes.has_value();
    log_.step_groups.push_back(std::move(group));
    return true;
  }

  bool TakeCosts(Json list, std::vector<JobCost>& taken) {
    simdjson::dom::array costs;
    if (list.get(costs)) return false;
    taken.reserve(costs.size());
    for (const simdjson::dom::element cost : costs) {
      const std::optional<int64_t> nanos = AmountOf(cost.at(2));
      const std::optional<int64_t> times = AmountOf(cost.at(3));
      if (!nanos || !times || !Spend(*nanos + *times)) return false;
      const auto phase = NamedIn<JobPhase>(kJobPhaseNames, WordsOf(cost.at(4)));
      taken.push_back({StackOf(cost.at(0)),
                       NamedIn<ThreadState>(kThreadStateNames, WordsOf(cost.at(1))), *nanos, *times,
                       phase <= JobPhase::kStartUp ? phase : JobPhase::kNone});
    }
    return true;
  }

  bool Spend(int64_t amount) {
    if (amount > kLargestTotal - total_) return false;
    total_ += amount;
    return true;
  }

  std::string name_;
  UserCode& user_code_;
  JobLog& log_;
  std::vector<PartialStack> stacks_ = {PartialStack()};  // By their numbers in the file.
  int64_t total_ = 0;
};

LogReader::LogReader(std::string name, UserCode& user_code)
    : name_(std::move(name)), parser_(std::make_unique<Parser>(name_, user_code, log_)) {
  log_.path = name_;
}
LogReader::~LogReader() = default;

void LogReader::Take(std::string_view text) {
  for (std::string_view line; !text.empty(); text.remove_prefix(line.size())) {
    line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    ++lines_;
    if (Trim(line).empty()) continue;
    if (!parser_->Take(line, first_damaged_ > 0)) {
      if (first_damaged_ == 0 && line.ends_with('\n')) first_damaged_ = lines_;
    } else if (first_damaged_ == lines_ - 1 && Contains(line, R"("ended":"lost")")) {
      first_damaged_ = 0;  // The process was killed in the middle of that line.
    }
  }
}

std::optional<Notice> LogReader::Damage() const {
  if (first_damaged_ == 0 && lines_ > 0) return std::nullopt;
  return Notice{.counter = "damaged-light-log",
                .severity = Severity::kNote,
                .path = name_,
                .message = lines_ == 0
                               ? "this light log is empty or damaged, so its process is left out"
                               : fmt::format("line {} of this light log is damaged, so steps and "
                                             "their lines may be missing",
                                             first_damaged_)};
}

// A job that is running or was killed leaves its last line cut, and that is no fault.
void ReadLightLog(Input& input, const LoadContext& load, const ShardSink& sink) {
  const std::string text = input.ReadUpTo(kLargestLightLog + 1);
  if (text.size() > kLargestLightLog)
    throw InputError("{}: over 32 MB, which no light log is. Move it away", input.name());
  ShardBuilder builder(input.name());
  UserCode user_code(builder, load.options);
  LogReader reader(input.name(), user_code);
  reader.Take(WithoutByteOrderMark(text));
  if (std::optional<Notice> damage = reader.Damage()) builder.AddNotice(*std::move(damage));
  sink(LogShard{std::move(builder).FinishBase(), reader.log()});
}

bool IsLightLog(std::string_view head) {
  constexpr std::string_view kStart = R"({"format": "oplens-light")";
  head = WithoutByteOrderMark(head);
  constexpr size_t kLeastToTell = 22;  // A shorter start is a line log's too, and reads as one.
  return head.starts_with(kStart) || (head.size() >= kLeastToTell && kStart.starts_with(head));
}

}  // namespace oplens::light
