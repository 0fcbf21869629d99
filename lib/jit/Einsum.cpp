#include "graphc/einsum.hpp"

#include "lib/jit/Composites.h"
#include "lib/jit/Operands.h"
#include "lib/onnx/Einsum.h"

using namespace graphc::trace;

namespace graphc {
namespace {

constexpr const char *kName = "einsum";

onnx::Equation parse(const std::string &equation,
                     llvm::ArrayRef<Tensor> operands) try {
  return onnx::parseEquation(equation,
                             llvm::map_to_vector(operands, [](const Tensor &x) {
                               return toDims(x.shape());
                             }));
} catch (const onnx::Refusal &refusal) {
  fail("{}: {}", kName, refusal.message);
}

/// The extent of each label, to which extents of 1 broadcast.
std::map<char, int64_t> extentsOf(const onnx::Equation &equation,
                                  llvm::ArrayRef<Tensor> operands) {
  std::map<char, int64_t> extents;
  for (auto [labels, x] : llvm::zip(equation.operands, operands))
    for (auto [label, extent] : llvm::zip(labels, x.shape())) {
      int64_t &known = extents.try_emplace(label, extent).first->second;
      if (known == 1)
        known = extent;
      if (extent != x.shape()[labels.find(label)] ||
          (extent != known && extent != 1))
        fail("{}: the axes named {} have the extents {} and {}", kName,
             std::isalpha(label) ? std::string(1, label) : "...",
             extent == known ? x.shape()[labels.find(label)] : known, extent);
    }
  return extents;
}

} // namespace

Tensor einsum(const std::string &equation, std::vector<Tensor> operands) {
  onnx::Equation parsed = parse(equation, operands);
  std::map<char, int64_t> extents = extentsOf(parsed, operands);
  auto shapeOf = [&](const std::string &labels) {
    Shape shape;
    for (char label : labels)
      shape.push_back(extents[label]);
    return shape;
  };
  DType dtype = operands[0].dtype();
  for (const Tensor &x : operands)
    dtype = promote(dtype, x.dtype());
  if (dtype == DType::Bool)
    dtype = DType::I32;
  DeviceRef device = deviceOf(kName, operands);
  for (auto [labels, x] : llvm::zip(parsed.operands, operands))
    x = broadcast(kName, convert(kName, std::move(x), dtype), shapeOf(labels),
                  device);
  return make(kName,
              {Op::Composite, uint8_t(Composite::Einsum), dtype,
               shapeOf(parsed.result), Words(equation.begin(), equation.end())},
              operands);
}

} // namespace graphc
