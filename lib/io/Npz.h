// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include "lib/support/HostTensor.h"

#include "llvm/Support/Error.h"

#include <vector>

namespace graphc::io {

bool isNpz(llvm::StringRef bytes);

/// The arrays in the archive's order, compressed or not.
llvm::Expected<std::vector<NamedTensor>> parseNpz(llvm::StringRef bytes);

/// An uncompressed archive. Of tensors with one name, the last is kept.
llvm::Expected<std::string> serializeNpz(llvm::ArrayRef<NamedTensor> tensors);

} // namespace graphc::io
