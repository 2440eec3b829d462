#include "src/import/chrome/json/event_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include <deque>
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/json/lenient_scan.h"
#include "src/import/chrome/json/tokens.h"

namespace oplens::chrome {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr KeyFinder kEventKeys(false);
constexpr KeyFinder kArgumentKeys(true);

constexpr Nanos kNoTime = std::numeric_limits<Nanos>::min();

// Appends decimal digits to `number`. False if any is not one.
bool AppendDigits(std::string_view digits, uint64_t& number) {
  bool are_digits = true;
  // Eight at a time, a byte each: pairs, then fours, then all.
  for (constexpr uint64_t kEach = 0x0101010101010101; digits.size() >= 8; digits.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, digits.data(), sizeof word);
    word ^= '0' * kEach;
    are_digits &= ((word | (word + 6 * kEach)) & 0xf0 * kEach) == 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    number = number * 100'000'000 + static_cast<uint32_t>(word * 10'000 + (word >> 32));
  }
  for (const char c : digits) {
    const auto digit = static_cast<uint8_t>(c - '0');
    are_digits &= digit <= 9;
    number = number * 10 + digit;
  }
  return are_digits;
}

// Reads microseconds, as a number or a number in a string. An optional here would cost a twentieth
// of the parse.
Nanos TimeOf(std::string_view token) {
  // Nearly every time is whole or has three decimals, and those need no rounding.
  constexpr size_t kMostWholeDigits = 16;
  const bool has_nanos = token.size() > 4 && token[token.size() - 4] == '.';
  const std::string_view whole = token.substr(0, token.size() - (has_nanos ? 4 : 0));
  uint64_t nanos = 0;
  const bool plain = !whole.empty() && whole.size() <= kMostWholeDigits &&
                     AppendDigits(whole, nanos) &&
                     AppendDigits({has_nanos ? &token[whole.size() + 1] : "000", 3}, nanos);
  if (plain && nanos <= kMaxMagnitude) return static_cast<Nanos>(nanos);
  return ParseScaled(Unquoted(token), 3).value_or(kNoTime);
}

uint64_t LinkOf(std::string_view token) {
  const std::string_view text = Unquoted(token);
  constexpr size_t kMostSafeDigits = 19;
  if (uint64_t plain = 0;
      !text.empty() && text.size() <= kMostSafeDigits && AppendDigits(text, plain))
    return plain;
  if (const std::optional<uint64_t> number = ParseInteger<uint64_t>(text)) return *number;
  return std::hash<std::string_view>()(text);
}

// Widens `token` from an opening bracket to the whole array or object.
bool TakeWhole(auto container, std::string_view& token) {
  return !container.error() && !container.value_unsafe().raw_json().get(token);
}

// False if the object is not valid JSON. On Demand checks little of what it skips, so each value
// gets a look: skipping a missing one would swallow the members after it.
template <bool of_arguments>
bool ReadMembers(ondemand::value& holder, Tokens& tokens) {
  ondemand::object object;
  if (holder.get_object().get(object)) return false;
  for (auto member : object) {
    if (member.error()) return false;
    ondemand::field& field = member.value_unsafe();
    ondemand::value& value = field.value();
    std::string_view token = value.raw_json_token();
    if (!StartsLikeValue(token)) return false;
    const size_t slot = (of_arguments ? kArgumentKeys : kEventKeys).Find(field.key().raw());
    if (slot == kKeyCount) {
      if (of_arguments) tokens.Set(kOtherArgument, token);  // Seldom wanted, so left untrimmed.
      continue;
    }
    if (!of_arguments && slot == Key("args").index) {
      if (token.front() == '{' && !ReadMembers<true>(value, tokens)) return false;
      continue;
    }
    if (token.front() == '[' && !TakeWhole(value.get_array(), token)) return false;
    if (token.front() == '{' && !TakeWhole(value.get_object(), token)) return false;
    while (IsSpace(token.back())) token.remove_suffix(1);
    if (token.front() == '"' && !token.ends_with('"')) return false;
    if (token.front() != 'n') tokens.Set(slot, token);
  }
  return true;
}

// Whether the op's flops or bytes depend on the values of its arguments. `name` has its quotes.
bool HasTellingValues(std::string_view name) {
  return name.starts_with(R"("aten::conv)") || name.starts_with(R"("aten::_scaled_)") ||
         name.starts_with(R"("triton_poi)") || name == R"("aten::_grouped_mm")" ||
         name == R"("aten::sum")" || name == R"("aten::mean")";
}

// Leaves out what would make a label for every event, and is of no use.
void DropUnneededParts(Tokens& tokens, bool is_metadata) {
  if (tokens.Has("args.Concrete Inputs") && !HasTellingValues(tokens["name"]))
    tokens.Drop("args.Concrete Inputs");
  // Any program may give its own events arguments of these names.
  if (!tokens.Has("args.correlation") && !tokens.Has("args.stream")) {
    for (const Key key : std::array<Key, 4>{"args.bytes", "args.grid", "args.block", "args.kernel"})
      tokens.Drop(key);
  }
  if (!is_metadata && tokens["cat"] != R"("Op")") tokens.Drop("args.name");
}

// A Python object's name ends " at 0x7f3a...>", which the importer drops. Dropping it here, as
// Kineto spells it, spares a label for every object. This is where it starts, or else the size.
size_t AddressStart(const Tokens& tokens) {
  const std::string_view name = tokens["name"];
  if (!name.ends_with(">\"") || tokens["cat"] != R"("python_function")") return name.size();
  constexpr std::string_view kAt = " at 0x";
  const size_t last_other = name.find_last_not_of("0123456789abcdefABCDEF", name.size() - 3);
  return name.substr(0, last_other + 1).ends_with(kAt) ? last_other + 1 - kAt.size() : name.size();
}

Link TakeLink(const Tokens& tokens, char phase, RawEvent& event) {
  const auto link = [&](Key key, Link kind) {
    event.link = LinkOf(tokens[key]);
    return kind;
  };
  if (phase == 'b' || phase == 'e' || phase == 's' || phase == 'f')
    return tokens.Has("id2") ? link("id2", Link::kId) : link("id", Link::kId);
  const bool is_launch = !tokens["args.correlation"].empty() && tokens["cat"] != R"("cpu_op")";
  if (!is_launch && !tokens["args.Sequence number"].empty() &&
      !tokens["args.Sequence number"].starts_with('-')) {
    const bool is_forward = IsAnyOf(Unquoted(tokens["args.Fwd thread id"]), {"", "0"});
    return link("args.Sequence number",
                is_forward ? Link::kForwardSequence : Link::kBackwardSequence);
  }
  return tokens["args.correlation"].empty() ? Link::kNone
                                            : link("args.correlation", Link::kCorrelation);
}

// A cuda_sync event needs no External id, so the call that it waits for takes that place.
std::string_view SecondIdOf(const Tokens& tokens) {
  constexpr Key kRecord = "args.wait_on_cuda_event_record_corr_id";
  if (tokens.Has(kRecord)) return tokens[kRecord];
  return tokens["cat"] == R"("cuda_sync")" ? "" : tokens["args.External id"];
}

// As a call with no length, it gets a step and a line like any other.
void TakeFailedAllocationForCall(Tokens& tokens) {
  if (Unquoted(tokens["name"]) != kFailedAllocation || tokens["cat"] != R"("cpu_instant_event")")
    return;
  tokens.Set(Key("ph").index, R"("X")");
  tokens.Set(Key("cat").index, R"("runtime")");
  tokens.Set(Key("dur").index, "0");
}

bool IsKinetoFlow(const Tokens& tokens) {
  return IsAnyOf(Unquoted(tokens["cat"]), {"ac2g", "async_npu", "fwdbwd"});
}

// timeline.py's counter has one argument, which is named after the allocator.
std::optional<RawSample> SampleOf(const Tokens& tokens, char phase) {
  const auto number = [](std::string_view token) {
    constexpr size_t kMostSafeDigits = 18;
    const bool is_negative = token.starts_with('-');
    const std::string_view digits = token.substr(is_negative ? 1 : 0);
    if (uint64_t plain = 0;
        !digits.empty() && digits.size() <= kMostSafeDigits && AppendDigits(digits, plain))
      return is_negative ? -static_cast<int64_t>(plain) : static_cast<int64_t>(plain);
    return ParseScaled(Unquoted(Trim(token)), 0).value_or(RawSample::kAbsent);
  };
  if (phase == 'C' && tokens["cat"] == R"("Memory")")
    return RawSample{.level = number(tokens.At(kOtherArgument))};
  if ((phase != 'i' && phase != 'I') || tokens["name"] != R"("[memory]")") return std::nullopt;
  return RawSample{.change = number(tokens["args.Bytes"]),
                   .address = tokens["args.Addr"].empty()
                                  ? RawSample::kAbsent
                                  : static_cast<int64_t>(LinkOf(tokens["args.Addr"])),
                   .level = number(tokens["args.Total Allocated"]),
                   .reserved = number(tokens["args.Total Reserved"])};
}

uint64_t LabelParts(const Tokens& tokens) {
  return tokens.present() % (uint64_t{1} << kLabelKeys.size());
}

// Most parts are a few bytes long, and a call of memcmp costs more than comparing them does.
bool IsSameText(const char* other, std::string_view text) {
  const auto ends_match = [&]<typename Word>(Word) {
    const size_t last = text.size() - sizeof(Word);
    return std::memcmp(other, text.data(), sizeof(Word)) == 0 &&
           std::memcmp(other + last, text.data() + last, sizeof(Word)) == 0;
  };
  if (text.size() > 16) return std::memcmp(other, text.data(), text.size()) == 0;
  if (text.size() >= 8) return ends_match(uint64_t{});
  if (text.size() >= 4) return ends_match(uint32_t{});
  return text.size() >= 2 ? ends_match(uint16_t{}) : text.empty() || *other == text.front();
}

}  // namespace

