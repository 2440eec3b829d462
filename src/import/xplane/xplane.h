// Imports the *.xplane.pb files of JAX and TensorFlow 2.
#pragma once

#include "src/import/importer.h"

namespace oplens::xplane {

inline constexpr std::string_view kFormatName = "xplane";

bool IsXSpace(std::string_view head);
void ReadXSpace(Input& input, Import& import, const Format& format);

}  // namespace oplens::xplane
