#include "lib/spirv/CrossCompile.h"

#include "lib/support/Error.h"

#include <spirv_cross/spirv_hlsl.hpp>
#include <spirv_cross/spirv_msl.hpp>

namespace graphc {
namespace {

std::string toGlsl(const std::vector<uint32_t> &words) {
  spirv_cross::CompilerGLSL compiler(words);
  auto options = compiler.get_common_options();
  options.version = 460;
  options.vulkan_semantics = true;
  compiler.set_common_options(options);
  return compiler.compile();
}

std::string toHlsl(const std::vector<uint32_t> &words) {
  spirv_cross::CompilerHLSL compiler(words);
  auto options = compiler.get_hlsl_options();
  // Only DXC reads the templated loads of model 6.2, so a kernel without
  // optional capabilities keeps to 5.1.
  bool plain = compiler.get_declared_capabilities().size() == 1;
  options.shader_model = plain ? 51 : 62;
  options.enable_16bit_types = !plain;
  compiler.set_hlsl_options(options);
  return compiler.compile();
}

std::string toMsl(const std::vector<uint32_t> &words) {
  spirv_cross::CompilerMSL compiler(words);
  auto options = compiler.get_msl_options();
  options.set_msl_version(3, 0);
  compiler.set_msl_options(options);
  return compiler.compile();
}

} // namespace

// HLSL has no device addresses, and SPIRV-Cross 1.3.239 writes invalid MSL for
// atomics through them.
KernelBinding getBindingFor(ShadingLanguage language) {
  return {.descriptors = language != ShadingLanguage::Glsl};
}

llvm::Expected<std::string> crossCompile(const SpirvKernel &kernel,
                                         ShadingLanguage language) {
  // In the order of ShadingLanguage.
  static constexpr std::pair<const char *, decltype(&toGlsl)> languages[] = {
      {"GLSL", toGlsl}, {"HLSL", toHlsl}, {"MSL", toMsl}};
  auto [name, translate] = languages[static_cast<size_t>(language)];
  try {
    return translate(kernel.words);
  } catch (const std::exception &error) {
    return makeError("cannot write a kernel as {}: {}\n"
                     "note: kernels of the portable target can be written",
                     name, error.what());
  }
}

} // namespace graphc
