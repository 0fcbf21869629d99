// Tells one build of graphc from another.
#pragma once

#include <string>

namespace graphc::trace {

/// The bytes of the linker's hash of the file which holds this code. Empty if
/// it was linked without one.
std::string buildId();

} // namespace graphc::trace
