// The parts of ONNX's messages that the importer reads.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace graphc::onnx {

/// Bounds the nesting of subgraphs and of function calls.
inline constexpr int kMaxNesting = 64;

/// A tensor that is decoded only when it is used.
struct TensorProto {
  std::string name;
  /// The serialised TensorProto or SparseTensorProto, inside the model's bytes.
  llvm::StringRef bytes;
  bool isSparse = false;
};

struct GraphProto;

struct AttributeProto {
  /// The values are those of the file.
  enum class Kind {
    Undefined = 0,
    Float = 1,
    Int = 2,
    String = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Strings = 8,
    SparseTensor = 11,
  };
  std::string name;
  /// In a function's body, the caller's attribute that stands for this one.
  std::string reference;
  Kind kind = Kind::Undefined;
  float real = 0;
  int64_t integer = 0;
  std::string string;
  std::vector<float> reals;
  std::vector<int64_t> integers;
  std::vector<std::string> strings;
  TensorProto tensor;
  std::shared_ptr<const GraphProto> graph;
};

struct NodeProto {
  std::string name;
  /// The standard domain is always spelled "".
  std::string domain, type, overload;
  std::vector<std::string> inputs, outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  struct Axis {
    /// Negative when the file gives no number.
    int64_t extent = -1;
    std::string symbol;
  };
  std::string name;
  /// What the value is if not a tensor, such as "a sequence".
  std::string otherKind;
  int64_t elementType = 0;
  std::optional<std::vector<Axis>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs, outputs;
};

/// Versions by domain.
using Opsets = std::map<std::string, int64_t>;

struct FunctionProto {
  GraphProto body;
  std::vector<AttributeProto> defaults;
  Opsets opsets;
};

struct ModelProto {
  GraphProto graph;
  Opsets opsets;
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, FunctionProto>
      functions;

  /// The local function that `node` calls, or null.
  const FunctionProto *findFunction(const NodeProto &node) const;
};

/// The result refers into `bytes`.
ModelProto readModel(llvm::StringRef bytes);
TensorProto readTensor(llvm::StringRef bytes);

} // namespace graphc::onnx
