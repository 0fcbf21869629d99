// A dense row-major tensor in host memory.
#pragma once

#include "graphc/dtype.hpp"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>
#include <string>

namespace graphc {

/// Copies share their bytes, which are aligned for the element type.
class HostTensor {
public:
  HostTensor() = default;
  /// Allocates zeros.
  HostTensor(DType dtype, llvm::ArrayRef<int64_t> shape);
  /// Borrows `data`, such as part of a mapped file, and keeps `owner` alive.
  HostTensor(DType dtype, llvm::ArrayRef<int64_t> shape, const void *data,
             std::shared_ptr<const void> owner);

  DType dtype() const { return type; }
  llvm::ArrayRef<int64_t> shape() const { return extents; }
  int64_t rank() const { return static_cast<int64_t>(extents.size()); }
  int64_t elementCount() const;
  size_t byteCount() const { return elementCount() * byteSize(type); }

  template <typename T = char>
  const T *data() const {
    return static_cast<const T *>(bytes.get());
  }
  /// For filling a tensor that was just allocated.
  template <typename T = char>
  T *mutableData() {
    return const_cast<T *>(data<T>());
  }

  /// One element by its row-major offset, converted as by a C++ cast.
  double getFloat(int64_t offset) const;
  int64_t getInteger(int64_t offset) const;
  void setFloat(int64_t offset, double value);
  void setInteger(int64_t offset, int64_t value);

  /// The same bytes under a shape with as many elements.
  HostTensor reshaped(llvm::ArrayRef<int64_t> shape) const;

private:
  DType type = DType::F32;
  llvm::SmallVector<int64_t, 4> extents{0};
  std::shared_ptr<const void> bytes;
};

struct NamedTensor {
  std::string name;
  HostTensor tensor;
};

} // namespace graphc
