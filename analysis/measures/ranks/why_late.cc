#include "analysis/measures/ranks/why_late.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/query/source/places.h"
#include "analysis/text/decimal.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// By site, for one step of one party.
struct MeanWork {
  double time = 0;
  double pieces = 0;
};
using MeanWorks = std::map<SiteId, MeanWork>;

MeanWorks MeanWorkOf(const PartyWork& work, const PartyList& parties) {
  int64_t steps = 0;
  std::map<SiteId, PartyWork::SiteWork> sums;
  for (const Party party : parties) {
    steps += work.StepsOf(party);
    for (const auto& [site, own] : work.SitesOf(party)) {
      sums[site].time += own.time;
      sums[site].pieces += own.pieces;
    }
  }
  MeanWorks means;
  const auto count = static_cast<double>(std::max<int64_t>(steps, 1));
  for (const auto& [site, sum] : sums)
    means[site] = {static_cast<double>(sum.time) / count, static_cast<double>(sum.pieces) / count};
  return means;
}

// For each key: its time, and its costliest site.
struct KeyWork {
  double time = 0;
  double most = -1;
  SiteId site = kNoSite;
};

std::vector<KeyWork> ByKey(const PartyWork& work, const MeanWorks& means) {
  std::vector<KeyWork> keys(work.key_count());
  for (const auto& [site, mean] : means) {
    KeyWork& key = keys[work.KeyOf(site)];
    key.time += mean.time;
    if (mean.time > key.most) std::tie(key.most, key.site) = std::pair(mean.time, site);
  }
  return keys;
}

// Of its largest tensor.
double ElementsOf(std::string_view shapes) {
  static const RE2 kTensor(R"(\[([\d,]+)\])");
  re2::StringPiece rest(shapes);
  double most = 0;
  for (std::string sizes; RE2::FindAndConsume(&rest, kTensor, &sizes);) {
    double elements = 1;
    for (const std::string_view size : Split(sizes, ','))
      elements *= static_cast<double>(ParseInteger(size).value_or(0));
    most = std::max(most, elements);
  }
  return most;
}

// The op with the most extra time, of those whose inputs are much larger than on the other parties.
std::string LargerShapes(const Profile& profile, const PartyWork& work,
                         const std::vector<Excess>& excesses, const std::vector<KeyWork>& others,
                         std::string_view whose) {
  constexpr double kMuchLarger = 1.2;
  constexpr int kWidestShapes = 40;
  // A wait for input is not longer because of what the ops beside it are given.
  if (profile.sites[excesses.front().site].phase == Phase::kInput) return "";
  const Frame& main = profile.Location(profile.sites[excesses.front().site]);
  for (const Excess& excess : excesses) {
    const Site& own = profile.sites[excess.site];
    const SiteId other = others[work.KeyOf(excess.site)].site;
    const Frame& line = profile.Location(own);
    // An op elsewhere in the program says nothing of this one's input.
    const bool is_near =
        &excess == excesses.data() ||
        (main.file != kNoString && line.file == main.file && line.function == main.function);
    if (other == kNoSite || !is_near) continue;
    const double usual = ElementsOf(profile.strings[profile.sites[other].shapes]);
    const double ratio = usual > 0 ? ElementsOf(profile.strings[own.shapes]) / usual : 0;
    if (ratio < kMuchLarger) continue;
    const auto shapes = [&](const Site& site) {
      return ElideEnd(Printable(TensorShapes(profile, site)), kWidestShapes);
    };
    return fmt::format(" {} input to {} is {:.{}f} times as large: {} against {}.", whose,
                       NameInProse(profile, own.op_type), ratio, ratio < 10 ? 1 : 0, shapes(own),
                       shapes(profile.sites[other]));
  }
  return "";
}

