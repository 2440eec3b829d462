// What a rule is given, and what it finds.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/advice/call_survey.h"
#include "analysis/advice/path_sample.h"
#include "analysis/advice/rank_job.h"
#include "analysis/measures/ranks/straggler.h"
#include "analysis/measures/replay/experiment.h"
#include "analysis/measures/steps/step_kinds.h"
#include "analysis/query/analyzer.h"

namespace oplens {

enum class Urgency : uint8_t { kInfo, kWarning, kSevere };
inline constexpr std::array<std::string_view, 3> kUrgencyNames = {"info", "warning", "severe"};

// How a finding bears on an idle device.
enum class Standing : uint8_t { kAlone, kSymptom, kCause };

// In percent of the step, or of the peak of memory. A known fix that saves less is only a hint.
inline constexpr double kWarningSaving = 10;

struct Finding {
  std::optional<double> value = {};    // A percentage.
  std::optional<Nanos> at_stake = {};  // Per step.
  std::optional<int64_t> rank = {};
  std::vector<int64_t> other_ranks = {};  // Those that it is about too.
  StackId location = kNoStack;
  std::vector<StackId> other_locations = {};  // Those that its message names too.
  std::string message = {};
  bool names_rank = false;  // In the message.
  Query evidence = {};
  std::optional<Nanos> critical = {};  // Per step, of a hotspot.
  Nanos step_time = 0;  // What is at stake cannot exceed it. 0 stands for the mean of all ranks.

  bool ends_job = false;   // Now or in the end, so that no time at stake matters as much.
  bool slows_all = false;  // It makes all work slower, so the other findings' figures are off.
  bool is_hang = false;
  bool is_start_up = false;  // It is paid once, so any other problem matters more.
  bool is_unproven = false;  // What was recorded cannot tell, so it is only a hint.

  // These come from the rule's entry, though a rule may raise the urgency itself.
  std::string_view rule = {};
  std::optional<double> threshold = {};
  Urgency urgency = Urgency::kInfo;
  bool is_doubt = false;
  Standing standing = Standing::kAlone;
  StepKind step_kind = StepKind::kUnnamed;  // Named only where the kinds were judged apart.
  double weight = 1;            // How many steps its kind has, for each of the main kind.
  std::string ranks_text = {};  // Such as "0-7", where it stands for all of its rule's.

  enum class Priority : uint8_t { kUsual, kDoubt, kHang };
  Priority priority() const {
    return is_hang ? Priority::kHang : is_doubt ? Priority::kDoubt : Priority::kUsual;
  }

  // For time on the host that a busy device may hide. Call it once there is a message.
  void MayBeHidden();

  // "2.00 ms a step (20%)".
  std::string Amount() const;
  // "saves about 2.0 ms a step (20%)".
  std::string Saves() const { return SavesAbout(at_stake.value_or(0), value.value_or(0)); }
  std::string_view urgency_name() const { return kUrgencyNames.at(static_cast<size_t>(urgency)); }
};
using Findings = std::vector<Finding>;

class PatternSurvey;

// The selected steps of a run that are steady, gathered once for all the rules.
struct Inquiry {
  // With a `only_kind`, it has only the steps of that kind.
  Inquiry(Analyzer& of_run, const Query& given, const Work& allowed,
          std::optional<StepKind> only_kind = {});
  Inquiry(const Inquiry&) = delete;  // Its jobs point into its ranks.
  Inquiry& operator=(const Inquiry&) = delete;

  // That of the kind with the most time.
  const Inquiry& Main() const { return by_kind.empty() ? *this : *by_kind.front(); }

  // A finding on a rank's job, in which `at_stake` of each `step` is lost at `stack`. `terms`
  // select the samples that show it.
  Finding JobFinding(const RankJob& job, Nanos at_stake, Nanos step, StackId stack,
                     std::string_view terms) const;
  // Null unless the rank has a light log.
  const RankJob* LoggedJobOf(std::optional<int64_t> rank) const;

  // A query for `view` that selects these steps, of `rank` alone if there are several.
  Query Evidence(std::string_view view, std::optional<int64_t> rank = {}) const;
  // A query for `lp` or `steps` of the whole job, with those terms.
  Query InJob(std::string_view view, std::string_view terms, std::optional<int64_t> rank) const;
  Query StepsByDevice(std::optional<int64_t> rank) const;
  // The same for the first rows of `lp`, with `terms` added to the filter.
  Query Listing(std::vector<Dimension> by, std::string_view terms,
                std::optional<int64_t> rank) const;

  // By line too, where there are lines.
  std::vector<Dimension> ByLineAnd(Dimension dimension) const;

  // The `whatif` that removes what `terms` select in these steps.
  Query Removal(std::string_view terms) const;
  // A sentence on what the replay lacks, after a space; empty if it lacks nothing.
  std::string ReplayCaveat() const;

  // It is made on first use.
  const Replay& Job() const {
    if (!everything) everything.emplace(analyzer, Evidence("whatif"), work);
    return everything->replay(work);
  }

  // Likewise.
  const RankStudy& Study() const;

  // Likewise.
  const PathSample& Path() const;

  // Likewise.
  const CallSurvey& Calls() const;

  // Likewise.
  const PatternSurvey& Patterns() const;

  Analyzer& analyzer;
  const Profile& profile;
  Query asked;
  Query query;            // It leaves out what is not judged,
  std::string set_aside;  // by these terms.
  const Work& work;
  Scope scope;
  std::vector<RankSteps> ranks;
  std::vector<KindSteps> kinds;
  std::vector<std::unique_ptr<Inquiry>> by_kind;  // For each of those, if they are several.
  std::vector<RankJob> jobs;
  mutable std::optional<Experiment> everything;
  mutable std::optional<RankStudy> study;
  mutable std::optional<PathSample> path;
  mutable std::optional<CallSurvey> calls;
  mutable std::shared_ptr<const PatternSurvey> patterns;
};

}  // namespace oplens
