// Launches a kernel, and follows its control flow.
#include "tools/graphc-fuzz/Simulator.h"

#include "lib/compiler/Errors.h"
#include "lib/reference/Control.h"
#include "tools/graphc-fuzz/Workgroup.h"

using namespace mlir;
using namespace graphc::kernel;

namespace graphc::fuzz {
namespace {

/// All at once, since a loop may exchange its values.
Instruction assign(Workgroup &group, ValueRange targets, ValueRange sources) {
  std::vector<Instruction> reads, writes;
  for (auto [target, source] : llvm::zip_equal(targets, sources)) {
    auto copy = [width = group.widthOf(source.getType())](Cell *to,
                                                          Cell *from) {
      return eachThread([=](uint32_t i) {
        std::copy_n(from + i * width, width, to + i * width);
      });
    };
    Cell *held = group.of(source);
    if (isa<BlockArgument>(source))
      reads.push_back(
          copy(held = group.allocate(source.getType()), group.of(source)));
    writes.push_back(copy(group.of(target), held));
  }
  llvm::append_range(reads, writes);
  return inTurn(std::move(reads));
}

Instruction decodeIf(Workgroup &group, Operation *op) {
  return [condition = group.of(op->getOperand(0)),
          branches =
              std::array{decode(group, op->getRegion(1), op->getResults()),
                         decode(group, op->getRegion(0), op->getResults())}](
             Threads threads) {
    SmallVector<uint32_t, 256> sides[2];
    for (uint32_t i : threads)
      sides[condition[i] & 1].push_back(i);
    for (int side : {1, 0})
      if (!sides[side].empty())
        branches[side](sides[side]);
  };
}

Instruction decodeFor(Workgroup &group, Operation *op) {
  ValueRange arguments = op->getRegion(0).getArguments(),
             carried = arguments.drop_front();
  SmallVector<Value> initial{op->getOperand(0)};
  llvm::append_range(initial, op->getOperands().drop_front(3));
  auto repeat =
      [counter = group.of(arguments[0]), end = group.of(op->getOperand(1)),
       step = group.of(op->getOperand(2)),
       body = decode(group, op->getRegion(0), carried)](Threads threads) {
        SmallVector<uint32_t, 256> running(threads);
        auto isDone = [&](uint32_t i) {
          return int32_t(counter[i]) >= int32_t(end[i]);
        };
        while (llvm::erase_if(running, isDone), !running.empty()) {
          body(running);
          for (uint32_t i : running)
            counter[i] += step[i];
        }
      };
  return inTurn({assign(group, arguments, initial), repeat,
                 assign(group, op->getResults(), carried)});
}

/// By name, since the headers of upstream dialects are slow to compile.
Instruction decodeUpstream(Workgroup &group, Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (name == "scf.if")
    return decodeIf(group, op);
  if (name == "scf.for")
    return decodeFor(group, op);
  if (name == "arith.constant") {
    Attribute value = op->getAttr("value");
    APInt bits = isa<FloatAttr>(value)
                     ? cast<FloatAttr>(value).getValue().bitcastToAPInt()
                     : cast<IntegerAttr>(value).getValue();
    return group.fix(op->getResult(0),
                     [&](uint32_t) { return bits.getZExtValue(); });
  }
  Cell *out = group.of(op->getResult(0));
  SmallVector<Cell *> in = group.of(op->getOperands());
  if (name == "vector.from_elements")
    return eachThread([=](uint32_t i) {
      for (size_t k = 0; k < in.size(); ++k)
        out[i * in.size() + k] = in[k][i];
    });
  if (name == "vector.extract") {
    size_t width = group.widthOf(op->getOperand(0).getType());
    Cell *first =
        in[0] + op->getAttrOfType<DenseI64ArrayAttr>("static_position")[0];
    return eachThread([=](uint32_t i) { out[i] = first[i * width]; });
  }
  if (Instruction arithmetic = decodeArithmetic(op, out, in))
    return arithmetic;
  throw unknownOp(op);
}

void run(Workgroup &group, ArrayRef<int64_t> grid) {
  if (llvm::is_contained(grid, 0))
    return;
  size_t ports = group.memories.size();
  Instruction body = decode(group, group.kernel.getBody());
  auto threads = llvm::to_vector(llvm::seq(group.size));
  for (int64_t i : llvm::seq(llvm::product_of(grid))) {
    group.id = {i % grid[0], i / grid[0] % grid[1], i / grid[0] / grid[1]};
    for (Memory &shared : llvm::drop_begin(group.memories, ports))
      shared.poison();
    group.clock.workgroupBarrier = ++group.clock.now;
    body(threads);
  }
}

} // namespace

Instruction decode(Workgroup &group, Region &region, ValueRange targets) {
  std::vector<Instruction> all;
  for (Operation &op : region.getOps())
    all.push_back(op.hasTrait<OpTrait::IsTerminator>()
                      ? assign(group, targets, op.getOperands())
                  : isa<KernelDialect>(op.getDialect())
                      ? decodeKernelOp(group, &op)
                      : decodeUpstream(group, &op));
  return inTurn(std::move(all));
}

llvm::Expected<std::vector<HostTensor>> simulate(LaunchOp launch,
                                                 ArrayRef<HostTensor> inputs,
                                                 const SymbolValues &symbols) {
  auto kernel = SymbolTable::lookupNearestSymbolFrom<FuncOp>(
      launch, launch.getKernelAttr());
  Workgroup workgroup(kernel, symbols);
  auto next = kernel.getBody().args_begin();
  for (const HostTensor &input : inputs)
    std::copy_n(
        input.data(), input.byteCount(),
        workgroup.addBuffer(*next++, Memory::Kind::Input, input.byteCount())
            .bytes.data());
  std::vector<HostTensor> results;
  std::vector<Memory *> written;
  for (Value result : launch.getResults()) {
    GRAPHC_EXPECT(shape, reference::valuesOf(graph::shapeOf(result), symbols));
    results.emplace_back(graph::dtypeOf(result), shape);
    written.push_back(&workgroup.addBuffer(*next++, Memory::Kind::Output,
                                           results.back().byteCount()));
  }
  GRAPHC_EXPECT(grid, reference::valuesOf(kernel.getGrid(), symbols));
  try {
    run(workgroup, grid);
  } catch (const Violation &violation) {
    return makeError("kernel {} {}", kernel.getSymName().str(),
                     violation.message);
  }
  for (auto [result, memory] : llvm::zip_equal(results, written))
    std::copy_n(memory->bytes.data(), result.byteCount(), result.mutableData());
  return results;
}

} // namespace graphc::fuzz
