#include "tools/graphc-fuzz/Generator.h"

#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GradientOps.h"
#include "lib/compiler/Errors.h"
#include "lib/reference/Control.h"
#include "passes/autodiff/Passes.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fuzz {
namespace {

constexpr int kRuns = 3;

double drawFloat(const Fill &fill, bool onGrid, Random &random) {
  double value = random.real(fill.lo, fill.hi), step = 0.25;
  double snapped = std::round(value / step) * step;
  return onGrid && fill.hi - fill.lo >= 1 && snapped >= fill.lo ? snapped
                                                                : value;
}

/// Values on a grid give ties and exact sums. `wild` allows special values.
HostTensor draw(DType dtype, ArrayRef<int64_t> shape, const Fill &fill,
                bool wild, Random &random) {
  HostTensor tensor(dtype, shape);
  int64_t count = tensor.elementCount();
  bool onGrid = random.percent(30);
  wild &= fill.kind == Fill::Any;
  double hidden = random.oneOf({-double(INFINITY), -1e9, -3e38, -1e4});
  for (int64_t i = 0; i < count; ++i) {
    if (dtype == DType::Bool)
      tensor.setInteger(i, random.percent(50));
    else if (isFloat(dtype) && fill.kind == Fill::Mask && random.percent(30))
      tensor.setFloat(i, hidden);
    else if (isFloat(dtype))
      tensor.setFloat(i, drawFloat(fill, onGrid, random));
    else if (wild && random.percent(20))
      tensor.setInteger(i, int64_t((uint64_t(1) << random.between(0, 63)) -
                                   uint64_t(random.between(0, 1))));
    else if (wild)
      tensor.setInteger(i, int64_t(random.bits()) >> random.between(0, 63));
    else
      tensor.setInteger(i, random.between(int64_t(fill.lo), int64_t(fill.hi)));
  }
  if (wild && isFloat(dtype) && count > 0)
    for (int64_t left = random.between(1, 4); left > 0; --left) {
      double special = random.oneOf<double>(
          {NAN, NAN, INFINITY, -INFINITY, -0.0, 300, 1e-3});
      tensor.setFloat(random.between(0, count - 1), special);
    }
  return tensor;
}

/// The first run has the largest extents, and no special values.
Tensors drawInputs(func::FuncOp main, ArrayRef<Fill> fills, int run,
                   Generator &random) {
  SymbolValues values;
  for (const auto &[name, range] : random.ranges) {
    auto [lo, hi] = range;
    values[name] = run == 0             ? hi
                   : random.percent(25) ? lo
                                        : random.between(lo, hi);
  }
  Tensors inputs;
  for (auto [type, fill] : llvm::zip_equal(main.getArgumentTypes(), fills)) {
    bool wild = run > 0 && random.percent(run * 25);
    inputs.push_back(
        draw(dtypeOf(type),
             llvm::cantFail(reference::valuesOf(shapeOf(type), values)), fill,
             wild, random));
  }
  return inputs;
}

} // namespace

Generator::Generator(func::FuncOp main, const Settings &settings)
    : Random(settings.seed),
      builder(OpBuilder::atBlockEnd(main.addEntryBlock())),
      b(builder, builder.getUnknownLoc()), settings(settings), main(main) {
  mostElements = percent(6) ? 150'000 : percent(35) ? 25'000 : 3'000;
  if (settings.elements > 0)
    mostElements = settings.elements;
  usualType = percent(settings.f16 ? 90 : 50) ? DType::F32
              : percent(40)                   ? DType::F16
                                              : anyType();
  int share = oneOf({20, 50, 100});
  while (menu.size() < 8)
    for (ArrayRef<Step> family : {opSteps(), layerSteps(), structureSteps()})
      for (const Step &step : family)
        if (percent(share))
          menu.insert(menu.end(), step.weight, step);
}

bool Generator::fits(ArrayRef<Dim> shape, int64_t times) const {
  // Only a device allocates what the ranges allow.
  double mostPlanned = settings.engine == Engine::Vulkan ? 0x1p19 : 0x1p29;
  mostPlanned = std::max(mostPlanned, 3 * double(mostElements));
  double used = 1, planned = 1;
  for (const Dim &extent : shape) {
    Dim drawn =
        extent.substitute([&](const DimAtom &symbol) -> std::optional<Dim> {
          auto found = ranges.find(symbol.name);
          return found == ranges.end()
                     ? std::nullopt
                     : std::optional(Dim::symbol(symbol.name, found->second));
        });
    used *= double(std::max<int64_t>(drawn.range().hi, 1));
    planned *= double(std::max<int64_t>(extent.range().hi, 1));
  }
  return used <= double(mostElements * times) &&
         planned <= mostPlanned * double(times);
}

