// Names a tuning problem by everything that can change its winner.
#pragma once

#include "lib/emit/Emitter.h"
#include "runtime/Device.h"

namespace graphc::tune {

/// The extent symbols in a fusion's types and attributes, in the order in which
/// they first appear.
Dims symbolsOf(graph::FusionOp fusion);

/// A fusion's emitter and body as text, without the names of values or symbols,
/// and without locations.
std::string spell(graph::FusionOp fusion);

/// 32 hexadecimal digits, the same in every process. `spelling` is `spell`'s.
std::string makeKey(llvm::StringRef spelling,
                    llvm::ArrayRef<emit::Config> candidates,
                    const Target &target, const runtime::DeviceInfo &device);

} // namespace graphc::tune
