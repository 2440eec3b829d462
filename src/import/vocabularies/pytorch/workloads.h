// Reads the arguments that say how much work an event stands for.
#pragma once

#include "src/import/vocabularies/classify.h"

namespace oplens::pytorch {

// `site` has the event's kind and shapes.
Workload WorkloadOfHostEvent(std::string_view name, const Label& label, const Site& site,
                             SymbolTable& symbols);

Workload WorkloadOfDeviceWork(const Label& label, Kind kind, SymbolTable& symbols);

// For each site, the event around it that best says which collective it launches; else kNoSite.
std::vector<SiteId> CollectiveDescribers(const SymbolTable& symbols);

// Fills in what device work does not say of itself. `describer` may be null.
void CompleteWorkload(Site& work, SiteId call, const Site* describer, SymbolTable& symbols);

}  // namespace oplens::pytorch
