#include "analysis/measures/diff/comparison.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "analysis/base/error.h"
#include "analysis/measures/job/job_steps.h"

namespace oplens {
namespace {

// Each field's number or text. Ids would not do, since each profile has its own.
using JoinKey = std::vector<std::pair<std::optional<int64_t>, std::string_view>>;

JoinKey JoinKeyOf(const Profile& profile, SiteInSegment where, const std::vector<Field>& fields) {
  JoinKey key;
  key.reserve(fields.size());
  for (const Field field : fields) {
    const std::optional<int64_t> id = Spec(field).id(profile, where);
    if (Spec(field).is_number()) {
      key.emplace_back(id, "");
    } else {
      key.emplace_back(std::nullopt,
                       profile.strings[static_cast<StringId>(id.value_or(kNoString))]);
    }
  }
  return key;
}

std::vector<Field> KeyFieldsOf(const std::vector<Dimension>& by) {
  std::vector<Field> fields;
  for (const Dimension dimension : by) {
    for (const Field field : Spec(dimension).fields) {
      if (std::ranges::count(fields, field) == 0) fields.push_back(field);
    }
  }
  return fields;
}

Analyzer& BaselineOf(const Analyzer& analyzer) {
  if (analyzer.baseline() != nullptr) return *analyzer.baseline();
  throw InputError("diff needs an earlier run to compare this one with. Type :diff PATH");
}

// An error says which side it is about.
auto OnSide(std::string_view side, const auto& compute) {
  try {
    return compute();
  } catch (const InputError& error) {
    throw InputError("{}: {}", side, error.what());
  }
}

ComparedRun GroupSide(std::string_view side, Analyzer& analyzer, const Query& query,
                      const KindChange& main, StepKind KindChange::* kind, const Work& work) {
  return OnSide(side, [&] {
    return ComparedRun(analyzer, query, DiffGrouping(query),
                       main.is_one_of_several ? std::optional(main.*kind) : std::nullopt, work);
  });
}

KindPairs PairKindsOf(Analyzer& before, Analyzer& after, const Query& query, const Work& work) {
  const Scope old_scope = OnSide("BEFORE", [&] { return before.Select(query, work).scope; });
  const Scope new_scope = OnSide("AFTER", [&] { return after.Select(query, work).scope; });
  return PairKinds(before.profile(), old_scope, after.profile(), new_scope);
}

GroupFigures FiguresOfGroup(const ComparedRun& run, uint32_t group, bool totals) {
  const int64_t steps = totals ? 1 : run.step_count;
  const Totals& sums = run.groups.totals[group];
  return {group, run.cost->of(sums) / steps, sums.execs / static_cast<double>(steps)};
}

}  // namespace

std::optional<double> GroupChange::delta_percent() const {
  if (before.op_ns == 0) return std::nullopt;
  return Percent(delta_ns(), before.op_ns);
}

std::optional<bool> GroupChange::within_noise() const {
  if (!standard_error) return std::nullopt;
  return !IsBeyondNoise(static_cast<double>(delta_ns()), *standard_error);
}

std::vector<Dimension> DiffGrouping(const Query& query) {
  if (!query.is_by_given) return {Dimension::kOp};
  if (query.by.front() == Dimension::kExec) {
    throw UsageError("--by: 'exec' is not for diff, since two runs share no execution. Try node");
  }
  return query.by;
}

Comparison::Comparison(Analyzer& analyzer, const Query& query, const Work& work)
    : by_(DiffGrouping(query)),
      fields_(KeyFieldsOf(by_)),
      kinds_(PairKindsOf(BaselineOf(analyzer), analyzer, query, work)),
      before_(GroupSide("BEFORE", BaselineOf(analyzer), query, kinds_.shared.front(),
                        &KindChange::before_kind, work)),
      after_(GroupSide("AFTER", analyzer, query, kinds_.shared.front(), &KindChange::after_kind,
                       work)) {
  Join(query.wants_totals(), work);
}

void Comparison::Join(bool totals, const Work& work) {
  std::map<JoinKey, GroupChange> joined;
  const auto add = [&](const ComparedRun& run, GroupFigures GroupChange::* side) {
    for (uint32_t group = 0; group < run.groups.size(); ++group) {
      work.ThrowIfCancelled();
      joined[JoinKeyOf(*run.profile, run.groups.origins[group], fields_)].*side =
          FiguresOfGroup(run, group, totals);
    }
  };
  add(before_, &GroupChange::before);
  add(after_, &GroupChange::after);

  changes_.reserve(joined.size());
  for (auto& [key, change] : joined) {
    change.standard_error = StandardErrorOf(change, totals);
    changes_.push_back(change);
  }
  std::ranges::stable_sort(changes_, std::greater(),
                           [](const GroupChange& change) { return std::abs(change.delta_ns()); });
}

std::optional<double> Comparison::StandardErrorOf(const GroupChange& change, bool totals) const {
  if (after_.profile->is_sampled) {
    const auto error = [totals](const ComparedRun& run, std::optional<uint32_t> group) {
      return SamplingError(group ? run.groups.totals[*group].op_ns : 0, run.sampling_period) /
             static_cast<double>(totals ? 1 : run.step_count);
    };
    return std::hypot(error(before_, change.before.group), error(after_, change.after.group));
  }
  // A row that is one step has no others to vary from.
  if (std::ranges::count(by_, Dimension::kStep) > 0) return std::nullopt;
  std::optional<double> error;
  const auto add = [&](const ComparedRun& run, std::optional<uint32_t> group) {
    if (!group || run.op_times[*group].count() < 2) return;
    const auto steps = static_cast<double>(totals ? run.step_count : 1);
    error = std::hypot(error.value_or(0), steps * run.op_times[*group].standard_error());
  };
  add(before_, change.before.group);
  add(after_, change.after.group);
  return error;
}

Comparison::Example Comparison::ExampleOf(const GroupChange& change) const {
  if (change.after.group) return {*after_.profile, after_.groups.RowOf(*change.after.group)};
  return {*before_.profile, before_.groups.RowOf(change.before.group.value_or(0))};
}

Value Comparison::KeyOf(const GroupChange& change, Field field) const {
  const Example example = ExampleOf(change);
  return Spec(field).ValueOf(example.profile, example.row.where);
}

}  // namespace oplens
