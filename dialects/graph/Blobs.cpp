#include "dialects/graph/Blobs.h"

#include "dialects/graph/GraphDialect.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace graphc::graph {

BlobStore &BlobStore::get(MLIRContext *context) {
  return *context->getLoadedDialect<GraphDialect>()
              ->getRegisteredInterface<BlobStore>();
}

DenseResourceElementsAttr BlobStore::insert(const HostTensor &tensor) {
  std::lock_guard lock(mutex);
  auto attribute = DenseResourceElementsAttr::get(
      getTensorType(getContext(), toDims(tensor.shape()), tensor.dtype()),
      "blob" + std::to_string(insertions++),
      UnmanagedAsmResourceBlob::allocateWithAlign(
          {tensor.data(), tensor.byteCount()}, byteSize(tensor.dtype())));
  tensors[attribute] = tensor;
  return attribute;
}

HostTensor BlobStore::lookup(DenseResourceElementsAttr attribute) {
  std::lock_guard lock(mutex);
  if (auto found = tensors.find(attribute); found != tensors.end())
    return found->second;
  return HostTensor(dtypeOf(attribute.getType()),
                    attribute.getType().getShape(), attribute.getData().data(),
                    nullptr);
}

void BlobStore::markDerived(DenseResourceElementsAttr attribute) {
  std::lock_guard lock(mutex);
  derived.insert(attribute);
}

void BlobStore::markShared(DenseResourceElementsAttr attribute) {
  std::lock_guard lock(mutex);
  derived.erase(attribute);
}

void BlobStore::release(DenseResourceElementsAttr attribute) {
  std::lock_guard lock(mutex);
  if (derived.erase(attribute) && tensors.erase(attribute))
    attribute.getRawHandle().getResource()->setBlob({});
}

} // namespace graphc::graph
