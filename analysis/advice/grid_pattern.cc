// The pattern of a long kernel with too few blocks to fill its device.
#include <fmt/format.h>
#include <re2/re2.h>

#include "analysis/advice/pattern.h"
#include "analysis/measures/summary/call_sums.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/source/places.h"

namespace oplens::patterns {
namespace {

struct GridSize {
  int64_t blocks = 0;  // These two are 0 if unknown.
  int64_t processors = 0;

  bool is_small() const { return blocks > 0 && 4 * blocks <= 3 * processors; }
};

// A library sizes its products' grids with care, and a kernel that waits needs no more blocks.
bool IsSmallByDesign(std::string_view name) {
  static const RE2 kByDesign(
      R"((?i)nvjet|xmma|cutlass|cublas|cudnn|cijk_|deep_gemm|marlin|triton_tem|gemv)"
      R"(|^(ampere|turing|volta|maxwell)_)"
      R"(|spin_?kernel|sleep|wait|barrier|deep_ep|nvshmem|all_?(reduce|gather)|cross_device)");
  return RE2::PartialMatch(name, kByDesign);
}

GridSize GridSizeOf(const Profile& profile, FileId file, const Site& site) {
  // No side of a small grid has more digits.
  static const RE2 kSides(R"(\D*(\d{1,4})\D+(\d{1,4})\D+(\d{1,4})\D*)");
  const std::vector<DeviceModel>& models = profile.files[file].device_models;
  const auto model = std::ranges::find(models, profile.strings[site.device], &DeviceModel::device);
  int64_t x = 0;
  int64_t y = 0;
  int64_t z = 0;
  if (site.kind != Kind::kKernel || model == models.end() ||
      !RE2::FullMatch(profile.strings[profile.WorkloadOf(site).grid], kSides, &x, &y, &z))
    return {};
  return {x * y * z, std::min<int64_t>(model->processors, INT32_MAX)};
}

// Other kernels could use the processors that it leaves.
bool RunsAlone(const Profile& profile, const LaunchedWork& file, const Task& task) {
  Nanos shared = 0;
  for (const std::vector<Task>& stream : file.streams) {
    if (profile.sites[stream.front().site].device != profile.sites[task.site].device) continue;
    auto other = std::ranges::partition_point(
        stream, [&](const Task& each) { return each.span.end <= task.span.start; });
    for (; other != stream.end() && other->span.start < task.span.end; ++other) {
      if (other->id != task.id && profile.sites[other->site].kind != Kind::kMemcpy)
        shared += std::max<Nanos>(other->span.Within(task.span).length(), 0);
    }
  }
  return shared < task.span.length() / 10;
}

}  // namespace

Proposal ProposeMoreBlocks(Search& search) {
  const Profile& profile = search.profile;
  Proposal proposal;
  TimeByPlace unused;
  absl::flat_hash_map<SiteId, GridSize> grids;
  for (const LaunchedWork& file : search.files) {
    const SiteTest is_small(profile, [&](const Site& site) {
      return GridSizeOf(profile, file.file, site).is_small() && site.phase != Phase::kOptimizer &&
             !IsSmallByDesign(profile.strings[site.node]);
    });
    for (const std::vector<Task>& stream : file.streams) {
      for (const Task& task : stream) {
        if (task.span.length() <= kLongCall || !is_small(task.site) ||
            search.taken.contains(task.id) || !RunsAlone(profile, file, task))
          continue;
        const auto [grid, is_new] = grids.try_emplace(task.site);
        if (is_new) grid->second = GridSizeOf(profile, file.file, profile.sites[task.site]);
        const auto [blocks, processors] = grid->second;
        proposal.Scale(task.id, task.span,
                       static_cast<double>(blocks) / static_cast<double>(processors));
        if (search.Measures(task.segment))
          unused.Add(profile, task.site, task.span.length() / processors * (processors - blocks));
      }
    }
  }
  if (unused.empty()) return {};

  const SiteId worst = unused.Worst(1).front().site;
  proposal.explain = [&search, worst, grid = grids.at(worst),
                      count = unused.Total().count](Finding& finding) {
    const Site& site = search.profile.sites[worst];
    finding.location = site.stack;
    finding.message = fmt::format(
        "Filling the device {} at the most. {}{} runs alone with {} on {} SMs{}. Launch more "
        "blocks, or use a larger batch.",
        finding.Saves(), NameInProse(search.profile, site.node),
        AtPlace(search.profile, site.stack), CountOf(grid.blocks, "block"), grid.processors,
        search.PerStep(count) > 1 ? fmt::format(", the worst of {} such kernels a step",
                                                FormatCount(search.PerStep(count)))
                                  : "");
    finding.evidence = search.inquiry.Listing(
        {Dimension::kExec}, ExactTerm(Field::kNode, TextOrNull(search.profile.strings[site.node])),
        {});
    finding.evidence.sort = {"device_ns", true};
  };
  return proposal;
}

}  // namespace oplens::patterns
