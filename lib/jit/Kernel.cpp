#include "graphc/kernel.hpp"

#include "lib/io/File.h"
#include "lib/jit/KernelCall.h"
#include "lib/jit/Operands.h"
#include "lib/shader/Glsl.h"
#include "lib/shader/Shader.h"
#include "lib/support/Text.h"
#include "runtime/ForeignFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <cstring>

using namespace graphc::trace;

namespace graphc {

// A nested class would otherwise be exported with the one around it.
struct [[gnu::visibility("hidden")]] Kernel::Code {
  std::string name;
  /// How messages start: `kernel "blur"`.
  std::string subject;
  shader::Shader shader;

  std::vector<Tensor> takeConstants(std::map<std::string, Tensor> given) const;
  /// `operands` are the inputs and then the constants.
  std::vector<Tensor> call(std::vector<Tensor> operands,
                           const Launch &launch) const;
};

std::vector<Tensor>
Kernel::Code::takeConstants(std::map<std::string, Tensor> given) const {
  auto names = llvm::map_to_vector(shader.constants,
                                   std::mem_fn(&shader::Constant::name));
  for (const std::string &key : llvm::make_first_range(given))
    if (!llvm::is_contained(names, key))
      fail("{}: it has no push constant \"{}\"{}{}", subject, key,
           names.empty() ? "" : ", only ", llvm::join(names, ", "));

  std::vector<Tensor> constants;
  for (const auto &[key, dtype, count] : shader.constants) {
    Tensor value = std::move(given[key]);
    if (!value.isDefined())
      fail("{}: the push constant \"{}\" needs a value", subject, key);
    if (value.size() != count || (isFloat(value.dtype()) && !isFloat(dtype)))
      fail("{}: the push constant \"{}\" is {} of {}, but was given {}{}",
           subject, key, count, toString(dtype), toString(value.dtype()),
           quote(value.shape()));
    constants.push_back(convert(subject.c_str(), std::move(value), dtype));
  }
  return constants;
}

std::vector<Tensor> Kernel::Code::call(std::vector<Tensor> operands,
                                       const Launch &launch) const {
  KernelCall call{.inputCount = shader.inputs.size(),
                  .name = name,
                  .code = {reinterpret_cast<const char *>(shader.words.data()),
                           shader.words.size() * sizeof(uint32_t)}};
  Words extents(launch.grid.begin(), launch.grid.end());
  extents.resize(KernelCall::kGridAxes, 1);
  for (const auto &[shape, dtype, zeroed] : launch.outputs) {
    call.outputs.push_back({dtype, shape.size(), zeroed});
    llvm::append_range(extents, shape);
  }
  Tensor kernel = make(subject.c_str(),
                       {.op = Op::Kernel,
                        .attributes = call.encode(),
                        .extents = std::move(extents)},
                       operands);
  std::vector<Tensor> results;
  for (size_t index : llvm::seq(launch.outputs.size()))
    results.push_back(
        make(subject.c_str(), resultOf(nodeOf(kernel), index), Tensor(kernel)));
  return results;
}

Kernel Kernel::fromSpirv(const std::vector<uint32_t> &words,
                         const std::string &name) {
  std::string subject = fmt::format("kernel \"{}\"", name);
  llvm::Expected<shader::Shader> reflected = shader::reflect(words);
  if (!reflected)
    fail("{}: {}", subject, llvm::toString(reflected.takeError()));
  return Kernel(
      std::make_shared<Code>(Code{name, subject, std::move(*reflected)}));
}

Kernel Kernel::fromGlsl(const std::string &source, const std::string &name,
                        const Defines &defines) {
  return fromSpirv(unwrap(shader::compileGlsl(source, name, defines)), name);
}

Kernel Kernel::load(const std::string &path, const Defines &defines) {
  std::shared_ptr<llvm::MemoryBuffer> file = unwrap(io::readFile(path));
  llvm::StringRef bytes = file->getBuffer();
  std::string name = llvm::sys::path::stem(path).str();
  if (!bytes.starts_with("\x03\x02\x23\x07")) {
    auto compiled = shader::compileGlsl(decodeText(bytes), path, defines);
    if (!compiled)
      if (auto mistake = nameForeignFile(bytes, "GLSL or SPIR-V")) {
        llvm::consumeError(compiled.takeError());
        fail("{}: {}", path, *mistake);
      }
    return fromSpirv(unwrap(std::move(compiled)), name);
  }
  if (!defines.empty())
    fail("{}: it is SPIR-V, which has no macros to define", path);
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  return fromSpirv(words, name);
}

const std::string &Kernel::name() const { return code->name; }

std::vector<Tensor> Kernel::operator()(std::vector<Tensor> inputs,
                                       Launch launch) const {
  const std::string &subject = code->subject;
  if (launch.grid.empty() || launch.grid.size() > KernelCall::kGridAxes ||
      *llvm::min_element(launch.grid) < 0 ||
      *llvm::max_element(launch.grid) > UINT32_MAX)
    fail("{}: the grid is {}, but needs one to three counts from 0 to {}",
         subject, quote(launch.grid), UINT32_MAX);
  llvm::SmallVector<shader::Operand> in, out;
  for (const Tensor &input : inputs)
    in.push_back({input.dtype(), toDims(input.shape())});
  for (const auto &[shape, dtype, zeroed] : launch.outputs) {
    checkShape(subject.c_str(), shape);
    out.push_back({dtype, toDims(shape), zeroed});
  }
  if (llvm::Error error = shader::checkOperands(code->shader, in, out))
    fail("{}: {}", subject, llvm::toString(std::move(error)));

  std::vector<Tensor> constants =
      code->takeConstants(std::move(launch.constants));
  auto forward = [&](std::vector<Tensor> operands) {
    llvm::append_range(operands, constants);
    return code->call(std::move(operands), launch);
  };
  if (!launch.backward)
    return forward(std::move(inputs));
  return customGradient(forward, std::move(launch.backward))(std::move(inputs));
}

} // namespace graphc
