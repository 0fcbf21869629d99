// Calls of a model that replace its weights, or that are differentiated.
#pragma once

#include "lib/jit/Lru.h"
#include "lib/jit/ModelFile.h"
#include "lib/onnx/Parameters.h"

#include <mutex>

namespace graphc::trace {

/// A model with the names and types of one call's operands. Each output is a
/// node of `Mark::Model`, whose attributes are `identity` and its number. The
/// node keeps this as its routine, to be imported rather than run.
class ModelSignature final : public Routine {
public:
  StoredList run(Execution &, StoredList) override;
  std::string explain(DeviceState &, Stage) const override;

  std::shared_ptr<const ModelFile> file;
  std::vector<std::string> names;
  /// Of the file's contents, its precision and the names.
  Digest identity;
  std::vector<runtime::TensorType> outputs;
};

class ModelParameters {
public:
  explicit ModelParameters(std::shared_ptr<const ModelFile> file)
      : file(std::move(file)) {}

  std::map<std::string, Tensor> upload(const Device &device);
  /// Adds a call to the trace. `positions` tells which of the file's inputs the
  /// `tensors` are.
  std::vector<Tensor> call(llvm::ArrayRef<size_t> positions,
                           std::vector<Tensor> tensors,
                           const std::map<std::string, Tensor> &parameters);

private:
  void load();
  std::shared_ptr<ModelSignature> signatureOf(std::vector<std::string> names,
                                              llvm::ArrayRef<Tensor> operands);

  static constexpr size_t kMaxSignatures = 64;
  const std::shared_ptr<const ModelFile> file;
  std::once_flag loaded;
  std::map<std::string, onnx::Initializer> initializers;
  Digest contents;
  std::mutex mutex;
  Lru<Digest, std::shared_ptr<ModelSignature>> signatures{kMaxSignatures};
};

} // namespace graphc::trace
