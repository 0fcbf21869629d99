// One walk over the kernel, with a map from its values to SPIR-V's.
//
// What flows out of a branch or around a loop goes through local variables, as
// in the output of GLSL compilers, which is what drivers are tuned for.
#include "lib/spirv/Lowering.h"

#include "lib/spirv/Arithmetic.h"
#include "lib/spirv/KernelMemory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace graphc {
namespace {

using Values = SmallVector<Value>;

/// Why `target` cannot hold a value of `type`, or nothing.
StringRef findObstacle(Type type, const Target &target) {
  if (type.isF64())
    return target.float64 ? "" : "f64, which the target lacks";
  if (type.isInteger(64))
    return target.int64 ? "" : "i64, which the target lacks";
  if (isa<kernel::TileType>(type))
    return target.hasMatrices()
               ? ""
               : "cooperative matrices, which the target lacks";
  if (auto vector = dyn_cast<VectorType>(type))
    if (vector.getRank() == 1 && vector.getElementType().isInteger(32) &&
        llvm::is_contained({2, 4}, vector.getNumElements()))
      return "";
  if (type.isInteger(1) || type.isInteger(32) || type.isF32())
    return "";
  return "a type that no register holds";
}

InFlightDiagnostic refuse(kernel::FuncOp func) {
  return emitError(func.getLoc())
         << "kernel \"" << func.getSymName() << "\" uses ";
}

LogicalResult checkTypes(kernel::FuncOp func, const Target &target) {
  WalkResult result = func.walk([&](Operation *op) -> WalkResult {
    if (isa<kernel::SharedOp>(op))
      return success();
    for (Type type : op->getResultTypes())
      if (StringRef obstacle = findObstacle(type, target); !obstacle.empty())
        return refuse(func) << obstacle;
    return success();
  });
  return failure(result.wasInterrupted());
}

bool usesTiles(kernel::FuncOp func) {
  auto findTile = [](Operation *op) {
    return isa<kernel::TileLoadOp, kernel::TileZeroOp, kernel::TileSplatOp,
               kernel::TileJoinOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return func.walk(findTile).wasInterrupted();
}

class Lowering {
public:
  Lowering(kernel::FuncOp func, const Target &target,
           const KernelBinding &binding, const SpirvKernel &layout)
      : func(func), target(target),
        shader(func.getLoc(), func.getSymName(), usesTiles(func)),
        memory(shader, func, target, binding, layout) {}

  OwningOpRef<Operation *> run() {
    lowerBlock(func.getBody().front(), {});
    if (!unsupported)
      return shader.finish(func.getWorkgroupSize());
    refuse(func) << unsupported->getName().getStringRef()
                 << " in a way that has no lowering to SPIR-V";
    return nullptr;
  }

private:
  Value get(Value value) { return values.lookup(value); }

  Values get(ValueRange range) {
    return llvm::map_to_vector(range, [&](Value value) { return get(value); });
  }

  Type convert(Type type) {
    auto tile = dyn_cast<kernel::TileType>(type);
    if (!tile)
      return type;
    auto use = static_cast<spirv::CooperativeMatrixUseKHR>(tile.getRole());
    Type element = use == spirv::CooperativeMatrixUseKHR::MatrixAcc
                       ? shader.types().getF32Type()
                       : shader.types().getF16Type();
    return spirv::CooperativeMatrixType::get(element, tile.getRows(),
                                             tile.getColumns(),
                                             spirv::Scope::Subgroup, use);
  }

  Values makeVariables(TypeRange types) {
    return llvm::map_to_vector(
        types, [&](Type type) { return shader.local(convert(type)); });
  }

  Values loadAll(ValueRange variables) {
    return llvm::map_to_vector(
        variables, [&](Value variable) { return shader.load(variable); });
  }

  void storeAll(ValueRange variables, ValueRange sources) {
    for (auto [variable, source] : llvm::zip_equal(variables, sources))
      shader.store(variable, get(source));
  }

  Values extractAll(Value vector) {
    Values elements;
    for (int i = 0; i < cast<VectorType>(vector.getType()).getDimSize(0); ++i)
      elements.push_back(shader.extract(vector, i));
    return elements;
  }

  /// What the block yields is stored in `variables`.
  void lowerBlock(Block &block, ValueRange variables) {
    for (Operation &op : block) {
      if (unsupported)
        return;
      if (isa<scf::YieldOp, kernel::TileYieldOp>(op)) {
        storeAll(variables, op.getOperands());
      } else if (!isa<kernel::SharedOp>(op)) {
        std::optional<Values> results = lowerAny(&op);
        if (results)
          values.map(op.getResults(), *results);
        else
          unsupported = &op;
      }
    }
  }

  std::optional<Values> lowerAny(Operation *op) {
    using namespace kernel;
    return TypeSwitch<Operation *, std::optional<Values>>(op)
        .Case<scf::ForOp, scf::IfOp, LocalIdOp, SubgroupIdOp, LaneIdOp,
              WorkgroupIdOp, ExtentOp, LoadOp, StoreOp, StoreNarrowOp,
              PackHalvesOp, UnpackHalvesOp, JoinWordsOp, SplitWordsOp,
              BarrierOp, ShuffleXorOp, TileZeroOp, TileLoadOp, TileStoreOp,
              TileMulAddOp, TileSplatOp, TileJoinOp, TileElementOp, TileMapOp,
              TileAnyOp>([&](auto known) { return lower(known); })
        .Default([&](Operation *) -> std::optional<Values> {
          if (op->getName().getDialectNamespace() == "vector")
            return lowerVector(op);
          if (Value result =
                  lowerArithmetic(shader, op, get(op->getOperands())))
            return Values{result};
          return std::nullopt;
        });
  }

  /// Goes by names, because the vector dialect's header is slow to compile.
  std::optional<Values> lowerVector(Operation *op) {
    StringRef name = op->getName().stripDialect();
    Values operands = get(op->getOperands());
    if (name == "from_elements")
      return Values{shader.join(operands)};
    if (name == "to_elements")
      return extractAll(operands[0]);
    if (name != "extract" || operands.size() != 1)
      return std::nullopt;
    auto position = op->getAttrOfType<DenseI64ArrayAttr>("static_position");
    if (position.size() != 1)
      return std::nullopt;
    return Values{shader.extract(operands[0], position[0])};
  }

  //===- Control flow -----------------------------------------------------===//

  Values lower(scf::ForOp op) {
    Value counter = shader.local(op.getInductionVar().getType());
    Values carried = makeVariables(op.getResultTypes());
    shader.store(counter, get(op.getLowerBound()));
    storeAll(carried, op.getInitArgs());
    shader.loop(
        [&] {
          return shader.create(op.getUnsignedCmp() ? "ULessThan" : "SLessThan",
                               shader.types().getI1Type(),
                               {shader.load(counter), get(op.getUpperBound())});
        },
        [&] {
          values.map(op.getInductionVar(), shader.load(counter));
          values.map(op.getRegionIterArgs(), loadAll(carried));
          lowerBlock(*op.getBody(), carried);
        },
        [&] {
          shader.store(counter, shader.create("IAdd", {shader.load(counter),
                                                       get(op.getStep())}));
        });
    return loadAll(carried);
  }

  Values lower(scf::IfOp op) {
    Values results = makeVariables(op.getResultTypes());
    auto then = [&] { lowerBlock(*op.thenBlock(), results); };
    auto otherwise = [&] { lowerBlock(*op.elseBlock(), results); };
    if (op.elseBlock())
      shader.ifThenElse(get(op.getCondition()), then, otherwise);
    else
      shader.ifThenElse(get(op.getCondition()), then);
    return loadAll(results);
  }

  //===- Ids and cooperation ----------------------------------------------===//

  Values lower(kernel::LocalIdOp) {
    return {shader.extract(shader.builtin(spirv::BuiltIn::LocalInvocationId, 3),
                           0)};
  }

  Values lower(kernel::WorkgroupIdOp op) {
    return {shader.extract(shader.builtin(spirv::BuiltIn::WorkgroupId, 3),
                           op.getAxis())};
  }

  Values lower(kernel::SubgroupIdOp) {
    shader.require(spirv::Capability::GroupNonUniform);
    return {shader.builtin(spirv::BuiltIn::SubgroupId, 1)};
  }

  Values lower(kernel::LaneIdOp) {
    shader.require(spirv::Capability::GroupNonUniform);
    return {shader.builtin(spirv::BuiltIn::SubgroupLocalInvocationId, 1)};
  }

  Values lower(kernel::ExtentOp op) {
    return {memory.getExtent(op.getValue().front())};
  }

  Values lower(kernel::BarrierOp op) {
    shader.barrier(op.getSubgroup() ? spirv::Scope::Subgroup
                                    : spirv::Scope::Workgroup);
    return {};
  }

  Values lower(kernel::ShuffleXorOp op) {
    return {shader.shuffleXor(get(op.getValue()), op.getMask())};
  }

  //===- Memory -----------------------------------------------------------===//

  /// Emitters add an index's constant last. Without a small one, the rest is
  /// still far from overflowing.
  KernelMemory::Position positionOf(Value index) {
    Operation *sum = index.getDefiningOp();
    APInt constant;
    if (sum && sum->getName().getStringRef() == "arith.addi" &&
        matchPattern(sum->getOperand(1), m_ConstantInt(&constant)) &&
        constant.isSignedIntN(24))
      return {get(index), get(sum->getOperand(0)), constant.getSExtValue()};
    return {get(index), get(index), 0};
  }

  Values lower(kernel::LoadOp op) {
    auto load = [&] {
      return memory.load(op.getBuffer(), positionOf(op.getIndex()),
                         op.getType());
    };
    if (!op.getMask())
      return {load()};
    Value chunk = shader.local(op.getType());
    shader.store(chunk, shader.zero(op.getType()));
    shader.ifThenElse(get(op.getMask()), [&] { shader.store(chunk, load()); });
    return {shader.load(chunk)};
  }

  Values lower(kernel::StoreOp op) {
    memory.store(op.getBuffer(), positionOf(op.getIndex()), get(op.getValue()));
    return {};
  }

  Values lower(kernel::StoreNarrowOp op) {
    memory.storeNarrow(op.getBuffer(), get(op.getIndex()), get(op.getValue()),
                       op.getBits());
    return {};
  }

  Values lower(kernel::PackHalvesOp op) {
    // Drivers may drop a conversion to f16 that is undone at once, and with it
    // the rounding. They cannot see through integer arithmetic.
    bool isUndone =
        llvm::any_of(op->getUsers(), llvm::IsaPred<kernel::UnpackHalvesOp>);
    return {packHalves(shader, get(op.getLow()), get(op.getHigh()),
                       target.float16 && !isUndone)};
  }

  Values lower(kernel::UnpackHalvesOp op) {
    return extractAll(unpackHalves(shader, get(op.getWord()), target.float16));
  }

  Values lower(kernel::JoinWordsOp op) {
    return {shader.create("Bitcast", op.getType(),
                          shader.join(get(op.getOperands())))};
  }

  Values lower(kernel::SplitWordsOp op) {
    return extractAll(
        shader.create("Bitcast", shader.wordsType(2), get(op.getValue())));
  }

  //===- Tiles ------------------------------------------------------------===//

  Values lower(kernel::TileZeroOp op) {
    auto type = cast<spirv::CooperativeMatrixType>(convert(op.getType()));
    return {shader.create("CompositeConstruct", type,
                          shader.zero(type.getElementType()))};
  }

  Values lower(kernel::TileSplatOp op) {
    auto type = cast<spirv::CooperativeMatrixType>(convert(op.getType()));
    return {shader.create(
        "CompositeConstruct", type,
        shader.constant(shader.types().getFloatAttr(
            type.getElementType(), op.getValue().convertToDouble())))};
  }

  Values lower(kernel::TileJoinOp op) {
    auto type = cast<spirv::CooperativeMatrixType>(convert(op.getType()));
    Type element = type.getElementType();
    Values elements;
    for (Value word : get(op.getWords()))
      elements.append(element.isF32()
                          ? Values{shader.create("Bitcast", element, word)}
                          : extractAll(shader.create(
                                "Bitcast", VectorType::get(2, element), word)));
    Value tile = shader.local(type);
    shader.store(
        tile, shader.create("CompositeConstruct", type, shader.zero(element)));
    for (auto [number, value] : llvm::enumerate(elements))
      shader.store(shader.access(tile, shader.word(number)), value);
    return {shader.load(tile)};
  }

  Values lower(kernel::TileElementOp op) {
    return {shader.extract(get(op.getTile()), int32_t(op.getNumber()))};
  }

  Values lower(kernel::TileMapOp op) {
    Values tiles = makeVariables(op.getOperandTypes());
    storeAll(tiles, op.getTiles());
    Type type = convert(op.getType());
    Block &body = op.getBody().front();
    // The result takes the place of the first operand's copy.
    shader.forEachElement(type, [&](Value position) {
      for (auto [argument, tile] : llvm::zip(body.getArguments(), tiles))
        values.map(argument, shader.load(shader.access(tile, position)));
      lowerBlock(body, shader.access(tiles.front(), position));
    });
    return {shader.load(tiles.front())};
  }

  Values lower(kernel::TileAnyOp op) {
    Type type = convert(op.getTile().getType());
    Value tile = shader.local(type), found = shader.local(shader.wordsType(1));
    shader.store(tile, get(op.getTile()));
    shader.store(found, shader.word(0));
    shader.forEachElement(type, [&](Value position) {
      Value above = shader.create("FOrdGreaterThan", op.getType(),
                                  {shader.load(shader.access(tile, position)),
                                   shader.constant(op.getBoundAttr())});
      shader.store(found,
                   shader.select(above, shader.word(1), shader.load(found)));
    });
    // Targets promise shuffles, but not votes.
    Value any = shader.load(found);
    for (uint32_t mask = 1; mask < target.subgroupSize; mask *= 2)
      any = shader.create("BitwiseOr", {any, shader.shuffleXor(any, mask)});
    return {shader.create("INotEqual", op.getType(), {any, shader.word(0)})};
  }

  Values lower(kernel::TileLoadOp op) {
    Value pointer = memory.getTilePointer(op.getBuffer(), get(op.getIndex()));
    return {shader.loadTile(convert(op.getType()), pointer, op.getPitch(),
                            op.getColumnMajor())};
  }

  Values lower(kernel::TileStoreOp op) {
    Value pointer = memory.getTilePointer(op.getBuffer(), get(op.getIndex()));
    Value tile = get(op.getValue());
    if (op.getAsHalves()) {
      auto sums = cast<spirv::CooperativeMatrixType>(tile.getType());
      tile =
          shader.create("FConvert",
                        spirv::CooperativeMatrixType::get(
                            shader.types().getF16Type(), sums.getRows(),
                            sums.getColumns(), sums.getScope(), sums.getUse()),
                        tile);
    }
    shader.storeTile(pointer, tile, op.getPitch());
    return {};
  }

  Values lower(kernel::TileMulAddOp op) {
    return {shader.create("KHR.CooperativeMatrixMulAdd", convert(op.getType()),
                          get(op.getOperands()))};
  }

  kernel::FuncOp func;
  const Target &target;
  ShaderBuilder shader;
  KernelMemory memory;
  IRMapping values;
  /// The first op without a lowering; it ends the walk.
  Operation *unsupported = nullptr;
};

} // namespace

OwningOpRef<Operation *> lowerToSpirv(kernel::FuncOp func,
                                      const KernelBinding &binding,
                                      SpirvKernel &kernel) {
  Target target = graph::getTarget(func);
  if (failed(checkTypes(func, target)) ||
      failed(layOutParameters(func, binding, kernel)))
    return nullptr;
  return Lowering(func, target, binding, kernel).run();
}

} // namespace graphc
