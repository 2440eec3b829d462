// Shortens the names of ops and kernels so that the part that tells them apart survives.
#pragma once

#include <string>
#include <string_view>

namespace oplens {

// Fits Printable `name` in `width` columns. A C++ signature loses its parameters, namespaces and
// template arguments, in that order; any other name loses its middle. The word that gives a kernel
// its category stays.
std::string ShortName(std::string_view name, int width);

// A C++ signature without its parameters and namespaces; any other name as it is.
std::string BareName(std::string_view name);

// A regex for that kernel's demangled name. It has only letters, digits, "_" and ".*", and is empty
// if the name has no word.
std::string KernelPattern(std::string_view name);

}  // namespace oplens