class EventParser::Engine {
 public:
  explicit Engine(LabelTable& labels) : labels_(labels) {}

  // On Demand is quick only if all of it is inlined.
  [[gnu::flatten]] bool Parse(std::string_view events, uint64_t offset, Batch& batch) {
    const size_t size = events.size() + 2;
    if (text_.size() < size + simdjson::SIMDJSON_PADDING)
      text_.resize(size + simdjson::SIMDJSON_PADDING);
    text_[0] = '[';
    events.copy(&text_[1], events.size());
    text_[size - 1] = ']';

    ondemand::document document;
    ondemand::array array;
    const simdjson::error_code error =
        parser_.iterate(text_.data(), size, text_.size()).get(document);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error || document.get_array().get(array)) return false;
    Tokens tokens;
    last_correlation_ = last_start_ = {};
    for (auto element : array) {
      if (element.error()) return false;
      ondemand::value& event = element.value_unsafe();
      const auto position = static_cast<uint64_t>(event.raw_json_token().data() - &text_[1]);
      tokens.Clear();
      if (!ReadMembers<false>(event, tokens)) return false;
      Add(tokens, offset + position, batch);
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  }

 private:
  struct KnownLabel {
    KnownLabel(uint32_t index, bool was_repaired, absl::string_view parts)
        : label(index), had_bad_escape(was_repaired), key(parts) {}

