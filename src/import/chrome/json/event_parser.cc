#include "src/import/chrome/json/event_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/json/lenient_scan.h"

namespace oplens::chrome {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr uint8_t IndexOf(Part part) { return static_cast<uint8_t>(part); }

// The members of an event that are read: the parts of its label, and then the others.
enum Slot : uint8_t {
  kPhase = IndexOf(Part::kPhase),
  kCategory = IndexOf(Part::kCategory),
  kName = IndexOf(Part::kName),
  kProcess = IndexOf(Part::kProcess),
  kThread = IndexOf(Part::kThread),
  kArgName = IndexOf(Part::kArgName),
  kOp = IndexOf(Part::kOp),
  kProvider = IndexOf(Part::kProvider),
  kParentName = IndexOf(Part::kParentName),
  kShapes = IndexOf(Part::kShapes),
  kConcreteInputs = IndexOf(Part::kConcreteInputs),
  kCallStack = IndexOf(Part::kCallStack),
  kDevice = IndexOf(Part::kDevice),
  kDeviceType = IndexOf(Part::kDeviceType),
  kStart = kPartCount,
  kLength,
  kId,
  kCorrelation,
  kSequence,
  kForwardThread,
  kBytes,
  kAddress,
  kTotalAllocated,
  kTotalReserved,
  kOtherArgument,  // The last of those that have no slot of their own.
  kSlotCount,
  kArguments,
  kIgnored,
};

// The undecoded JSON text of an event's members. It is reused, so clearing it must cost little.
class Tokens {
 public:
  // Empty for a member that the event lacks.
  std::string_view operator[](size_t slot) const {
    return (present_ >> slot & 1) != 0 ? texts_[slot] : std::string_view();
  }
  uint32_t present() const { return present_; }

  void Set(Slot slot, std::string_view text) {
    texts_[slot] = text;
    present_ |= 1U << slot;
  }
  void Drop(Slot slot) { present_ &= ~(1U << slot); }
  void Clear() { present_ = 0; }

