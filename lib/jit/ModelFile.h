// A model as it was loaded, which belongs to no device and never changes.
#pragma once

#include "graphc/model.hpp"
#include "lib/compiler/Source.h"
#include "lib/jit/Program.h"
#include "lib/jit/WatchedFile.h"

namespace graphc::trace {

/// What a call gives a model, and a program is found by.
struct Feeds {
  /// Of the inputs given, their positions in `ModelFile::allInputs`, ascending.
  std::vector<size_t> positions;
  std::vector<runtime::TensorType> types;
  /// Of those that decide a shape, by name.
  std::map<std::string, HostTensor> values;

  /// Words that are equal for feeds which differ only in their types.
  std::vector<uint64_t> kind() const;
};

/// Thrown where a shape depends on the value of an input, and none was given.
struct ValueNeeded {
  size_t position;
};

class ModelFile {
public:
  /// `name` starts errors. External data is found in `folder`. `mapped` is the
  /// file behind `bytes`, unless they are a copy.
  ModelFile(std::string name, std::shared_ptr<llvm::MemoryBuffer> bytes,
            std::optional<std::string> folder, const ModelOptions &options,
            std::optional<WatchedFile> mapped = {});

  /// Refuses to go on if a file that is still read has changed since loading.
  /// Whatever reads the model calls this before and after.
  void checkUnchanged() const;

  /// Refuses a type that the input at `position` cannot have.
  void checkInput(size_t position, DType dtype,
                  llvm::ArrayRef<int64_t> shape) const;

  /// The options that import the file for exactly these feeds.
  compiler::ImportOptions importOptions(const Feeds &feeds) const;
  /// Its arguments are the feeds. It may throw `ValueNeeded`.
  compiler::Ir import(const compiler::ImportOptions &extents) const;
  /// A hash of the file and its external data as they are now. Nothing where
  /// they are too large for their programs to be stored.
  std::optional<Digest> digest() const;

  const std::string name;
  const ModelOptions options;
  PipelineOptions pipeline;
  /// In the file's order, and then split by whether they have an initialiser.
  std::vector<Model::Port> allInputs, inputs, optionalInputs;
  /// Where each of `inputs` is in `allInputs`.
  std::vector<size_t> required;
  std::vector<Model::Port> outputs;
  Model::Metadata metadata;

  const std::shared_ptr<llvm::MemoryBuffer> bytes;
  const std::optional<std::string> folder;

  /// One of these two.
  std::optional<compiler::Source> source;
  runtime::ModuleRef module;

private:
  void readModule();
  void readOnnx();
  void checkDims() const;

  std::vector<WatchedFile> watched;
};

/// For messages: `"image", "mask"`.
std::string quoteNames(llvm::ArrayRef<Model::Port> ports);

} // namespace graphc::trace
