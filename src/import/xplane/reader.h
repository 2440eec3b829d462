// Reads an XSpace plane by plane, decoding each one's lines on all cores.
#pragma once

#include "src/import/importer.h"
#include "src/import/xplane/raw_space.h"

namespace oplens::xplane {

RawSpace ReadRawSpace(Input& input, Import& import);

}  // namespace oplens::xplane
