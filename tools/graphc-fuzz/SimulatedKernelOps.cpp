// The ops of the kernel dialect, as the simulator's instructions.
#include "lib/support/Half.h"
#include "runtime/MatrixLayout.h"
#include "tools/graphc-fuzz/Workgroup.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace graphc::kernel;

namespace graphc::fuzz {
namespace {

Cell cellOf(float value) { return std::bit_cast<uint32_t>(value); }
float floatOf(Cell cell) { return std::bit_cast<float>(uint32_t(cell)); }
Cell widenHalf(Cell bits) { return cellOf(halfToFloat(uint16_t(bits))); }
Cell narrowToHalf(Cell cell) { return floatToHalf(floatOf(cell)); }

//===- Ids, memory and words ----------------------------------------------===//

/// In an order of its own, since Vulkan does not tie it to the subgroups'.
Instruction decodeOwn(Workgroup &group, LocalIdOp op) {
  return group.fix(op, [&](uint32_t i) { return group.size - 1 - i; });
}
Instruction decodeOwn(Workgroup &group, SubgroupIdOp op) {
  return group.fix(op, [&](uint32_t i) { return i / group.lanes; });
}
Instruction decodeOwn(Workgroup &group, LaneIdOp op) {
  return group.fix(op, [&](uint32_t i) { return i % group.lanes; });
}
Instruction decodeOwn(Workgroup &group, WorkgroupIdOp op) {
  return eachThread([out = group.of(op), value = &group.id[op.getAxis()]](
                        uint32_t i) { out[i] = *value; });
}
Instruction decodeOwn(Workgroup &group, ExtentOp op) {
  std::optional<int64_t> value = op.getValue().front().evaluate(group.symbols);
  if (!value)
    throw Violation{"needs " + op.getValue().front().pretty() +
                    ", which has no value"};
  return group.fix(op, [&](uint32_t) { return uint32_t(*value); });
}
Instruction decodeOwn(Workgroup &group, SharedOp op) {
  group.addBuffer(op, Memory::Kind::Shared, op.getBytes());
  return nullptr;
}

Instruction decodeOwn(Workgroup &group, LoadOp op) {
  return eachThread([memory = group.buffers.at(op.getBuffer()),
                     index = group.of(op.getIndex()),
                     mask = op.getMask() ? group.of(op.getMask()) : nullptr,
                     width = int64_t(group.widthOf(op.getType())),
                     out = group.of(op)](uint32_t i) {
    for (int64_t k = 0; k < width; ++k)
      out[i * width + k] =
          mask && !mask[i]
              ? 0
              : memory->load((int32_t(index[i]) * width + k) * 4, 4, i);
  });
}
template <typename Op>
Instruction decodeStore(Workgroup &group, Op op, int64_t bytes) {
  return eachThread([memory = group.buffers.at(op.getBuffer()),
                     index = group.of(op.getIndex()),
                     width = int64_t(group.widthOf(op.getValue().getType())),
                     in = group.of(op.getValue()), bytes](uint32_t i) {
    for (int64_t k = 0; k < width; ++k)
      memory->store((int32_t(index[i]) * width + k) * bytes, bytes, i,
                    in[i * width + k]);
  });
}
Instruction decodeOwn(Workgroup &group, StoreOp op) {
  return decodeStore(group, op, 4);
}
Instruction decodeOwn(Workgroup &group, StoreNarrowOp op) {
  return decodeStore(group, op, op.getBits() / 8);
}

Instruction decodeOwn(Workgroup &group, PackHalvesOp op) {
  return eachThread([out = group.of(op), low = group.of(op.getLow()),
                     high = group.of(op.getHigh())](uint32_t i) {
    out[i] = narrowToHalf(low[i]) | narrowToHalf(high[i]) << 16;
  });
}
Instruction decodeOwn(Workgroup &group, UnpackHalvesOp op) {
  return eachThread([in = group.of(op.getWord()), low = group.of(op.getLow()),
                     high = group.of(op.getHigh())](uint32_t i) {
    low[i] = widenHalf(in[i]);
    high[i] = widenHalf(in[i] >> 16);
  });
}
Instruction decodeOwn(Workgroup &group, JoinWordsOp op) {
  return eachThread([out = group.of(op), low = group.of(op.getLow()),
                     high = group.of(op.getHigh())](uint32_t i) {
    out[i] = low[i] | high[i] << 32;
  });
}
Instruction decodeOwn(Workgroup &group, SplitWordsOp op) {
  return eachThread([in = group.of(op.getValue()), low = group.of(op.getLow()),
                     high = group.of(op.getHigh())](uint32_t i) {
    low[i] = uint32_t(in[i]);
    high[i] = in[i] >> 32;
  });
}

//===- Cooperation --------------------------------------------------------===//

/// Calls `body` with the first thread of each subgroup, which must be whole.
template <typename Body>
Instruction eachSubgroup(Workgroup &group, Body body) {
  return [body, lanes = group.lanes](Threads threads) {
    for (; !threads.empty(); threads = threads.drop_front(lanes)) {
      if (threads.size() < lanes || threads[0] % lanes != 0 ||
          threads[lanes - 1] != threads[0] + lanes - 1)
        throw Violation{"has a subgroup op that only some lanes reach"};
      body(threads[0]);
    }
  };
}

Instruction decodeOwn(Workgroup &group, BarrierOp op) {
  if (op.getSubgroup())
    return eachSubgroup(group, [&group](uint32_t first) {
      group.clock.subgroupBarriers[first / group.lanes] = ++group.clock.now;
    });
  return [&group](Threads threads) {
    if (threads.size() != group.size)
      throw Violation{"has a barrier that only some threads reach"};
    group.clock.workgroupBarrier = ++group.clock.now;
  };
}

Instruction decodeOwn(Workgroup &group, ShuffleXorOp op) {
  return eachSubgroup(group, [out = group.of(op), in = group.of(op.getValue()),
                              mask = op.getMask(),
                              lanes = group.lanes](uint32_t first) {
    for (uint32_t i = first; i < first + lanes; ++i)
      out[i] = mask < lanes ? in[i ^ mask] : uint32_t(kUndefined);
  });
}

//===- Tiles, whose elements are all held as f32 --------------------------===//

Instruction decodeOwn(Workgroup &group, TileZeroOp op) {
  return group.fix(op, [](uint32_t) { return 0; });
}
Instruction decodeOwn(Workgroup &group, TileSplatOp op) {
  return group.fix(
      op, [&](uint32_t) { return cellOf(op.getValue().convertToFloat()); });
}

/// Where each thread's element number `element` lies among a tile's cells.
std::vector<size_t> placesOf(const Workgroup &group, TileType tile,
                             uint32_t element) {
  const MatrixLayout *layout = matrixLayoutOf(graph::getTarget(group.kernel));
  if (!layout)
    throw Violation{"needs a matrix layout, which the target lacks"};
  FragmentLayout role =
      std::array{layout->left, layout->right, layout->sums}[tile.getRole()];
  std::vector<size_t> places;
  for (uint32_t i : llvm::seq(group.size))
    places.push_back((i - i % group.lanes) * group.widthOf(tile) +
                     role.offsetOf(i % group.lanes, element));
  return places;
}

Instruction decodeOwn(Workgroup &group, TileJoinOp op) {
  std::vector<Instruction> all;
  uint32_t perWord = FragmentLayout::kElements / op.getWords().size();
  for (uint32_t k : llvm::seq(FragmentLayout::kElements))
    all.push_back(eachThread(
        [=, out = group.of(op), in = group.of(op.getWords()[k / perWord]),
         places = placesOf(group, op.getType(), k)](uint32_t i) {
          out[places[i]] =
              perWord == 1 ? in[i] : widenHalf(in[i] >> k % 2 * 16);
        }));
  return inTurn(std::move(all));
}

Instruction decodeOwn(Workgroup &group, TileElementOp op) {
  return eachThread(
      [out = group.of(op), in = group.of(op.getTile()),
       places = placesOf(group, op.getTile().getType(), op.getNumber())](
          uint32_t i) { out[i] = in[places[i]]; });
}

Instruction decodeOwn(Workgroup &group, TileMapOp op) {
  Block &block = op.getBody().front();
  Value yielded = block.back().getOperand(0);
  return
      [body = decode(group, op.getBody(), yielded), result = group.of(yielded),
       out = group.of(op), tiles = group.of(op.getTiles()),
       elements = group.of(block.getArguments()),
       width = group.widthOf(op.getType())](Threads threads) {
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

Instruction decodeOwn(Workgroup &group, TileAnyOp op) {
  return eachSubgroup(
      group,
      [out = group.of(op), in = group.of(op.getTile()), lanes = group.lanes,
       width = group.widthOf(op.getTile().getType()),
       bound = op.getBound().convertToFloat()](uint32_t first) {
        auto isAbove = [&](Cell cell) { return floatOf(cell) > bound; };
        std::fill_n(
            out + first, lanes,
            llvm::any_of(ArrayRef(in + first * width, lanes * width), isAbove));
      });
}

/// Calls `move(cell, offset, thread)` for each element, of `bytes` in memory.
template <typename Op, typename Move>
Instruction eachElement(Workgroup &group, Op op, TypedValue<TileType> tile,
                        int64_t bytes, bool byColumns, Move move) {
  return eachSubgroup(
      group, [=, held = group.of(tile), index = group.of(op.getIndex()),
              lanes = group.lanes, pitch = int64_t(op.getPitch()),
              width = group.widthOf(tile.getType()),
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

Instruction decodeOwn(Workgroup &group, TileLoadOp op) {
  int64_t bytes = op.getType().getRole() == 2 ? 4 : 2;
  return eachElement(group, op, op.getResult(), bytes, op.getColumnMajor(),
                     [bytes, memory = group.buffers.at(op.getBuffer())](
                         Cell &cell, int64_t offset, uint32_t thread) {
                       cell = memory->load(offset, bytes, thread);
                       cell = bytes == 4 ? cell : widenHalf(cell);
                     });
}

Instruction decodeOwn(Workgroup &group, TileStoreOp op) {
  int64_t bytes =
      op.getAsHalves() || op.getValue().getType().getRole() != 2 ? 2 : 4;
  return eachElement(group, op, op.getValue(), bytes, false,
                     [bytes, memory = group.buffers.at(op.getBuffer())](
                         Cell cell, int64_t offset, uint32_t thread) {
                       memory->store(offset, bytes, thread,
                                     bytes == 4 ? cell : narrowToHalf(cell));
                     });
}

Instruction decodeOwn(Workgroup &group, TileMulAddOp op) {
  size_t m = op.getA().getType().getRows(),
         depth = op.getA().getType().getColumns(),
         n = op.getB().getType().getColumns();
  return eachSubgroup(group, [=, out = group.of(op),
                              in = group.of(op.getOperands()),
                              lanes = group.lanes](uint32_t first) {
    size_t number = first / lanes;
    const Cell *a = in[0] + number * m * depth, *b = in[1] + number * depth * n;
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

} // namespace

Instruction decodeKernelOp(Workgroup &group, Operation *any) {
  return TypeSwitch<Operation *, Instruction>(any)
      .Case<LocalIdOp, SubgroupIdOp, LaneIdOp, WorkgroupIdOp, ExtentOp,
            SharedOp, LoadOp, StoreOp, StoreNarrowOp, PackHalvesOp,
            UnpackHalvesOp, JoinWordsOp, SplitWordsOp, BarrierOp, ShuffleXorOp,
            TileZeroOp, TileSplatOp, TileJoinOp, TileElementOp, TileMapOp,
            TileAnyOp, TileLoadOp, TileStoreOp, TileMulAddOp>(
          [&](auto op) { return decodeOwn(group, op); })
      .Default([](Operation *op) -> Instruction { throw unknownOp(op); });
}

} // namespace graphc::fuzz
