#include "lib/emit/KernelBuilder.h"

#include "dialects/kernel/Attributes.h"
#include "lib/scalar/Loops.h"
#include "lib/support/Saturating.h"
#include "lib/support/Word.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <map>
#include <numeric>

using namespace mlir;

namespace graphc::emit {
namespace {

/// The width of a grid that does not fit one axis. Every device allows it.
constexpr int64_t kFoldedGridWidth = 32768;

/// How deeply the block that defines `value` is nested.
int depthOf(Value value) {
  int depth = 0;
  for (Operation *op = value.getParentBlock()->getParentOp();
       !isa<kernel::FuncOp>(op); op = op->getParentOp())
    ++depth;
  return depth;
}

bool mayDivideByZero(const DimAtom &atom) {
  if (atom.kind == DimAtom::Kind::Symbol)
    return false;
  for (const Dim *operand : {&atom.lhs, &atom.rhs})
    for (const DimTerm &term : operand->terms())
      if (llvm::any_of(llvm::make_pointee_range(term.factors), mayDivideByZero))
        return true;
  return (atom.kind == DimAtom::Kind::FloorDiv ||
          atom.kind == DimAtom::Kind::Mod) &&
         atom.rhs.range().lo <= 0;
}

/// A bound of `count` that names no index.
Dim boundOf(const Dim &count) {
  if (!count.usesIndices())
    return count;
  const DimAtom *index = count.asSymbol();
  return index && !index->lhs.usesIndices() ? index->lhs
                                            : Dim(count.range().hi);
}

/// Marks a kernel that divides or compares a number beyond 32 bits.
void requireWord(kernel::FuncOp func, const Dim &operand) {
  if (operand.isConstant() && !fitsWord(operand))
    func->setDiscardableAttr(kernel::kOverflowsAttr,
                             UnitAttr::get(func.getContext()));
}

bool isWideDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
             op) &&
         op->getResult(0).getType().isInteger(64);
}

/// Of a loop that a scalar function made.
int64_t mostStepsOf(scf::ForOp loop) {
  if (auto most = loop->getAttrOfType<IntegerAttr>(scalar::kMostStepsAttr))
    return most.getInt();
  APInt count;
  return matchPattern(loop.getUpperBound(), m_ConstantInt(&count))
             ? count.getSExtValue()
             : INT32_MAX;
}

/// The iterations of the scalar functions in `block`, and of the divisions that
/// `emulate-int64` will turn into loops, outside the `counted` loops.
int64_t countScalarIterations(Block &block, const Target &target,
                              const DenseMap<Operation *, Dim> &counted) {
  int64_t total = 0;
  for (Operation &op : block) {
    if (counted.contains(&op))
      continue;
    int64_t own =
        !target.int64 && isWideDivision(&op) ? scalar::kDivisionSteps + 1 : 0;
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        own += countScalarIterations(inner, target, counted);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      own = saturatingMul(mostStepsOf(loop) + 1, own + 1);
    total = saturatingAdd(total, own);
  }
  return total;
}

/// lavapipe leaves a loop by one more pass with no lane active, in which each
/// loop inside takes such a pass too.
int64_t countIdlePasses(scf::ForOp loop, const Target &target) {
  int64_t passes = 0;
  loop->walk([&](Operation *op) {
    passes += isa<scf::ForOp>(op) || (!target.int64 && isWideDivision(op));
  });
  return passes;
}

/// The time of `op` without its regions, in instructions on 32 bits.
int64_t costOf(Operation *op, const Target &target) {
  // What a matrix unit does for a lane while a plain one does one multiply-add.
  constexpr int64_t kMatrixSpeedUp = 4;
  // Consumer GPUs run f64 at a 16th to a 64th of the rate of f32.
  constexpr int64_t kDoubleSlowDown = 64;
  // Of a quotient or a root in f64, and of one step of a long division.
  constexpr int64_t kNewtonInstructions = 8, kStepInstructions = 24;
  // Drivers have no instruction for this either.
  constexpr int64_t kWideDivisionInstructions = 100;
  if (isa<kernel::TileMulAddOp>(op))
    return int64_t{target.matrixM} * target.matrixN * target.matrixK /
           (target.subgroupSize * kMatrixSpeedUp);
  if ((op->use_empty() && op->getNumResults() > 0) ||
      isa<arith::ConstantOp, arith::BitcastOp, vector::ExtractOp>(op))
    return 0;
  if (isWideDivision(op))
    return target.int64 ? kWideDivisionInstructions
                        : scalar::kDivisionSteps * kStepInstructions;
  auto isDouble = [](Type type) { return type.isF64(); };
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      isa<arith::SelectOp>(op) ||
      (llvm::none_of(op->getOperandTypes(), isDouble) &&
       llvm::none_of(op->getResultTypes(), isDouble)))
    return 1;
  bool iterates = isa<arith::DivFOp, math::SqrtOp, math::RsqrtOp>(op);
  return kDoubleSlowDown * (iterates ? kNewtonInstructions : 1);
}

} // namespace

