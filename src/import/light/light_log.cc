#include "src/import/light/light_log.h"

#include <simdjson.h>

#include "analysis/text/strings.h"

namespace oplens::light {
namespace {

using Json = simdjson::simdjson_result<simdjson::dom::element>;

constexpr int64_t kLightLogVersion = 1;
// Eight times what the recorder writes. With the next two, it keeps every sum in range.
constexpr size_t kLargestLightLog = 32 << 20;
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
  Parser(std::string name, SymbolTable& symbols, JobLog& log)
      : name_(std::move(name)), symbols_(symbols), log_(log) {}

  // A record of a kind that this release does not know is passed over.
  bool Take(std::string_view line) {
    const Json record = json_.parse(line.data(), line.size());
    if (!record.is_object()) return false;
    if (!record["format"].error()) return TakeHeader(record);
    if (!record["frame"].error()) return TakeFrame(record["frame"]);
    if (!record["steps"].error()) return TakeStretch(record);
    if (!record["rank"].error()) log_.rank = AmountOf(record["rank"]);
    if (!record["steps_from"].error()) log_.runs_ahead = WordsOf(record["steps_from"]) == "jit";
    if (const Json failure = record["out_of_memory"]; !failure.error()) {
      log_.failed_allocation = {AmountOf(failure["step"]).value_or(0), StackOf(failure["stack"]),
                                std::string(WordsOf(failure["message"]))};
    }
    return true;
  }

 private:
  bool TakeHeader(Json header) const {
    const std::optional<int64_t> version = AmountOf(header["version"]);
    if (version <= kLightLogVersion) return version.has_value();
    throw NewerFormat(
        "{}: this light log has version {}, and this oplens reads up to {}. Use a newer oplens, or "
        "move the file away to open the trace without it",
        name_, version.value_or(0), kLightLogVersion);
  }

  StackId StackOf(Json number) const {
    const auto index = static_cast<size_t>(AmountOf(number).value_or(0));
    return index < stacks_.size() ? stacks_[index] : kNoStack;
  }

  bool TakeFrame(Json frame) {
    const std::optional<int64_t> line = AmountOf(frame.at(3));
    if (!line) return false;
    stacks_.push_back(
        symbols_.Intern(Frame{StackOf(frame.at(0)), symbols_.Intern(WordsOf(frame.at(1))),
                              symbols_.Intern(WordsOf(frame.at(2))), LineNumber(*line)}));
    return true;
  }

  bool TakeStretch(Json record) {
    const std::optional<int64_t> first = AmountOf(record["steps"].at(0));
    const std::optional<int64_t> last = AmountOf(record["steps"].at(1));
    const std::optional<int64_t> count = AmountOf(record["steps"].at(2));
    const std::optional<int64_t> time = AmountOf(record["ns"]);
    simdjson::dom::array costs;
    if (!first || !last || !count || !time || record["costs"].get(costs)) return false;
    if (*count == 0 || *count > *last - *first + 1 || !Spend(*time + *count)) return false;

    Stretch stretch = {*first, *last, *count, *time, AmountOf(record["end"]).value_or(0)};
    if (WordsOf(record["role"]) != "plain") stretch.role = Stretch::Role::kProbed;
    if (WordsOf(record["role"]) == "traced") stretch.role = Stretch::Role::kTraced;
    stretch.host_bytes = AmountOf(record["memory"]["host"]);
    stretch.device_bytes = AmountOf(record["memory"]["device"]);
    for (const simdjson::dom::element cost : costs) {
      const std::optional<int64_t> nanos = AmountOf(cost.at(2));
      const std::optional<int64_t> times = AmountOf(cost.at(3));
      if (!nanos || !times || !Spend(*nanos + *times)) return false;
      const auto doing = std::ranges::find(kDoingNames, WordsOf(cost.at(1))) - kDoingNames.begin();
      stretch.costs.push_back({StackOf(cost.at(0)), static_cast<Doing>(doing), *nanos, *times});
    }
    log_.stretches.push_back(std::move(stretch));
    return true;
  }

  bool Spend(int64_t amount) {
    if (amount > kLargestTotal - total_) return false;
    total_ += amount;
    return true;
  }

  std::string name_;
  SymbolTable& symbols_;
  JobLog& log_;
  simdjson::dom::parser json_;
  std::vector<StackId> stacks_ = {kNoStack};  // By their numbers in the file.
  int64_t total_ = 0;
};

LogReader::LogReader(std::string name, SymbolTable& symbols)
    : parser_(std::make_unique<Parser>(std::move(name), symbols, log_)) {}
LogReader::~LogReader() = default;

bool LogReader::Take(std::string_view line) { return parser_->Take(line); }

namespace {

// A job that is running or was killed leaves its last line cut, and that is no fault.
Shard ReadLightLog(Input& input, const Work& work) {
  const std::string text = input.ReadUpTo(kLargestLightLog + 1);
  if (text.size() > kLargestLightLog)
    throw InputError("{}: over 32 MB, which no light log is. Move it away", input.name());
  ShardBuilder builder(input.name());
  LogReader reader(input.name(), builder);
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
  JobLog log = std::move(reader.log());
  Shard shard = std::move(builder).Finish(work);
  shard.job_log = std::move(log);
  return shard;
}

}  // namespace

bool IsLightLog(std::string_view head) {
  constexpr std::string_view kStart = R"({"format": "oplens-light")";
  head = WithoutByteOrderMark(head);
  constexpr size_t kLeastToTell = 22;  // A shorter start is a line log's too, and reads as one.
  return head.starts_with(kStart) || (head.size() >= kLeastToTell && kStart.starts_with(head));
}

// Companions are opened one at a time, so the reading is left until the traces are read.
Format::Deferred NoteLightLog(Input& input, LoadContext& /*load*/, const Format& /*format*/) {
  const bool can_return = input.can_seek() && input.opener();
  return
      [name = input.name(),
       opener = can_return ? input.opener() : OpenerOfBytes(input.ReadUpTo(kLargestLightLog + 1))](
          const LoadContext& load, const ShardSink& sink) {
        Progress uncounted;
        Input again(name, opener, uncounted, load.work);
        sink(ReadLightLog(again, load.work));
      };
}

}  // namespace oplens::light
