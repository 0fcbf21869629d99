// Grows a program by random steps, each of which applies a few ops to a value.
#pragma once

#include "dialects/graph/GraphBuilder.h"
#include "tools/graphc-fuzz/Case.h"
#include "tools/graphc-fuzz/Random.h"

#include "llvm/ADT/StringSet.h"

namespace graphc::fuzz {

using Ints = llvm::SmallVector<int64_t>;

/// Thrown by a step that does not suit its operand, whose ops are then erased.
struct Unfit {};

inline void need(bool condition) {
  if (!condition)
    throw Unfit();
}

/// The values of an input or a constant.
struct Fill {
  double lo = -2, hi = 2;
  enum Kind : uint8_t {
    Any,    ///< Now and then NaN, an infinity or an integer of any size.
    Within, ///< Only the range.
    Mask,   ///< The range, or a value that hides a score.
  } kind = Any;
};

class Generator;

struct Step {
  mlir::Value (*apply)(Generator &, mlir::Value);
  int weight;
  enum Kind : uint8_t { Plain, NoGradient, Control, Gradient } kind = Plain;
};

llvm::ArrayRef<Step> opSteps();
llvm::ArrayRef<Step> layerSteps();
llvm::ArrayRef<Step> structureSteps();

class Generator : public Random {
public:
  Generator(mlir::func::FuncOp main, const Settings &settings);
  /// Builds the program, and gives the fill of each input.
  std::vector<Fill> build();

  /// Applies `count` steps in a row, and gives the last result.
  mlir::Value chain(mlir::Value x, int64_t count);

  template <typename Op, typename... Args>
  mlir::Value make(Args &&...args) {
    return checked(b.create<Op>(std::forward<Args>(args)...));
  }
  /// Needs a value that exists and is not too large.
  mlir::Value checked(mlir::Value value) const;
  bool fits(llvm::ArrayRef<Dim> shape, int64_t times = 1) const;
  template <typename Kind>
  Kind kindUpTo(unsigned last) {
    return Kind(between(0, last));
  }

  /// Small, prime, or beside the edge of a tile.
  int64_t fixedExtent();
  Dim extent();
  Dims shape(int64_t rank);
  DType anyType();
  int64_t axisOf(mlir::Value x);
  Ints axesOf(mlir::Value x);
  Dim newSymbol(Range range);

  mlir::Value input(llvm::ArrayRef<Dim> shape, DType dtype, Fill fill = {});
  /// Is repeated along symbolic axes.
  mlir::Value constant(llvm::ArrayRef<Dim> shape, DType dtype, Fill fill = {});
  /// Either of those, perhaps stored in another order.
  mlir::Value fresh(llvm::ArrayRef<Dim> shape, DType dtype, Fill fill = {});
  /// An earlier or a fresh value, broadcast to the shape of `x`.
  mlir::Value partner(mlir::Value x, DType dtype);
  /// `x` as a float that has transcendental functions.
  mlir::Value real(mlir::Value x);
  /// `x` with at least `least` and at most `most` axes.
  mlir::Value withRank(mlir::Value x, int64_t least, int64_t most);

  mlir::OpBuilder builder;
  graph::GraphBuilder b;
  const Settings &settings;
  /// The values in scope, and those that are to be outputs in any case.
  std::vector<mlir::Value> values, outputs;
  /// The inputs' symbols, and the parts of their ranges that runs take.
  Dims symbols;
  std::map<std::string, Range> ranges;
  /// While a loss is being built, the variables that it may depend on.
  std::optional<std::vector<mlir::Value>> variables;
  /// How many regions and losses are being built.
  int depth = 0;

private:
  mlir::Value step(mlir::Value x);
  Dims stretch(Dims extents);
  mlir::Value asVariable(mlir::Value x);

  mlir::func::FuncOp main;
  std::vector<Fill> fills;
  /// A program draws from a part of all steps, which makes rare pairs common.
  std::vector<Step> menu;
  llvm::StringSet<> computed;
  DType usualType;
  int64_t mostElements;
};

} // namespace graphc::fuzz
