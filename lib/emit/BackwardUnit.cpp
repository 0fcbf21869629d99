#include "lib/emit/BackwardUnit.h"

#include "lib/emit/TileMap.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::kernel;

namespace graphc::emit {
namespace {

class MatrixUnit final : public BackwardUnit {
public:
  using BackwardUnit::BackwardUnit;

  Value splat(float value) override {
    return TileSplatOp::create(k.b, type(Sums), APFloat(value));
  }

  Value map(ValueRange tiles, Function function) override {
    return mapTiles(k, tiles, function);
  }

  Value load(const Table &table, int64_t i, int64_t j) override {
    Dim row = rowOf(i), column = j * t.fragmentN();
    if (!table.hasOwnRows)
      std::swap(row, column);
    return loadTile(Sums, table.start + row * table.pitch + floorDiv(column, 4),
                    table.pitch, !table.hasOwnRows);
  }

  void hold(const Panel &own) override {
    Registers &tiles = kept[own.start];
    for (int64_t depth : depthsOf(own))
      for (int64_t i : llvm::seq(t.held()))
        tiles.push_back(
            loadTile(Left, own.at(rowOf(i), depth / 8), own.pitch()));
  }

  Registers multiplyRows(const Panel &own, const Panel &other) override {
    Registers sums(t.held() * t.across(), splat(0));
    ArrayRef<Value> left = kept[own.start];
    for (int64_t depth : depthsOf(own)) {
      for (int64_t j : llvm::seq(t.across()))
        addToColumn(sums, j, left.take_front(t.held()),
                    loadTile(Right, other.at(j * t.fragmentN(), depth / 8),
                             other.pitch(), /*byColumns=*/true));
      left = left.drop_front(t.held());
    }
    return sums;
  }

  Registers zeroSums() override {
    return Registers(t.held() * sumCount(), splat(0));
  }

  // A tile of sums becomes a factor only by way of memory.
  Registers addWeighted(Registers weights, Registers sums) override {
    Panel panel = t.weights(), summed = t.summed();
    storeHalves(weights, panel);
    BarrierOp::create(k.b, /*subgroup=*/true);
    for (int64_t depth : depthsOf(panel)) {
      Registers left;
      for (int64_t i : llvm::seq(t.held()))
        left.push_back(
            loadTile(Left, panel.at(rowOf(i), depth / 8), panel.pitch()));
      for (int64_t j : llvm::seq(sumCount()))
        addToColumn(sums, j, left,
                    loadTile(Right, summed.at(depth, j * t.fragmentN() / 8),
                             summed.pitch()));
    }
    return sums;
  }

  void spillSums(Registers sums) override { storeHalves(sums, t.results()); }

  void spill(Value tile, int64_t i, int64_t chunk) override {
    TileStoreOp::create(k.b, tile, shared,
                        k.materialize(t.results().at(rowOf(i), chunk)),
                        t.results().pitch(), false);
  }

private:
  enum Role : unsigned { Left, Right, Sums };

  Dim rowOf(int64_t i) const { return (unit * t.held() + i) * t.fragmentM(); }
  int64_t sumCount() const {
    return t.summed().chunksPerRow * 8 / t.fragmentN();
  }
  SmallVector<int64_t> depthsOf(const Panel &panel) const {
    SmallVector<int64_t> depths;
    for (int64_t at = 0; at < panel.chunksPerRow * 8; at += t.fragmentK())
      depths.push_back(at);
    return depths;
  }
  Type type(Role role) const {
    return TileType::get(k.b.getContext(),
                         role == Right ? t.fragmentK() : t.fragmentM(),
                         role == Left ? t.fragmentK() : t.fragmentN(), role);
  }
  Value loadTile(Role role, const Dim &chunk, int64_t pitch,
                 bool byColumns = false) {
    return TileLoadOp::create(k.b, type(role), shared, k.materialize(chunk),
                              pitch, byColumns);
  }
  void addToColumn(Registers &sums, int64_t j, ArrayRef<Value> left,
                   Value right) {
    for (auto [i, factor] : llvm::enumerate(left)) {
      Value &sum = sums[i * (sums.size() / left.size()) + j];
      sum = TileMulAddOp::create(k.b, sum.getType(), factor, right, sum);
    }
  }
  void storeHalves(ArrayRef<Value> tiles, const Panel &panel) {
    int64_t columns = std::ssize(tiles) / t.held();
    for (int64_t n : llvm::seq(std::ssize(tiles))) {
      Dim chunk = panel.at(rowOf(n / columns), n % columns * t.fragmentN() / 8);
      TileStoreOp::create(k.b, tiles[n], shared, k.materialize(chunk),
                          panel.pitch(), true);
    }
  }

