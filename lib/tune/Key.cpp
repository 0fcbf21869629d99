#include "lib/tune/Key.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::tune {
namespace {

/// Raise this when a config comes to mean a kernel of another speed. A change
/// to the candidates needs nothing, since they are part of the key.
constexpr int kEmitterVersion = 1;

std::string digest(StringRef bytes) {
  auto hash = llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes));
  return llvm::toHex(ArrayRef(hash).take_front(16), /*LowerCase=*/true);
}

class Speller {
public:
  explicit Speller(FusionOp fusion) : symbols(symbolsOf(fusion)) {
    out << fusion.getEmitter();
    define(fusion.getBody().getArguments());
    for (Operation &op : fusion.getBody().front()) {
      out << '\n' << op.getName();
      for (Value operand : op.getOperands())
        out << " %" << numbers.at(operand);
      writeAttributes(&op);
      define(op.getResults());
    }
  }

  std::string text;

private:
  void write(ArrayRef<Dim> dims) {
    auto rename = [&](const DimAtom &atom) -> std::optional<Dim> {
      for (auto [number, symbol] : llvm::enumerate(symbols))
        if (symbol.asSymbol()->name == atom.name)
          return Dim::symbol(fmt::format("s{}", number), atom.range);
      return std::nullopt;
    };
    out << '[';
    for (const Dim &dim : dims)
      out << dim.substitute(rename).str() << ',';
    out << ']';
  }

  void writeAttributes(Operation *op) {
    // A blob prints as its name, which says nothing of its contents.
    if (auto constant = dyn_cast<ConstantOp>(op)) {
      HostTensor tensor = constant.getTensor();
      out << ' ' << digest({tensor.data(), tensor.byteCount()});
      return;
    }
    for (NamedAttribute attribute : op->getAttrDictionary()) {
      out << ' ' << attribute.getName().getValue() << '=';
      if (auto dims = dyn_cast<DimsAttr>(attribute.getValue()))
        write(dims.getValues());
      else
        out << attribute.getValue();
    }
  }

  void define(ValueRange values) {
    for (Value value : values) {
      numbers.try_emplace(value, numbers.size());
      out << " : " << toString(dtypeOf(value));
      write(shapeOf(value));
    }
  }

  Dims symbols;
  DenseMap<Value, size_t> numbers;
  llvm::raw_string_ostream out{text};
};

} // namespace

Dims symbolsOf(FusionOp fusion) {
  Dims symbols;
  auto add = [&](ArrayRef<Dim> dims) {
    for (const Dim &dim : dims)
      dim.forEachSymbol([&](const DimAtom &atom) {
        Dim symbol = Dim::symbol(atom.name, atom.range);
        if (!llvm::is_contained(symbols, symbol))
          symbols.push_back(symbol);
      });
  };
  for (Value input : fusion.getInputs())
    add(shapeOf(input));
  for (Operation &op : fusion.getBody().front()) {
    op.getAttrDictionary().walk([&](DimsAttr dims) { add(dims.getValues()); });
    for (Value result : op.getResults())
      add(shapeOf(result));
  }
  return symbols;
}

std::string spell(FusionOp fusion) { return Speller(fusion).text; }

std::string makeKey(StringRef spelling, ArrayRef<emit::Config> candidates,
                    const Target &target, const runtime::DeviceInfo &device) {
  std::string text = fmt::format("{} {}\n{}\n{}\n{}\n{}\n", GRAPHC_VERSION,
                                 kEmitterVersion, device.name, device.driver,
                                 device.vulkanVersion, spelling.str());
  auto addField = [&](const auto &name, auto value) {
    text += fmt::format("{}={} ", name, value);
  };
  forEachTargetField(target, addField);
  for (const emit::Config &config : candidates) {
    text += '\n';
    for (const auto &[name, value] : config)
      addField(name, value);
  }
  return digest(text);
}

} // namespace graphc::tune
