#include "lib/jit/Lowering.h"

#include "dialects/graph/GraphBuilder.h"
#include "dialects/graph/SourceNodes.h"
#include "lib/compiler/Errors.h"
#include "lib/jit/Composites.h"
#include "lib/jit/Gradient.h"
#include "lib/jit/GradientLowering.h"
#include "lib/jit/InlinedModel.h"
#include "lib/jit/KernelLowering.h"
#include "lib/jit/Threefry.h"
#include "passes/autodiff/Passes.h"

#include <bit>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::trace {
namespace {

/// What errors call a traced program.
constexpr const char *kFile = "trace";

StringRef nameOf(const Instruction &instruction) {
  switch (uint8_t kind = instruction.kind; instruction.op) {
  case Op::Composite:
    return trace::nameOf(Composite(kind));
  case Op::Unary:
    return stringifyEnum(UnaryKind(kind));
  case Op::Binary:
    return stringifyEnum(BinaryKind(kind));
  case Op::Reduce:
    return stringifyEnum(ReduceKind(kind));
  default:
    return mnemonicOf(instruction.op);
  }
}

/// Number `index` of `count` lists of equal length that follow one another.
template <typename T>
ArrayRef<T> listOf(ArrayRef<T> all, size_t index, size_t count) {
  return all.slice(all.size() / count * index, all.size() / count);
}

class Lowering {
public:
  Lowering(const Tape &tape, const Widening &widening, ModuleOp module)
      : tape(tape), widening(widening), spelling(widening),
        builder(module.getBodyRegion()), b(builder, module.getLoc()),
        program(func::FuncOp::create(builder, module.getLoc(), "main",
                                     builder.getFunctionType({}, {}))) {}

  LogicalResult run();

private:
  Value addInput(ArrayRef<Dim> shape, DType dtype);
  Dims extentsOf(const Instruction &instruction);
  Dims reshapeTarget(const Instruction &instruction, Value input);
  Value lowerPool(const Instruction &instruction, Value input);
  template <typename OpT>
  Value lowerConvolution(ArrayRef<int64_t> attributes, Value x, Value filter);
  Value lowerOperation(const Instruction &instruction);
  void finish(ArrayRef<Value> outputs);

