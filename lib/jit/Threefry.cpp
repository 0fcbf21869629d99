// After Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as
// 1, 2, 3" (2011).
#include "lib/jit/Threefry.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::trace {

Value threefryBits(GraphBuilder &b, Value key, uint32_t stream,
                   ArrayRef<Dim> shape) {
  constexpr int kRounds = 20, kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kParity = 0x1bd11bda;
  auto word = [&](uint32_t value) { return b.scalar(value, DType::U32); };
  auto add = [&](Value x, Value y) { return b.binary(BinaryKind::Add, x, y); };
  auto mix = [&](Value x, Value y) { return b.binary(BinaryKind::Xor, x, y); };
  auto rotate = [&](Value x, int bits) {
    Value high = b.binary(BinaryKind::ShiftLeft, x, word(bits));
    return b.binary(BinaryKind::Or, high,
                    b.binary(BinaryKind::ShiftRight, x, word(32 - bits)));
  };

  Value keys[3] = {b.slice(key, 0, 0, 1), b.slice(key, 0, 1, 1)};
  keys[2] = mix(mix(keys[0], keys[1]), word(kParity));
  Value counter = b.cast(b.iota(product(shape)), DType::U32);
  Value x = add(keys[0], word(stream)), y = add(counter, keys[1]);
  for (int round = 0; round < kRounds; ++round) {
    x = add(x, y);
    y = mix(rotate(y, kRotations[round % 8]), x);
    if (round % 4 == 3) {
      int injection = round / 4 + 1;
      x = add(x, keys[injection % 3]);
      y = add(y, add(keys[(injection + 1) % 3], word(injection)));
    }
  }
  return b.reshape(mix(x, y), shape);
}

} // namespace graphc::trace