    uint32_t label;
    bool had_bad_escape;
    absl::string_view key;
    KnownLabel* next = this;  // The one that followed it last time.
  };

  void Add(Tokens& tokens, uint64_t offset, Batch& batch) {
    if (tokens["ph"] == R"("i")") TakeFailedAllocationForCall(tokens);
    const char phase = tokens["ph"].size() == 3 ? tokens["ph"][1] : '?';
    const bool is_flow = phase == 's' || phase == 'f';
    // Kineto follows each call and each kernel with a flow that says the same.
    if (is_flow && tokens["id"] == last_correlation_ && tokens["ts"] == last_start_ &&
        tokens["cat"] == R"("ac2g")")
      return;
    last_correlation_ = tokens["args.correlation"];
    last_start_ = tokens["ts"];

    const Nanos start = TimeOf(tokens["ts"]);
    const bool has_start = start != kNoTime;
    RawEvent event = {.start = has_start ? start : 0};
    if (phase == 'X') event.length = std::max<Nanos>(TimeOf(tokens["dur"]), -1);
    if (has_start && phase != 'M') {
      batch.last_moment = std::max(batch.last_moment, start + std::max<Nanos>(event.length, 0));
    }

    const bool is_edge = phase == 'B' || phase == 'E' || phase == 'b' || phase == 'e';
    const bool is_execution = phase == 'X' || is_edge;
    const bool lacks_phase = tokens["ph"].empty() && tokens.present() != 0;
    if (lacks_phase || (is_execution && !has_start)) {
      batch.faults.Add(kSkippedEvent, offset);
    } else if (is_execution || phase == 'M' || (is_flow && has_start && IsKinetoFlow(tokens))) {
      DropUnneededParts(tokens, phase == 'M');
      const KnownLabel& known = LabelOf(tokens, TakeLink(tokens, phase, event));
      if (known.had_bad_escape) batch.faults.Add(kRepairedEscape, offset);
      event.Identify(offset, known.label);
      if (phase == 'M') {
        batch.metadata.push_back(event);
      } else {
        (phase == 'X' ? batch.spans : is_edge ? batch.edges : batch.flows).Add(event);
      }
      if (const std::string_view id = phase == 'X' ? SecondIdOf(tokens) : ""; !id.empty())
        batch.external_ids.emplace_back(offset, LinkOf(id));
    } else if (std::optional<RawSample> sample = SampleOf(tokens, phase); sample && has_start) {
      event.Identify(offset, LabelOf(tokens, Link::kNone).label);
      sample->start = event.start;
      sample->offset = event.offset;
      sample->label = event.label;
      batch.samples.push_back(*sample);
    }
  }