void registerKernelDialects(DialectRegistry &registry) {
  registry.insert<kernel::KernelDialect, arith::ArithDialect, math::MathDialect,
                  scf::SCFDialect, vector::VectorDialect>();
}

template <typename Op, typename... Args>
Value KernelBuilder::createAtEntry(Args &&...args) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(openBlocks.front());
  return Op::create(b, std::forward<Args>(args)...);
}

template <typename Op>
Value KernelBuilder::createOnce(Value lhs, Value rhs) {
  Value &known = operations[{TypeID::get<Op>(), lhs, rhs}];
  if (!isVisible(known))
    known = Op::create(b, lhs, rhs);
  return known;
}

KernelBuilder::KernelBuilder(kernel::FuncOp func, const Target &target)
    : b(UnknownLoc::get(func.getContext()), func.getContext()), target(target),
      func(func), openBlocks{&func.getBody().front()} {
  b.setInsertionPointToEnd(openBlocks.front());
  never = arith::ConstantOp::create(b, b.getBoolAttr(false));
}

bool KernelBuilder::isVisible(Value value) const {
  return value && llvm::is_contained(openBlocks, value.getParentBlock());
}

void KernelBuilder::launch(const Dim &count, int64_t workgroupSize,
                           bool subgroups, function_ref<void(Dim, Dim)> body) {
  func.setWorkgroupSize(workgroupSize);
  Dim thread;
  if (subgroups) {
    // Vulkan does not say how local ids map to subgroups.
    int64_t size = target.subgroupSize;
    func.setSubgroupSize(size);
    thread = bind(kernel::SubgroupIdOp::create(b), workgroupSize / size) * size;
    thread = thread + bind(kernel::LaneIdOp::create(b), size);
  } else {
    thread = bind(kernel::LocalIdOp::create(b), workgroupSize);
  }

  auto axis = [&](int64_t axis, const Dim &extent) {
    return bind(kernel::WorkgroupIdOp::create(b, axis), extent);
  };
  int64_t width = std::min<int64_t>(kFoldedGridWidth, target.maxGridWidth);
  Dims grid{count, 1, 1};
  if (count.range().hi > target.maxGridWidth)
    grid = {min(count, width), ceilDiv(count, width), 1};
  func.setGridAttr(graph::DimsAttr::get(b.getContext(), grid));
  if (count.range().hi == 0)
    return;
  Dim id = axis(0, grid[0]);
  id = id + axis(1, grid[1]) * width;
  when(andLess(nullptr, id, count), [&] { body(bind(id, count), thread); });
  iterations =
      saturatingAdd(iterations, countScalarIterations(*openBlocks.front(),
                                                      target, stepCounts));
}

Dim KernelBuilder::bind(Value value, const Dim &extent) {
  auto known = names.find(value);
  if (known != names.end() && known->second.asSymbol()->lhs == extent)
    return known->second;
  // Fixed-width numbers keep the symbols in the order of their creation.
  Dim symbol = Dim::index(fmt::format("%{:05}", symbolCount++), extent);
  if (!symbol.isConstant()) {
    registers[symbol] = value;
    names[value] = symbol;
  }
  return symbol;
}

Dim KernelBuilder::bind(const Dim &value, const Dim &extent) {
  return value.isConstant() ? value : bind(materialize(value), extent);
}

Dim KernelBuilder::clamp(const Dim &value, const Dim &extent) {
  return bind(min(value, extent - 1), extent);
}