  const Tape &tape;
  const Widening &widening;
  Spelling spelling;
  OpBuilder builder;
  GraphBuilder b;
  func::FuncOp program;
  std::vector<Value> values;
  std::vector<Value> packs;
  ModelInliner models{tape};
};

Value Lowering::addInput(ArrayRef<Dim> shape, DType dtype) {
  return program.front().addArgument(
      getTensorType(builder.getContext(), shape, dtype),
      builder.getUnknownLoc());
}

Dims Lowering::extentsOf(const Instruction &instruction) {
  Dims extents;
  for (size_t i : llvm::seq(instruction.extentCount))
    extents.push_back(spelling.at(instruction.firstExtent + i));
  return extents;
}

/// An extent that is not known yet is most likely what the others leave.
Dims Lowering::reshapeTarget(const Instruction &instruction, Value input) {
  SmallVector<size_t> unknown;
  Dim others = 1;
  for (size_t i : llvm::seq(instruction.extentCount)) {
    size_t position = instruction.firstExtent + i;
    if (spelling.knows(position))
      others = others * spelling.at(position);
    else
      unknown.push_back(position);
  }
  if (unknown.size() == 1 && others != 0) {
    Dim count = product(shapeOf(input));
    std::optional<Dim> rest = exactDiv(count, others);
    if (!rest && others.isConstant())
      rest = floorDiv(count, others);
    spelling.at(unknown[0], rest);
  }
  return extentsOf(instruction);
}

/// The attributes are the window, strides, dilations and both paddings.
Value Lowering::lowerPool(const Instruction &instruction, Value input) {
  auto list = [&](size_t i) { return listOf(instruction.attributes, i, 5); };
  Dims sizes = shapeOf(input);
  for (auto [size, window, stride, dilation, low, high] :
       llvm::zip_equal(sizes, list(0), list(1), list(2), list(3), list(4)))
    size =
        floorDiv(size + (low + high - (window - 1) * dilation - 1), stride) + 1;
  return b.create<PoolOp>(PoolKind(instruction.kind), input, list(0), list(1),
                          list(2), toDims(list(3)), toDims(list(4)), sizes);
}

/// The attributes are the strides, dilations, both paddings and the groups.
template <typename OpT>
Value Lowering::lowerConvolution(ArrayRef<int64_t> attributes, Value x,
                                 Value filter) {
  auto list = [&](size_t i) { return listOf(attributes.drop_back(), i, 4); };
  return b.create<OpT>(x, filter, list(0), list(1), toDims(list(2)),
                       toDims(list(3)), attributes.back(), false);
}

Value Lowering::lowerOperation(const Instruction &instruction) {
  auto in = llvm::map_to_vector(instruction.operands,
                                [&](int64_t index) { return values[index]; });
  ArrayRef<int64_t> attributes = instruction.attributes;
  uint8_t kind = instruction.kind;
  DType dtype = instruction.dtype;
  Dims spelled = instruction.op == Op::Reshape
                     ? reshapeTarget(instruction, in[0])
                     : extentsOf(instruction);
  ArrayRef<Dim> extents = spelled;

  switch (instruction.op) {
  case Op::Number:
    return b.reshape(b.slice(packs[attributes[0]], 0, attributes[1], 1), {});
  case Op::Literal:
    return b.constant(HostTensor(dtype, {}, attributes.data(), nullptr));
  case Op::Composite:
    return lowerComposite(b, instruction, in, extents);
  case Op::Gradient:
    if (Mark(kind) == Mark::Model)
      return models.lower(b, attributes, in);
    return lowerMark(b, instruction, in, extents);
  case Op::Kernel:
    return lowerKernel(b, attributes, in, extents);
  case Op::KernelResult:
    return in[0].getDefiningOp()->getResult(attributes[0]);
  case Op::Random:
    return threefryBits(b, in[0], attributes[0], extents);
  case Op::Iota:
    return b.create<IotaOp>(extents);
  case Op::Unary:
    return b.unary(UnaryKind(kind), in[0]);
  case Op::Binary:
    return b.binary(BinaryKind(kind), in[0], in[1]);
  case Op::Compare:
    return b.compare(CompareKind(kind), in[0], in[1]);
  case Op::Select:
    return b.select(in[0], in[1], in[2]);
  case Op::Cast:
    return b.cast(in[0], dtype);
  case Op::Bitcast:
    return b.bitcast(in[0], dtype);
  case Op::Reshape:
    return b.reshape(in[0], extents);
  case Op::Transpose:
    return b.transpose(in[0], attributes);
  case Op::Broadcast:
    return b.broadcast(in[0], extents);
  case Op::Slice:
    return b.create<SliceOp>(in[0], listOf(extents, 0, 2),
                             listOf(extents, 1, 2), attributes);
  case Op::Pad:
    return b.create<PadOp>(graph::PadMode(kind), in[0], in[1],
                           listOf(extents, 0, 2), listOf(extents, 1, 2));
  case Op::Concat:
    return b.create<ConcatOp>(in, attributes[0]);
  case Op::Gather:
    return b.gather(in[0], in[1], attributes[0]);
  case Op::Scatter:
    return b.create<ScatterOp>(ScatterKind(kind), in[0], in[1], in[2],
                               attributes[0]);
  case Op::Sort:
    return b.create<SortOp>(in[0], attributes[0], kind != 0, 0);
  case Op::Scan:
    return b.create<ScanOp>(ReduceKind(kind), in[0], Value(), attributes[0]);
  case Op::Reduce:
    return b.reduce(ReduceKind(kind), in[0], attributes);
  case Op::ArgReduce:
    return b.create<ArgReduceOp>(ReduceKind(kind), in[0], attributes[0], false);
  case Op::Pool:
    return lowerPool(instruction, in[0]);
  case Op::Matmul:
    return b.create<MatmulOp>(in[0], in[1]);
  case Op::Conv:
    return lowerConvolution<ConvOp>(attributes, in[0], in[1]);
  case Op::ConvTranspose:
    return lowerConvolution<ConvTransposeOp>(attributes, in[0], in[1]);
  case Op::Softmax:
    return b.create<SoftmaxOp>(in[0], attributes, kind != 0);
  case Op::Normalize:
    return b.create<NormalizeOp>(
        in[0], attributes.drop_back(),
        APFloat(std::bit_cast<double>(attributes.back())), kind != 0);
  case Op::Gelu:
    return b.create<GeluOp>(in[0], kind != 0);
  case Op::Resize:
    return b.create<ResizeOp>(ResizeMode(kind), ResizeGrid(attributes[1]),
                              in[0], attributes[0], extents, APFloat(0.0),
                              APFloat(-0.75), false, false, nullptr);
  case Op::Data:
  case Op::Placeholder:
  case Op::Call:
  case Op::Result:
    break;
  }
  llvm_unreachable("not an operation of a tape");
}

void Lowering::finish(ArrayRef<Value> outputs) {
  if (widening.varies())
    addInput(spelling.summary(), DType::Bool);
  func::ReturnOp::create(builder, builder.getUnknownLoc(), outputs);
  program.setType(builder.getFunctionType(program.front().getArgumentTypes(),
                                          ValueRange(outputs).getTypes()));
  for (unsigned i : llvm::seq(program.getNumArguments()))
    program.setArgAttr(i, kNameAttr, builder.getStringAttr("input" + Twine(i)));
  for (unsigned i : llvm::seq(program.getNumResults()))
    program.setResultAttr(i, kNameAttr,
                          builder.getStringAttr("output" + Twine(i)));
}

LogicalResult Lowering::run() {
  builder.setInsertionPointToEnd(program.addEntryBlock());
  std::vector<Instruction> instructions = tape.instructions();
  values.resize(instructions.size());
  for (auto [instruction, value] : llvm::zip(instructions, values))
    if (instruction.op == Op::Data)
      value = addInput(extentsOf(instruction), instruction.dtype);
  for (const Tape::Pack &pack : tape.packs)
    packs.push_back(addInput(Dim(pack.size()), pack.dtype));

  SmallVector<Value> outputs;
  for (auto [index, instruction, value] :
       llvm::enumerate(instructions, values)) {
    if (instruction.op == Op::Result) {
      outputs.push_back(values[instruction.operands[0]]);
    } else if (instruction.op != Op::Data) {
      std::string name = nameOf(instruction).str();
      b.location = getNodeLocation(builder.getContext(),
                                   {fmt::format("{}.{}", name, index), name});
      if (!(value = lowerOperation(instruction)))
        return failure();
      spelling.learn(shapeOf(value));
    }
  }
  finish(outputs);
  return success();
}

} // namespace

compiler::Ir lower(const Tape &tape, const Widening &widening) {
  std::shared_ptr<MLIRContext> context = compiler::makeContext();
  OwningOpRef<ModuleOp> module =
      ModuleOp::create(UnknownLoc::get(context.get()));
  check(compiler::captureDiagnostics(*context, kFile, [&] {
    return failure(failed(Lowering(tape, widening, *module).run()) ||
                   failed(resolveGradients(*module)));
  }));
  return {context, std::move(module), kFile, Phase::Graph};
}

} // namespace graphc::trace
