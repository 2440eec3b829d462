#include "ui/views/saving_line.h"

#include <fmt/format.h>

#include "analysis/measures/replay/limits.h"
#include "analysis/text/display.h"
#include "ui/views/detail_pane.h"

namespace oplens::ui {
namespace {

Line LineOfSavings(const Experiment& experiment, const Work& work) {
  constexpr double kTwiceAsFast = 0.5;
  if (!experiment.SelectedTime(work))
    return {{"It is in none of the steps that are replayed", kMuted}};
  const auto saving = [](const Prediction& prediction) {
    constexpr double kNextToNothing = 0.05;  // Percent.
    if (prediction.percent() < kNextToNothing) return std::string("saves nothing");
    return fmt::format("saves {} ({:.{}f}%)", FormatRoughTime(prediction.saving()),
                       prediction.percent(), prediction.percent() < 1 ? 1 : 0);
  };
  Line line;
  AddFact(line, "2x as fast", saving(experiment.Predict(kTwiceAsFast, work)));
  AddFact(line, "gone", saving(experiment.Predict(kGone, work)));
  if (!experiment.replay(work).doubt().empty())
    line.push_back({"  in doubt: W", {.color = Color::kWarning}});
  if (const Limits limits(experiment, kGone, 0, work); limits.total > 0)
    AddFact(line, "then", limits.InProse(1));
  return line;
}

}  // namespace

std::shared_ptr<const Experiment> SavingLine::Prepare(Analyzer& analyzer, const Query& query,
                                                      const Work& work) {
  const Profile& profile = analyzer.profile();
  const bool has_step = std::ranges::any_of(
      profile.segments, [](const Segment& each) { return each.step.has_value(); });
  return has_step && profile.files_to_come == 0 && !profile.is_sampled
             ? std::make_shared<const Experiment>(analyzer, query, work)
             : nullptr;
}

void SavingLine::Reset(std::shared_ptr<const Experiment> experiment) {
  experiment_ = std::move(experiment);
  lines_.clear();
  asked_.reset();
  ticket_ = {};
}

Line SavingLine::Of(const Environment& environment, size_t row, std::vector<Dimension> by,
                    SiteInSegment where, int width) {
  if (const auto known = lines_.find(row); known != lines_.end()) {
    Line line = known->second;
    constexpr size_t kEssentialRuns = 4;
    if (WidthOf(line) > width && line.size() >= kEssentialRuns + 2) line.resize(line.size() - 2);
    return line;
  }
  if (asked_ != row) {
    if (!asked_ && !replay_ticket_.pending()) {
      const auto build = [owner = environment.analyzer,
                          experiment = experiment_](const Work& work) -> Delivery {
        experiment->replay(work);
        return {};
      };
      replay_ticket_ = environment.side_worker.Submit(build, [](const std::string&) {});
    }
    asked_ = row;
    const auto job = [this, owner = environment.analyzer, experiment = experiment_, row,
                      keys = std::move(by), where](const Work& work) -> Delivery {
      experiment->replay(work);
      return [this, row, line = LineOfSavings(experiment->Narrowed(keys, where), work)] {
        lines_[row] = line;
      };
    };
    ticket_ = environment.side_worker.Submit(
        job, [this, row](const std::string& error) { lines_[row] = {{Printable(error), kMuted}}; });
  }
  return {{fmt::format("2x as fast {}", kEllipsis), kMuted}};
}

}  // namespace oplens::ui
