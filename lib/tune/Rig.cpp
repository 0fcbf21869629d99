#include "lib/tune/Rig.h"

#include "lib/support/RandomTensor.h"

#include "llvm/ADT/STLExtras.h"

#include <cstring>

using namespace graphc::runtime;

namespace graphc::tune {
namespace {

/// Systems reset a GPU that is kept busy by one submit for seconds.
constexpr double kLongestSubmitMilliseconds = 200;

size_t countCopies(const Module &module, std::optional<size_t> coldInput) {
  constexpr int64_t kMostCopies = 64;
  if (!coldInput)
    return 1;
  const Port &port = module.contents().inputs[*coldInput];
  auto bytes = int64_t(byteSize(port.dtype));
  for (const Expression &extent : port.extents)
    bytes *= extent.evaluate({}).value_or(1);
  return std::clamp<int64_t>(2 * Rig::kCacheBytes / bytes, 1, kMostCopies);
}

Result<Program> load(const Device &device, llvm::ArrayRef<ModuleRef> candidates,
                     llvm::ArrayRef<size_t> ranks,
                     std::optional<size_t> coldInput) {
  ModuleContents contents = candidates.front()->contents();
  std::vector<size_t> ports{coldInput.value_or(0)};
  while (ports.size() < countCopies(*candidates.front(), coldInput)) {
    Port copy = contents.inputs[ports.front()];
    copy.name += concat(" copy ", ports.size());
    ports.push_back(contents.inputs.size());
    contents.inputs.push_back(std::move(copy));
  }
  Plan merged{.required = device.info().target};
  for (size_t rank : ranks) {
    GRAPHC_TRY_VALUE(plan, candidates[rank]->choosePlan(merged.required));
    for (size_t port : ports) {
      Dispatch &dispatch =
          merged.dispatches.emplace_back(plan->dispatches.front());
      dispatch.kernel = merged.kernels.size();
      for (Parameter &parameter : dispatch.tabled)
        if (parameter.kind == Parameter::Kind::Input &&
            parameter.index == ports.front())
          parameter.index = port;
    }
    merged.kernels.push_back(plan->kernels.front());
    merged.kernels.back().name += concat("_", rank);
  }
  contents.plans = {std::move(merged)};
  GRAPHC_TRY_VALUE(module, Module::create(std::move(contents), nullptr));
  return Program::create(device, module, {.cachesPipelines = false});
}

/// Random numbers for a whole tensor would take longer than its timing, so a
/// block repeats. Its length is a prime, which no stride is a multiple of.
HostTensor scratchInput(const TensorType &type, std::mt19937 &random, float low,
                        float high) {
  constexpr int64_t kPeriod = 65521;
  HostTensor tensor(type.dtype, type.shape);
  HostTensor block = randomTensor(
      type.dtype, std::min(kPeriod, tensor.elementCount()), random, low, high);
  size_t size = tensor.byteCount();
  for (size_t start = 0; start < size; start += block.byteCount())
    std::memcpy(tensor.mutableData() + start, block.data(),
                std::min(block.byteCount(), size - start));
  return tensor;
}

} // namespace

Result<Rig> Rig::create(const Device &device,
                        llvm::ArrayRef<ModuleRef> candidates,
                        std::optional<size_t> coldInput) {
  std::vector<size_t> ranks;
  for (auto [rank, module] : llvm::enumerate(candidates))
    if (module)
      ranks.push_back(rank);
  Result<Program> program = load(device, candidates, ranks, coldInput);
  if (!program.ok()) {
    GRAPHC_TRY(load(device, candidates, ranks.front(), coldInput).status());
    llvm::erase_if(ranks, [&](size_t rank) {
      return rank != 0 && !load(device, candidates, rank, coldInput).ok();
    });
    program = load(device, candidates, ranks, coldInput);
  }
  GRAPHC_TRY(program.status());
  std::vector<Program> programs;
  programs.push_back(std::move(*program));
  Rig rig(device, std::move(programs), std::move(ranks), false);
  rig.coldInput = coldInput;
  rig.copies = countCopies(*candidates.front(), coldInput);
  return rig;
}

Result<Rig> Rig::createApart(const Device &device,
                             llvm::ArrayRef<ModuleRef> candidates) {
  std::vector<Program> programs;
  std::vector<size_t> ranks;
  for (auto [rank, module] : llvm::enumerate(candidates)) {
    if (!module)
      continue;
    Result<Program> program =
        Program::create(device, module, {.cachesPipelines = false});
    if (rank == 0)
      GRAPHC_TRY(program.status());
    if (program.ok()) {
      programs.push_back(std::move(*program));
      ranks.push_back(rank);
    }
  }
  return Rig(device, std::move(programs), std::move(ranks), true);
}

Status Rig::fill(const SymbolValues &extents, float low, float high) {
  const Program &program = programs.front();
  const ModuleContents &contents = this->contents();
  SymbolBindings symbols;
  for (const Symbol &symbol : contents.symbols)
    symbols.push_back(extents.at(symbol.name));
  inputs.clear();
  outputs.clear();
  std::mt19937 random;
  std::optional<HostTensor> cold;
  for (auto [number, port] : llvm::enumerate(contents.inputs)) {
    GRAPHC_TRY_VALUE(type, typeOf(port, symbols));
    bool isCopy = number + copies > contents.inputs.size();
    HostTensor values =
        isCopy && cold ? *cold : scratchInput(type, random, low, high);
    if (number == coldInput)
      cold = values;
    GRAPHC_TRY_VALUE(input, device.upload({type, values.data()}));
    inputs.push_back(input);
  }
  GRAPHC_TRY_VALUE(allocated, program.allocateOutputs(inputs));
  outputs = allocated;
  return {};
}

size_t Rig::placeOf(size_t rank) const {
  return llvm::find(present, rank) - present.begin();
}

size_t Rig::nextDispatch(size_t rank) {
  return placeOf(rank) * copies + turn++ % copies;
}

Result<double> Rig::timeApart(size_t rank) {
  GRAPHC_TRY_VALUE(times, programs[placeOf(rank)].profile(inputs, outputs));
  double microseconds = 0;
  for (const DispatchTime &time : times)
    microseconds += time.duration * 1000;
  return microseconds;
}

Result<std::vector<double>> Rig::time(llvm::ArrayRef<size_t> order) {
  std::vector<double> microseconds;
  for (; isApart && !order.empty(); order = order.drop_front()) {
    GRAPHC_TRY_VALUE(time, timeApart(order.front()));
    microseconds.push_back(time);
  }
  while (!order.empty()) {
    double fitting = slowestMilliseconds > 0
                         ? kLongestSubmitMilliseconds / slowestMilliseconds /
                               double(runsPerSample)
                         : 1;
    auto count = size_t(std::clamp(fitting, 1.0, double(order.size())));
    // The first dispatch of a submit reads about 3 µs slow on an H200, so its
    // time is thrown away.
    std::vector<size_t> dispatches{nextDispatch(0)};
    for (size_t rank : order.take_front(count))
      for (size_t run = 0; run < runsPerSample; ++run)
        dispatches.push_back(nextDispatch(rank));
    order = order.drop_front(count);
    GRAPHC_TRY_VALUE(times,
                     programs.front().profile(inputs, outputs, dispatches));
    for (size_t i = runsPerSample; i < times.size(); i += runsPerSample) {
      microseconds.push_back(times[i].duration * 1000);
      slowestMilliseconds = std::max(slowestMilliseconds, times[i].duration);
    }
  }
  return microseconds;
}

Result<std::vector<HostTensor>> Rig::resultsOf(size_t rank, uint8_t poison) {
  std::vector<HostTensor> results;
  for (DeviceTensor &output : outputs) {
    HostTensor &result =
        results.emplace_back(output.type.dtype, output.type.shape);
    std::fill_n(result.mutableData<uint8_t>(), result.byteCount(), poison);
    output.buffer = nullptr;
    GRAPHC_TRY_VALUE(poisoned, device.upload({output.type, result.data()}));
    output = poisoned;
  }
  GRAPHC_TRY(isApart ? timeApart(rank).status()
                     : programs.front()
                           .profile(inputs, outputs, {{nextDispatch(rank)}})
                           .status());
  for (auto [output, result] : llvm::zip_equal(outputs, results))
    GRAPHC_TRY(device.download(output, result.mutableData()));
  return results;
}

} // namespace graphc::tune
