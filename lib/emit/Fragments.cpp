#include "lib/emit/Fragments.h"

namespace graphc::emit {
namespace {

/// A group's columns count first through those that one lane holds of a
/// fragment of sums, then through the fragments, and then through the lanes.
/// `offset` is one bit of a fragment's column, or 0 for the fragment's number.
unsigned groupBitOf(const MatrixLayout &layout, uint32_t offset) {
  llvm::SmallVector<uint32_t> order;
  auto isColumn = [&](uint32_t bit) { return bit != 0 && bit < layout.side; };
  llvm::copy_if(layout.sums.elementBits, std::back_inserter(order), isColumn);
  order.push_back(0);
  llvm::copy_if(layout.sums.laneBits, std::back_inserter(order), isColumn);
  return llvm::find(order, offset) - order.begin();
}

} // namespace

bool fitsFragments(const Contraction &c, const Target &target) {
  const MatrixLayout *layout = matrixLayoutOf(target);
  return layout && graph::dtypeOf(c.result) == DType::F16 &&
         mod(c.columns, kGroupSize * layout->side) == 0 &&
         mod(c.reductionShape.back(), int64_t(layout->side)) == 0;
}

llvm::SmallVector<PackedBit> packedBits(const MatrixLayout &layout) {
  llvm::SmallVector<PackedBit> bits;
  for (uint32_t offset : llvm::concat<const uint32_t>(layout.right.elementBits,
                                                      layout.right.laneBits))
    if (offset >= layout.side)
      bits.push_back({true, llvm::Log2_32(offset / layout.side)});
    else if (offset != 0)
      bits.push_back({false, groupBitOf(layout, offset)});
  bits.push_back({false, groupBitOf(layout, 0)});
  return bits;
}

Registers elementsOf(KernelBuilder &k, mlir::Value sums) {
  Registers elements;
  for (int64_t element : llvm::seq(Fragments::kElements))
    elements.push_back(
        kernel::TileElementOp::create(k.b, k.b.getF32Type(), sums, element));
  return elements;
}

Fragments::Fragments(KernelBuilder &k, const Dim &lane)
    : layout(*matrixLayoutOf(k.target)) {
  for (int64_t bit = 1; bit < layout.subgroupSize; bit *= 2)
    laneBits.push_back(k.bind(mod(floorDiv(lane, bit), 2), 2));
}

Dim Fragments::locate(const FragmentLayout &role, int64_t element,
                      llvm::function_ref<int64_t(uint32_t)> weigh) const {
  Dim sum = 0;
  for (auto [bit, offset] : llvm::enumerate(role.elementBits))
    sum = sum + (element >> bit & 1) * weigh(offset);
  for (auto [bit, offset] : llvm::zip(laneBits, role.laneBits))
    sum = sum + bit * weigh(offset);
  return sum;
}

Dim Fragments::rowOf(const FragmentLayout &role, int64_t element) const {
  return locate(role, element,
                [&](uint32_t offset) { return offset / layout.side; });
}

Dim Fragments::columnOf(const FragmentLayout &role, int64_t element) const {
  return locate(role, element,
                [&](uint32_t offset) { return offset % layout.side; });
}

Dim Fragments::groupColumnOf(const FragmentLayout &role, int64_t element,
                             const Dim &member) const {
  auto weigh = [&](uint32_t offset) {
    return offset < layout.side ? 1 << groupBitOf(layout, offset) : 0;
  };
  return locate(role, element, weigh) + member * weigh(0);
}

} // namespace graphc::emit
