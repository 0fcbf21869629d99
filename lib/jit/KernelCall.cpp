#include "lib/jit/KernelCall.h"

#include <cstring>

namespace graphc::trace {
namespace {

size_t wordsFor(size_t bytes) {
  return llvm::divideCeil(bytes, sizeof(int64_t));
}

} // namespace

Words KernelCall::encode() const {
  Words words{std::ssize(outputs), int64_t(inputCount)};
  for (const Output &output : outputs)
    words.append(
        {int64_t(output.dtype), int64_t(output.rank), output.isZeroed});
  for (llvm::StringRef text : {name, code}) {
    words.push_back(std::ssize(text));
    size_t start = words.size();
    words.resize(start + wordsFor(text.size()));
    std::memcpy(words.data() + start, text.data(), text.size());
  }
  return words;
}

KernelCall KernelCall::decode(llvm::ArrayRef<int64_t> words) {
  KernelCall call;
  call.outputs.resize(words.consume_front());
  call.inputCount = words.consume_front();
  for (Output &output : call.outputs)
    output = {DType(words.consume_front()), size_t(words.consume_front()),
              words.consume_front() != 0};
  for (llvm::StringRef *text : {&call.name, &call.code}) {
    size_t size = words.consume_front();
    *text = {reinterpret_cast<const char *>(words.data()), size};
    words = words.drop_front(wordsFor(size));
  }
  return call;
}

Operation resultOf(const Operation &kernel, size_t index) {
  KernelCall call = KernelCall::decode(kernel.attributes);
  size_t first = KernelCall::kGridAxes;
  for (size_t earlier = 0; earlier < index; ++earlier)
    first += call.outputs[earlier].rank;
  return {Op::KernelResult,
          0,
          call.outputs[index].dtype,
          llvm::ArrayRef(kernel.extents).slice(first, call.outputs[index].rank),
          {int64_t(index)}};
}

} // namespace graphc::trace
