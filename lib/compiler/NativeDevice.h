// The device that the target `native` stands for.
#pragma once

#include "lib/compiler/Errors.h"
#include "runtime/Device.h"

namespace graphc::compiler {

/// Like `runtime::findDevice`, but opens a device to confirm its matrix layout.
inline llvm::Expected<runtime::DeviceInfo>
findNativeDevice(std::string_view selector) {
  GRAPHC_EXPECT(info, toExpected(runtime::findDevice(selector)));
  if (info.target.matrixLayout == 0)
    return info;
  GRAPHC_EXPECT(device, toExpected(runtime::Device::open(selector)));
  info.target = device.info().target;
  return info;
}

} // namespace graphc::compiler
