#include "src/import/chrome/json/members.h"

#include <re2/re2.h>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/json/lenient_scan.h"

namespace oplens::chrome {
namespace {

using Status = Scan::Status;

struct Member {
  Status status = Status::kComplete;
  std::string key = {};  // With its quotes.
  size_t value_at = 0;
};

Member ScanKey(std::string_view text, size_t at) {
  if (text[at] != '"') return {Status::kBroken};
  Scan key = ScanValue(text, at);
  const size_t colon = SkipSpace(text, key.end);
  const size_t value_at = SkipSpace(text, std::min(colon + 1, text.size()));
  if (value_at == text.size()) return {Status::kIncomplete};
  return {text[colon] == ':' ? Status::kComplete : Status::kBroken, std::move(key.copy), value_at};
}

// A value is sound only if a comma or the closing brace follows it.
Scan ScanMemberValue(std::string_view text, size_t at) {
  Scan value = ScanValue(text, at);
  const size_t next = SkipSpace(text, value.end);
  if (value.status == Status::kComplete && next < text.size() && text[next] != ',' &&
      text[next] != '}') {
    value.status = Status::kBroken;
  }
  return value;
}

std::string_view Unquoted(std::string_view value) {
  return value.size() >= 2 && value.starts_with('"') ? value.substr(1, value.size() - 2) : value;
}

// `object` may be broken further on. Only its own "rank" counts, not that of an object inside it.
std::optional<int64_t> FindRank(std::string_view object) {
  for (size_t at = 1; (at = SkipSpaceAndCommas(object, at)) < object.size() && object[at] != '}';) {
    const Member member = ScanKey(object, at);
    const Scan value = ScanMemberValue(object, member.value_at);
    if (member.status != Status::kComplete || value.status != Status::kComplete) {
      static const RE2 kRank(R"("rank"\s*:\s*(\d+)\s*[,}])", RE2::Latin1);
      constexpr size_t kReach = 1 << 16;
      int64_t rank = 0;
      return RE2::PartialMatch(object.substr(at, kReach), kRank, &rank) ? std::optional(rank)
                                                                        : std::nullopt;
    }
    if (member.key == R"("rank")") return ParseInteger(Unquoted(value.copy));
    at = value.end;
  }
  return std::nullopt;
}

void Keep(std::string_view text, const Member& member, const Scan& value, Members& members) {
  const std::string_view key = Unquoted(member.key);
  members.has_kineto_mark |= IsAnyOf(key, {"schemaVersion", "distributedInfo"});
  members.has_clang_mark |= key == "beginningOfTime";
  if (key == "distributedInfo" && text[member.value_at] == '{') {
    members.rank = FindRank(text.substr(member.value_at));
  } else if (key == "baseTimeNanoseconds" && value.status == Status::kComplete) {
    members.base_time = ParseScaled(Unquoted(value.copy), 0).value_or(0);
  }
}

// After a broken member, nothing tells where the next starts, so look for those needed by name.
std::optional<size_t> FindNeededMember(std::string_view text, size_t from) {
  static const RE2 kNeeded(
      R"re("(?:traceEvents|distributedInfo|baseTimeNanoseconds|schemaVersion)"\s*:)re",
      RE2::Latin1);
  re2::StringPiece match;
  if (!kNeeded.Match(text, from, text.size(), RE2::UNANCHORED, &match, 1)) return std::nullopt;
  return static_cast<size_t>(match.data() - text.data());
}

}  // namespace

MemberScan ScanMembers(std::string_view text, uint64_t offset, bool seeks_events, Members& members,
                       FaultLog& faults) {
  using enum MemberScan::Stop;
  for (size_t at = 0; (at = SkipSpaceAndCommas(text, at)) < text.size();) {
    if (text[at] == '}') return {kClosed, at + 1};
    const Member member = ScanKey(text, at);
    Status status = member.status;
    if (status == Status::kComplete) {
      if (seeks_events && member.key == R"("traceEvents")" && text[member.value_at] == '[') {
        return {kEvents, member.value_at + 1};
      }
      const Scan value = ScanMemberValue(text, member.value_at);
      Keep(text, member, value, members);
      status = value.status;
      if (status == Status::kComplete) at = value.end;
    }
    if (status == Status::kComplete) continue;
    if (status == Status::kIncomplete) break;

    faults.Add(kSkippedMember, offset + at);
    const std::optional<size_t> next = FindNeededMember(text, at + 1);
    if (!next && !seeks_events && Trim(text).ends_with('}')) return {kClosed, text.size()};
    at = next.value_or(text.size());
  }
  return {kIncomplete};
}

}  // namespace oplens::chrome
