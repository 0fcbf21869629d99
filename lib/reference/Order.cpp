// Sorting and searching.
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"

namespace graphc::reference {
namespace {

/// Rearranges `order` by sorting each of its runs by the keys that it names.
HostTensor sortRuns(const HostTensor &input, std::vector<int64_t> order,
                    int64_t axis, bool descending, int64_t run) {
  AroundAxis around(input.shape(), axis);
  return withMath(input.dtype(), [&]<typename Math>(Math math) {
    auto keys = loadAll<typename Math::Number>(input);
    std::vector<int64_t> row(around.extent);
    for (int64_t number : llvm::seq(around.outer * around.inner)) {
      auto precedes = [&](int64_t i, int64_t j) {
        auto a = keys[around.offset(number, i)];
        auto b = keys[around.offset(number, j)];
        if (math.isNan(a) != math.isNan(b))
          return math.isNan(b);
        if (math.isNan(a) || a == b)
          return i < j;
        return math.less(a, b) != descending;
      };
      for (auto [i, position] : llvm::enumerate(row))
        position = std::clamp<int64_t>(order[around.offset(number, i)], 0,
                                       around.extent - 1);
      for (int64_t start = 0; start < around.extent; start += run)
        std::sort(row.begin() + start,
                  row.begin() + std::min(start + run, around.extent), precedes);
      for (auto [i, position] : llvm::enumerate(row))
        order[around.offset(number, i)] = position;
    }
    return storeAll(DType::I32, input.shape(), order);
  });
}

} // namespace

HostTensor sort(const HostTensor &input, int64_t axis, bool descending,
                int64_t run) {
  AroundAxis around(input.shape(), axis);
  std::vector<int64_t> order(input.elementCount());
  for (auto [offset, position] : llvm::enumerate(order))
    position = int64_t(offset) / around.inner % around.extent;
  return sortRuns(input, std::move(order), axis, descending,
                  run ? run : around.extent);
}

HostTensor mergeRuns(const HostTensor &keys, const HostTensor &order,
                     int64_t axis, int64_t run) {
  return sortRuns(keys, loadAll<int64_t>(order), axis, false, 2 * run);
}

HostTensor search(const HostTensor &sorted, const HostTensor &values) {
  std::vector<int64_t> list = loadAll<int64_t>(sorted);
  std::vector<int64_t> counts = loadAll<int64_t>(values);
  for (int64_t &count : counts)
    count = llvm::upper_bound(list, count) - list.begin();
  return storeAll(DType::I32, values.shape(), counts);
}

} // namespace graphc::reference
