// Shortens the names of ops and kernels so that the part that tells them apart survives.
#pragma once

#include <string>
#include <string_view>

namespace oplens {

// Fits Printable `name` in `width` columns. A C++ signature loses its parameters, namespaces and
// template arguments, in that order; any other name loses its middle.
std::string ShortName(std::string_view name, int width);

// A C++ signature without its parameters and namespaces; any other name as it is.
std::string BareName(std::string_view name);

}  // namespace oplens
