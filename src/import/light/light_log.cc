#include "src/import/light/light_log.h"

#include <fmt/format.h>

#include <simdjson.h>

#include "analysis/text/strings.h"

namespace oplens::light {
namespace {

using Json = simdjson::simdjson_result<simdjson::dom::element>;

constexpr int64_t kLightLogVersion = 1;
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

}  // namespace

class LogReader::Parser {
 public:
  Parser(std::string name, UserCode& user_code, JobLog& log)
      : name_(std::move(name)), user_code_(user_code), log_(log) {}

  // A record of a kind that this release does not know is passed over.
  bool Take(std::string_view line) {
    thread_local simdjson::dom::parser json;
    const Json record = json.parse(line.data(), line.size());
    if (!record.is_object()) return false;
    if (!record["format"].error()) return TakeHeader(record);
    if (!record["frame"].error()) return TakeFrame(record["frame"]);
    if (!record["steps"].error()) return TakeStretch(record);
    if (!record["now"].error()) return TakePulse(record["now"]);
    TakeVitals(record);
    if (!record["rank"].error()) log_.rank = AmountOf(record["rank"]);
    if (!record["steps_from"].error()) log_.runs_ahead = WordsOf(record["steps_from"]) == "jit";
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
    if (const Json snap = record["snap"]; !snap.error())
      vitals.snap = {AmountOf(snap.at(0)).value_or(0), std::string(WordsOf(snap.at(1)))};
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
    if (vitals.pulses.size() == kPulsesKept) vitals.pulses.erase(vitals.pulses.begin());
    vitals.pulses.push_back(std::move(pulse));
    return true;
  }

  bool TakeHeader(Json header) {
    log_.vitals.host = WordsOf(header["host"]);
    log_.vitals.process = AmountOf(header["pid"]).value_or(0);
    const std::optional<int64_t> version = AmountOf(header["version"]);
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

  bool TakeStretch(Json record) {
    const std::optional<int64_t> first = AmountOf(record["steps"].at(0));
    const std::optional<int64_t> last = AmountOf(record["steps"].at(1));
    const std::optional<int64_t> count = AmountOf(record["steps"].at(2));
    const std::optional<int64_t> time = AmountOf(record["ns"]);
    if (!first || !last || !count || !time) return false;
    if (*count == 0 || *count > *last - *first + 1 || !Spend(*time + *count)) return false;

    Stretch stretch = {*first, *last, *count, *time, AmountOf(record["end"]).value_or(0)};
    if (WordsOf(record["role"]) != "plain") stretch.role = Stretch::Role::kProbed;
    if (WordsOf(record["role"]) == "traced") stretch.role = Stretch::Role::kTraced;
    stretch.host_bytes = AmountOf(record["memory"]["host"]);
    stretch.device_bytes = AmountOf(record["memory"]["device"]);
    if (!TakeCosts(record["costs"], stretch.costs)) return false;
    log_.stretches.push_back(std::move(stretch));
    return true;
  }

  bool TakeCosts(Json list, std::vector<JobCost>& taken) {
    simdjson::dom::array costs;
    if (list.get(costs)) return false;
    for (const simdjson::dom::element cost : costs) {
      const std::optional<int64_t> nanos = AmountOf(cost.at(2));
      const std::optional<int64_t> times = AmountOf(cost.at(3));
      if (!nanos || !times || !Spend(*nanos + *times)) return false;
      const auto doing = std::ranges::find(kDoingNames, WordsOf(cost.at(1))) - kDoingNames.begin();
      taken.push_back({StackOf(cost.at(0)), static_cast<Doing>(doing), *nanos, *times});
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
    : parser_(std::make_unique<Parser>(std::move(name), user_code, log_)) {}
LogReader::~LogReader() = default;

bool LogReader::Take(std::string_view line) { return parser_->Take(line); }

// A job that is running or was killed leaves its last line cut, and that is no fault.
void ReadLightLog(Input& input, const LoadContext& load, const ShardSink& sink) {
  const std::string text = input.ReadUpTo(kLargestLightLog + 1);
  if (text.size() > kLargestLightLog)
    throw InputError("{}: over 32 MB, which no light log is. Move it away", input.name());
  ShardBuilder builder(input.name());
  UserCode user_code(builder, load.options);
  LogReader reader(input.name(), user_code);
  const std::vector<std::string_view> lines = Split(WithoutByteOrderMark(text), '\n');
  const auto damaged = std::ranges::find_if_not(
      lines, [&](std::string_view line) { return Trim(line).empty() || reader.Take(line); });
  if (lines.end() - damaged > 1) {
    builder.AddNotice(
        {.counter = "damaged-light-log",
         .severity = Severity::kNote,
         .message = fmt::format("line {} is damaged, so the steps after it are left out",
                                damaged - lines.begin() + 1)});
  }
  Shard shard = std::move(builder).Finish(load.work);
  shard.job_log = reader.log();
  sink(std::move(shard));
}

bool IsLightLog(std::string_view head) {
  constexpr std::string_view kStart = R"({"format": "oplens-light")";
  head = WithoutByteOrderMark(head);
  constexpr size_t kLeastToTell = 22;  // A shorter start is a line log's too, and reads as one.
  return head.starts_with(kStart) || (head.size() >= kLeastToTell && kStart.starts_with(head));
}

}  // namespace oplens::light
