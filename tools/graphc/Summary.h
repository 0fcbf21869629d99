// What `graphc run` prints when it saves nothing.
#pragma once

#include "lib/support/HostTensor.h"

namespace graphc::cli {

/// The type, and then the values if they are few, or else statistics. For rows
/// of scores, such as a classifier's, also the five best of each.
void printSummary(const NamedTensor &output);

} // namespace graphc::cli
