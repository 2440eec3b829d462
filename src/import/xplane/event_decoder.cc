#include "src/import/xplane/event_decoder.h"

#include "src/import/xplane/wire.h"

namespace oplens::xplane {
namespace {

Nanos FloorToNanos(int64_t picos) { return picos / 1000 - (picos % 1000 < 0 ? 1 : 0); }

// Each end is floored by itself. An epoch timestamp would overflow as picoseconds.
std::optional<Span> SpanOf(int64_t timestamp_ns, int64_t offset_ps, int64_t duration_ps) {
  int64_t end_ps = 0;
  if (duration_ps < 0 || __builtin_add_overflow(offset_ps, duration_ps, &end_ps) ||
      timestamp_ns > kLatestTimestamp || timestamp_ns < -kLatestTimestamp) {
    return std::nullopt;
  }
  return Span{timestamp_ns + FloorToNanos(offset_ps), timestamp_ns + FloorToNanos(end_ps)};
}

}  // namespace

// `field` is `stat` with its tag and length.
void EventDecoder::ReadStat(std::string_view field, std::string_view stat, EventNumbers& numbers) {
  uint64_t id = 0;
  uint64_t value = 0;
  FieldCursor part(stat);
  while (part.Next()) {
    if (part.tag == tag::kStatMetadataId) id = part.number;
    if (part.tag == tag::kStatSigned || part.tag == tag::kStatUnsigned) value = part.number;
  }
  if (!part.ended()) RefuseAsDamaged(file_name_);

  const Stat kind = labels_.StatOf(id);
  const auto index = static_cast<size_t>(kind);
  if (index >= kEventStatCount) return;
  key_.present |= 1U << index;
  if (index < kLabelValueCount) key_.stats += field;
  if (EventNumbers::Holds(kind)) numbers[kind] = value;
}

EventDecoder::Fields EventDecoder::ReadFields(std::string_view event) {
  key_.metadata_id = 0;
  key_.present = 0;
  key_.stats.clear();
  Fields fields;
  FieldCursor field(event);
  while (field.Next()) {
    switch (field.tag) {
      case tag::kEventMetadataId:
        key_.metadata_id = field.number;
        break;
      case tag::kEventOffset:
        fields.offset_ps = static_cast<int64_t>(field.number);
        break;
      case tag::kEventDuration:
        fields.duration_ps = static_cast<int64_t>(field.number);
        break;
      case tag::kEventOccurrences:
        fields.is_summary = true;
        break;
      case tag::kEventStat:
        ReadStat({event.data() + field.consumed(), field.value.data() + field.value.size()},
                 field.value, fields.numbers);
        break;
      default:
        break;
    }
  }
  if (!field.ended()) RefuseAsDamaged(file_name_);
  return fields;
}

// Inlined, the cursors of an event and its stats stay in registers.
[[gnu::flatten]] Runs EventDecoder::Decode(std::string_view bytes, uint64_t first_offset,
                                           const Place& place,
                                           std::vector<MemoryEvent>& memory_events,
                                           FaultLog& faults) {
  RunWriter events;
  key_.line = place.line;
  for (FieldCursor field(bytes); field.Next();) {
    if (field.tag != tag::kLineEvent) continue;
    Fields fields = ReadFields(field.value);
    if (place.role == LineRole::kHostThread && labels_.IsMemoryEvent(key_.metadata_id)) {
      if (const std::optional<Span> instant = SpanOf(place.timestamp_ns, fields.offset_ps, 0)) {
        memory_events.push_back(labels_.ReadMemoryEvent(key_.metadata_id, field.value));
        memory_events.back().time = instant->start;
      }
    }
    if (fields.is_summary || (place.role == LineRole::kHostThread && fields.duration_ps == 0))
      continue;
    auto known = known_.find(key_);
    if (known == known_.end()) known = known_.emplace(key_, labels_.Intern(key_)).first;
    EventNumbers& numbers = fields.numbers;
    numbers.FillGapsFrom(known->second.of_metadata);

    const std::optional<Span> shown =
        SpanOf(place.timestamp_ns, fields.offset_ps, fields.duration_ps);
    std::optional<Span> span = shown;
    // Correcting a TPU's clock can squeeze an op to nothing, so its own clock gives the span.
    if (place.role == LineRole::kTpuOps && numbers[Stat::kDeviceOffset] &&
        numbers[Stat::kDeviceDuration]) {
      span = SpanOf(0, static_cast<int64_t>(*numbers[Stat::kDeviceOffset]),
                    static_cast<int64_t>(*numbers[Stat::kDeviceDuration]));
    }
    const uint64_t offset = first_offset + field.consumed();
    if (!shown || !span) {
      faults.Add(kImpossibleTime, offset);
      continue;
    }
    RawEvent event = {.start = span->start, .length = span->end - span->start};
    event.link = place.role == LineRole::kTpuOps
                     ? static_cast<uint64_t>(shown->start - span->start)
                     : numbers[Stat::kCorrelation].value_or(numbers[Stat::kId].value_or(0));
    event.Identify(offset, known->second.label);
    events.Add(event);
  }
  return std::move(events).Finish();
}

}  // namespace oplens::xplane
