// In `structure`, an instruction is a word with its op, kind and type, the
// lengths of its three lists, its operands and its attributes.
#include "lib/jit/Tape.h"

#include "lib/jit/Gradient.h"
#include "runtime/Checksum.h"

#include "llvm/ADT/STLExtras.h"

namespace graphc::trace {

int64_t Tape::add(Op op, uint8_t kind, DType dtype,
                  llvm::ArrayRef<int64_t> operands,
                  llvm::ArrayRef<int64_t> attributes,
                  llvm::ArrayRef<int64_t> ownExtents) {
  structure.insert(structure.end(),
                   {int64_t(op) | kind << 8 | int64_t(dtype) << 16,
                    std::ssize(operands), std::ssize(attributes),
                    std::ssize(ownExtents)});
  llvm::append_range(structure, operands);
  llvm::append_range(structure, attributes);
  llvm::append_range(extents, ownExtents);
  slots.push_back({.end = structure.size()});
  return std::ssize(slots) - 1;
}

int64_t Tape::addInput(const Node &node) {
  return add(Op::Data, 0, node.dtype, {}, {}, node.shape);
}

/// Returns the pack that the chain goes on with.
int64_t Tape::packNumbers(llvm::ArrayRef<int64_t> operands) {
  constexpr size_t kMaxPackSize = 32;
  int64_t pack = kNoPack;
  for (int64_t operand : operands)
    pack = std::max(pack, slots[operand].pack);
  for (int64_t operand : operands) {
    const Node *number = std::exchange(slots[operand].number, nullptr);
    if (!number)
      continue;
    if (pack == kNoPack || packs[pack].dtype != number->dtype ||
        packs[pack].size() == kMaxPackSize) {
      pack = std::ssize(packs);
      packs.push_back({number->dtype});
    }
    structure[slots[operand].end - 2] = pack;
    structure[slots[operand].end - 1] = int64_t(packs[pack].size());
    llvm::append_range(
        packs[pack].bytes,
        runtime::bytesOf(number->bits).first(byteSize(number->dtype)));
  }
  return pack;
}

int64_t Tape::addOperation(const Node &node, llvm::ArrayRef<int64_t> operands) {
  if (node.op == Op::Literal)
    return add(node.op, 0, node.dtype, {}, int64_t(node.bits), {});
  if (node.op == Op::Number) {
    int64_t index = add(node.op, 0, node.dtype, {}, {kNoPack, 0}, {});
    slots[index].number = &node;
    return index;
  }
  if (isMark(node, Mark::Model))
    models.push_back(node.routine);
  int64_t pack = packNumbers(operands);
  int64_t index = add(node.op, node.kind, node.dtype, operands, node.attributes,
                      node.extents);
  if (node.op >= Op::Unary && node.op <= Op::Bitcast)
    slots[index].pack = pack;
  return index;
}

void Tape::addOutput(const Node &node, int64_t instruction) {
  add(Op::Result, 0, node.dtype, instruction, {}, {});
  outputs.push_back({node.dtype, node.shape});
}

std::vector<Instruction> Tape::instructions() const {
  std::vector<Instruction> list;
  size_t firstExtent = 0;
  for (llvm::ArrayRef<int64_t> rest = structure; !rest.empty();) {
    int64_t head = rest[0];
    size_t operands = rest[1], attributes = rest[2], extentCount = rest[3];
    rest = rest.drop_front(4);
    list.push_back({Op(head & 0xff), uint8_t(head >> 8), DType(head >> 16),
                    rest.take_front(operands), rest.slice(operands, attributes),
                    firstExtent, extentCount});
    rest = rest.drop_front(operands + attributes);
    firstExtent += extentCount;
  }
  return list;
}

} // namespace graphc::trace
