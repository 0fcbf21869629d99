// Windows, and Fourier transforms as products with a constant matrix.
#include "lib/onnx/Importer.h"
#include "lib/onnx/Operators.h"

#include <cmath>
#include <complex>
#include <numbers>

namespace graphc::onnx {
namespace {

constexpr int64_t kMaxTransformLength = 4096;
constexpr int64_t kMaxWindowLength = 1 << 24;

int64_t checkedLength(const Dim &length, int64_t most) {
  int64_t value = fixedExtent(length, "the length");
  if (value < 1 || value > most)
    refuse("only lengths from 1 to {} are supported, not {}", most, value);
  return value;
}

/// a0 - a1 cos(t) + a2 cos(2t), over one period.
Tensor cosineWindow(Node &node, double a0, double a1, double a2) {
  int64_t size = checkedLength(node.dimInput(0), kMaxWindowLength);
  double period = node.intAttr("periodic", 1) ? size : size - 1;
  node.importer.loader.budget.spendElements(double(size), "the window");
  HostTensor window(DType::F32, {size});
  for (int64_t i = 0; i < size; ++i) {
    double angle = 2 * std::numbers::pi * i / period;
    window.setFloat(i, a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle));
  }
  return cast(constant(node.builder, window),
              node.typeAttr("output_datatype", DType::F32));
}

/// exp(2 pi i * step / length), exact at the quarter turns.
std::complex<double> rootOfUnity(int64_t step, int64_t length) {
  std::complex<double> root =
      std::polar(1.0, 2 * std::numbers::pi * step / length);
  if (4 * step % length == 0)
    return {std::round(root.real()), std::round(root.imag())};
  return root;
}

/// Transforms `x`, [..., samples, 1 or 2], which is cut or padded to `length`.
Tensor fourier(const Node &node, const Tensor &x, const Dim &extent,
               bool inverse, bool onesided) {
  int64_t length = checkedLength(extent, kMaxTransformLength),
          half = length / 2 + 1;
  int64_t parts = fixedExtent(x.dim(-1), "the last extent");
  if (parts != 1 && parts != 2)
    refuse("the last extent is {}, but must be 1 (real) or 2 (complex)", parts);
  bool toReal = inverse && onesided;
  int64_t inputs = fixedExtent(min(x.dim(-2), toReal ? half : length),
                               "the number of samples");
  int64_t outputs = onesided && !inverse ? half : length,
          outputParts = toReal ? 1 : 2;

  Tensor samples =
      widen(mergeAxes(slice(x, -2, 0, inputs), x.rank() - 2, x.rank()));
  node.importer.loader.budget.spendElements(
      double(inputs * parts * outputs * outputParts), "the transform's matrix");
  std::vector<std::complex<double>> roots;
  for (int64_t step = 0; step < length; ++step)
    roots.push_back(rootOfUnity(step, length));
  HostTensor matrix(samples.dtype(), {inputs * parts, outputs * outputParts});
  int64_t offset = 0;
  for (int64_t row = 0; row < inputs * parts; ++row) {
    int64_t j = row / parts;
    // A bin of half a spectrum also stands for its mirror image.
    std::complex<double> unit(row % parts == 0, row % parts == 1);
    unit *= (toReal && j != 0 && 2 * j != length ? 2.0 : 1.0) /
            (inverse ? length : 1);
    for (int64_t k = 0; k < outputs; ++k) {
      std::complex<double> root = roots[j * k % length];
      std::complex<double> entry = unit * (inverse ? root : std::conj(root));
      matrix.setFloat(offset++, entry.real());
      if (!toReal)
        matrix.setFloat(offset++, entry.imag());
    }
  }
  Tensor y = matmul(samples, constant(x.builder(), matrix));
  return cast(splitAxis(y, -1, {outputs, outputParts}), x.dtype());
}

Tensor dft(Node &node) {
  Tensor x = node.inputOfRank(0, 2, INT64_MAX);
  int64_t axis = x.axis(node.opset() < 20  ? node.intAttr("axis", 1)
                        : node.hasInput(2) ? node.intInput(2)
                                           : -2);
  if (axis == x.rank() - 1)
    refuse("the last axis holds the real and imaginary parts, and cannot be "
           "transformed");
  bool inverse = node.intAttr("inverse", 0),
       onesided = node.intAttr("onesided", 0);
  Dim length = node.hasInput(1)      ? node.dimInput(1)
               : inverse && onesided ? (x.dim(axis) - 1) * 2
                                     : x.dim(axis);
  return moveAxis(
      fourier(node, moveAxis(x, axis, -2), length, inverse, onesided), -2,
      axis);
}

Tensor stft(Node &node) {
  Tensor signal = node.inputOfRank(0, 2, 3);
  signal = withTrailingAxes(signal, 3 - signal.rank());
  int64_t step = checkedLength(node.dimInput(1), kMaxWindowLength);
  Dim length =
      node.hasInput(3) ? node.dimInput(3) : node.inputOfRank(2, 1).dim(0);
  checkedLength(length, kMaxTransformLength);
  requireLessEqual(node.builder, length, signal.dim(1),
                   "the signal is shorter than a frame");
  Tensor starts =
      iota(node.builder, floorDiv(signal.dim(1) - length, step) + 1, 1) * step;
  Tensor frames = gather(signal, starts + iota(node.builder, length), 1);
  if (node.hasInput(2))
    frames = frames * withTrailingAxes(
                          withShape(node.input(2), {length}, "the window"), 1);
  return fourier(node, frames, length, false, node.intAttr("onesided", 1));
}

} // namespace

Operators signalOperators() {
  const char *note = "A matrix product: a fixed length of at most 4,096";
  return {
      {"BlackmanWindow",
       [](Node &node) { return cosineWindow(node, 0.42, 0.5, 0.08); }},
      {"DFT", dft, note},
      {"HammingWindow",
       [](Node &node) { return cosineWindow(node, 25.0 / 46, 21.0 / 46, 0); }},
      {"HannWindow",
       [](Node &node) { return cosineWindow(node, 0.5, 0.5, 0); }},
      {"STFT", stft, note},
  };
}

} // namespace graphc::onnx