Value KernelBuilder::constant(int64_t value) {
  Value &known = registers[value];
  if (!known)
    known =
        createAtEntry<arith::ConstantOp>(b.getI32IntegerAttr(int32_t(value)));
  return known;
}

Value KernelBuilder::materialize(const Dim &value) {
  if (value.isConstant())
    return constant(value.value());
  if (auto known = registers.find(value);
      known != registers.end() && isVisible(known->second))
    return known->second;

  // Loop-invariant terms are added first, where the driver can hoist their sum.
  std::multimap<int, Value> parts;
  for (const DimTerm &term : value.terms()) {
    Value part;
    int depth = 0;
    for (const DimAtomRef &factor : term.factors) {
      Value next = materialize(*factor);
      part = part ? createOnce<arith::MulIOp>(part, next) : next;
      Dim::fromAtom(factor).forEachSymbol([&](const DimAtom &symbol) {
        if (symbol.isIndex)
          depth = std::max(depth, depthOf(materialize(symbol)));
      });
    }
    if (term.coefficient != 1)
      part = createOnce<arith::MulIOp>(part, constant(term.coefficient));
    parts.emplace(depth, part);
  }
  Value sum = parts.begin()->second;
  for (auto [depth, part] : llvm::drop_begin(parts))
    sum = createOnce<arith::AddIOp>(sum, part);
  if (value.constantTerm() != 0)
    sum = createOnce<arith::AddIOp>(sum, constant(value.constantTerm()));
  return registers[value] = sum;
}

Value KernelBuilder::materialize(const DimAtom &atom) {
  if (atom.isIndex)
    return registers.at(Dim::index(atom.name, atom.lhs));
  // The host refuses to divide by the extent of an empty tensor.
  if (!atom.usesIndices && !mayDivideByZero(atom)) {
    Dim extent = Dim::fromAtom(std::make_shared<DimAtom>(atom));
    Value &known = registers[extent];
    if (!known)
      known = createAtEntry<kernel::ExtentOp>(ArrayRef(extent));
    return known;
  }
  requireWord(func, atom.lhs);
  requireWord(func, atom.rhs);
  if (atom.kind == DimAtom::Kind::FloorDiv || atom.kind == DimAtom::Kind::Mod)
    return materializeDivision(atom);
  Value lhs = materialize(atom.lhs), rhs = materialize(atom.rhs);
  return atom.kind == DimAtom::Kind::Min ? createOnce<arith::MinSIOp>(lhs, rhs)
                                         : createOnce<arith::MaxSIOp>(lhs, rhs);
}

Value KernelBuilder::materializeDivision(const DimAtom &atom) {
  bool isMod = atom.kind == DimAtom::Kind::Mod;
  // A masked lane may index an empty tensor, and must not divide by zero.
  Dim divisor = max(atom.rhs, 1);
  Value lhs = materialize(atom.lhs), rhs = materialize(divisor);
  if (provablyLessEqual(0, atom.lhs))
    return isMod ? createOnce<arith::RemUIOp>(lhs, rhs)
                 : createOnce<arith::DivUIOp>(lhs, rhs);
  // For a negative `a`, floor(a / d) is ~(~a / d), which cannot overflow.
  Value sign = createOnce<arith::ShRSIOp>(lhs, constant(31));
  Value quotient = createOnce<arith::XOrIOp>(
      createOnce<arith::DivUIOp>(createOnce<arith::XOrIOp>(lhs, sign), rhs),
      sign);
  return isMod ? createOnce<arith::SubIOp>(
                     lhs, createOnce<arith::MulIOp>(quotient, rhs))
               : quotient;
}

