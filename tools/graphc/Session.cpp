#include "tools/graphc/Session.h"

#include "lib/compiler/NativeDevice.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Targets.h"

#include <future>

namespace graphc::cli {

llvm::Expected<Session>
Session::start(const Model &model, const std::optional<compiler::Ir> &source,
               const Options &options) {
  GRAPHC_EXPECT(info, options.tune
                          ? compiler::findNativeDevice(options.device)
                          : toExpected(runtime::findDevice(options.device)));
  if (options.device.empty() && info.type == runtime::DeviceType::Cpu)
    note("there is no usable GPU, so this runs on the software device {}",
         info.name);
  // A driver opens the device while the compiler works.
  auto opening = std::async(std::launch::async, [&] {
    return runtime::Device::open(std::to_string(info.index));
  });

  Target target = info.target;
  runtime::ModuleRef module = model.module;
  Stopwatch compiling;
  if (source) {
    if (!options.targets.empty() || source->target()) {
      GRAPHC_EXPECT(chosen, chooseTarget(*source, options));
      target = chosen;
    }
    GRAPHC_EXPECT(compiled, compile(*source, target, options));
    module = compiled;
  }
  double compileMilliseconds = source ? compiling.milliseconds() : 0;

  GRAPHC_EXPECT(device, toExpected(opening.get()));
  // The device may turn out to hold its matrices otherwise than was guessed.
  if (source && target == info.target && target != device.info().target) {
    target = device.info().target;
    GRAPHC_EXPECT(compiled, compile(*source, target, options));
    module = compiled;
  }
  Stopwatch loading;
  GRAPHC_EXPECT(program, inFile(model.path, load(device, module)));
  return Session{device, std::move(program), target, compileMilliseconds,
                 loading.milliseconds()};
}

llvm::Expected<runtime::Program> load(const runtime::Device &device,
                                      runtime::ModuleRef module) {
  Progress progress("the driver is compiling kernels");
  return toExpected(runtime::Program::create(device, std::move(module),
                                             {.progress = std::ref(progress)}));
}

runtime::TensorView viewOf(const HostTensor &tensor) {
  return {{tensor.dtype(), tensor.shape().vec()}, tensor.data()};
}

llvm::Expected<std::vector<HostTensor>>
execute(runtime::Program &program, llvm::ArrayRef<HostTensor> inputs) {
  Progress progress("running");
  std::vector<runtime::TensorView> views;
  for (const HostTensor &input : inputs)
    views.push_back(viewOf(input));
  GRAPHC_EXPECT(results, toExpected(program.run(views)));
  std::vector<HostTensor> outputs;
  for (const runtime::TensorView &view : results) {
    HostTensor &output = outputs.emplace_back(view.type.dtype, view.type.shape);
    std::copy_n(static_cast<const char *>(view.data), output.byteCount(),
                output.mutableData());
  }
  return outputs;
}

} // namespace graphc::cli
