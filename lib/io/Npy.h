// NumPy's .npy format.
#pragma once

#include "lib/support/HostTensor.h"

#include "llvm/Support/Error.h"

namespace graphc::io {

/// What to do with a file of torch.save's where arrays are wanted.
inline constexpr const char *kArraysFromPyTorch =
    "save the tensor with numpy.save(path, tensor.numpy())";

bool isNpy(llvm::StringRef bytes);

/// Reads versions 1 to 3, in either byte order and either axis order. The
/// result may borrow `bytes`, and then keeps `owner` alive.
llvm::Expected<HostTensor> parseNpy(llvm::StringRef bytes,
                                    std::shared_ptr<const void> owner);

/// NumPy has no bf16, so such a tensor is written as f32.
std::string serializeNpy(const HostTensor &tensor);

} // namespace graphc::io
