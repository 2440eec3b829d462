// Reads the arguments that say how much work an event stands for.
#pragma once

#include "src/import/chrome/dialects/source.h"

namespace oplens::chrome {

// `site` has the event's kind and shapes.
Workload WorkloadOfHostEvent(const Source& source, const Label& label, const Site& site);

Workload WorkloadOfDeviceWork(const Source& source, const Label& label, Kind kind);

// For each site, the event around it that best says which collective it launches; else kNoSite.
std::vector<SiteId> CollectiveDescribers(const SymbolTable& symbols);

// Fills in what device work does not say of itself. `describer` may be null.
void CompleteWorkload(Site& work, const Site& launch, const Site* describer, SymbolTable& symbols);

}  // namespace oplens::chrome
