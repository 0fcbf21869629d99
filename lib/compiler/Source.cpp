#include "lib/compiler/Source.h"

#include "dialects/graph/GraphOps.h"
#include "dialects/kernel/KernelOps.h"
#include "lib/compiler/Errors.h"
#include "lib/compiler/Extents.h"
#include "lib/compiler/IrVersion.h"
#include "lib/support/Text.h"
#include "passes/autodiff/Passes.h"
#include "runtime/ForeignFile.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace graphc::compiler {
namespace {

/// Leaves the program as the module's only function, named `main`.
FailureOr<func::FuncOp> isolateProgram(ModuleOp module) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  auto program = functions.size() == 1
                     ? functions[0]
                     : module.lookupSymbol<func::FuncOp>("main");
  if (!program)
    return emitError(UnknownLoc::get(module.getContext()),
                     "there is no function @main to run");
  for (func::FuncOp function : functions)
    if (function != program)
      function.erase();
  program.setName("main");
  return program;
}

LogicalResult checkProgram(func::FuncOp program) {
  if (!program.getBody().hasOneBlock())
    return program.emitError("a program's body is one block");
  for (Type type : llvm::concat<const Type>(program.getArgumentTypes(),
                                            program.getResultTypes()))
    if (!graph::isGraphTensor(type))
      return program.emitError("inputs and outputs are tensors with an "
                               "expression for each `?`, unlike ")
             << type;
  for (Operation &op : program.front().without_terminator())
    if (!isa<graph::GraphDialect>(op.getDialect()) &&
        !isa<kernel::LaunchOp>(op))
      return op.emitOpError("is not an op of the graph dialect");
  return success();
}

LogicalResult namePorts(func::FuncOp program) {
  Builder builder(program);
  llvm::StringSet<> taken;
  for (unsigned i = 0; i < program.getNumArguments(); ++i) {
    auto name = program.getArgAttrOfType<StringAttr>(i, graph::kNameAttr);
    if (!name)
      name = builder.getStringAttr("input" + Twine(i));
    if (!taken.insert(name).second)
      return program.emitError("two inputs are called ") << name;
    program.setArgAttr(i, graph::kNameAttr, name);
  }
  for (unsigned i = 0; i < program.getNumResults(); ++i)
    if (!program.getResultAttrOfType<StringAttr>(i, graph::kNameAttr))
      program.setResultAttr(i, graph::kNameAttr,
                            builder.getStringAttr("output" + Twine(i)));
  return success();
}

llvm::Error checkVersion(StringRef text) {
  uint64_t version = 0;
  if (text.consume_front(kIrVersionPrefix) &&
      !text.consumeInteger(10, version) && version > kIrVersion)
    return makeError("the IR has version {}, but this graphc reads up to "
                     "version {}; update graphc",
                     version, kIrVersion);
  return llvm::Error::success();
}

bool isFused(func::FuncOp program) {
  return llvm::any_of(program.front(), [](Operation &op) {
    return isa<graph::FusionOp, kernel::LaunchOp>(op);
  });
}

llvm::Expected<Ir> narrow(const Ir &program, const ImportOptions &options) {
  GRAPHC_EXPECT(ranges, inFile(program.file(),
                               resolveSymbols(program.inputs(), options)));
  Ir result = program.clone();
  if (ranges.empty())
    return result;
  narrowSymbols(result.module(), ranges);
  GRAPHC_CHECK(captureDiagnostics(*result.module().getContext(), result.file(),
                                  [&] { return verify(result.module()); }));
  return result;
}

} // namespace

llvm::Expected<Source>
Source::fromOnnx(std::shared_ptr<llvm::MemoryBuffer> bytes,
                 const std::string &file, std::optional<std::string> folder) {
  GRAPHC_EXPECT(model, inFile(file, onnx::Model::parse(std::move(bytes),
                                                       std::move(folder))));
  return Source(file, std::move(model));
}

llvm::Expected<Source> Source::fromMlir(StringRef bytes,
                                        const std::string &file) {
  std::string text = decodeText(bytes);
  if (auto mistake = nameForeignFile(text, "IR text");
      mistake && !text.starts_with("{-#"))
    return makeError("{}: {}", file, *mistake);
  GRAPHC_CHECK(inFile(file, checkVersion(text)));
  GRAPHC_CHECK(inFile(file, checkNesting(text)));
  std::shared_ptr<MLIRContext> context = makeContext();
  OwningOpRef<ModuleOp> module;
  Phase phase = Phase::Graph;
  GRAPHC_CHECK(captureDiagnostics(*context, file, [&] {
    module = parseSourceString<ModuleOp>(text, context.get(), file);
    if (!module)
      return failure();
    FailureOr<func::FuncOp> program = isolateProgram(*module);
    if (failed(program) || failed(checkProgram(*program)))
      return failure();
    phase = isFused(*program) ? Phase::Optimized : Phase::Graph;
    return namePorts(*program);
  }));
  return Source(file, Ir(context, std::move(module), file, phase));
}

std::vector<InputInfo> Source::inputs() const {
  return isOnnx() ? std::get<onnx::Model>(parsed).inputs().vec()
                  : std::get<Ir>(parsed).inputs();
}

llvm::Expected<Ir> Source::import(const ImportOptions &options,
                                  std::vector<std::string> *wanted,
                                  std::shared_ptr<MLIRContext> context) const {
  if (!isOnnx()) {
    GRAPHC_EXPECT(ir, narrow(std::get<Ir>(parsed), options));
    GRAPHC_CHECK(captureDiagnostics(*ir.module().getContext(), file, [&] {
      return resolveGradients(ir.module());
    }));
    return std::move(ir);
  }
  if (!context)
    context = makeContext();
  OwningOpRef<ModuleOp> module;
  GRAPHC_CHECK(captureDiagnostics(*context, file, [&] {
    module = std::get<onnx::Model>(parsed).import(*context, options, wanted);
    return success(static_cast<bool>(module));
  }));
  return Ir(context, std::move(module), file, Phase::Graph);
}

} // namespace graphc::compiler
