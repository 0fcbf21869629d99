// Decodes ONNX tensors, wherever and however their elements are stored.
#pragma once

#include "lib/onnx/Budget.h"
#include "lib/support/HostTensor.h"

#include "llvm/Support/FileSystem/UniqueID.h"
#include "llvm/Support/MemoryBuffer.h"

namespace graphc::onnx {

/// The type for a TensorProto.DataType. `subject` begins the refusal of others.
DType toDType(int64_t dataType, const std::string &subject);

/// Integers of under 8 bits, as a vector of i8 or u8 with the low bits first.
struct PackedTensor {
  HostTensor bytes;
  int64_t bits;
  std::vector<int64_t> shape;
};

class TensorLoader {
public:
  /// `owner` keeps the protos' bytes alive; without one, elements are copied.
  /// External data is looked for in `folder`.
  TensorLoader(std::shared_ptr<const void> owner,
               std::optional<std::string> folder)
      : owner(std::move(owner)), folder(std::move(folder)) {}

  HostTensor load(const TensorProto &proto);
  /// Nothing for a tensor of any other type.
  std::optional<PackedTensor> loadPacked(const TensorProto &proto);

  /// Sparse and overlapping tensors are charged to it, and so is the rest of an
  /// import.
  Budget budget;

private:
  struct Fields;

  HostTensor loadDense(const Fields &fields, const std::string &subject);
  HostTensor loadSparse(llvm::StringRef bytes, const std::string &subject);
  HostTensor loadExternal(const Fields &fields, const std::string &subject);
  void chargeForExternal(uint64_t size, const std::string &subject);
  std::shared_ptr<llvm::MemoryBuffer> mapFile(const std::string &location,
                                              const std::string &subject);

  std::shared_ptr<const void> owner;
  std::optional<std::string> folder;
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> files;
  /// One file can go by many names.
  std::map<llvm::sys::fs::UniqueID, std::shared_ptr<llvm::MemoryBuffer>>
      filesById;
  /// How many more bytes tensors may take from the files for free.
  uint64_t freeBytes = 0;
  /// By start, size and type, so that tied weights share one copy.
  std::map<std::tuple<const char *, uint64_t, DType>, HostTensor> ranges;
  /// By their bytes, since a loop or a function names one many times.
  std::map<const char *, HostTensor> loaded;
  std::map<const char *, std::optional<PackedTensor>> loadedPacked;
};

} // namespace graphc::onnx
