// The words for a place in the source, and for a name in a sentence.
#pragma once

#include <string>

#include "analysis/model/profile.h"

namespace oplens {

// "model.py:48". Like the next two, it is not Printable.
std::string FileAndLine(const Profile& profile, const Frame& frame);

// "model.py:48 (forward)".
std::string PlaceName(const Profile& profile, const Frame& frame);

// " at model.py:48 (forward)"; empty with no stack.
std::string AtPlace(const Profile& profile, StackId stack);

// Printable, and short enough for a sentence: a kernel's name can run to thousands of characters.
std::string NameInProse(const Profile& profile, StringId name);

// Such as "model.py:7-9", and Printable. It is empty unless the site is of a fused kernel.
std::string FusedLinesText(const Profile& profile, SiteId site);

// Whether its own time is the host's in nothing that has a name.
inline bool IsOutsideOps(const Site& site) {
  return site.marks_step || (site.kind == Kind::kGap && !site.on_accelerator);
}

// A site's shapes, less the empty ones at the end, which are an op's settings. Not Printable.
std::string TensorShapes(const Profile& profile, const Site& site);

}  // namespace oplens
