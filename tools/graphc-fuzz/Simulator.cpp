// The threads of a workgroup run in lockstep, and each op is decoded once into
// a loop over them. A value has the same number of cells in each thread; those
// of a subgroup's tile, thread after thread, are its elements by rows.
#include "tools/graphc-fuzz/Simulator.h"

#include "lib/compiler/Errors.h"
#include "lib/reference/Control.h"
#include "lib/support/Half.h"
#include "runtime/MatrixLayout.h"
#include "tools/graphc-fuzz/SimulatedMemory.h"

#include "llvm/ADT/TypeSwitch.h"

#include <deque>

using namespace mlir;
using namespace graphc::kernel;

namespace graphc::fuzz {
namespace {

Cell cellOf(float value) { return std::bit_cast<uint32_t>(value); }
float floatOf(Cell cell) { return std::bit_cast<float>(uint32_t(cell)); }
Cell widenHalf(Cell bits) { return cellOf(halfToFloat(uint16_t(bits))); }
Cell narrowToHalf(Cell cell) { return floatToHalf(floatOf(cell)); }

template <typename Body>
Instruction eachThread(Body body) {
  return [body](Threads threads) {
    for (uint32_t thread : threads)
      body(thread);
  };
}

class Workgroup {
public:
  Workgroup(FuncOp kernel, const SymbolValues &symbols)
      : kernel(kernel), symbols(symbols), size(kernel.getWorkgroupSize()),
        lanes(kernel.getSubgroupSize().value_or(1)) {
    clock.subgroupSize = lanes;
    clock.subgroupBarriers.resize(size / lanes);
  }

  Memory &addBuffer(Value name, Memory::Kind kind, uint64_t bytes) {
    return *(buffers[name] = &memories.emplace_back(kind, bytes, clock));
  }

  void run(ArrayRef<int64_t> grid) {
    if (llvm::is_contained(grid, 0))
      return;
    size_t ports = memories.size();
    Instruction body = decode(kernel.getBody());
    auto threads = llvm::to_vector(llvm::seq(size));
    for (int64_t i : llvm::seq(llvm::product_of(grid))) {
      id = {i % grid[0], i / grid[0] % grid[1], i / grid[0] / grid[1]};
      for (Memory &shared : llvm::drop_begin(memories, ports))
        shared.poison();
      clock.workgroupBarrier = ++clock.now;
      body(threads);
    }
  }

private:
  size_t widthOf(Type type) const {
    if (auto tile = dyn_cast<TileType>(type))
      return tile.getRows() * tile.getColumns() / lanes;
    return isa<VectorType>(type) ? cast<VectorType>(type).getNumElements() : 1;
  }

  Cell *allocate(Type type) {
    return cells.emplace_back(widthOf(type) * size, kUndefined).data();
  }

  Cell *of(Value value) {
    Cell *&known = registers[value];
    return known ? known : known = allocate(value.getType());
  }

  SmallVector<Cell *> of(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) { return of(value); });
  }

  /// Gives `result` the same cells for good, which needs no instruction.
  Instruction fix(Value result, function_ref<Cell(uint32_t)> valueAt) {
    Cell *out = of(result);
    for (uint32_t i : llvm::seq<uint32_t>(widthOf(result.getType()) * size))
      out[i] = valueAt(i);
    return nullptr;
  }

  static Instruction inTurn(std::vector<Instruction> all) {
    std::erase(all, nullptr);
    return [all = std::move(all)](Threads threads) {
      for (const Instruction &instruction : all)
        instruction(threads);
    };
  }

