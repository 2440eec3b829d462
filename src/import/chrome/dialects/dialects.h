// The programs that write trace JSON. Each gives the events its own meaning.
#pragma once

#include "src/import/chrome/dialects/source.h"
#include "src/import/tensorflow/step.h"

namespace oplens::chrome {

extern const Recorder kKinetoRecorder;
bool IsKineto(const Source& source);
void AddKineto(Source& source);

bool IsTimeline(const Source& source);
void AddTimeline(Source& source);

extern const Recorder kOnnxRecorder;
bool IsOnnx(const Source& source);
void AddOnnx(Source& source);

extern const Recorder kGenericRecorder;
void AddGeneric(Source& source);

}  // namespace oplens::chrome
