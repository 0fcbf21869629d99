// The commands and flags that graphc takes.
#pragma once

#include "tools/graphc/Commands.h"

#include <variant>

namespace graphc::cli {

struct Invocation {
  llvm::Error (*command)(const Options &);
  Options options;
};

/// What to do, or else the exit status after help or wrong usage was printed.
std::variant<Invocation, int> parseCommandLine(int argc, char **argv);

} // namespace graphc::cli
