// Which oplens this is.
#pragma once

#include <string_view>

namespace oplens {

// The commit that it was built from, or "unknown" outside a checkout.
std::string_view Commit();

}  // namespace oplens
