// Reads tfprof's ProfileProto, which holds a graph, an op log and several steps in one.
#pragma once

#include "proto/tfprof.pb.h"
#include "src/import/faults.h"
#include "src/import/importer.h"

namespace oplens::tensorflow {

void DefineProfiledGraph(const proto::ProfileProto& profile, Import& import);
void AddProfiledSteps(const proto::ProfileProto& profile, FileId file, Import& import,
                      FaultLog& faults);

}  // namespace oplens::tensorflow