  // Programs repeat themselves, so it is mostly the label that came next before. One hash lookup on
  // the undecoded parts finds nearly all the others.
  const KnownLabel& LabelOf(Tokens& tokens, Link link) {
    const size_t address = AddressStart(tokens);
    if (address < tokens["name"].size()) {
      name_.assign(tokens["name"].substr(0, address)).append(">\"");
      tokens.Set(Key("name").index, name_);
    }
    if (!IsKeyOf(latest_->next->key, tokens, link)) {
      const absl::string_view key = KeyOf(tokens, link);
      const auto known = known_labels_.find(key);
      latest_->next = known != known_labels_.end() ? known->second : AddLabel(key, tokens, link);
    }
    latest_ = latest_->next;
    return *latest_;
  }

  // The link, and then each part after its number. No JSON number has so low a byte, so that tells
  // the parts apart. It is valid until the next call.
  absl::string_view KeyOf(const Tokens& tokens, Link link) {
    static_assert(kLabelKeys.size() <= '+');
    if (key_.size() < text_.size()) key_.resize(text_.size());
    char* end = key_.data();
    *end++ = static_cast<char>(link);
    for (uint64_t parts = LabelParts(tokens); parts != 0; parts &= parts - 1) {
      const int part = std::countr_zero(parts);
      *end++ = static_cast<char>(part);
      end += tokens.At(part).copy(end, tokens.At(part).size());
    }
    return {key_.data(), static_cast<size_t>(end - key_.data())};
  }

  // Whether KeyOf would give `key`. It copies nothing.
  static bool IsKeyOf(absl::string_view key, const Tokens& tokens, Link link) {
    if (key.empty() || key[0] != static_cast<char>(link)) return false;
    size_t at = 1;
    for (uint64_t parts = LabelParts(tokens); parts != 0; parts &= parts - 1) {
      const int part = std::countr_zero(parts);
      const std::string_view text = tokens.At(part);
      if (key.size() - at <= text.size() || key[at] != part ||
          !IsSameText(key.data() + at + 1, text))
        return false;
      at += 1 + text.size();
    }
    return at == key.size();
  }

  [[gnu::noinline]] KnownLabel* AddLabel(absl::string_view key, const Tokens& tokens, Link link) {
    LabelTable::Texts texts;
    bool had_bad_escape = false;
    for (size_t part = 0; part < texts.size(); ++part)
      texts.at(part) = Decode(tokens.At(part), had_bad_escape);
    const LabelTable::Entry entry = labels_.Intern(key, texts, link);
    return known_labels_[entry.key] = &known_.emplace_back(entry.label, had_bad_escape, entry.key);
  }

  // A string gives its text, and anything else its JSON without whitespace.
  std::string Decode(std::string_view token, bool& had_bad_escape) {
    if (token.starts_with('[') || token.starts_with('{')) {
      return ScanValue(token, 0).copy;
    }
    std::string text(Unquoted(token));
    if (!Contains(text, "\\")) return text;
    const simdjson::padded_string padded(token);
    ondemand::document document;
    std::string_view decoded;
    if (!string_parser_.iterate(padded).get(document) && !document.get_string().get(decoded)) {
      return std::string(decoded);
    }
    had_bad_escape = true;  // Most likely a Windows path, in which "\t" is no tab either.
    std::ranges::replace(text, '\\', '/');
    return text;
  }

  LabelTable& labels_;
  ondemand::parser parser_;
  ondemand::parser string_parser_;
  std::string text_;
  std::string key_;
  std::string name_;
  std::string_view last_correlation_;  // Of the event before, in `text_`.
  std::string_view last_start_;
  std::deque<KnownLabel> known_;
  KnownLabel* latest_ = &known_.emplace_back(0, false, "");
  absl::flat_hash_map<absl::string_view, KnownLabel*> known_labels_;
};

EventParser::EventParser(LabelTable& labels) : engine_(std::make_unique<Engine>(labels)) {}
EventParser::~EventParser() = default;

bool EventParser::Parse(std::string_view events, uint64_t offset, Batch& batch) {
  const std::array sizes = {batch.spans.loose_count(), batch.edges.loose_count(),
                            batch.flows.loose_count(), batch.metadata.size(),
                            batch.samples.size(),      batch.external_ids.size()};
  const Nanos last_moment = batch.last_moment;
  FaultLog faults = batch.faults;
  if (engine_->Parse(events, offset, batch)) return true;
  batch.spans.Rewind(sizes[0]);
  batch.edges.Rewind(sizes[1]);
  batch.flows.Rewind(sizes[2]);
  batch.metadata.resize(sizes[3]);
  batch.samples.resize(sizes[4]);
  batch.external_ids.resize(sizes[5]);
  batch.last_moment = last_moment;
  batch.faults = std::move(faults);
  return false;
}

}  // namespace oplens::chrome
