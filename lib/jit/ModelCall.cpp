#include "lib/jit/ModelCall.h"

#include "lib/jit/DeviceState.h"
#include "lib/jit/Evaluate.h"
#include "lib/jit/Validation.h"
#include "runtime/Checksum.h"
#include "runtime/Steps.h"

#include "llvm/ADT/ScopeExit.h"

namespace graphc::trace {

ModelMatchRef ModelCall::matchFor(DeviceState &device, bool validates) const {
  return modeFor(validates) == Mode::Plain
             ? match
             : programs->find(device, match->feeds, validates);
}

StoredList ModelCall::run(Execution &execution, StoredList inputs) {
  ModelMatchRef chosen = matchFor(execution.device, execution.validates);
  return launch(execution, chosen->binding, std::move(inputs), chosen->outputs);
}

std::vector<Tensor> ModelCall::apply(std::shared_ptr<ModelPrograms> programs,
                                     ModelMatchRef match, DeviceRef device,
                                     llvm::MutableArrayRef<Tensor> inputs) {
  auto call =
      std::make_shared<ModelCall>(std::move(programs), std::move(match));
  const char *name = call->programs->file->name.c_str();
  const runtime::Plan &plan = *call->match->binding.program->plan;
  if (!runtime::firstWait(plan))
    return makeCall(name, call, std::move(device), inputs,
                    call->match->outputs);
  if (llvm::any_of(inputs,
                   [](const Tensor &x) { return nodeOf(x).isAbstract; }))
    fail("{}: {}", name,
         runtime::checkNeverWaits(plan, "depend on an argument of a function "
                                        "under jit or grad")
             .message());
  return call->runNow(device, inputs);
}

std::vector<Tensor> ModelCall::runNow(const DeviceRef &device,
                                      llvm::ArrayRef<Tensor> inputs) const {
  const char *name = programs->file->name.c_str();
  for (const DeviceGroup &group : groupByDevice(name, inputs))
    evaluate(group.device, group.tensors);

  std::unique_lock lock(device->mutex);
  ModelMatchRef chosen = matchFor(*device, validation());
  const Program &program = *chosen->binding.program;
  llvm::SmallVector<runtime::Operand> operands;
  for (const Tensor &input : inputs)
    operands.push_back(
        {nodeOf(input).block, runtime::bytesOf(nodeOf(input).bits)});
  runtime::Stream &stream = device->stream();
  llvm::scope_exit abandon([&] { stream.abandon(); });
  runtime::CallShapes shapes{chosen->binding.symbols};
  auto blocks = stream.runWaiting(*program.loaded, shapes, operands);
  if (blocks.status().code() == runtime::Code::OutOfMemory)
    check(blocks.status());
  if (!blocks.ok())
    fail("{}: {}", name, blocks.status().message());
  llvm::SmallVector<runtime::Readback, 1> findings;
  if (!program.checks.empty())
    findings.push_back({blocks->back().get(), program.checks.size()});
  runtime::Ticket ticket = unwrap(stream.submit(findings));
  abandon.release();
  lock.unlock();

  if (!findings.empty()) {
    check(ticket.wait());
    reportChecks(program.checks, ticket.result(0));
    blocks->pop_back();
  }
  std::vector<Tensor> outputs;
  for (auto [block, type] : llvm::zip(*blocks, shapes.outputs)) {
    outputs.push_back(make(name, {.op = Op::Data,
                                  .dtype = type.dtype,
                                  .shape = type.shape,
                                  .device = device}));
    nodeOf(outputs.back()).block = std::move(block);
  }
  return outputs;
}

std::string ModelCall::explain(DeviceState &device, Stage stage) const {
  const ModelFile &file = *programs->file;
  if (file.module)
    return fmt::format("// {} is compiled already.\n", file.name);
  file.checkUnchanged();
  std::string text =
      printAt(stage, file.import(file.importOptions(match->feeds)), device,
              file.pipeline);
  file.checkUnchanged();
  return text;
}

} // namespace graphc::trace
