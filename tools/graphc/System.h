// The machine, as JSON.
#pragma once

#include "runtime/Device.h"

#include "llvm/Support/JSON.h"

namespace graphc::cli {

/// A device's description and its target together: a valid --target file.
llvm::json::Object toJson(const runtime::DeviceInfo &device);

/// The processors, every Vulkan device, the OS and graphc's version.
llvm::json::Object describeSystem();

} // namespace graphc::cli
