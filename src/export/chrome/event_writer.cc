#include "src/export/chrome/event_writer.h"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "src/export/json_text.h"

namespace oplens {
namespace {

std::string_view DigitsOf(const fmt::format_int& number) { return {number.data(), number.size()}; }

}  // namespace

EventWriter::EventWriter(Output& output, const StringPool& strings, Decimals decimals)
    : output_(output), strings_(strings), decimals_(decimals), spelled_(strings.size()) {
  output_.Write(R"({"traceEvents":[)");
}

std::string_view EventWriter::Json(StringId id) {
  if (spelled_[id].empty()) spelled_[id] = JsonString(strings_[id]);
  return spelled_[id];
}

void EventWriter::NameProcess(uint32_t pid, std::string_view name) {
  Open("M");
  Member("name", R"("process_name")").Number("pid", pid);
  Args().Member("name", JsonString(name)).End();
}

void EventWriter::NameThread(TraceThread thread, std::string_view name) {
  Open("M");
  Member("name", R"("thread_name")").Number("pid", thread.pid).Number("tid", thread.tid);
  Args().Member("name", JsonString(name)).End();
}

EventWriter& EventWriter::Begin(std::string_view phase, std::string_view category_json,
                                std::string_view name_json, TraceThread thread, Nanos time) {
  Open(phase);
  Member("cat", category_json).Member("name", name_json);
  return Number("pid", thread.pid).Number("tid", thread.tid).Time("ts", time);
}

EventWriter& EventWriter::Member(std::string_view key, std::string_view json) {
  output_.Write(std::exchange(before_member_, ",\""), key, "\":", json);
  return *this;
}

EventWriter& EventWriter::Number(std::string_view key, int64_t number) {
  return Member(key, DigitsOf(fmt::format_int(number)));
}

EventWriter& EventWriter::Time(std::string_view key, Nanos time) {
  Member(key, time < 0 ? "-" : "");
  output_.Write(DigitsOf(fmt::format_int(std::abs(time) / kNanosPerMicro)));
  const Nanos fraction = std::abs(time) % kNanosPerMicro;
  if (fraction != 0 || decimals_ == Decimals::kAlways) {
    // The leading 1 keeps the zeros after it.
    output_.Write(".", DigitsOf(fmt::format_int(kNanosPerMicro + fraction)).substr(1));
  }
  return *this;
}

EventWriter& EventWriter::Args() {
  Member("args", "{");
  before_member_ = "\"";
  in_args_ = true;
  return *this;
}

void EventWriter::End() { output_.Write(std::exchange(in_args_, false) ? "}}" : "}"); }

void EventWriter::Finish() { output_.Write("\n]}\n"); }

void EventWriter::Open(std::string_view phase) {
  output_.Write(std::exchange(before_event_, ",\n"), R"({"ph":")", phase, "\"");
  before_member_ = ",\"";
}

}  // namespace oplens
