#include "lib/compiler/Picture.h"

#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GraphOps.h"
#include "dialects/graph/ShaderOp.h"
#include "dialects/graph/SourceNodes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <set>

using namespace mlir;

namespace graphc::compiler {
namespace {

/// Every label is HTML-like, so there is one way to escape.
std::string escape(StringRef text) {
  std::string result;
  for (char c :
       llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text)) {
    if (StringRef("&<>\"[]").contains(c))
      result += fmt::format("&#{};", int(c));
    else if (c == '\\')
      result += "\\\\";
    else
      result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return result;
}

std::string row(StringRef html, StringRef colour = "white") {
  return fmt::format(R"(<tr><td align="left" bgcolor="{}">{}</td></tr>)",
                     colour.str(), html.str());
}

/// A row for each source node, or for each op of a program that has none.
std::string contentRows(graph::FusionOp fusion) {
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      rows;
  for (Operation &op : fusion.getBody().front().without_terminator())
    for (const graph::SourceNode &node : graph::getSourceNodes(op.getLoc()))
      rows.insert(row(escape(node.type + "  " + node.name)));
  if (!rows.empty())
    return llvm::join(rows, "");
  std::string text;
  for (Operation &op : fusion.getBody().front().without_terminator())
    text += row(op.getName().stripDialect());
  return text;
}

class Picture {
public:
  void addPort(StringRef name, const std::string &id) {
    text += fmt::format("  {} [shape=box, style=\"rounded,filled\", "
                        "fillcolor=\"#d9ead3\", label=< {} >];\n",
                        id, escape(name));
  }

  void addFusion(graph::FusionOp fusion, size_t index) {
    std::string rows = contentRows(fusion);
    if (std::optional<StringRef> cut = fusion.getCut())
      rows += row(fmt::format("<i>cut: {}</i>", escape(*cut)), "#fff2cc");
    addKernel(fusion, index, fusion.getEmitter(), rows);
  }

  void addKernel(Operation *op, size_t index, StringRef kind,
                 std::string rows) {
    std::string id = fmt::format("kernel{}", index);
    rows = row(fmt::format("<b>{}: {}</b>", index, escape(kind)), "#cfe2f3") +
           rows;
    text += fmt::format("  {} [label=<<table cellborder=\"0\" "
                        "cellspacing=\"0\">{}</table>>];\n",
                        id, rows);
    for (Value input : op->getOperands())
      addEdge(input, id);
    for (Value result : op->getResults())
      makers[result] = id;
  }

  /// Control flow is one node, between the kernels that feed it and its
  /// readers.
  void addBlock(Block &block) {
    for (Operation &op : block) {
      if (auto fusion = dyn_cast<graph::FusionOp>(op))
        addFusion(fusion, kernels++);
      else if (auto shader = dyn_cast<graph::ShaderOp>(op))
        addKernel(shader, kernels++, "shader", row(escape(shader.getName())));
      if (!graph::isControlOp(&op))
        continue;
      std::string id = fmt::format("control{}", controls++);
      addPort(fmt::format("{} {}", op.getName().stripDialect().str(),
                          graph::describeLocation(op.getLoc())),
              id);
      for (Value input : op.getOperands())
        addEdge(input, id);
      for (Region &region : op.getRegions()) {
        for (Value argument : region.getArguments())
          makers[argument] = id;
        addBlock(region.front());
        for (Value value : region.front().getTerminator()->getOperands())
          addEdge(value, id);
      }
      for (Value result : op.getResults())
        makers[result] = id;
    }
  }

  /// Draws nothing for a weight.
  void addEdge(Value value, const std::string &to) {
    Value source = value;
    while (auto reshape = source.getDefiningOp<graph::ReshapeOp>())
      source = reshape.getInput();
    if (auto maker = makers.find(source); maker != makers.end())
      text += fmt::format("  {} -> {} [label=< {}{}>];\n", maker->second, to,
                          toString(graph::dtypeOf(value)),
                          escape(pretty(graph::shapeOf(value))));
  }

  size_t kernels = 0, controls = 0;
  DenseMap<Value, std::string> makers;
  std::string text = "digraph fusions {\n"
                     "  node [shape=plain, fontname=Helvetica, fontsize=11];\n"
                     "  edge [fontname=Helvetica, fontsize=9];\n";
};

} // namespace

std::string drawFusions(const Ir &optimized) {
  Picture picture;
  Block &body = optimized.main().front();
  for (auto [index, input] : llvm::enumerate(optimized.inputs())) {
    std::string id = fmt::format("input{}", index);
    picture.addPort(input.name, id);
    picture.makers[body.getArgument(index)] = id;
  }
  picture.addBlock(body);
  for (auto [index, name] : llvm::enumerate(optimized.outputNames())) {
    std::string id = fmt::format("output{}", index);
    picture.addPort(name, id);
    picture.addEdge(body.getTerminator()->getOperand(index), id);
  }
  return picture.text + "}\n";
}

} // namespace graphc::compiler
