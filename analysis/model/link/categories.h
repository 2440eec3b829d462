// Says what sort of work a site is, from its owner or else from its name.
#pragma once

#include "analysis/model/symbols.h"

namespace oplens {

// From its name alone.
Category CategoryOfKernel(std::string_view name);

// Sets the category of every site. Their owners must be set.
void Categorise(Symbols& symbols);

}  // namespace oplens
