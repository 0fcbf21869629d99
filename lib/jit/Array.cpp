#include "graphc/array.hpp"

#include "lib/io/File.h"
#include "lib/io/Npy.h"
#include "lib/jit/Node.h"
#include "lib/reference/Elementwise.h"

#include <cstring>
#include <ostream>

using namespace graphc::trace;

namespace graphc {

struct Array::Contents {
  Shape shape;
  HostTensor elements;
};

namespace {

HostTensor borrow(const Array &array) {
  return {array.dtype(), array.shape(), array.bytes(), nullptr};
}

class Printer {
public:
  explicit Printer(const Array &array)
      : tensor(borrow(array)), abridges(array.size() > kMostElements) {}

  std::string print() {
    // The first pass only finds the widest element.
    append(0, 0, tensor.elementCount());
    text.clear();
    append(0, 0, tensor.elementCount());
    return text + " " + toString(tensor.dtype());
  }

private:
  static constexpr int64_t kMostElements = 1000, kEdgeItems = 3;

  std::string element(int64_t offset) const {
    switch (tensor.dtype()) {
    case DType::Bool:
      return tensor.getInteger(offset) ? "true" : "false";
    case DType::U64:
      return std::to_string(uint64_t(tensor.getInteger(offset)));
    default:
      if (!isFloat(tensor.dtype()))
        return std::to_string(tensor.getInteger(offset));
      double value = tensor.getFloat(offset);
      return std::isnan(value)
                 ? "nan"
                 : fmt::format("{:.{}g}", value,
                               byteSize(tensor.dtype()) == 2 ? 4 : 6);
    }
  }

  /// The `count` elements from `offset` on, which span the axes from `axis`.
  void append(int64_t axis, int64_t offset, int64_t count) {
    if (axis == tensor.rank()) {
      std::string digits = element(offset);
      width = std::max(width, digits.size());
      text += std::string(width - digits.size(), ' ') + digits;
      return;
    }
    int64_t extent = count > 0 ? tensor.shape()[axis] : 0;
    int64_t below = tensor.rank() - axis - 1;
    std::string separator = below == 0 ? ", "
                                       : "," + std::string(below, '\n') +
                                             std::string(axis + 1, ' ');
    text += '[';
    for (int64_t i = 0; i < extent; ++i) {
      text += i > 0 ? separator : "";
      if (abridges && i == kEdgeItems && extent > 2 * kEdgeItems) {
        text += "..." + separator;
        i = extent - kEdgeItems;
      }
      append(axis + 1, offset + i * (count / extent), count / extent);
    }
    text += ']';
  }

  HostTensor tensor;
  bool abridges;
  std::string text;
  size_t width = 0;
};

} // namespace

Array::Array() {
  static const Array empty(nullptr, DType::F32, {0});
  contents = empty.contents;
}

Array::Array(std::shared_ptr<const Contents> contents)
    : contents(std::move(contents)) {}

Array::Array(const void *data, DType dtype, Shape shape) {
  size_t bytes = checkShape("Array", shape) * byteSize(dtype);
  if (!data && bytes > 0)
    fail("Array: the data for the shape {} is null", quote(shape));
  auto words = std::make_shared_for_overwrite<uint64_t[]>(bytes / 8 + 1);
  if (bytes > 0)
    std::memcpy(words.get(), data, bytes);
  HostTensor elements(dtype, shape, words.get(), words);
  contents = std::make_shared<Contents>(
      Contents{std::move(shape), std::move(elements)});
}

DType Array::dtype() const { return contents->elements.dtype(); }

const Shape &Array::shape() const { return contents->shape; }

int64_t Array::size() const { return contents->elements.elementCount(); }

const void *Array::bytes() const { return contents->elements.data(); }

const void *Array::bytesOf(DType wanted) const {
  if (wanted != dtype())
    fail("data: the elements are {}, not {}\nnote: toVector converts them",
         toString(dtype()), toString(wanted));
  return bytes();
}

const Array &Array::only() const {
  if (size() != 1)
    fail("item: the shape {} has {} elements, not one", quote(shape()), size());
  return *this;
}

Array Array::astype(DType wanted) const {
  if (wanted == dtype())
    return *this;
  return Array(std::make_shared<Contents>(
      Contents{shape(), reference::convert(contents->elements, wanted)}));
}

std::string toString(const Array &array) { return Printer(array).print(); }

std::ostream &operator<<(std::ostream &out, const Array &array) {
  return out << toString(array);
}

Array loadNpy(const std::string &path) {
  auto file = unwrap(io::readFile(path));
  auto parsed = io::parseNpy(file->getBuffer(), file);
  if (!parsed)
    fail("{}: {}", path, llvm::toString(parsed.takeError()));
  return {parsed->data(), parsed->dtype(), parsed->shape().vec()};
}

void saveNpy(const std::string &path, const Array &array) {
  check(io::writeFile(path, io::serializeNpy(borrow(array))));
}

} // namespace graphc
