#include "tools/graphc/Targets.h"

#include "lib/compiler/NativeDevice.h"
#include "lib/io/File.h"
#include "lib/io/TargetJson.h"
#include "runtime/Device.h"
#include "tools/graphc/Console.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace graphc::cli {

llvm::Expected<Target> resolveTarget(const std::string &name,
                                     const Options &options) {
  if (name == "portable")
    return Target();
  if (name == "native") {
    GRAPHC_EXPECT(device, compiler::findNativeDevice(options.device));
    return device.target;
  }
  if (!llvm::sys::fs::exists(name))
    return makeError("the target \"{}\" is not `native`, `portable` or a file",
                     name);
  GRAPHC_EXPECT(file, io::readFile(name));
  return inFile(
      name, io::parseTarget(file->getBuffer(), llvm::sys::path::stem(name)));
}

llvm::Expected<Target> chooseTarget(const compiler::Ir &program,
                                    const Options &options) {
  if (!options.targets.empty())
    return resolveTarget(options.targets[0], options);
  if (std::optional<Target> named = program.target())
    return *named;
  llvm::Expected<Target> native = resolveTarget("native", options);
  if (native || !options.device.empty())
    return native;
  note("compiling for the portable target alone: {}",
       llvm::toString(native.takeError()));
  return Target();
}

} // namespace graphc::cli
