#include "tools/graphc/Output.h"

#include "lib/io/File.h"

#include "llvm/Support/Path.h"

namespace graphc::cli {

bool toStandardOutput(const Options &options) {
  return options.output.empty() || options.output == "-";
}

std::string outputExtension(const Options &options) {
  return llvm::sys::path::extension(options.output).lower();
}

bool namesAnotherFormat(const Options &options,
                        llvm::ArrayRef<const char *> own) {
  constexpr std::array kFormats = {
      ".onnx",        ".mlir", ".gcm",  ".npy",  ".npz",  ".pb",   ".pt",
      ".safetensors", ".png",  ".jpg",  ".jpeg", ".json", ".csv",  ".txt",
      ".dot",         ".spv",  ".comp", ".glsl", ".hlsl", ".metal"};
  std::string extension = outputExtension(options);
  return llvm::is_contained(kFormats, extension) &&
         !llvm::is_contained(own, extension);
}

llvm::Error writeOutput(llvm::StringRef bytes, const Options &options) {
  if (!toStandardOutput(options))
    return io::writeFile(options.output, bytes);
  if (llvm::outs().is_displayed() && bytes.contains('\0'))
    return makeError("the result is not text: give -o PATH");
  llvm::outs() << bytes;
  return llvm::Error::success();
}

} // namespace graphc::cli
