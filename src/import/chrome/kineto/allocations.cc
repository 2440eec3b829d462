#include "src/import/chrome/kineto/allocations.h"

#include <fmt/core.h>

#include "analysis/base/saturating.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"

namespace oplens::chrome {

Allocations::Allocations(Source& source, const Meanings& meanings, FileId file)
    : source_(source),
      meanings_(meanings),
      samples_(std::move(source.trace.samples), source.import.work),
      log_(source.import.builder, file) {}

bool Allocations::next_allocates() const {
  return samples_.next().change > 0 && samples_.next().address != RawSample::kAbsent;
}

const Allocations::SampleMeaning& Allocations::MeaningOfNext() {
  const auto index = static_cast<uint32_t>(samples_.next().label);
  const auto [entry, is_new] = of_label_.try_emplace(index);
  SampleMeaning& meaning = entry->second;
  if (!is_new) return meaning;

  const Label& label = source_.trace.labels[index];
  const std::string_view number = source_.Text(label, Part::kDevice);
  const bool is_host = IsAnyOf(source_.Text(label, Part::kDeviceType), {"0", ""});
  meaning.allocator =
      source_.import.builder.Intern(is_host ? "cpu" : fmt::format("gpu:{}", number));
  log_.AllocatorNamed(meaning.allocator).omits_earlier_blocks = is_host;

  const auto& capacities = source_.trace.members.device_memory;
  const auto capacity = capacities.find(ParseInteger(number).value_or(-1));
  if (!is_host && capacity != capacities.end()) {
    log_.AllocatorNamed(meaning.allocator).capacity_bytes = capacity->second;
  }

  const auto track = meanings_.track_of_thread.find(
      {source_.ThreadOf(label), source_.import.builder.Intern("cpu")});
  if (track != meanings_.track_of_thread.end()) meaning.track = track->second;
  return meaning;
}

void Allocations::AddNext(SegmentId segment, Site maker, StringId top_op) {
  const RawSample& sample = samples_.next();
  const StringId allocator = MeaningOfNext().allocator;
  const auto known = [](int64_t number) { return number == RawSample::kAbsent ? 0 : number; };

  // Old files state no totals.
  const int64_t bytes = sample.level != RawSample::kAbsent
                            ? sample.level
                            : SaturatingSum(log_.LatestBytes(allocator), known(sample.change));
  std::optional<uint64_t> address;
  if (sample.address != RawSample::kAbsent) address = static_cast<uint64_t>(sample.address);
  std::optional<MemoryBlock> block;
  if (next_allocates()) {
    maker.device = allocator;
    block = {
        .bytes = sample.change, .site = source_.import.builder.Intern(maker), .top_op = top_op};
  }
  log_.Add(allocator, {next_time(), bytes, known(sample.reserved), segment}, address, block);
  samples_.Advance();
}

}  // namespace oplens::chrome