 private:
  uint32_t present_ = 0;  // A bit for each slot.
  std::array<std::string_view, kSlotCount> texts_;
};

// `key` points after a key's opening quote, and simdjson's padding makes reading ahead safe.
template <size_t size>
bool Is(const char* key, const char (&name)[size]) {
  return std::memcmp(key, name, size - 1) == 0 && key[size - 1] == '"';
}

Slot SlotOfMember(const char* key) {
  switch (key[0]) {
    case 'p':
      return Is(key, "ph") ? kPhase : Is(key, "pid") ? kProcess : kIgnored;
    case 't':
      return Is(key, "ts") ? kStart : Is(key, "tid") ? kThread : kIgnored;
    case 'c':
      return Is(key, "cat") ? kCategory : kIgnored;
    case 'n':
      return Is(key, "name") ? kName : kIgnored;
    case 'd':
      return Is(key, "dur") ? kLength : kIgnored;
    case 'i':
      return Is(key, "id") || Is(key, "id2") ? kId : kIgnored;
    case 'a':
      return Is(key, "args") ? kArguments : kIgnored;
    default:
      return kIgnored;
  }
}

Slot SlotOfArgument(const char* key) {
  switch (key[0]) {
    case 'c':
      return Is(key, "correlation") ? kCorrelation : kOtherArgument;
    case 'S':
      return Is(key, "Sequence number") ? kSequence : kOtherArgument;
    case 'F':
      return Is(key, "Fwd thread id") ? kForwardThread : kOtherArgument;
    case 'I':
      return Is(key, "Input Dims") ? kShapes : kOtherArgument;
    case 'i':
      return Is(key, "input_type_shape") ? kShapes : kOtherArgument;
    case 'C':
      return Is(key, "Concrete Inputs") ? kConcreteInputs
             : Is(key, "Call stack")    ? kCallStack
                                        : kOtherArgument;
    case 'd':
      return Is(key, "device") ? kDevice : kOtherArgument;
    case 'n':
      return Is(key, "name") ? kArgName : kOtherArgument;
    case 'o':
      return Is(key, "op") || Is(key, "op_name") ? kOp : kOtherArgument;
    case 'p':
      return Is(key, "provider")      ? kProvider
             : Is(key, "parent_name") ? kParentName
                                      : kOtherArgument;
    case 'A':
      return Is(key, "Addr") ? kAddress : kOtherArgument;
    case 'B':
      return Is(key, "Bytes") ? kBytes : kOtherArgument;
    case 'D':
      return Is(key, "Device Id") ? kDevice : Is(key, "Device Type") ? kDeviceType : kOtherArgument;
    case 'T':
      return Is(key, "Total Allocated")  ? kTotalAllocated
             : Is(key, "Total Reserved") ? kTotalReserved
                                         : kOtherArgument;
    default:
      return kOtherArgument;
  }
}

// Reads microseconds, as a number or a number in a string.
std::optional<Nanos> TimeOf(std::string_view token) {
  // Nearly every time is whole or has three decimals, and those need no rounding.
  constexpr size_t kMostWholeDigits = 16;
  const bool has_nanos = token.size() > 4 && token[token.size() - 4] == '.';
  const std::string_view whole = token.substr(0, token.size() - (has_nanos ? 4 : 0));
  bool plain = !whole.empty() && whole.size() <= kMostWholeDigits;
  uint64_t nanos = 0;
  for (const std::string_view digits :
       {whole, has_nanos ? token.substr(whole.size() + 1) : "000"}) {
    for (const char c : digits) {
      const auto digit = static_cast<uint8_t>(c - '0');
      plain &= digit <= 9;
      nanos = nanos * 10 + digit;
    }
  }
  if (plain && nanos <= kMaxMagnitude) return static_cast<Nanos>(nanos);
  return ParseScaled(Unquoted(token), 3);
}

uint64_t LinkOf(std::string_view token) {
  const std::string_view text = Unquoted(token);
  if (const std::optional<uint64_t> number = ParseInteger<uint64_t>(text)) return *number;
  return std::hash<std::string_view>()(text);
}

// Widens `token` from an opening bracket to the whole array or object.
bool TakeWhole(auto container, std::string_view& token) {
  return !container.error() && !container.value_unsafe().raw_json().get(token);
}

// False if the object is not valid JSON. On Demand checks little of what it skips, so each value
// gets a look: skipping a missing one would swallow the members after it.
template <Slot (*slot_of)(const char*)>
bool ReadMembers(ondemand::value& holder, Tokens& tokens) {
  ondemand::object object;
  if (holder.get_object().get(object)) return false;
  for (auto member : object) {
    if (member.error()) return false;
    ondemand::field& field = member.value_unsafe();
    ondemand::value& value = field.value();
    std::string_view token = value.raw_json_token();
    if (!StartsLikeValue(token)) return false;
    const Slot slot = slot_of(field.key().raw());
    if (slot == kOtherArgument) tokens.Set(slot, token);  // Seldom wanted, so left untrimmed.
    if (slot == kIgnored || slot == kOtherArgument) continue;
    if (slot == kArguments) {
      if (token.front() == '{' && !ReadMembers<SlotOfArgument>(value, tokens)) return false;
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

// Leaves out what would make a label for every event, and is of no use.
void DropUnneededParts(Tokens& tokens, bool is_metadata) {
  if (tokens[kName] != R"("aten::conv2d")") tokens.Drop(kConcreteInputs);
  if (!is_metadata && tokens[kCategory] != R"("Op")") tokens.Drop(kArgName);
}

// A Python object's name ends " at 0x7f3a...>", which the importer drops. Dropping it here, as
// Kineto spells it, spares a label for every object. This is where it starts, or else the size.
size_t AddressStart(const Tokens& tokens) {
  const std::string_view name = tokens[kName];
  if (!name.ends_with(">\"") || tokens[kCategory] != R"("python_function")") return name.size();
  constexpr std::string_view kAt = " at 0x";
  const size_t last_other = name.find_last_not_of("0123456789abcdefABCDEF", name.size() - 3);
  return name.substr(0, last_other + 1).ends_with(kAt) ? last_other + 1 - kAt.size() : name.size();
}

Link TakeLink(const Tokens& tokens, char phase, RawEvent& event) {
  const auto link = [&](Slot slot, Link kind) {
    event.link = LinkOf(tokens[slot]);
    return kind;
  };
  if (phase == 'b' || phase == 'e') return link(kId, Link::kAsyncId);
  const bool is_launch = !tokens[kCorrelation].empty() && tokens[kCategory] != R"("cpu_op")";
  if (!is_launch && !tokens[kSequence].empty() && !tokens[kSequence].starts_with('-')) {
    const bool is_forward = IsAnyOf(Unquoted(tokens[kForwardThread]), {"", "0"});
    return link(kSequence, is_forward ? Link::kForwardSequence : Link::kBackwardSequence);
  }
  return tokens[kCorrelation].empty() ? Link::kNone : link(kCorrelation, Link::kCorrelation);
}

// timeline.py's counter has one argument, which is named after the allocator.
std::optional<RawSample> SampleOf(const Tokens& tokens, char phase) {
  const auto number = [&](Slot slot) {
    return ParseScaled(Unquoted(Trim(tokens[slot])), 0).value_or(RawSample::kAbsent);
  };
  if (phase == 'C' && tokens[kCategory] == R"("Memory")")
    return RawSample{.level = number(kOtherArgument)};
  if ((phase != 'i' && phase != 'I') || tokens[kName] != R"("[memory]")") return std::nullopt;
  return RawSample{.change = number(kBytes),
                   .address = tokens[kAddress].empty()
                                  ? RawSample::kAbsent
                                  : static_cast<int64_t>(LinkOf(tokens[kAddress])),
                   .level = number(kTotalAllocated),
                   .reserved = number(kTotalReserved)};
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
    for (auto element : array) {
      if (element.error()) return false;
      ondemand::value& event = element.value_unsafe();
      const auto position = static_cast<uint64_t>(event.raw_json_token().data() - &text_[1]);
      tokens.Clear();
      if (!ReadMembers<SlotOfMember>(event, tokens)) return false;
      Add(tokens, offset + position, batch);
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  }

 private:
  struct KnownLabel {
    uint32_t label;
    bool had_bad_escape;
  };

  void Add(Tokens& tokens, uint64_t offset, Batch& batch) {
    const char phase = tokens[kPhase].size() == 3 ? tokens[kPhase][1] : '?';
    const std::optional<Nanos> start = TimeOf(tokens[kStart]);
    RawEvent event = {.start = start.value_or(0)};
    if (phase == 'X') event.length = TimeOf(tokens[kLength]).value_or(-1);
    if (start && phase != 'M') {
      batch.last_moment = std::max(batch.last_moment, *start + std::max<Nanos>(event.length, 0));
    }

    const bool is_edge = phase == 'B' || phase == 'E' || phase == 'b' || phase == 'e';
    const bool is_execution = phase == 'X' || is_edge;
    const bool lacks_phase = tokens[kPhase].empty() && tokens.present() != 0;
    if (lacks_phase || (is_execution && !start)) {
      batch.faults.Add(kSkippedEvent, offset);
    } else if (is_execution || phase == 'M') {
      DropUnneededParts(tokens, phase == 'M');
      const KnownLabel known = LabelOf(tokens, TakeLink(tokens, phase, event));
      if (known.had_bad_escape) batch.faults.Add(kRepairedEscape, offset);
      event.Identify(offset, known.label);
      (phase == 'X' ? batch.spans : is_edge ? batch.edges : batch.metadata).push_back(event);
    } else if (std::optional<RawSample> sample = SampleOf(tokens, phase); sample && start) {
      event.Identify(offset, LabelOf(tokens, Link::kNone).label);
      sample->start = event.start;
      sample->offset = event.offset;
      sample->label = event.label;
      batch.samples.push_back(*sample);
    }
  }

  // One hash lookup on the undecoded parts finds nearly every event's label.
  KnownLabel LabelOf(Tokens& tokens, Link link) {
    const size_t address = AddressStart(tokens);
    if (address < tokens[kName].size()) {
      name_.assign(tokens[kName].substr(0, address)).append(">\"");
      tokens.Set(kName, name_);
    }
    if (key_.size() < text_.size()) key_.resize(text_.size());
    char* end = key_.data();
    *end++ = static_cast<char>(link);
    for (uint32_t parts = tokens.present() % (1U << kPartCount); parts != 0; parts &= parts - 1) {
      const int part = std::countr_zero(parts);
      *end++ = static_cast<char>(part);  // A control byte, which tells the parts apart.
      end += tokens[part].copy(end, tokens[part].size());
    }
    const absl::string_view key(key_.data(), static_cast<size_t>(end - key_.data()));
    const auto known = known_labels_.find(key);
    return known != known_labels_.end() ? known->second : AddLabel(key, tokens, link);
  }

  [[gnu::noinline]] KnownLabel AddLabel(absl::string_view key, const Tokens& tokens, Link link) {
    LabelTable::Texts texts;
    bool had_bad_escape = false;
    for (size_t part = 0; part < kPartCount; ++part)
      texts.at(part) = Decode(tokens[part], had_bad_escape);
    const LabelTable::Entry entry = labels_.Intern(key, texts, link);
    return known_labels_[entry.key] = {entry.label, had_bad_escape};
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
  absl::flat_hash_map<absl::string_view, KnownLabel> known_labels_;
};

EventParser::EventParser(LabelTable& labels) : engine_(std::make_unique<Engine>(labels)) {}
EventParser::~EventParser() = default;

bool EventParser::Parse(std::string_view events, uint64_t offset, Batch& batch) {
  const std::array sizes = {batch.spans.size(), batch.edges.size(), batch.metadata.size(),
                            batch.samples.size()};
  const Nanos last_moment = batch.last_moment;
  FaultLog faults = batch.faults;
  if (engine_->Parse(events, offset, batch)) return true;
  batch.spans.resize(sizes[0]);
  batch.edges.resize(sizes[1]);
  batch.metadata.resize(sizes[2]);
  batch.samples.resize(sizes[3]);
  batch.last_moment = last_moment;
  batch.faults = std::move(faults);
  return false;
}

}  // namespace oplens::chrome