Value KernelBuilder::andNonNegative(Value mask, const Dim &value) {
  if (isNever(mask) || value.range().lo >= 0)
    return mask;
  if (value.range().hi < 0)
    return never;
  // 8*q + 3 - 64 >= 0 is q - 8 >= 0, the same for all lanes of a vector.
  Dim reduced = floorDiv(value, (value - value.constantTerm()).knownDivisor());
  auto known = conditions.find(reduced);
  if (known != conditions.end() && (!known->second || isVisible(known->second)))
    return both(mask, known->second);

  Value holds;
  if (provablyLess(reduced, 0)) {
    holds = never;
  } else if (!provablyLessEqual(0, reduced)) {
    int64_t offset = reduced.constantTerm();
    bool flip = reduced.terms().back().coefficient < 0;
    requireWord(func, flip ? offset : -offset);
    // Conditions that differ in their constant share the sum of their terms.
    if (!fitsWord(flip ? offset - reduced : reduced - offset))
      offset = 0, flip = false;
    Value terms = materialize(flip ? offset - reduced : reduced - offset);
    holds = arith::CmpIOp::create(
        b, flip ? arith::CmpIPredicate::sle : arith::CmpIPredicate::sge, terms,
        constant(flip ? offset : -offset));
  }
  conditions[reduced] = holds;
  return both(mask, holds);
}

Value KernelBuilder::both(Value mask, Value other) {
  if (!mask || isNever(other))
    return other;
  if (!other || isNever(mask) || mask == other)
    return mask;
  return createOnce<arith::AndIOp>(mask, other);
}

Value KernelBuilder::select(Value mask, Value lhs, Value rhs) {
  if (!mask || lhs == rhs)
    return lhs;
  return isNever(mask) ? rhs : arith::SelectOp::create(b, mask, lhs, rhs);
}

void KernelBuilder::inBlock(Block *block, function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(block);
  openBlocks.push_back(block);
  body();
  openBlocks.pop_back();
}

void KernelBuilder::when(Value mask, function_ref<void()> body) {
  if (!mask)
    body();
  else if (!isNever(mask))
    inBlock(scf::IfOp::create(b, mask, /*withElseRegion=*/false).thenBlock(),
            body);
}

Registers KernelBuilder::update(Value mask, Registers values,
                                function_ref<Registers(Registers)> body) {
  if (!mask || isNever(mask))
    return mask ? values : body(values);
  auto branch = scf::IfOp::create(b, ValueRange(values).getTypes(), mask,
                                  /*withElseRegion=*/true);
  inBlock(branch.thenBlock(), [&] { scf::YieldOp::create(b, body(values)); });
  inBlock(branch.elseBlock(), [&] { scf::YieldOp::create(b, values); });
  return branch.getResults();
}

Registers KernelBuilder::loop(const Dim &count, Registers carried,
                              LoopBody body) {
  if (count.range().hi <= 0)
    return carried;
  if (count == 1)
    return body(0, std::move(carried));

  int64_t outerRepeats = repeats;
  repeats = saturatingMul(repeats, count.range().hi);
  Value end = materialize(count), start = constant(0);
  auto loop = scf::ForOp::create(b, start, end, constant(1), carried);
  stepCounts[loop] = boundOf(count);
  inBlock(loop.getBody(), [&] {
    Registers next = body(bind(loop.getInductionVar(), count),
                          llvm::to_vector_of<Value>(loop.getRegionIterArgs()));
    // A loop that carries nothing was made with its terminator.
    if (!carried.empty())
      scf::YieldOp::create(b, next);
  });
  int64_t each = saturatingAdd(
      1, countScalarIterations(*loop.getBody(), target, stepCounts));
  iterations = saturatingAdd(iterations, saturatingMul(repeats, each));
  iterations = saturatingAdd(
      iterations, saturatingMul(outerRepeats, countIdlePasses(loop, target)));
  repeats = outerRepeats;
  return loop.getResults();
}

Registers
KernelBuilder::loopNest(ArrayRef<Dim> shape, int64_t unroll, Registers carried,
                        function_ref<Registers(Index, Registers)> body) {
  // Inner axes are unrolled whole, and the next by a factor that suits vectors.
  Dims unrolled(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 0;) {
    const Dim &extent = shape[axis];
    if (!extent.isConstant() || extent.value() > unroll || extent == 0) {
      int64_t most =
          int64_t(llvm::bit_floor(uint64_t(std::min<int64_t>(unroll, 8))));
      unrolled[axis] = std::gcd(extent.knownDivisor(), most);
      break;
    }
    unrolled[axis] = extent;
    unroll /= extent.value();
  }

  Index start(shape.size());
  auto nest = [&](auto &self, size_t axis, Registers values) -> Registers {
    if (axis < shape.size())
      return loop(floorDiv(shape[axis], unrolled[axis]), std::move(values),
                  [&](const Dim &step, Registers inner) {
                    start[axis] = step * unrolled[axis];
                    return self(self, axis + 1, std::move(inner));
                  });
    for (int64_t i = 0, count = product(unrolled).value(); i < count; ++i) {
      Index index = delinearize(i, unrolled);
      for (auto [position, offset] : llvm::zip(index, start))
        position = position + offset;
      values = body(std::move(index), std::move(values));
    }
    return values;
  };
  return nest(nest, 0, std::move(carried));
}

