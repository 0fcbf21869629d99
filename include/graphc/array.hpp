// Tensors in host memory: what a read returns.
#pragma once

#include "graphc/base.hpp"

#include <iosfwd>
#include <memory>
#include <string>

namespace graphc {

/// Dense, row-major and immutable. Copies share their elements.
class GRAPHC_EXPORT Array {
public:
  /// An f32 vector without elements.
  Array();
  /// Copies `data`. Bool takes a byte for each element.
  Array(const void *data, DType dtype, Shape shape);
  /// There is no move, which would leave an array without contents.
  Array(const Array &) = default;
  Array &operator=(const Array &) = default;

  DType dtype() const;
  const Shape &shape() const;
  /// The number of elements.
  std::int64_t size() const;

  /// The elements as they are stored, f16 and bf16 too.
  const void *bytes() const;
  /// The same, after a check that `T` is the element type.
  template <typename T>
  const T *data() const {
    return static_cast<const T *>(bytesOf(dtypeFor<T>()));
  }
  /// The elements, converted as `astype` converts a tensor's.
  template <typename T>
  std::vector<T> toVector() const {
    Array converted = astype(dtypeFor<T>());
    return std::vector<T>(converted.data<T>(), converted.data<T>() + size());
  }
  /// The only element, converted likewise.
  template <typename T>
  T item() const {
    return *only().astype(dtypeFor<T>()).template data<T>();
  }
  Array astype(DType dtype) const;

private:
  struct Contents;
  explicit Array(std::shared_ptr<const Contents> contents);
  const void *bytesOf(DType wanted) const;
  const Array &only() const;

  std::shared_ptr<const Contents> contents;
};

/// As NumPy prints it, followed by the type. Of more than 1,000 elements, only
/// the ends of each axis are shown.
GRAPHC_EXPORT std::string toString(const Array &array);
GRAPHC_EXPORT std::ostream &operator<<(std::ostream &out, const Array &array);

GRAPHC_EXPORT Array loadNpy(const std::string &path);
/// Replaces the file in one step. NumPy has no bf16, which is written as f32.
GRAPHC_EXPORT void saveNpy(const std::string &path, const Array &array);

} // namespace graphc