// How many times as long the same work takes them, if nearly all of one side's does, and that
// explains the lead.
std::optional<double> EvenSlowdown(const Profile& profile, const MeanWorks& own,
                                   const MeanWorks& others, bool on_device, Nanos lead) {
  std::map<std::tuple<StringId, StringId, StackId>, std::array<MeanWork, 2>> alike;
  for (size_t side = 0; side < 2; ++side) {
    for (const auto& [id, mean] : side == 0 ? own : others) {
      const Site& site = profile.sites[id];
      if (site.on_accelerator != on_device || site.phase == Phase::kInput) continue;
      MeanWork& sum = alike[{site.node, site.shapes, site.stack}].at(side);
      sum = {sum.time + mean.time, sum.pieces + mean.pieces};
    }
  }
  constexpr double kSlower = 1.1;
  constexpr double kSameCount = 0.1;
  constexpr double kMost = 0.7;
  constexpr size_t kFewestOps = 3;
  std::array<double, 2> slowed = {};
  std::array<double, 2> all = {};
  size_t ops = 0;
  for (const auto& [key, both] : alike) {
    const bool is_slowed = both[0].time > kSlower * both[1].time &&
                           std::abs(both[0].pieces - both[1].pieces) <= kSameCount * both[1].pieces;
    ops += is_slowed ? 1 : 0;
    for (size_t side = 0; side < 2; ++side) {
      all.at(side) += both.at(side).time;
      slowed.at(side) += is_slowed ? both.at(side).time : 0;
    }
  }
  const double extra = slowed[0] - slowed[1];
  const bool is_even =
      ops >= kFewestOps && slowed[1] > kMost * all[1] && extra > kMost * (all[0] - all[1]);
  return is_even && 3 * extra > static_cast<double>(lead) ? std::optional(slowed[0] / slowed[1])
                                                          : std::nullopt;
}

std::string ExcessInProse(const Profile& profile, const Excess& excess, std::string_view who) {
  const Site& site = profile.sites[excess.site];
  const bool is_outside = IsOutsideOps(site);
  std::string text =
      fmt::format("{} {} longer {}", who, FormatTime(excess.extra()), TimeIn(profile, site));
  if (site.kind != Kind::kAnnotation && !is_outside) return text + ".";
  if (!is_outside) text += ", in no op";
  return text + (profile.Has(Feature::kPythonFrames)
                     ? "."
                     : ". Record Python frames to see in which function.");
}

}  // namespace

std::string TimeIn(const Profile& profile, const Site& site) {
  return (IsOutsideOps(site) ? "outside any op" : "in " + NameInProse(profile, site.op_type)) +
         AtPlace(profile, site.stack);
}

Diagnosis WhyLate(const Profile& profile, const PartyWork& work, const PartyList& late,
                  const PartyList& others, Nanos lead) {
  const MeanWorks own_sites = MeanWorkOf(work, late);
  const MeanWorks other_sites = MeanWorkOf(work, others);
  const std::vector<KeyWork> own = ByKey(work, own_sites);
  const std::vector<KeyWork> usual = ByKey(work, other_sites);
  Diagnosis diagnosis;
  for (size_t key = 0; key < own.size(); ++key) {
    const Excess excess = {own[key].site, std::llround(own[key].time),
                           std::llround(usual[key].time)};
    if (excess.extra() > 0) diagnosis.excesses.push_back(excess);
  }
  std::ranges::sort(diagnosis.excesses, {},
                    [](const Excess& each) { return std::pair(-each.extra(), each.site); });
  diagnosis.text = "No one op or function explains that.";
  if (diagnosis.excesses.empty()) return diagnosis;

  const bool is_one = late.size() == 1;
  const Excess& largest = diagnosis.excesses.front();
  const std::string shapes =
      LargerShapes(profile, work, diagnosis.excesses, usual, is_one ? "Its" : "Their");
  diagnosis.names_op = largest.extra() >= lead / 4;
  if (diagnosis.names_op)
    diagnosis.text = ExcessInProse(profile, largest, is_one ? "It spends" : "They spend");
  diagnosis.text += shapes;

  const bool on_device = profile.sites[largest.site].on_accelerator;
  const std::optional<double> slowdown =
      EvenSlowdown(profile, own_sites, other_sites, on_device, lead);
  if (!slowdown || !shapes.empty()) return diagnosis;
  diagnosis.names_op = false;
  const std::string_view ops = on_device ? "kernels" : "ops";
  const std::string longer =
      fmt::format("take {} {:.1f} times as long", is_one ? "it" : "them", *slowdown);
  diagnosis.text =
      profile.Has(Feature::kShapes)
          ? fmt::format("The same {} on the same shapes {}, so suspect {}.", ops, longer,
                        on_device ? "the device: its clock, its heat, or another process on it"
                                  : "the host: its cores may be shared")
          : fmt::format("The same {} {}. Record shapes to tell larger inputs from a slow {}.", ops,
                        longer, on_device ? "device" : "host");
  return diagnosis;
}

}  // namespace oplens
