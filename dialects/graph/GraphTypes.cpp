// Graph tensor types, and the target of a module.
#include "dialects/graph/GraphDialect.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace graphc::graph {
namespace {

constexpr llvm::StringLiteral kTargetAttr = "graph.target";

std::optional<DType> findDType(Type type) {
  if (type.isF32())
    return DType::F32;
  if (type.isF16())
    return DType::F16;
  if (type.isBF16())
    return DType::BF16;
  if (type.isF64())
    return DType::F64;
  auto integer = dyn_cast<IntegerType>(type);
  if (!integer || integer.isSigned())
    return std::nullopt;
  bool isSigned = integer.isSignless();
  switch (integer.getWidth()) {
  case 1:
    return isSigned ? std::optional(DType::Bool) : std::nullopt;
  case 8:
    return isSigned ? DType::I8 : DType::U8;
  case 16:
    return isSigned ? DType::I16 : DType::U16;
  case 32:
    return isSigned ? DType::I32 : DType::U32;
  case 64:
    return isSigned ? DType::I64 : DType::U64;
  default:
    return std::nullopt;
  }
}

} // namespace

bool isGraphTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !findDType(tensor.getElementType()))
    return false;
  if (tensor.hasStaticShape())
    return !tensor.getEncoding();
  auto dims = dyn_cast_or_null<DimsAttr>(tensor.getEncoding());
  return dims && dims.getValues().size() == tensor.getNumDynamicDims() &&
         llvm::none_of(dims.getValues(),
                       [](const Dim &dim) { return dim.isConstant(); });
}

Type getElementType(MLIRContext *context, DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return IntegerType::get(context, 1);
  case DType::F16:
    return Float16Type::get(context);
  case DType::BF16:
    return BFloat16Type::get(context);
  case DType::F32:
    return Float32Type::get(context);
  case DType::F64:
    return Float64Type::get(context);
  default:
    return IntegerType::get(context, 8 * byteSize(dtype),
                            isSignedInteger(dtype) ? IntegerType::Signless
                                                   : IntegerType::Unsigned);
  }
}

RankedTensorType getTensorType(MLIRContext *context, ArrayRef<Dim> shape,
                               DType dtype) {
  SmallVector<int64_t> extents;
  Dims symbolic;
  for (const Dim &dim : shape) {
    extents.push_back(dim.isConstant() ? dim.value() : ShapedType::kDynamic);
    if (!dim.isConstant())
      symbolic.push_back(dim);
  }
  return RankedTensorType::get(
      extents, getElementType(context, dtype),
      symbolic.empty() ? Attribute() : DimsAttr::get(context, symbolic));
}

DType dtypeOf(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = tensor.getElementType();
  std::optional<DType> dtype = findDType(type);
  assert(dtype && "not an element type of the graph dialect");
  return *dtype;
}

Dims shapeOf(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  Dims shape;
  size_t next = 0;
  for (int64_t extent : tensor.getShape())
    shape.push_back(
        ShapedType::isDynamic(extent)
            ? cast<DimsAttr>(tensor.getEncoding()).getValues()[next++]
            : Dim(extent));
  return shape;
}

int64_t rankOf(Value value) {
  return cast<RankedTensorType>(value.getType()).getRank();
}

Target getTarget(Operation *op) {
  DictionaryAttr fields;
  for (; op && !fields; op = op->getParentOp())
    fields = op->getAttrOfType<DictionaryAttr>(kTargetAttr);
  Target target;
  if (!fields)
    return target;
  if (auto name = fields.getAs<StringAttr>("name"))
    target.name = name.str();
  forEachTargetField(target, [&]<typename T>(StringRef key, T &field) {
    if (auto value = fields.getAs<IntegerAttr>(key))
      field = static_cast<T>(value.getValue().getLimitedValue());
  });
  return target;
}

void setTarget(ModuleOp module, const Target &target) {
  Builder builder(module);
  NamedAttrList fields;
  fields.set("name", builder.getStringAttr(target.name));
  forEachTargetField(target, [&]<typename T>(StringRef key, const T &field) {
    if constexpr (std::is_same_v<T, bool>)
      fields.set(key, builder.getBoolAttr(field));
    else
      fields.set(key, builder.getI64IntegerAttr(field));
  });
  module->setAttr(kTargetAttr, fields.getDictionary(module.getContext()));
}

} // namespace graphc::graph
