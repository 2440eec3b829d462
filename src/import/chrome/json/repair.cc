#include "src/import/chrome/json/repair.h"

#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/json/lenient_scan.h"

namespace oplens::chrome {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
using enum Repair::Status;

// Kineto pastes text together with no escaping, but it always lays its events out in the same way:
// each opens on a line of two spaces and "{", and closes on one that starts with two spaces and
// "}".
constexpr std::string_view kClosingLine = "\n  }";
constexpr size_t kLongestKinetoEvent = size_t{1} << 20;

bool HasKinetoLayout(std::string_view event) {
  return event.starts_with("{\n    \"") || event.starts_with("{\r\n    \"");
}

size_t FindOpeningLine(std::string_view text) {
  constexpr std::string_view kOpening = "\n  {";
  for (size_t at = text.find(kOpening); at != kNowhere; at = text.find(kOpening, at + 1)) {
    if (HasKinetoLayout(text.substr(at + kOpening.size() - 1))) return at;
  }
  return kNowhere;
}

// All between `"name": "` and the `",` that precedes `"pid":`; null data if there is none.
std::string_view FindName(std::string_view event) {
  constexpr std::string_view kKey = R"("name": ")";
  const size_t key = event.find(kKey);
  if (key == kNowhere) return {};
  event.remove_prefix(key + kKey.size());
  for (size_t end = event.find("\","); end != kNowhere; end = event.find("\",", end + 1)) {
    if (event.substr(SkipSpace(event, end + 2)).starts_with("\"pid\":"))
      return event.substr(0, end);
  }
  return {};
}

std::string WithNameEscaped(std::string_view event, std::string_view name) {
  if (name.data() == nullptr) return std::string(event);
  std::string text(event.data(), name.data());
  for (const char c : name) {
    if (c == '"') text += '\\';
    text += c == '\\' ? '/' : c;
  }
  return text.append(name.data() + name.size(), event.data() + event.size());
}

// `event` starts at its "{", and stops before the next event's. Positions are within it.
std::optional<Repair> RepairByKinetoLayout(std::string_view event, bool is_followed) {
  const std::string_view name = FindName(event);
  const size_t name_end =
      name.data() ? static_cast<size_t>(name.data() - event.data()) + name.size() : 0;
  const size_t closing = event.find(kClosingLine, name_end);
  if (closing == kNowhere) {
    return is_followed ? std::optional(Repair{kSkipped, event.size(), {}, &kSkippedEvent})
                       : std::nullopt;
  }
  const size_t end = closing + kClosingLine.size();
  Scan scan = ScanValue(WithNameEscaped(event.substr(0, end), name), 0);
  if (scan.status == Scan::Status::kComplete)
    return Repair{kEvent, end, std::move(scan.copy), &kRepairedText};
  if (scan.sound_size == 0) return Repair{kSkipped, end, {}, &kSkippedEvent};
  return Repair{kEvent, end, scan.copy.substr(0, scan.sound_size) + "}}", &kRepairedArguments};
}

// In any layout, reading can resume at the next object that has a phase.
Repair SkipToNextEvent(std::string_view text, size_t at, bool is_last) {
  for (size_t brace = text.find('{', at + 1); brace != kNowhere;
       brace = text.find('{', brace + 1)) {
    const Scan scan = ScanValue(text, brace);
    if (scan.status == Scan::Status::kIncomplete) return {kIncomplete};
    if (scan.status == Scan::Status::kTooDeep) return {kTooDeep};
    if (scan.status != Scan::Status::kComplete) continue;
    if (Contains(scan.copy, R"("ph":")")) return {kSkipped, brace, {}, &kSkippedEvent};
    brace = scan.end - 1;
  }
  return {is_last ? kLost : kIncomplete};
}

}  // namespace

Repair RepairEvent(std::string_view text, size_t at, bool is_last) {
  if (text[at] != '{') return SkipToNextEvent(text, at, is_last);
  Scan scan = ScanValue(text, at);
  switch (scan.status) {
    case Scan::Status::kComplete: {
      const Fault* fault = scan.mended_value ? &kRepairedValue : nullptr;
      return {kEvent, scan.end, std::move(scan.copy), scan.mended_text ? &kRepairedText : fault};
    }
    case Scan::Status::kIncomplete:
      return {kIncomplete};
    case Scan::Status::kTooDeep:
      return {kTooDeep};
    case Scan::Status::kBroken:
      break;
  }

  const std::string_view window = text.substr(at, kLongestKinetoEvent);
  if (HasKinetoLayout(window)) {
    const size_t next = FindOpeningLine(window);
    const bool reaches_end = next == kNowhere && window.size() < kLongestKinetoEvent;
    if (reaches_end && !is_last) return {kIncomplete};
    if (std::optional<Repair> repair =
            RepairByKinetoLayout(window.substr(0, next), next != kNowhere)) {
      repair->end += at;
      return *std::move(repair);
    }
    if (reaches_end) return {kIncomplete};
  }
  return SkipToNextEvent(text, at, is_last);
}

}  // namespace oplens::chrome
