// The rules that say how far the trace itself can be trusted.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/advice/coverage.h"
#include "analysis/advice/rules.h"
#include "analysis/model/link/settle.h"

#include "analysis/text/strings.h"

namespace oplens {
namespace {

// What is wrong with one rank's trace. A file that could not be read has no rank.
struct Doubts {
  std::vector<const Notice*> notices;
  std::vector<std::string> sentences;
};
using DoubtsByRank = std::map<std::optional<int64_t>, Doubts>;

void AddWarningsOfSelectedFiles(const Inquiry& inquiry, DoubtsByRank& doubts) {
  const Profile& profile = inquiry.profile;
  struct FileChoice {
    std::optional<int64_t> rank;
    bool is_selected = false;
  };
  std::map<std::string_view, FileChoice> files;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    FileChoice& file = files[profile.strings[profile.files[profile.segments[id].file].path]];
    file = {profile.RankOf(id), file.is_selected || inquiry.scope.segments[id] != 0};
  }

  for (const Notice& notice : profile.notices) {
    if (notice.severity == Severity::kNote || notice.counter == kLinesFrom) continue;
    if (notice.counter == kMissingRanks) {
      doubts[std::nullopt].sentences.push_back(Capitalised(notice.message) + ".");
      continue;
    }
    const FileChoice file = files.try_emplace(notice.path, FileChoice{{}, true}).first->second;
    if (file.is_selected) doubts[file.rank].notices.push_back(&notice);
  }
}

// Empty if every step is complete.
std::string DescribeIncompleteSteps(const RankSteps& rank) {
  std::vector<int64_t> numbers;
  StepTimes sum;
  for (const Step& step : rank.steps) {
    if (!step.times.is_incomplete()) continue;
    numbers.push_back(step.number);
    sum.AddIfComparable(step.times);
  }
  if (numbers.empty()) return "";
  const bool is_one = numbers.size() == 1;
  return fmt::format(
      "Device work is missing from step{} {}, or another process used the device: for {:.0f}% of "
      "{} nothing ran, though work was queued or the host waited for it. That time is not called "
      "idle. Record from an earlier step, with the device to yourself, and if you use graphs then "
      "once without them.",
      is_one ? "" : "s", RangesText(numbers), Percent(sum[StepFigure::kUnexplained], sum.length()),
      is_one ? "it" : "them");
}

std::string DescribeNotices(const std::vector<const Notice*>& notices, const Notice& worst) {
  std::string text =
      fmt::format("The trace was repaired or is incomplete, so totals {} lower bounds. {}: {}",
                  worst.severity == Severity::kDataLost ? "are" : "may be", BaseName(worst.path),
                  worst.message);
  if (notices.size() > 1)
    text += fmt::format(" (and {})", CountOf(notices.size() - 1, "other notice"));
  return text.ends_with('.') || text.ends_with('?') ? text : text + ".";
}

}  // namespace

Findings FindDamage(const Inquiry& inquiry, double /*threshold*/) {
  DoubtsByRank doubts;
  AddWarningsOfSelectedFiles(inquiry, doubts);
  if (!CanJudgeSteps(inquiry.profile)) {
    doubts[std::nullopt].sentences.emplace_back(
        "No rule about a step could run, since the trace has no kernels, no collectives and no ops "
        "of a model. So oplens cannot say whether the job has a problem. Record it with oplens "
        "record, or with its framework's own profiler.");
  }
  std::set<std::optional<int64_t>> incomplete;
  for (const RankSteps& rank : inquiry.ranks) {
    std::string sentence = DescribeIncompleteSteps(rank);
    if (sentence.empty()) continue;
    doubts[rank.rank].sentences.push_back(std::move(sentence));
    incomplete.insert(rank.rank);
  }

  Findings findings;
  for (auto& [rank, doubt] : doubts) {
    Finding& finding = findings.emplace_back(
        Finding{.rank = rank,
                .evidence = incomplete.contains(rank) ? inquiry.Evidence("steps", rank)
                                                      : inquiry.Evidence("info")});
    if (!doubt.notices.empty()) {
      const Notice& worst = *std::ranges::max(doubt.notices, {}, &Notice::severity);
      if (worst.severity == Severity::kDataLost) finding.urgency = Urgency::kSevere;
      doubt.sentences.push_back(DescribeNotices(doubt.notices, worst));
    }
    finding.message = Join(doubt.sentences, " ");
  }
  if (inquiry.ranks.size() > 1 && inquiry.Main().Study().BlindTime() > 0) {
    findings.push_back({.message = inquiry.Main().Study().DescribeBlindTime(),
                        .names_rank = true,
                        .evidence = inquiry.Evidence("ranks")});
  }
  return findings;
}

}  // namespace oplens
