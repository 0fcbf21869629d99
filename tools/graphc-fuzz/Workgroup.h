// What the simulator's instructions work on.
//
// The threads of a workgroup run in lockstep, and each op is decoded once into
// a loop over them. A value has the same number of cells in each thread; those
// of a subgroup's tile, thread after thread, are its elements by rows.
#pragma once

#include "dialects/kernel/KernelOps.h"
#include "tools/graphc-fuzz/SimulatedMemory.h"

#include <deque>

namespace graphc::fuzz {

/// A register's bits, zero-extended.
using Cell = uint64_t;
/// The threads of a workgroup that are running.
using Threads = llvm::ArrayRef<uint32_t>;
using Instruction = std::function<void(Threads)>;

/// What Vulkan leaves undefined. As a float, it is large but no NaN.
inline constexpr Cell kUndefined = 0x5bad5bad5bad5bad;

template <typename Body>
Instruction eachThread(Body body) {
  return [body](Threads threads) {
    for (uint32_t thread : threads)
      body(thread);
  };
}

inline Instruction inTurn(std::vector<Instruction> all) {
  std::erase(all, nullptr);
  return [all = std::move(all)](Threads threads) {
    for (const Instruction &instruction : all)
      instruction(threads);
  };
}

inline Violation unknownOp(mlir::Operation *op) {
  return {"has the unknown op " + op->getName().getStringRef().str()};
}

struct Workgroup {
  Workgroup(kernel::FuncOp kernel, const SymbolValues &symbols)
      : kernel(kernel), symbols(symbols), size(kernel.getWorkgroupSize()),
        lanes(kernel.getSubgroupSize().value_or(1)) {
    clock.subgroupSize = lanes;
    clock.subgroupBarriers.resize(size / lanes);
  }

  Memory &addBuffer(mlir::Value name, Memory::Kind kind, uint64_t bytes) {
    return *(buffers[name] = &memories.emplace_back(kind, bytes, clock));
  }

  size_t widthOf(mlir::Type type) const {
    if (auto tile = llvm::dyn_cast<kernel::TileType>(type))
      return tile.getRows() * tile.getColumns() / lanes;
    return llvm::isa<mlir::VectorType>(type)
               ? llvm::cast<mlir::VectorType>(type).getNumElements()
               : 1;
  }

  Cell *allocate(mlir::Type type) {
    return cells.emplace_back(widthOf(type) * size, kUndefined).data();
  }

  Cell *of(mlir::Value value) {
    Cell *&known = registers[value];
    return known ? known : known = allocate(value.getType());
  }

  llvm::SmallVector<Cell *> of(mlir::ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](mlir::Value value) { return of(value); });
  }

  /// Gives `result` the same cells for good, which needs no instruction.
  Instruction fix(mlir::Value result,
                  llvm::function_ref<Cell(uint32_t)> valueAt) {
    Cell *out = of(result);
    for (uint32_t i : llvm::seq<uint32_t>(widthOf(result.getType()) * size))
      out[i] = valueAt(i);
    return nullptr;
  }

  kernel::FuncOp kernel;
  const SymbolValues &symbols;
  const uint32_t size, lanes;
  std::array<int64_t, 3> id{};
  Clock clock;
  std::deque<Memory> memories;
  std::vector<std::vector<Cell>> cells;
  mlir::DenseMap<mlir::Value, Memory *> buffers;
  mlir::DenseMap<mlir::Value, Cell *> registers;
};

/// What the region yields goes to `targets`.
Instruction decode(Workgroup &group, mlir::Region &region,
                   mlir::ValueRange targets = {});

/// For an op of the kernel dialect. Null if it needs no instruction.
Instruction decodeKernelOp(Workgroup &group, mlir::Operation *op);

/// For an op of arith or math, whose result and operands have a cell for each
/// thread. Null for any other.
Instruction decodeArithmetic(mlir::Operation *op, Cell *result,
                             llvm::ArrayRef<Cell *> operands);

} // namespace graphc::fuzz
