#include "analysis/query/source/places.h"

#include <fmt/format.h>

#include "analysis/model/ancestry.h"
#include "analysis/query/table.h"
#include "analysis/text/display.h"
#include "analysis/text/short_name.h"
#include "analysis/text/strings.h"

namespace oplens {

std::string FileAndLine(const Profile& profile, const Frame& frame) {
  const std::string_view file = BaseName(profile.strings[frame.file]);
  return frame.line > 0 ? fmt::format("{}:{}", file, frame.line) : std::string(file);
}

std::string PlaceName(const Profile& profile, const Frame& frame) {
  const std::string_view function = profile.strings[frame.function];
  const std::string place = FileAndLine(profile, frame);
  return function.empty() ? place : fmt::format("{} ({})", place, function);
}

std::string AtPlace(const Profile& profile, StackId stack) {
  return stack == kNoStack ? "" : " at " + PlaceName(profile, profile.stacks[stack]);
}

std::string NameInProse(const Profile& profile, StringId name) {
  constexpr int kWidest = 64;
  return ShortName(Printable(name == kNoString ? kUnknown : profile.strings[name]), kWidest);
}

std::string FusedLinesText(const Profile& profile, SiteId site) {
  return Printable(profile.strings[FusedLines(profile.sites, profile.workloads, site)]);
}

std::string TensorShapes(const Profile& profile, const Site& site) {
  constexpr std::string_view kEmptyLast = ",[]]";
  std::string shapes(profile.strings[site.shapes]);
  while (shapes.ends_with(kEmptyLast))
    shapes.replace(shapes.size() - kEmptyLast.size(), kEmptyLast.size(), "]");
  return shapes;
}

}  // namespace oplens
