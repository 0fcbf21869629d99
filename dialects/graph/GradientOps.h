// The graph dialect's ops for gradients.
#pragma once

#include "dialects/graph/GraphOps.h"

#define GET_OP_CLASSES
#include "dialects/graph/GradientOps.h.inc"
