// What a compiled module holds, as plain data.
#pragma once

#include "graphc/dtype.hpp"
#include "runtime/Expression.h"
#include "runtime/Target.h"

#include <array>

namespace graphc::runtime {

using Bytes = std::span<const std::byte>;

/// Tensors that the runtime places start at a multiple of this.
inline constexpr uint64_t kTensorAlignment = 256;
/// Kernels need tensors to start at a multiple of this, and may read up to the
/// next one past the end.
inline constexpr uint64_t kChunkBytes = 16;
/// The push constants that every device offers.
inline constexpr size_t kMaxPushedBytes = 128;
/// No tensor or arena is larger, so sums of a few sizes cannot overflow.
inline constexpr uint64_t kMaxTensorBytes = uint64_t{1} << 48;

constexpr uint64_t roundUp(uint64_t size, uint64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

/// An input or an output.
struct Port {
  std::string name;
  DType dtype = DType::F32;
  std::vector<Expression> extents;
  bool operator==(const Port &) const = default;
};

/// A condition under which a plan is valid: `lhs == rhs` or `lhs <= rhs`.
struct Guard {
  bool equal = true;
  Expression lhs, rhs;
  std::string message;

  bool holds(std::span<const int64_t> symbols) const {
    auto left = lhs.evaluate(symbols), right = rhs.evaluate(symbols);
    return left && right && (equal ? *left == *right : *left <= *right);
  }
};

struct Kernel {
  /// Unique in its plan.
  std::string name;
  /// The entry point is "main".
  std::vector<uint32_t> spirv;
  uint32_t workgroupSize = 1;
  /// The required size of full subgroups, or 0.
  uint32_t subgroupSize = 0;
  /// Roughly how many one invocation runs, for `Pace`.
  Expression instructions;
};

/// A value that a dispatch hands to its kernel.
struct Parameter {
  /// All but `Extent` are 8-byte addresses. The values are stored in modules.
  enum class Kind : uint8_t {
    Table,  ///< The dispatch's own tabled parameters.
    Input,  ///< Input number `index`; never pushed.
    Output, ///< Output number `index`; never pushed.
    Weight, ///< Weight number `index`.
    Arena,  ///< The arena at byte `index + extent`.
    Extent, ///< The low 4 bytes of `extent`.
  };
  Kind kind = Kind::Table;
  uint64_t index = 0;
  Expression extent;

  size_t byteCount() const { return kind == Kind::Extent ? 4 : 8; }
};

/// A node of the user's model.
struct Node {
  std::string name;
  std::string type;
};

struct Dispatch {
  /// An index into the plan's kernels.
  uint32_t kernel = 0;
  std::array<Expression, 3> grid;
  /// Each list is packed in order without gaps, addresses first.
  std::vector<Parameter> pushed, tabled;
  /// Whether every earlier dispatch must finish first.
  bool barrierBefore = false;
  std::vector<Node> nodes;
  /// Useful arithmetic, and the size of the tensors read and written.
  Expression flops, bytes;
  bool layoutConversion = false;
  /// How many different tables it may need between two waits.
  uint32_t tableCount = 1;
};

/// The most dispatches, and the most steps, between two waits.
inline constexpr uint32_t kMaxLaunches = 1 << 22;
/// The most symbols that one wait reads.
inline constexpr size_t kMaxReadSymbols = 256;

/// What the host does to follow a program's control flow.
struct Step {
  /// The values are stored in modules.
  enum class Kind : uint8_t {
    /// Starts `count` dispatches from number `index`, after all earlier ones.
    Run,
    /// Gives each of `symbols` one of `values`, all at once.
    Assign,
    /// Waits for the device, and reads `symbols` from the 64-bit integers at
    /// byte `index` of the arena.
    Read,
    /// Refuses the run unless the plan's check number `index` holds.
    Check,
    /// Goes on at step `index`, unless the only one of `values` is positive.
    Jump,
  };
  Kind kind = Kind::Run;
  uint64_t index = 0;
  uint32_t count = 0;
  std::vector<uint32_t> symbols;
  std::vector<Expression> values;
  Node node;
};

/// The program as compiled for one target.
struct Plan {
  /// The target's name, with only the features and limits that kernels use.
  Target required;
  std::vector<Guard> guards;
  std::vector<Kernel> kernels;
  std::vector<Dispatch> dispatches;
  uint64_t arenaBytes = 0;
  /// The most bytes of intermediate tensors that are live at once.
  uint64_t peakLiveBytes = 0;
  /// Without steps, each dispatch runs once. With them, only the last step may
  /// write outputs, so that their shapes are known by then.
  std::vector<Step> steps;
  /// The guards that steps check.
  std::vector<Guard> checks;
};

struct ModuleContents {
  /// Each is by itself an extent of some input, or is set by steps.
  std::vector<Symbol> symbols;
  std::vector<Port> inputs, outputs;
  std::vector<Plan> plans;
  /// Shared between the plans.
  std::vector<Bytes> weights;
};

} // namespace graphc::runtime