  /// All at once, since a loop may exchange its values.
  Instruction assign(ValueRange targets, ValueRange sources) {
    std::vector<Instruction> reads, writes;
    for (auto [target, source] : llvm::zip_equal(targets, sources)) {
      auto copy = [width = widthOf(source.getType())](Cell *to, Cell *from) {
        return eachThread([=](uint32_t i) {
          std::copy_n(from + i * width, width, to + i * width);
        });
      };
      Cell *held = of(source);
      if (isa<BlockArgument>(source))
        reads.push_back(copy(held = allocate(source.getType()), of(source)));
      writes.push_back(copy(of(target), held));
    }
    llvm::append_range(reads, writes);
    return inTurn(std::move(reads));
  }

  /// What the region yields goes to `targets`.
  Instruction decode(Region &region, ValueRange targets = {}) {
    std::vector<Instruction> all;
    for (Operation &op : region.getOps())
      all.push_back(op.hasTrait<OpTrait::IsTerminator>()
                        ? assign(targets, op.getOperands())
                        : decode(&op));
    return inTurn(std::move(all));
  }

  Instruction decode(Operation *any) {
    return TypeSwitch<Operation *, Instruction>(any)
        .Case<LocalIdOp, SubgroupIdOp, LaneIdOp, WorkgroupIdOp, ExtentOp,
              SharedOp, LoadOp, StoreOp, StoreNarrowOp, PackHalvesOp,
              UnpackHalvesOp, JoinWordsOp, SplitWordsOp, BarrierOp,
              ShuffleXorOp, TileZeroOp, TileSplatOp, TileJoinOp, TileElementOp,
              TileMapOp, TileAnyOp, TileLoadOp, TileStoreOp, TileMulAddOp>(
            [&](auto op) { return decodeOwn(op); })
        .Default([&](Operation *op) { return decodeUpstream(op); });
  }

  //===- Upstream dialects, by name: their headers are slow to compile ----===//

  Instruction decodeUpstream(Operation *op) {
    StringRef name = op->getName().getStringRef();
    if (name == "scf.if")
      return decodeIf(op);
    if (name == "scf.for")
      return decodeFor(op);
    if (name == "arith.constant") {
      Attribute value = op->getAttr("value");
      APInt bits = isa<FloatAttr>(value)
                       ? cast<FloatAttr>(value).getValue().bitcastToAPInt()
                       : cast<IntegerAttr>(value).getValue();
      return fix(op->getResult(0),
                 [&](uint32_t) { return bits.getZExtValue(); });
    }
    Cell *out = of(op->getResult(0));
    SmallVector<Cell *> in = of(op->getOperands());
    if (name == "vector.from_elements")
      return eachThread([=](uint32_t i) {
        for (size_t k = 0; k < in.size(); ++k)
          out[i * in.size() + k] = in[k][i];
      });
    if (name == "vector.extract") {
      size_t width = widthOf(op->getOperand(0).getType());
      Cell *first =
          in[0] + op->getAttrOfType<DenseI64ArrayAttr>("static_position")[0];
      return eachThread([=](uint32_t i) { out[i] = first[i * width]; });
    }
    if (Instruction arithmetic = decodeArithmetic(op, out, in))
      return arithmetic;
    throw Violation{"has the unknown op " + name.str()};
  }

  Instruction decodeIf(Operation *op) {
    return [condition = of(op->getOperand(0)),
            branches = std::array{decode(op->getRegion(1), op->getResults()),
                                  decode(op->getRegion(0), op->getResults())}](
               Threads threads) {
      SmallVector<uint32_t, 256> sides[2];
      for (uint32_t i : threads)
        sides[condition[i] & 1].push_back(i);
      for (int side : {1, 0})
        if (!sides[side].empty())
          branches[side](sides[side]);
    };
  }

