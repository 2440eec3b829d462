#include "src/import/formats/chrome/record_member.h"

#include <absl/container/flat_hash_map.h>
#include <simdjson.h>

#include "analysis/model/calls/wrapper_calls.h"
#include "analysis/text/strings.h"

namespace oplens::chrome {
namespace {

std::vector<pytorch::WrapperCall> WrapperCallsIn(simdjson::dom::element list) {
  std::vector<pytorch::WrapperCall> calls;
  simdjson::dom::array array;
  if (list.get(array)) return calls;
  for (const simdjson::dom::element call : array) {
    const auto text = [&](size_t place) {
      std::string_view value;
      return std::string(call.at(place).get(value) ? "" : value);
    };
    calls.push_back({text(0), text(1), text(2)});
  }
  return calls;
}

}  // namespace

RecordMember::RecordMember(const std::string& json) {
  simdjson::dom::parser parser;
  simdjson::dom::object member;
  if (json.empty() || parser.parse(json).get(member)) return;
  is_present = true;
  cache_lacks_lines = member["cache_lacks_lines"].is_bool();
  if (simdjson::dom::array ids; !member["threads"].get(ids)) {
    for (const simdjson::dom::element id : ids) threads.insert(simdjson::minify(id));
  }
  if (simdjson::dom::object paths; !member["modules"].get(paths)) {
    for (const auto [label, value] : paths) {
      if (std::string_view path; !value.get(path)) modules.emplace(label, path);
    }
  }
  if (simdjson::dom::object all; !member["graphs"].get(all)) {
    for (const auto [frame, calls] : all) {
      graph_of_frame.emplace(frame, graphs.size());
      graphs.push_back(WrapperCallsIn(calls));
    }
  }
}

void RecordMember::LendToReplays(TraceShard& shard, const Work& work) const {
  if (!graphs.empty())
    BorrowFromWrappers(shard, pytorch::LenderOfWrappers(graphs), graph_of_frame, work);
}

void RecordMember::NameModules(TraceShard& shard) const {
  if (modules.empty()) return;
  absl::flat_hash_map<StringId, StringId> of_scope;
  for (Site& site : shard.sites) {
    const auto [entry, is_new] = of_scope.try_emplace(site.scope, kNoString);
    const auto path = is_new ? modules.find(BaseName(shard.strings[site.scope])) : modules.end();
    if (path != modules.end()) entry->second = shard.strings.Intern(path->second);
    if (site.module == kNoString) site.module = entry->second;
  }
}

}  // namespace oplens::chrome
