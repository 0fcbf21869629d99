// Ops that move elements. All but concat list, for each axis of the result, the
// offset in the input that each position contributes.
#include "lib/reference/Ops.h"
#include "lib/support/Error.h"

#include <cstring>

using namespace graphc::graph;

namespace graphc::reference {
namespace {

using Offsets = std::vector<int64_t>;

/// Stands for the padding value, and stays negative when offsets are added.
constexpr int64_t kOutside = INT64_MIN / 4;

int64_t addOffsets(int64_t a, int64_t b) { return std::max(a + b, kOutside); }

/// The offsets of `size` positions along the input's `axis`.
Offsets along(const HostTensor &input, int64_t axis, int64_t size,
              llvm::function_ref<int64_t(int64_t)> sourceOf) {
  int64_t stride = AroundAxis(input.shape(), axis).inner;
  Offsets offsets(size);
  for (int64_t i = 0; i < size; ++i) {
    int64_t source = sourceOf(i);
    offsets[i] = source == kOutside ? kOutside : source * stride;
  }
  return offsets;
}

int64_t same(int64_t position) { return position; }

/// Removes the last axes and gives their joint offsets: a row long enough that
/// the work for each row does not count.
Offsets takeRow(std::vector<Offsets> &axes) {
  constexpr size_t kLongEnough = 64;
  Offsets row{0};
  for (; !axes.empty() && row.size() < kLongEnough; axes.pop_back()) {
    Offsets joined;
    for (int64_t outer : axes.back())
      for (int64_t inner : row)
        joined.push_back(addOffsets(outer, inner));
    row = std::move(joined);
  }
  return row;
}

template <size_t Width>
void copyRow(char *target, const char *source, int64_t base, const Offsets &row,
             const char *fill) {
  for (int64_t offset : row) {
    offset += base;
    std::memcpy(target, offset < 0 ? fill : source + offset * Width, Width);
    target += Width;
  }
}

HostTensor take(const HostTensor &input, std::vector<Offsets> axes,
                const char *fill = nullptr) {
  Extents shape;
  for (const Offsets &offsets : axes)
    shape.push_back(offsets.size());
  HostTensor result(input.dtype(), shape);
  if (result.elementCount() == 0)
    return result;

  size_t width = byteSize(input.dtype());
  auto copy = width == 1   ? copyRow<1>
              : width == 2 ? copyRow<2>
              : width == 4 ? copyRow<4>
                           : copyRow<8>;
  Offsets row = takeRow(axes);
  Extents index(axes.size());
  char *target = result.mutableData();
  do {
    int64_t base = 0;
    for (size_t axis = 0; axis < axes.size(); ++axis)
      base = addOffsets(base, axes[axis][index[axis]]);
    copy(target, input.data(), base, row, fill);
    target += row.size() * width;
  } while (advance(index, shape));
  return result;
}

int64_t padSource(PadMode mode, int64_t position, int64_t extent) {
  if (position >= 0 && position < extent)
    return position;
  if (mode == PadMode::Constant || extent == 0)
    return kOutside;
  if (mode == PadMode::Edge || extent == 1)
    return position < 0 ? 0 : extent - 1;
  if (mode == PadMode::Wrap)
    return llvm::mod(position, extent);
  int64_t period = 2 * (extent - 1), phase = llvm::mod(position, period);
  return phase < extent ? phase : period - phase;
}

} // namespace

HostTensor transpose(const HostTensor &input, Ints order) {
  std::vector<Offsets> axes;
  for (int64_t axis : order)
    axes.push_back(along(input, axis, input.shape()[axis], same));
  return take(input, std::move(axes));
}

HostTensor broadcast(const HostTensor &input, Ints shape) {
  std::vector<Offsets> axes;
  for (int64_t axis = 0; axis < input.rank(); ++axis)
    axes.push_back(input.shape()[axis] == 1
                       ? Offsets(shape[axis])
                       : along(input, axis, shape[axis], same));
  return take(input, std::move(axes));
}

llvm::Expected<HostTensor> slice(const HostTensor &input, Ints starts,
                                 Ints sizes, Ints steps) {
  std::vector<Offsets> axes;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    auto sourceOf = [&](int64_t i) { return starts[axis] + i * steps[axis]; };
    for (int64_t end : {sourceOf(0), sourceOf(sizes[axis] - 1)})
      if (end < 0 || end >= input.shape()[axis])
        return makeError("cannot slice axis {} of {}: position {} is outside",
                         axis, pretty(toDims(input.shape())), end);
    axes.push_back(along(input, axis, sizes[axis], sourceOf));
  }
  return take(input, std::move(axes));
}

HostTensor pad(PadMode mode, const HostTensor &input, const HostTensor &value,
               Ints low, Ints shape) {
  std::vector<Offsets> axes;
  for (int64_t axis = 0; axis < input.rank(); ++axis)
    axes.push_back(along(input, axis, shape[axis], [&](int64_t i) {
      return padSource(mode, i - low[axis], input.shape()[axis]);
    }));
  return take(input, std::move(axes), value.data());
}

HostTensor gather(const HostTensor &input, Ints indices, int64_t axis) {
  std::vector<Offsets> axes;
  for (int64_t other = 0; other < input.rank(); ++other)
    axes.push_back(along(input, other, input.shape()[other], same));
  int64_t extent = input.shape()[axis];
  axes[axis] = along(input, axis, indices.size(), [&](int64_t i) {
    int64_t index = indices[i] < 0 ? indices[i] + extent : indices[i];
    return std::clamp<int64_t>(index, 0, extent - 1);
  });
  return take(input, std::move(axes));
}

HostTensor concat(llvm::ArrayRef<HostTensor> inputs, int64_t axis, Ints shape) {
  HostTensor result(inputs[0].dtype(), shape);
  char *target = result.mutableData();
  int64_t rows = AroundAxis(shape, axis).outer;
  for (int64_t row = 0; row < rows; ++row)
    for (const HostTensor &input : inputs) {
      size_t bytes = input.byteCount() / rows;
      target = std::copy_n(input.data() + row * bytes, bytes, target);
    }
  return result;
}

} // namespace graphc::reference
