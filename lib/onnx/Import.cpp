#include "lib/onnx/Import.h"

#include "lib/onnx/Importer.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Sequence.h"
#include "lib/onnx/Signature.h"
#include "runtime/ForeignFile.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Iterators.h"

namespace graphc::onnx {

struct Model::Contents {
  std::shared_ptr<llvm::MemoryBuffer> bytes;
  std::optional<std::string> folder;
  ModelProto proto;
  std::vector<InputInfo> inputs;
};

namespace {

void refuseForeignFile(llvm::StringRef bytes) {
  if (bytes.empty())
    refuse("the file is empty");
  if (auto mistake = nameForeignFile(bytes, "an ONNX model",
                                     "export the model with torch.onnx.export"))
    refuse("{}", *mistake);
}

llvm::Error toError(const Refusal &refusal) {
  return llvm::createStringError(refusal.message);
}

/// An initialiser that is given a shape is an input too.
std::vector<InputInfo> withReplacedWeights(const Model::Contents &model,
                                           const ImportOptions &options) {
  std::vector<InputInfo> inputs = model.inputs;
  TensorLoader loader(model.bytes, model.folder);
  for (const TensorProto &weight : model.proto.graph.initializers)
    if (options.shapes.contains(weight.name) &&
        llvm::none_of(model.inputs, [&](const InputInfo &input) {
          return input.name == weight.name;
        })) {
      HostTensor value = loader.load(weight);
      inputs.push_back({weight.name, value.dtype(), toDims(value.shape())});
    }
  return inputs;
}

mlir::func::FuncOp declareProgram(mlir::OpBuilder &builder,
                                  ArrayRef<InputInfo> inputs) {
  llvm::SmallVector<mlir::Type> types;
  for (const InputInfo &input : inputs)
    types.push_back(
        graph::getTensorType(builder.getContext(), *input.shape, input.dtype));
  auto program =
      mlir::func::FuncOp::create(builder, builder.getUnknownLoc(), "main",
                                 builder.getFunctionType(types, {}));
  for (auto [index, input] : llvm::enumerate(inputs))
    program.setArgAttr(index, graph::kNameAttr,
                       builder.getStringAttr(input.name));
  builder.setInsertionPointToEnd(program.addEntryBlock());
  return program;
}

void finishProgram(mlir::OpBuilder &builder, mlir::func::FuncOp program,
                   ArrayRef<ValueInfoProto> declared,
                   ArrayRef<Tensor> outputs) {
  refuseSequences(outputs, "an output of the model");
  llvm::SmallVector<mlir::Value> results;
  for (const Tensor &output : outputs)
    results.push_back(output.value());
  auto end = mlir::func::ReturnOp::create(builder, program.getLoc(), results);
  program.setType(builder.getFunctionType(program.getArgumentTypes(),
                                          end.getOperandTypes()));
  for (auto [index, output] : llvm::enumerate(declared))
    program.setResultAttr(index, graph::kNameAttr,
                          builder.getStringAttr(output.name));

  // Shape arithmetic leaves its ops behind.
  program.walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
      [&](mlir::Operation *op) {
        if (op->getNumResults() && mlir::isOpTriviallyDead(op))
          op->erase();
      });
}

} // namespace

llvm::Expected<Model> Model::parse(std::shared_ptr<llvm::MemoryBuffer> bytes,
                                   std::optional<std::string> folder) try {
  refuseForeignFile(bytes->getBuffer());
  ModelProto proto = readModel(bytes->getBuffer());
  checkOperators(proto);
  checkNodeCount(proto);
  if (proto.graph.outputs.empty())
    refuse("the model has no outputs");
  std::vector<InputInfo> inputs = declaredInputs(proto.graph);
  Model model;
  model.contents =
      std::make_shared<Contents>(Contents{std::move(bytes), std::move(folder),
                                          std::move(proto), std::move(inputs)});
  return model;
} catch (const Refusal &refusal) {
  return toError(refusal);
}

llvm::ArrayRef<InputInfo> Model::inputs() const { return contents->inputs; }

mlir::OwningOpRef<mlir::ModuleOp>
Model::import(mlir::MLIRContext &context, const ImportOptions &options,
              std::vector<std::string> *specialisedOn) const {
  context.loadDialect<graph::GraphDialect, mlir::func::FuncDialect>();
  mlir::OpBuilder ops(&context);
  GraphBuilder builder(ops, ops.getUnknownLoc());
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(builder.location);
  ops.setInsertionPointToEnd(module->getBody());
  try {
    const ModelProto &proto = contents->proto;
    ImportOptions extents{options.dims, options.shapes};
    ComputedSymbols symbols(proto.graph, extents.dims);
    std::vector<InputInfo> inputs =
        resolveInputs(withReplacedWeights(*contents, options), extents);
    mlir::func::FuncOp program = declareProgram(ops, inputs);
    Scope scope(proto.opsets);
    for (auto [input, argument] : llvm::zip(inputs, program.getArguments()))
      scope.values[input.name] = Tensor(builder, argument);

    TensorLoader loader(contents->bytes, contents->folder);
    Evaluator evaluator(builder, loader.budget, options.values, specialisedOn);
    Importer importer(proto, builder, loader, evaluator, std::move(symbols));
    finishProgram(ops, program, proto.graph.outputs,
                  importer.importGraph(proto.graph, scope));
    return module;
  } catch (const Refusal &refusal) {
    if (!refusal.message.empty())
      mlir::emitError(builder.location) << refusal.message;
    return nullptr;
  }
}

llvm::Expected<NamedTensor> parseTensor(llvm::StringRef bytes) try {
  TensorProto proto = readTensor(bytes);
  return NamedTensor{proto.name,
                     TensorLoader(nullptr, std::nullopt).load(proto)};
} catch (const Refusal &refusal) {
  return toError(
      {nameForeignFile(bytes, "an ONNX tensor").value_or(refusal.message)});
}

} // namespace graphc::onnx