  Instruction decodeFor(Operation *op) {
    ValueRange arguments = op->getRegion(0).getArguments(),
               carried = arguments.drop_front();
    SmallVector<Value> initial{op->getOperand(0)};
    llvm::append_range(initial, op->getOperands().drop_front(3));
    auto repeat = [counter = of(arguments[0]), end = of(op->getOperand(1)),
                   step = of(op->getOperand(2)),
                   body = decode(op->getRegion(0), carried)](Threads threads) {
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
    return inTurn({assign(arguments, initial), repeat,
                   assign(op->getResults(), carried)});
  }

  //===- Ids, memory and words --------------------------------------------===//

  /// In an order of its own, since Vulkan does not tie it to the subgroups'.
  Instruction decodeOwn(LocalIdOp op) {
    return fix(op, [&](uint32_t i) { return size - 1 - i; });
  }
  Instruction decodeOwn(SubgroupIdOp op) {
    return fix(op, [&](uint32_t i) { return i / lanes; });
  }
  Instruction decodeOwn(LaneIdOp op) {
    return fix(op, [&](uint32_t i) { return i % lanes; });
  }
  Instruction decodeOwn(WorkgroupIdOp op) {
    return eachThread([out = of(op), value = &id[op.getAxis()]](uint32_t i) {
      out[i] = *value;
    });
  }
  Instruction decodeOwn(ExtentOp op) {
    std::optional<int64_t> value = op.getValue().front().evaluate(symbols);
    if (!value)
      throw Violation{"needs " + op.getValue().front().pretty() +
                      ", which has no value"};
    return fix(op, [&](uint32_t) { return uint32_t(*value); });
  }
  Instruction decodeOwn(SharedOp op) {
    addBuffer(op, Memory::Kind::Shared, op.getBytes());
    return nullptr;
  }

  Instruction decodeOwn(LoadOp op) {
    return eachThread(
        [memory = buffers.at(op.getBuffer()), index = of(op.getIndex()),
         mask = op.getMask() ? of(op.getMask()) : nullptr,
         width = int64_t(widthOf(op.getType())), out = of(op)](uint32_t i) {
          for (int64_t k = 0; k < width; ++k)
            out[i * width + k] =
                mask && !mask[i]
                    ? 0
                    : memory->load((int32_t(index[i]) * width + k) * 4, 4, i);
        });
  }
  template <typename Op>
  Instruction decodeStore(Op op, int64_t bytes) {
    return eachThread([memory = buffers.at(op.getBuffer()),
                       index = of(op.getIndex()),
                       width = int64_t(widthOf(op.getValue().getType())),
                       in = of(op.getValue()), bytes](uint32_t i) {
      for (int64_t k = 0; k < width; ++k)
        memory->store((int32_t(index[i]) * width + k) * bytes, bytes, i,
                      in[i * width + k]);
    });
  }
  Instruction decodeOwn(StoreOp op) { return decodeStore(op, 4); }
  Instruction decodeOwn(StoreNarrowOp op) {
    return decodeStore(op, op.getBits() / 8);
  }

  Instruction decodeOwn(PackHalvesOp op) {
    return eachThread([out = of(op), low = of(op.getLow()),
                       high = of(op.getHigh())](uint32_t i) {
      out[i] = narrowToHalf(low[i]) | narrowToHalf(high[i]) << 16;
    });
  }
  Instruction decodeOwn(UnpackHalvesOp op) {
    return eachThread([in = of(op.getWord()), low = of(op.getLow()),
                       high = of(op.getHigh())](uint32_t i) {
      low[i] = widenHalf(in[i]);
      high[i] = widenHalf(in[i] >> 16);
    });
  }
  Instruction decodeOwn(JoinWordsOp op) {
    return eachThread([out = of(op), low = of(op.getLow()),
                       high = of(op.getHigh())](uint32_t i) {
      out[i] = low[i] | high[i] << 32;
    });
  }
  Instruction decodeOwn(SplitWordsOp op) {
    return eachThread([in = of(op.getValue()), low = of(op.getLow()),
                       high = of(op.getHigh())](uint32_t i) {
      low[i] = uint32_t(in[i]);
      high[i] = in[i] >> 32;
    });
  }

  //===- Cooperation ------------------------------------------------------===//

  /// Calls `body` with the first thread of each subgroup, which must be whole.
  template <typename Body>
  Instruction eachSubgroup(Body body) {
    return [body, lanes = lanes](Threads threads) {
      for (; !threads.empty(); threads = threads.drop_front(lanes)) {
        if (threads.size() < lanes || threads[0] % lanes != 0 ||
            threads[lanes - 1] != threads[0] + lanes - 1)
          throw Violation{"has a subgroup op that only some lanes reach"};
        body(threads[0]);
      }
    };
  }

  Instruction decodeOwn(BarrierOp op) {
    if (op.getSubgroup())
      return eachSubgroup([this](uint32_t first) {
        clock.subgroupBarriers[first / lanes] = ++clock.now;
      });
    return [this](Threads threads) {
      if (threads.size() != size)
        throw Violation{"has a barrier that only some threads reach"};
      clock.workgroupBarrier = ++clock.now;
    };
  }

  Instruction decodeOwn(ShuffleXorOp op) {
    return eachSubgroup([out = of(op), in = of(op.getValue()),
                         mask = op.getMask(), lanes = lanes](uint32_t first) {
      for (uint32_t i = first; i < first + lanes; ++i)
        out[i] = mask < lanes ? in[i ^ mask] : uint32_t(kUndefined);
    });
  }

  //===- Tiles, whose elements are all held as f32 ------------------------===//

  Instruction decodeOwn(TileZeroOp op) {
    return fix(op, [](uint32_t) { return 0; });
  }
  Instruction decodeOwn(TileSplatOp op) {
    return fix(
        op, [&](uint32_t) { return cellOf(op.getValue().convertToFloat()); });
  }

  /// Where each thread's element number `element` lies among a tile's cells.
  std::vector<size_t> placesOf(TileType tile, uint32_t element) const {
    const MatrixLayout *layout = matrixLayoutOf(graph::getTarget(kernel));
    if (!layout)
      throw Violation{"needs a matrix layout, which the target lacks"};
    FragmentLayout role =
        std::array{layout->left, layout->right, layout->sums}[tile.getRole()];
    std::vector<size_t> places;
    for (uint32_t i : llvm::seq(size))
      places.push_back((i - i % lanes) * widthOf(tile) +
                       role.offsetOf(i % lanes, element));
    return places;
  }

  Instruction decodeOwn(TileJoinOp op) {
    std::vector<Instruction> all;
    uint32_t perWord = FragmentLayout::kElements / op.getWords().size();
    for (uint32_t k : llvm::seq(FragmentLayout::kElements))
      all.push_back(
          eachThread([=, out = of(op), in = of(op.getWords()[k / perWord]),
                      places = placesOf(op.getType(), k)](uint32_t i) {
            out[places[i]] =
                perWord == 1 ? in[i] : widenHalf(in[i] >> k % 2 * 16);
          }));
    return inTurn(std::move(all));
  }

  Instruction decodeOwn(TileElementOp op) {
    return eachThread(
        [out = of(op), in = of(op.getTile()),
         places = placesOf(op.getTile().getType(), op.getNumber())](
            uint32_t i) { out[i] = in[places[i]]; });
  }

  Instruction decodeOwn(TileMapOp op) {
    Block &block = op.getBody().front();
    Value yielded = block.back().getOperand(0);
    return [body = decode(op.getBody(), yielded), result = of(yielded),
            out = of(op), tiles = of(op.getTiles()),
            elements = of(block.getArguments()),
            width = widthOf(op.getType())](Threads threads) {
      for (size_t k : llvm::seq(width)) {
        for (auto [element, tile] : llvm::zip_equal(elements, tiles))
          for (uint32_t i : threads)
            element[i] = tile[i * width + k];
        body(threads);
        for (uint32_t i : threads)
          out[i * width + k] = result[i];
      }
    };
  }

  Instruction decodeOwn(TileAnyOp op) {
    return eachSubgroup(
        [out = of(op), in = of(op.getTile()), lanes = lanes,
         width = widthOf(op.getTile().getType()),
         bound = op.getBound().convertToFloat()](uint32_t first) {
          auto isAbove = [&](Cell cell) { return floatOf(cell) > bound; };
          std::fill_n(out + first, lanes,
                      llvm::any_of(ArrayRef(in + first * width, lanes * width),
                                   isAbove));
        });
  }

  /// Calls `move(cell, offset, thread)` for each element, of `bytes` in memory.
  template <typename Op, typename Move>
  Instruction eachElement(Op op, TypedValue<TileType> tile, int64_t bytes,
                          bool byColumns, Move move) {
    return eachSubgroup(
        [=, held = of(tile), index = of(op.getIndex()), lanes = lanes,
         pitch = int64_t(op.getPitch()), width = widthOf(tile.getType()),
         columns = tile.getType().getColumns()](uint32_t first) {
          if (!llvm::all_equal(ArrayRef(index + first, lanes)))
            throw Violation{"gives the lanes of a tile different addresses"};
          for (size_t k = 0; k < lanes * width; ++k) {
            int64_t line = k / columns, along = k % columns;
            if (byColumns)
              std::swap(line, along);
            move(held[first * width + k],
                 (int32_t(index[first]) + line * pitch) * 16 + along * bytes,
                 first + k / width);
          }
        });
  }

  Instruction decodeOwn(TileLoadOp op) {
    int64_t bytes = op.getType().getRole() == 2 ? 4 : 2;
    return eachElement(op, op.getResult(), bytes, op.getColumnMajor(),
                       [bytes, memory = buffers.at(op.getBuffer())](
                           Cell &cell, int64_t offset, uint32_t thread) {
                         cell = memory->load(offset, bytes, thread);
                         cell = bytes == 4 ? cell : widenHalf(cell);
                       });
  }

  Instruction decodeOwn(TileStoreOp op) {
    int64_t bytes =
        op.getAsHalves() || op.getValue().getType().getRole() != 2 ? 2 : 4;
    return eachElement(op, op.getValue(), bytes, false,
                       [bytes, memory = buffers.at(op.getBuffer())](
                           Cell cell, int64_t offset, uint32_t thread) {
                         memory->store(offset, bytes, thread,
                                       bytes == 4 ? cell : narrowToHalf(cell));
                       });
  }

  Instruction decodeOwn(TileMulAddOp op) {
    size_t m = op.getA().getType().getRows(),
           depth = op.getA().getType().getColumns(),
           n = op.getB().getType().getColumns();
    return eachSubgroup([=, out = of(op), in = of(op.getOperands()),
                         lanes = lanes](uint32_t first) {
      size_t number = first / lanes;
      const Cell *a = in[0] + number * m * depth,
                 *b = in[1] + number * depth * n;
      for (size_t row = 0; row < m; ++row)
        for (size_t column = 0; column < n; ++column) {
          size_t place = (number * m + row) * n + column;
          float sum = floatOf(in[2][place]);
          for (size_t k = 0; k < depth; ++k)
            sum += floatOf(a[row * depth + k]) * floatOf(b[k * n + column]);
          out[place] = cellOf(sum);
        }
    });
  }

  FuncOp kernel;
  const SymbolValues &symbols;
  const uint32_t size, lanes;
  std::array<int64_t, 3> id{};
  Clock clock;
  std::deque<Memory> memories;
  std::vector<std::vector<Cell>> cells;
  DenseMap<Value, Memory *> buffers;
  DenseMap<Value, Cell *> registers;
};

} // namespace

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
    workgroup.run(grid);
  } catch (const Violation &violation) {
    return makeError("kernel {} {}", kernel.getSymName().str(),
                     violation.message);
  }
  for (auto [result, memory] : llvm::zip_equal(results, written))
    std::copy_n(memory->bytes.data(), result.byteCount(), result.mutableData());
  return results;
}

} // namespace graphc::fuzz
