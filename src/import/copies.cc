#include "src/import/copies.h"

#include <map>

#include "analysis/text/strings.h"

namespace oplens {
namespace {

using ByPath = std::map<std::string_view, const Candidate*>;

const Candidate* Uncompressed(const Candidate& file, const ByPath& files) {
  if (!file.path.ends_with(".gz") && !file.path.ends_with(".zst")) return nullptr;
  const auto plain = files.find(std::string_view(file.path).substr(0, file.path.rfind('.')));
  return plain != files.end() && plain->second->start_checksum == file.start_checksum
             ? plain->second
             : nullptr;
}

// SGLang writes "merged-ID.trace.json.gz" beside the ranks' own "ID-…".
const Candidate* PartOfMerged(const Candidate& file, const ByPath& files) {
  static const RE2 kMerged(R"((.*/|)merged-([^/]+)\.trace\.json\.gz)");
  std::string folder;
  std::string id;
  if (!RE2::FullMatch(file.path, kMerged, &folder, &id)) return nullptr;
  const std::string start = folder + id + "-";
  for (auto part = files.lower_bound(start); part != files.end() && part->first.starts_with(start);
       ++part) {
    if (part->second->is_trace() && DirName(part->first) == DirName(file.path)) return part->second;
  }
  return nullptr;
}

// Pairs of a copy and its original. A pack stands for its trace unless that has been touched since.
std::map<const Candidate*, const Candidate*> PackedTwice(const ByPath& files) {
  std::map<std::string_view, const Candidate*> by_origin;
  std::map<std::pair<uint64_t, uint32_t>, std::vector<const Candidate*>> by_content;
  for (const auto& [path, file] : files) {
    if (!file->pack) continue;
    by_origin[file->pack->origin.path] = file;
    by_content[{file->pack->origin.size, file->pack->origin.head_checksum}].push_back(file);
  }
  std::map<const Candidate*, const Candidate*> copies;
  for (const auto& [path, file] : files) {
    if (file->pack || by_origin.empty()) continue;
    const pack::Origin origin = file->AsOrigin();
    const Candidate* packed = by_origin.contains(origin.path) ? by_origin[origin.path] : nullptr;
    for (const Candidate* const alike : by_content[{origin.size, origin.head_checksum}]) {
      if (packed == nullptr && BaseName(alike->pack->origin.path) == BaseName(origin.path))
        packed = alike;
    }
    if (packed == nullptr) continue;
    const bool is_current = packed->pack->origin == origin;
    copies[is_current ? file : packed] = is_current ? packed : file;
  }
  return copies;
}

}  // namespace

std::vector<Notice> DropCopies(std::vector<Candidate>& candidates) {
  ByPath files;
  for (const Candidate& each : candidates) {
    if (!each.failure) files[each.path] = &each;
  }
  std::map<const Candidate*, const Candidate*> copies = PackedTwice(files);
  std::vector<Notice> notes;
  for (const Candidate& each : candidates) {
    if (each.failure) continue;
    const Candidate* original = Uncompressed(each, files);
    if (original == nullptr) original = PartOfMerged(each, files);
    if (original == nullptr) continue;
    copies[&each] = original;
    notes.push_back({.counter = "copy",
                     .severity = Severity::kNote,
                     .path = each.path,
                     .message = fmt::format("passed over, as a copy of what {} holds",
                                            BaseName(original->path))});
  }

  std::vector<Candidate> kept;
  for (Candidate& each : candidates) {
    if (!copies.contains(&each)) kept.push_back(std::move(each));
  }
  candidates = std::move(kept);
  return notes;
}

}  // namespace oplens
