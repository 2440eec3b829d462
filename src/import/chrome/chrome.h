// Imports trace JSON, whichever program wrote it.
#pragma once

#include "src/import/importer.h"

namespace oplens::chrome {

// True for any JSON object too, since its events may come after any amount of other members.
bool MayBeTraceJson(std::string_view head);

void ReadTraceJson(Input& input, const LoadContext& load, const Format& format,
                   const ShardSink& sink);

}  // namespace oplens::chrome
