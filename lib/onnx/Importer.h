// Translates the nodes of a model into graph ops.
#pragma once

#include "lib/onnx/ComputedSymbols.h"
#include "lib/onnx/Evaluator.h"
#include "lib/onnx/Scope.h"
#include "lib/onnx/TensorLoader.h"

namespace graphc::onnx {

/// After a Refusal, the builder's location is that of the node at fault.
class Importer : mlir::OpBuilder::Listener {
public:
  Importer(const ModelProto &model, GraphBuilder &builder, TensorLoader &loader,
           Evaluator &evaluator, ComputedSymbols symbols)
      : builder(builder), loader(loader), evaluator(evaluator),
        symbols(std::move(symbols)), model(model),
        entry(builder.builder.getInsertionBlock()) {
    builder.builder.setListener(this);
  }
  ~Importer() override { builder.builder.setListener(nullptr); }

  /// The outputs of `graph`, whose inputs are in `scope` already. Local
  /// functions are inlined.
  std::vector<Tensor> importGraph(const GraphProto &graph, Scope &scope);
  Tensor lookup(Scope &scope, const std::string &name);

  GraphBuilder &builder;
  TensorLoader &loader;
  Evaluator &evaluator;
  ComputedSymbols symbols;

private:
  void importNode(const NodeProto &proto, Scope &scope);
  void notifyOperationInserted(mlir::Operation *,
                               mlir::OpBuilder::InsertPoint) override {
    loader.budget.addNodes(1);
  }

  const ModelProto &model;
  mlir::Block *entry;
};

} // namespace graphc::onnx
