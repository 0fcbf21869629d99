#include "dialects/graph/GraphBuilder.h"