Dim KernelBuilder::countInstructions(Block &block) const {
  Dim nested;
  int64_t own = 0;
  for (Operation &op : block) {
    Dim steps = 1;
    if (auto loop = dyn_cast<scf::ForOp>(op))
      steps = stepCounts.contains(&op) ? stepCounts.at(&op) : mostStepsOf(loop);
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        nested = nested + steps * countInstructions(inner);
    own += costOf(&op, target);
  }
  return nested + own;
}

void KernelBuilder::overlap(function_ref<void()> loads,
                            function_ref<void()> work) {
  Block *block = b.getInsertionBlock();
  Block::iterator end = b.getInsertionPoint();
  Operation *marker = arith::ConstantOp::create(b, b.getI32IntegerAttr(0));
  loads();
  auto emitted = llvm::make_range(std::next(marker->getIterator()), end);

  // What a load needs stays; so does index arithmetic, which `work` may reuse.
  llvm::SmallPtrSet<Operation *, 32> needed, loaded;
  for (Operation &op : llvm::reverse(emitted)) {
    if (op.getNumRegions())
      return marker->erase(), work();
    if (isa<kernel::LoadOp>(op) || needed.contains(&op))
      for (Value operand : op.getOperands())
        needed.insert(operand.getDefiningOp());
  }
  SmallVector<Operation *> postponed;
  for (Operation &op : emitted) {
    bool waits = llvm::any_of(op.getOperands(), [&](Value operand) {
      return loaded.contains(operand.getDefiningOp());
    });
    if (waits || isa<kernel::LoadOp>(op))
      loaded.insert(&op);
    if (waits && !isa<kernel::LoadOp>(op) && !needed.contains(&op))
      postponed.push_back(&op);
  }
  marker->erase();
  work();
  // `work` may have come to need one of them too.
  llvm::SmallPtrSet<Operation *, 32> moved;
  for (Operation *op : llvm::reverse(postponed)) {
    if (!llvm::all_of(op->getUsers(),
                      [&](Operation *user) { return moved.contains(user); }))
      continue;
    op->moveBefore(block, end);
    end = op->getIterator();
    moved.insert(op);
  }
}

Value KernelBuilder::shared(int64_t bytes) {
  return createAtEntry<kernel::SharedOp>(llvm::alignTo(bytes, 16));
}

void KernelBuilder::barrier() { kernel::BarrierOp::create(b); }

Registers KernelBuilder::load(Value buffer, const Dim &chunk, int64_t words,
                              Value mask) {
  if (isNever(mask))
    return Registers(words, constant(0));
  Type type = b.getI32Type();
  if (words > 1)
    type = VectorType::get({words}, type);
  Value loaded =
      kernel::LoadOp::create(b, type, buffer, materialize(chunk), mask);
  if (words == 1)
    return {loaded};
  Registers result;
  for (int64_t word = 0; word < words; ++word)
    result.push_back(vector::ExtractOp::create(b, loaded, word));
  return result;
}

void KernelBuilder::store(Value buffer, const Dim &chunk, ValueRange words) {
  Value value = words.front();
  if (words.size() > 1)
    value = vector::FromElementsOp::create(
        b, VectorType::get({int64_t(words.size())}, b.getI32Type()), words);
  kernel::StoreOp::create(b, value, buffer, materialize(chunk));
}

Value KernelBuilder::shiftRight(Value word, const Dim &bits) {
  return createOnce<arith::ShRUIOp>(word, materialize(bits));
}

Value KernelBuilder::fma(Value a, Value b, Value c) {
  if (isa<IntegerType>(a.getType()))
    return arith::AddIOp::create(this->b, arith::MulIOp::create(this->b, a, b),
                                 c);
  return math::FmaOp::create(this->b, a, b, c);
}

} // namespace graphc::emit
