// Reads the files that hold one TensorFlow message each.
#pragma once

#include "src/import/importer.h"

namespace oplens::tensorflow {

void ReadRunMetadata(Input& input, Import& import, const Format& format);
void ReadStepStats(Input& input, Import& import, const Format& format);

Format::Deferred ReadGraph(Input& input, Import& import, const Format& format);
Format::Deferred ReadMetaGraph(Input& input, Import& import, const Format& format);
Format::Deferred ReadSavedModel(Input& input, Import& import, const Format& format);
Format::Deferred ReadProfileProto(Input& input, Import& import, const Format& format);
Format::Deferred ReadOpLog(Input& input, Import& import, const Format& format);
Format::Deferred ReadDebugInfo(Input& input, Import& import, const Format& format);

}  // namespace oplens::tensorflow
