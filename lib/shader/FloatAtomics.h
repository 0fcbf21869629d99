// Atomic addition of floats, for devices that lack it.
#pragma once

#include "lib/shader/Binary.h"

namespace graphc::shader {

/// Turns each addition to an f32 at a device address into a loop of
/// compare-and-swap. Those in shared memory stay, since a pointer to it cannot
/// be given another type, and so does the capability that they need.
void emulateFloatAtomics(Binary &binary);

} // namespace graphc::shader
