// The programs that write trace JSON. Each gives the events its own meaning.
#pragma once

#include "src/import/chrome/dialects/source.h"
#include "src/import/tensorflow/step.h"

namespace oplens::chrome {

extern const Recorder kKinetoRecorder;
bool IsKineto(const Source& source);
void AddKineto(Source& source, FileId file);

bool IsTimeline(const Source& source);
void AddTimeline(Source& source, FileId file);

extern const Recorder kOnnxRecorder;
bool IsOnnx(const Source& source);
void AddOnnx(Source& source, FileId file);

extern const Recorder kGenericRecorder;
void AddGeneric(Source& source, FileId file);

}  // namespace oplens::chrome
