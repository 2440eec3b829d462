// Ends the program, with a message, at the moment that an allocation fails.
#pragma once

namespace oplens {

// Abseil's hash tables are left corrupt by a std::bad_alloc, so neither their destructors nor other
// threads may run after one. What must be undone first is registered with std::at_quick_exit, later
// than this call, and must not allocate.
void ExitWhenOutOfMemory(int status);

}  // namespace oplens