  /// By the start of their panel, and then by depth.
  std::map<int64_t, Registers> kept;
};

/// Neighbouring threads take neighbouring rows of a panel, or neighbouring
/// chunks of a row, which lie in different banks.
class TeamUnit final : public BackwardUnit {
public:
  using BackwardUnit::BackwardUnit;

  Value splat(float value) override {
    return scalar::Reg(value).materialize(k.b, k.b.getF32Type()).value();
  }

  Value map(ValueRange elements, Function function) override {
    scalar::Regs registers;
    for (Value element : elements)
      registers.emplace_back(k.b, element);
    return function(registers).value();
  }

  Value load(const Table &table, int64_t i, int64_t j) override {
    Dim row = rowOf(i), column = columnOf(j);
    if (!table.hasOwnRows)
      std::swap(row, column);
    return read((table.start + row * table.pitch) * 4 + column, 1).front();
  }

  Registers multiplyRows(const Panel &own, const Panel &other) override {
    int64_t count = t.held() * t.across();
    return k.loopNest(
        Dim(own.chunksPerRow), unrolled(4 * count), Registers(count, splat(0)),
        [&](Index chunk, Registers sums) {
          SmallVector<Registers> left = readRows(own, chunk[0]);
          for (int64_t j : llvm::seq(t.across())) {
            Registers right = read(other.at(columnOf(j), chunk[0]));
            for (int64_t i : llvm::seq(t.held())) {
              Value &sum = sums[i * t.across() + j];
              for (auto [a, b] : llvm::zip(left[i], right))
                sum = k.fma(a, b, sum);
            }
          }
          return sums;
        });
  }

  Registers zeroSums() override {
    return Registers(t.held() * parts() * 4, splat(0));
  }

  Registers addWeighted(Registers weights, Registers sums) override {
    Panel panel = t.weights(), summed = t.summed();
    for (int64_t n : llvm::seq(std::ssize(weights)))
      write(panel.at(rowOf(n / t.across()), 0) * 4 + columnOf(n % t.across()),
            weights[n]);
    k.barrier();
    return k.loopNest(Dim(panel.chunksPerRow), unrolled(4 * std::ssize(sums)),
                      sums, [&](Index chunk, Registers sums) {
                        SmallVector<Registers> left = readRows(panel, chunk[0]);
                        for (int64_t depth : llvm::seq(4)) {
                          Registers right;
                          for (int64_t part : llvm::seq(parts()))
                            right.append(read(summed.at(chunk[0] * 4 + depth,
                                                        columnOf(part))));
                          for (auto [n, sum] : llvm::enumerate(sums))
                            sum = k.fma(left[n / right.size()][depth],
                                        right[n % right.size()], sum);
                        }
                        return sums;
                      });
  }

  void spillSums(Registers sums) override {
    for (int64_t n : llvm::seq(t.held() * parts()))
      write(t.results().at(rowOf(n / parts()), columnOf(n % parts())),
            ArrayRef(sums).slice(n * 4, 4));
  }

  void spill(Value element, int64_t i, int64_t chunk) override {
    write(t.results().at(rowOf(i), chunk) * 4 + lane, element);
  }

private:
  Dim rowOf(int64_t i) const { return unit + i * t.units; }
  Dim columnOf(int64_t j) const { return lane + j * t.unitSize(); }
  /// A thread's chunks of a row of the result.
  int64_t parts() const { return t.summed().chunksPerRow / t.unitSize(); }
  /// Steps in the body of a loop, each of this many multiply-adds.
  static int64_t unrolled(int64_t work) {
    return std::max<int64_t>(128 / work, 1);
  }

  Registers read(const Dim &chunk, int64_t words = 4) {
    return scalar::unpack(k.b, DType::F32, k.load(shared, chunk, words));
  }
  void write(const Dim &chunk, ValueRange values) {
    k.store(shared, chunk, scalar::pack(k.b, DType::F32, values));
  }
  SmallVector<Registers> readRows(const Panel &panel, const Dim &chunk) {
    return llvm::map_to_vector(llvm::seq(t.held()), [&](int64_t i) {
      return read(panel.at(rowOf(i), chunk));
    });
  }
};

} // namespace

std::unique_ptr<BackwardUnit> BackwardUnit::create(KernelBuilder &k,
                                                   const BackwardTiling &tiling,
                                                   Value shared,
                                                   const Dim &thread) {
  if (tiling.matrices)
    return std::make_unique<MatrixUnit>(k, tiling, shared, thread);
  return std::make_unique<TeamUnit>(k, tiling, shared, thread);
}

} // namespace graphc::emit