Value Generator::checked(Value value) const {
  need(value && rankOf(value) <= 6 && fits(shapeOf(value), 2));
  return value;
}

int64_t Generator::fixedExtent() {
  if (percent(1))
    return 0;
  if (percent(50))
    return oneOf({1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8});
  if (percent(65))
    return oneOf({9, 11, 12, 13, 15, 16, 16, 17, 24, 31, 32, 32, 33});
  if (percent(75))
    return oneOf({40, 48, 63, 64, 64, 65, 96, 127, 128, 128, 129, 130});
  return oneOf({255, 256, 257, 512, 769, 1024, 1031, 2049, 4096, 8193, 20011});
}

Dim Generator::extent() {
  if (symbols.empty() || percent(65))
    return fixedExtent();
  Dim symbol = from(symbols);
  return percent(80) ? symbol : oneOf({symbol * 2, symbol + 1, symbol * 8});
}

Dims Generator::shape(int64_t rank) {
  while (true) {
    Dims extents;
    while (std::ssize(extents) < rank)
      extents.push_back(extent());
    if (fits(extents))
      return extents;
  }
}

/// Lengthens fixed axes for as long as the shape fits.
Dims Generator::stretch(Dims extents) {
  for (int attempt = 0; attempt < 40 && !extents.empty(); ++attempt) {
    Dims longer = extents;
    Dim &extent = longer[between(0, std::ssize(longer) - 1)];
    if (!extent.isConstant() || extent == 0)
      continue;
    extent = extent * oneOf({2, 2, 3, 8}) + percent(20);
    if (fits(longer))
      extents = longer;
  }
  return extents;
}

DType Generator::anyType() {
  return kindUpTo<DType>(
      unsigned(settings.target.float64 ? DType::F64 : DType::F32));
}

int64_t Generator::axisOf(Value x) {
  need(rankOf(x) > 0);
  return percent(25) ? rankOf(x) - 1 : between(0, rankOf(x) - 1);
}

Ints Generator::axesOf(Value x) {
  int64_t first = axisOf(x);
  int chance = oneOf({0, 0, 50, 90});
  Ints axes;
  for (int64_t axis : llvm::seq(rankOf(x)))
    if (axis == first || percent(chance))
      axes.push_back(axis);
  return axes;
}

Dim Generator::newSymbol(Range range) {
  std::string name = fmt::format("s{}", computed.size());
  computed.insert(name);
  return Dim::symbol(name, {range.lo, std::max(range.hi, range.lo + 1)});
}

Value Generator::asVariable(Value x) {
  if (!variables || !isFloat(dtypeOf(x)) || percent(50))
    return x;
  return variables->emplace_back(VariableOp::create(builder, b.location, x));
}

Value Generator::input(ArrayRef<Dim> shape, DType dtype, Fill fill) {
  need(fits(shape, 2));
  Dims given(shape);
  for (Dim &extent : given)
    if (mentionsAny(extent, computed))
      extent = 1;
  fills.push_back(fill);
  Value x = addInput(main, getTensorType(main.getContext(), given, dtype));
  return checked(b.broadcast(asVariable(x), shape));
}

Value Generator::constant(ArrayRef<Dim> shape, DType dtype, Fill fill) {
  need(fits(shape, 2));
  Ints fixed;
  for (const Dim &extent : shape)
    fixed.push_back(extent.isConstant() ? extent.value() : 1);
  bool wild = !isFloat(dtype) && percent(20);
  Value x = b.constant(draw(dtype, fixed, fill, wild, *this));
  return checked(b.broadcast(asVariable(x), shape));
}

Value Generator::fresh(ArrayRef<Dim> shape, DType dtype, Fill fill) {
  Ints order = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
  if (percent(20))
    shuffle(order.begin(), order.end());
  Dims stored(shape);
  for (auto [axis, source] : llvm::enumerate(order))
    stored[source] = shape[axis];
  return b.transpose(percent(60) ? input(stored, dtype, fill)
                                 : constant(stored, dtype, fill),
                     order);
}

Value Generator::partner(Value x, DType dtype) {
  Dims whole = shapeOf(x), part = whole;
  std::vector<Value> earlier;
  for (Value y : values)
    if (llvm::equal(shapeOf(y), whole, [](const Dim &a, const Dim &b) {
          return a == 1 || a == b;
        }))
      earlier.insert(earlier.end(), y == x ? 1 : 4, y);
  if (!earlier.empty() && percent(earlier.size() > 1 ? 60 : 10))
    return checked(b.broadcast(b.cast(from(earlier), dtype), whole));
  if (percent(15))
    return b.broadcast(
        b.scalar(isFloat(dtype) ? oneOf<double>({0, 1, 2, 3, 4, -1, 0.5, -0.5})
                                : double(between(0, 9)),
                 dtype),
        whole);
  int chance = oneOf({0, 50, 70});
  for (Dim &extent : part)
    if (percent(chance))
      extent = 1;
  return b.broadcast(fresh(part, dtype), whole);
}

