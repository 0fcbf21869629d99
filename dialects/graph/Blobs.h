// The tensors behind `dense_resource` constants.
#pragma once

#include "lib/support/HostTensor.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectInterface.h"
#include "llvm/ADT/DenseSet.h"

#include <mutex>

namespace graphc::graph {

/// Owns the weights of one context. MLIR's blobs only point at the bytes, so a
/// tensor that was read from the store outlives the release of its blob.
class BlobStore : public mlir::DialectInterface::Base<BlobStore> {
public:
  explicit BlobStore(mlir::Dialect *dialect) : Base(dialect) {}
  static BlobStore &get(mlir::MLIRContext *context);

  /// A new attribute that shares the bytes of `tensor`.
  mlir::DenseResourceElementsAttr insert(const HostTensor &tensor);
  /// A blob that was parsed from text is borrowed from the context.
  HostTensor lookup(mlir::DenseResourceElementsAttr attribute);
  /// Marks an inserted attribute as made by a pass. Others may be shared with
  /// copies of the module, and stay until the context goes.
  void markDerived(mlir::DenseResourceElementsAttr attribute);
  /// Undoes that, for an attribute that a copy of the module holds too.
  void markShared(mlir::DenseResourceElementsAttr attribute);
  /// Drops the bytes of an attribute that no op holds any more, if derived.
  void release(mlir::DenseResourceElementsAttr attribute);

private:
  std::mutex mutex;
  llvm::DenseMap<mlir::Attribute, HostTensor> tensors;
  llvm::DenseSet<mlir::Attribute> derived;
  uint64_t insertions = 0;
};

} // namespace graphc::graph
