#include "lib/emit/TensorMemory.h"

#include "lib/scalar/ScalarOps.h"
#include "lib/support/Saturating.h"

#include "llvm/ADT/MapVector.h"

#include <numeric>
#include <unordered_set>

using namespace mlir;

namespace graphc::emit {
namespace {

/// The widest chunk, up to `width` elements, in which `offset` has a place that
/// is known at compile time.
int64_t alignedWidth(const Dim &offset, int64_t width) {
  return std::gcd((offset - offset.constantTerm()).knownDivisor(), width);
}

int64_t placeInChunk(const Dim &offset, int64_t width) {
  return floorRemainder(offset.constantTerm(), width);
}

Dims offsetsOf(Type tensor, ArrayRef<Lane> lanes) {
  Dims shape = graph::shapeOf(tensor), offsets;
  for (const Lane &lane : lanes)
    offsets.push_back(linearize(lane.index, shape));
  return offsets;
}

/// The narrowest width that needs no more loads than the widest.
int64_t chooseLoadWidth(ArrayRef<Dim> offsets, DType dtype) {
  auto countLoads = [&](int64_t width) {
    std::unordered_set<Dim, DimHash> starts;
    for (const Dim &offset : offsets)
      starts.insert(offset - placeInChunk(offset, alignedWidth(offset, width)));
    return starts.size();
  };
  int64_t width = vectorWidth(dtype);
  size_t fewest = countLoads(width);
  while (width > 1 && width * byteSize(dtype) > 4 &&
         countLoads(width / 2) == fewest)
    width /= 2;
  return width;
}

} // namespace

Registers TensorMemory::load(Value buffer, Type tensor, ArrayRef<Lane> lanes) {
  DType dtype = graph::dtypeOf(tensor);
  Dims offsets = offsetsOf(tensor, lanes);
  int64_t width = chooseLoadWidth(offsets, dtype);
  Registers values;
  for (auto [lane, offset] : llvm::zip(lanes, offsets))
    values.push_back(loadElement(buffer, dtype, offset, lane.mask,
                                 alignedWidth(offset, width)));
  return values;
}

Value TensorMemory::loadElement(Value buffer, DType dtype, const Dim &offset,
                                Value mask, int64_t width) {
  int64_t size = int64_t(byteSize(dtype)), words = width * size / 4;
  int64_t place = placeInChunk(offset, width);
  Dim start = offset - place;
  Registers &elements = chunks[{buffer, mask, start, words}];
  if (!elements.empty() && k.isVisible(elements[place]))
    return elements[place];

  Registers loaded;
  if (words > 0) {
    loaded = k.load(buffer, floorDiv(start, width), words, mask);
  } else {
    // The place in its word is known only at run time.
    loaded = k.load(buffer, floorDiv(start, 4 / size), 1, mask);
    loaded[0] = k.shiftRight(loaded[0], mod(start, 4 / size) * size * 8);
  }
  elements = scalar::unpack(k.b, dtype, loaded);
  return elements[place];
}

void TensorMemory::store(Value buffer, Type tensor, ArrayRef<Lane> lanes,
                         ArrayRef<Value> values) {
  DType dtype = graph::dtypeOf(tensor);
  auto size = int64_t(byteSize(dtype));
  Dims offsets = offsetsOf(tensor, lanes);
  llvm::MapVector<Value, SmallVector<size_t>> byMask;
  for (auto [i, lane] : llvm::enumerate(lanes))
    byMask[lane.mask].push_back(i);

  for (auto &[mask, members] : byMask) {
    std::unordered_map<Dim, Value, DimHash> pending;
    for (size_t i : members)
      pending[offsets[i]] = values[i];

    // Stores the widest whole chunk around `offset`.
    auto storeChunk = [&](const Dim &offset) {
      for (int64_t width = alignedWidth(offset, vectorWidth(dtype));
           width * size >= 4; width /= 2) {
        Dim start = offset - placeInChunk(offset, width);
        if (!llvm::all_of(llvm::seq(width),
                          [&](int64_t i) { return pending.count(start + i); }))
          continue;
        Registers elements;
        for (int64_t i : llvm::seq(width))
          elements.push_back(pending.extract(start + i).mapped());
        return k.store(buffer, floorDiv(start, width),
                       scalar::pack(k.b, dtype, elements));
      }
      Value word =
          scalar::pack(k.b, dtype, pending.extract(offset).mapped())[0];
      kernel::StoreNarrowOp::create(k.b, word, buffer, k.materialize(offset),
                                    size * 8);
    };
    k.when(mask, [&, &members = members] {
      for (size_t i : members)
        if (pending.count(offsets[i]))
          storeChunk(offsets[i]);
    });
  }
}

} // namespace graphc::emit
