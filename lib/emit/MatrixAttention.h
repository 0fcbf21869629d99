// What both kinds of attention on cooperative matrices do alike.
#pragma once

#include "lib/emit/AttentionUnit.h"
#include "lib/emit/TileMap.h"

namespace graphc::emit {

class MatrixAttentionBase : public AttentionUnit {
public:
  using AttentionUnit::AttentionUnit;

protected:
  enum Role : uint8_t { Left, Right, Sums };

  /// Fragments in a row of the result, and of a step's scores.
  int64_t sumCount() const { return t.width() / t.fragmentN(); }
  int64_t scoreCount() const { return t.partKeys() / t.fragmentN(); }
  /// Where in a step this unit's fragment `j` of the keys starts.
  Dim keyOf(int64_t j) const { return part * t.partKeys() + j * t.fragmentN(); }
  Dim rowOf(int64_t i) const { return (unit * t.held() + i) * t.fragmentM(); }

  mlir::Type type(Role role) const {
    return kernel::TileType::get(
        k.b.getContext(), role == Right ? t.fragmentK() : t.fragmentM(),
        role == Left ? t.fragmentK() : t.fragmentN(), role);
  }
  mlir::Value splat(Role role, float value) {
    return kernel::TileSplatOp::create(k.b, type(role), llvm::APFloat(value));
  }
  mlir::Value load(Role role, const Dim &chunk, int64_t pitch,
                   bool byColumns = false) {
    return kernel::TileLoadOp::create(k.b, type(role), shared,
                                      k.materialize(chunk), pitch, byColumns);
  }
  void store(mlir::Value tile, const Dim &chunk, int64_t pitch, bool asHalves) {
    kernel::TileStoreOp::create(k.b, tile, shared, k.materialize(chunk), pitch,
                                asHalves);
  }
  void addProduct(mlir::Value &sum, mlir::Value left, mlir::Value right) {
    sum = kernel::TileMulAddOp::create(k.b, sum.getType(), left, right, sum);
  }
  mlir::Value map(mlir::ValueRange tiles,
                  llvm::function_ref<Reg(scalar::Regs)> function) {
    return mapTiles(k, tiles, function);
  }

  void loadQueries();
  /// By rows of fragments, scaled and with the mask added.
  Registers computeScores(const Dim &stage);
  /// The fragment `j` of the values, from the step's key `key` on.
  mlir::Value loadValues(const Dim &stage, const Dim &key, int64_t j) {
    return load(Right, stage + t.values().at(key, j * t.fragmentN() / 8),
                t.values().pitch());
  }
  void storeResult(mlir::Value tile, int64_t i, int64_t j) {
    store(tile, t.results().at(rowOf(i), j * t.fragmentN() / 8),
          t.results().pitch(), /*asHalves=*/true);
  }

private:
  /// By rows of fragments.
  llvm::SmallVector<Registers> queries;
};

std::unique_ptr<AttentionUnit>
createFragmentAttention(KernelBuilder &k, graph::AttentionOp op,
                        const AttentionTiling &tiling, mlir::Value shared,
                        const Dim &thread, const Dim &firstQuery);

} // namespace graphc::emit