Value Generator::real(Value x) {
  if (isFloat(dtypeOf(x)) && dtypeOf(x) != DType::F64)
    return x;
  return b.cast(x, usualType == DType::F16 ? DType::F16 : DType::F32);
}

Value Generator::withRank(Value x, int64_t least, int64_t most) {
  Dims extents = shapeOf(x);
  while (std::ssize(extents) < least)
    extents.insert(extents.begin(), 1);
  for (; std::ssize(extents) > most; extents.erase(extents.begin()))
    extents[1] = extents[0] * extents[1];
  return checked(b.reshape(x, extents));
}

/// Gives `x` itself if no step suits it.
Value Generator::step(Value x) {
  Block *block = builder.getBlock();
  for (int attempt = 0; attempt < 20; ++attempt) {
    Step chosen = from(menu);
    bool isNested =
        chosen.kind == Step::Control || chosen.kind == Step::Gradient;
    if ((variables && chosen.kind != Step::Plain &&
         chosen.kind != Step::Gradient) ||
        (isNested && depth > 1) ||
        (chosen.kind == Step::Gradient && block != &main.front()))
      continue;
    size_t opCount = block->getOperations().size();
    auto before = std::tuple(values, outputs, variables, depth);
    try {
      return values.emplace_back(checked(chosen.apply(*this, x)));
    } catch (Unfit) {
      std::tie(values, outputs, variables, depth) = before;
      builder.setInsertionPointToEnd(block);
      while (block->getOperations().size() > opCount)
        block->back().erase();
    }
  }
  return x;
}

Value Generator::chain(Value x, int64_t count) {
  while (count-- > 0)
    x = step(x);
  return x;
}

std::vector<Fill> Generator::build() {
  for (const char *name : {"n", "m"}) {
    if (!percent(symbols.empty() ? 40 : 50))
      break;
    int64_t lo = oneOf({0, 1, 1, 1, 2, 5});
    int64_t span = oneOf({1, 3, 8, 16, 40, 130, 1100});
    ranges[name] = {lo, lo + span};
    // A wide range gets the kernels and stages of a large tensor.
    int64_t hi = percent(35) ? oneOf({2048, 9000, 70'000, 300'000}) : lo + span;
    symbols.push_back(Dim::symbol(name, {lo, hi}));
    input(symbols.back(), DType::I8);
  }
  Dims first = shape(oneOf({0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5}));
  values = {input(settings.elements > 0 ? stretch(first) : first, usualType)};
  for (int64_t left = between(2, 11); left > 0; --left)
    step(percent(75) ? values.back() : from(values));
  // Every step is seen, through a later one or as an output.
  for (Value value : values)
    if (value.use_empty() || percent(10))
      outputs.push_back(value);
  if (outputs.empty() || percent(3))
    outputs.push_back(from(values));
  func::ReturnOp::create(builder, b.location);
  setOutputs(main, outputs);

  llvm::BitVector unused = findUnusedInputs(main);
  (void)main.eraseArguments(unused);
  std::vector<Fill> kept;
  for (unsigned position : unused.flip().set_bits())
    kept.push_back(fills[position]);
  return kept;
}

llvm::Expected<Case> generate(const std::shared_ptr<MLIRContext> &context,
                              const Settings &settings) {
  OpBuilder builder(context.get());
  auto module = ModuleOp::create(builder.getUnknownLoc());
  Case subject{
      std::make_shared<compiler::Ir>(context, module, "program", Phase::Graph),
      {},
      settings};
  builder.setInsertionPointToEnd(module.getBody());
  auto main = func::FuncOp::create(builder, module.getLoc(), "main",
                                   builder.getFunctionType({}, {}));
  Generator generator(main, settings);
  {
    ScopedDiagnosticHandler silence(context.get(), [](Diagnostic &) {});
    std::vector<Fill> fills = generator.build();
    for (int run : llvm::seq(kRuns))
      subject.runs.push_back(drawInputs(main, fills, run, generator));
  }
  subject.marked = std::make_shared<compiler::Ir>(subject.program->clone());
  GRAPHC_CHECK(compiler::captureDiagnostics(*context, "program", [&] {
    return success(succeeded(verify(module)) &&
                   succeeded(resolveGradients(module)));
  }));

  return subject;
}

} // namespace graphc::fuzz
