// Modules made from kernel IR, so that these tests need no emitter.
#pragma once

#include "test/runtime/Expect.h"

namespace graphc::test {

/// A kernel with one invocation for each of `count` i32 elements, which writes
/// the sum of its `inputs` and the expression `addend`.
std::string sumKernel(std::string_view name, int inputs, std::string_view count,
                      std::string_view addend = "0");

/// Schedules the program `text` for each target and builds its module. A
/// failure's message holds the diagnostics.
runtime::Result<runtime::ModuleRef>
compile(const std::string &text,
        const std::vector<Target> &targets = {Target()});

} // namespace graphc::test
