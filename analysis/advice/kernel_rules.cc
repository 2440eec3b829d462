// The rules on what the kernels make of the hardware.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/source/places.h"
#include "analysis/text/display.h"
#include "analysis/text/short_name.h"

namespace oplens {
namespace {

// All but the message. Null if the suspects could lose too little of their own time.
std::optional<Finding> FindingOfSuspects(const Inquiry& inquiry, const Suspects& suspects,
                                         double threshold,
                                         Piece::Role role = Piece::Role::kDevice) {
  const Profile& profile = inquiry.profile;
  const CallSurvey& survey = inquiry.Calls();
  if (survey.device_step_time <= 0 ||
      100 * suspects.total().at_stake < threshold * survey.device_step_time)
    return std::nullopt;
  std::vector<double> factors(profile.call_sites.size(), -1);
  const Prediction prediction = inquiry.Job().Predict([&](const Piece& piece) {
    if (piece.role != role || !profile.sites[piece.site].on_accelerator ||
        inquiry.scope.segments[piece.segment] == 0)
      return 1.0;
    double& factor = factors[piece.site];
    if (factor >= 0) return factor;
    const CallPlace place = PlaceOfCall(
        profile, role == Piece::Role::kDevice ? profile.call_sites[piece.site] : piece.site);
    const double stake = suspects.StakeAt(place);
    return factor =
               stake > 0
                   ? std::max(1 - stake / static_cast<double>(survey.time_of_place.at(place)), 0.0)
                   : 1;
  });
  return Finding{
      .value = prediction.percent(),
      .at_stake = prediction.saving(),
      .location = profile.sites[suspects.Worst().site].stack,
      .evidence = inquiry.Evidence("roofline"),
      .step_time = prediction.recorded,
      .urgency = prediction.percent() > kWarningSaving ? Urgency::kWarning : Urgency::kInfo};
}

// "aten::mm on [[8,4],[4,2]] at model.py:48 (forward)".
std::string CallInProse(const Profile& profile, const Suspects::Group& group) {
  constexpr int kWidestShapes = 60;
  const Site& site = profile.sites[group.site];
  const std::string shapes = ElideEnd(Printable(TensorShapes(profile, site)), kWidestShapes);
  return fmt::format("{}{}{}{}", NameInProse(profile, site.op_type), shapes.empty() ? "" : " on ",
                     shapes, AtPlace(profile, site.stack));
}

std::string ShareInProse(const Suspects::Group& group) {
  return FormatValue(100 * group.floor_ns / static_cast<double>(group.time), Unit::kShareOfPeak);
}

int64_t CallsPerStep(const Inquiry& inquiry, const Suspects& suspects) {
  return std::max<int64_t>(suspects.total().calls / inquiry.Calls().device_steps, 1);
}

Findings WithSaving(const Inquiry& inquiry, Finding finding) {
  const StepTimes total = TotalOfRanks(inquiry.ranks);
  finding.message += finding.value >= 1 ? fmt::format(" Mending them all {}.", finding.Saves())
                                        : " As things are, that would save next to nothing.";
  if (2 * total.idle() > total.length())
    finding.message += " The device is idle for most of the step, so mend that first.";
  finding.message += inquiry.ReplayCaveat();
  return {std::move(finding)};
}

// A sentence, after a space, if Nsight Compute can say why the calls' longest kernel is slow.
std::string NsightComputeHint(const Profile& profile, const Site& call) {
  const bool runs_cuda = std::ranges::any_of(profile.sites, [&](const Site& site) {
    return site.call == Call::kLaunchesKernel && profile.strings[site.node].starts_with("cu");
  });
  const std::string pattern = KernelPattern(profile.strings[call.node]);
  if (!runs_cuda || pattern.empty()) return "";
  return fmt::format(
      " To see why it is slow, profile its kernel once for each grid: ncu --set full "
      "--kernel-name-base demangled -k 'regex:{}' --filter-mode per-launch-config -c 1 COMMAND",
      pattern);
}

}  // namespace

Findings FindCallsBelowRoof(const Inquiry& inquiry, double threshold) {
  const Suspects& suspects = inquiry.Calls().below_roof;
  std::optional<Finding> finding = FindingOfSuspects(inquiry, suspects, threshold);
  if (!finding) return {};
  const SiteId worst = suspects.Worst().site;
  const bool is_compiled =
      TritonFamily(inquiry.profile.strings[inquiry.profile.sites[worst].op_type]) !=
      Category::kOther;
  finding->message = fmt::format(
      "{} reaches {} of its roof, the worst of {} a step under 30%. Try another layout, size or "
      "backend{}.",
      CallInProse(inquiry.profile, suspects.Worst()), ShareInProse(suspects.Worst()),
      CountOf(static_cast<uint64_t>(CallsPerStep(inquiry, suspects)), "long call"),
      is_compiled ? "" : ", or fuse it with torch.compile");
  Findings findings = WithSaving(inquiry, *std::move(finding));
  if (findings.front().value >= 1 &&
      inquiry.Calls().full_precision.StakeAt(PlaceOfCall(inquiry.profile, worst)) == 0)
    findings.front().message += NsightComputeHint(inquiry.profile, inquiry.profile.sites[worst]);
  return findings;
}

Findings FindFullPrecision(const Inquiry& inquiry, double threshold) {
  const Suspects& suspects = inquiry.Calls().full_precision;
  std::optional<Finding> finding = FindingOfSuspects(inquiry, suspects, threshold);
  if (!finding) return {};
  const Suspects::Group& worst = suspects.Worst();
  const Site& site = inquiry.profile.sites[worst.site];
  const auto faster = static_cast<ElementType>(worst.detail);
  const std::string remedy =
      faster != ElementType::kTFloat32
          ? fmt::format("use torch.autocast with {}", Spec(faster).name)
      : inquiry.profile.WorkloadOf(site).family == Category::kConv
          ? "set torch.backends.cudnn.allow_tf32 = True, or use torch.autocast"
          : "call torch.set_float32_matmul_precision('high'), or use torch.autocast";
  finding->message = fmt::format(
      "{} runs in float32, the worst of {} a step that leave the tensor cores unused. If the "
      "model can bear less precision, {}.",
      CallInProse(inquiry.profile, worst),
      CountOf(static_cast<uint64_t>(CallsPerStep(inquiry, suspects)), "call"), remedy);
  finding->evidence.filter = WithTerm(finding->evidence.filter, "category:gemm|conv");
  return WithSaving(inquiry, *std::move(finding));
}

Findings FindUnalignedProducts(const Inquiry& inquiry, double threshold) {
  const Suspects& suspects = inquiry.Calls().unaligned;
  std::optional<Finding> finding = FindingOfSuspects(inquiry, suspects, threshold);
  if (!finding) return {};
  const Suspects::Group& worst = suspects.Worst();
  finding->message = fmt::format(
      "{} reaches {} of its roof, and its size {} is no multiple of 8, which can keep it off the "
      "fastest kernels. Pad it to {}.",
      CallInProse(inquiry.profile, worst), ShareInProse(worst), worst.detail,
      (worst.detail / 8 + 1) * 8);
  finding->evidence.filter = WithTerm(finding->evidence.filter, "category:gemm");
  return WithSaving(inquiry, *std::move(finding));
}

Findings FindSmallCollectives(const Inquiry& inquiry, double threshold) {
  constexpr int64_t kFewestPerStep = 20;
  const Suspects& suspects = inquiry.Calls().small_collectives;
  if (suspects.total().calls == 0 || CallsPerStep(inquiry, suspects) < kFewestPerStep) return {};
  std::optional<Finding> finding =
      FindingOfSuspects(inquiry, suspects, threshold, Piece::Role::kTransfer);
  if (!finding || finding->value < threshold) return {};
  finding->message = fmt::format(
      "{} collectives a step move under 1 MB each, so their time is mostly latency. The worst is "
      "{}, with {}. Join their tensors into fewer calls.",
      FormatCount(CallsPerStep(inquiry, suspects)), CallInProse(inquiry.profile, suspects.Worst()),
      FormatBytes(suspects.Worst().detail));
  finding->evidence = inquiry.Evidence("collectives");
  return WithSaving(inquiry, *std::move(finding));
}

}  // namespace oplens
