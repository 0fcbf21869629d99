// Fuzzes the ONNX importer, and the reader of `.pb` tensors.
//
// Nearly any change to the bytes of a protobuf breaks the lengths around it, so
// most mutations here change one field and write those lengths again.
#include "lib/onnx/Description.h"
#include "lib/onnx/Import.h"
#include "test/readers/Fuzz.h"

#include "mlir/IR/Verifier.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>

using llvm::StringRef;

namespace graphc::fuzz {
namespace {

void readTensor(StringRef bytes) {
  if (auto named = onnx::parseTensor(bytes); accepted(named))
    touch(named->tensor);
}

void readModel(StringRef bytes) {
  auto model = onnx::Model::parse(
      llvm::MemoryBuffer::getMemBuffer(bytes, "model", false), std::nullopt);
  if (!accepted(model))
    return;
  auto description = onnx::describeModel(bytes);
  accepted(description);

  // A context keeps every type and name, but takes long to make.
  static std::unique_ptr<mlir::MLIRContext> context;
  if (static int uses = 0; uses++ % 256 == 0)
    context = std::make_unique<mlir::MLIRContext>(
        mlir::MLIRContext::Threading::DISABLED);
  std::string message;
  mlir::ScopedDiagnosticHandler handler(
      context.get(),
      [&](mlir::Diagnostic &diagnostic) { message += diagnostic.str(); });
  // Symbols are unbounded in half of the models.
  onnx::ImportOptions options;
  for (const onnx::InputInfo &input : model->inputs())
    for (const Dim &extent : input.shape.value_or(Dims()))
      if (extent.asSymbol() && !input.hasDefault && bytes.size() % 2)
        options.dims[extent.asSymbol()->name] = {1, 9};
  auto module = model->import(*context, options);
  require(bool(module) == message.empty(), "a refusal says why");
  if (module && mlir::failed(mlir::verify(*module)))
    require(false, ("the IR is valid: " + message).c_str());
}

class Mutator {
public:
  explicit Mutator(unsigned seed) : random(seed) {}

  /// Changes one field of `message`, at any depth.
  std::string mutate(const std::string &message) {
    std::vector<Field> fields = split(message);
    if (fields.empty())
      return mutateBytes(message);
    // Long fields have the most in them, and short ones get a chance too.
    std::vector<double> weights;
    for (const Field &field : fields)
      weights.push_back(std::min<double>(field.bytes.size(), 200) + 4);
    auto chosen = fields.begin() + std::discrete_distribution<>(
                                       weights.begin(), weights.end())(random);
    Field other = fields[random() % fields.size()];
    switch (random() % 32) {
    case 0:
      fields.erase(chosen);
      break;
    case 1:
      fields.insert(chosen, other);
      break;
    case 2:
      chosen->bytes = other.bytes;
      break;
    case 3:
      // What an earlier mutation saw, such as another model's attribute.
      fields.insert(chosen, seen(chosen->number).value_or(other));
      break;
    case 4:
    case 5:
      *chosen = seen(chosen->number).value_or(other);
      break;
    default:
      remembered[chosen->number][random() % kRemembered] = *chosen;
      change(*chosen);
    }
    return join(fields);
  }

private:
  using Kind = protozero::pbf_wire_type;
  struct Field {
    uint32_t number = 0;
    Kind kind = Kind::varint;
    uint64_t value = 0;
    std::string bytes;
  };
  static constexpr size_t kRemembered = 64;
  static inline std::map<uint32_t, std::array<Field, kRemembered>> remembered;

  std::optional<Field> seen(uint32_t number) {
    const Field &field = remembered[number][random() % kRemembered];
    return field.number ? std::optional(field) : std::nullopt;
  }

  /// Empty if `message` is no message, such as a name.
  static std::vector<Field> split(const std::string &message) try {
    std::vector<Field> fields;
    for (protozero::pbf_reader reader(message); reader.next();) {
      Field field{reader.tag(), reader.wire_type()};
      if (field.number > 32 || field.kind == Kind::fixed64)
        return {};
      if (field.kind == Kind::length_delimited)
        field.bytes = reader.get_bytes();
      else
        field.value = field.kind == Kind::varint ? reader.get_uint64()
                                                 : reader.get_fixed32();
      fields.push_back(std::move(field));
    }
    return fields;
  } catch (const protozero::exception &) {
    return {};
  }

  static std::string join(const std::vector<Field> &fields) {
    std::string message;
    protozero::pbf_writer writer(message);
    for (const Field &field : fields)
      if (field.kind == Kind::length_delimited)
        writer.add_bytes(field.number, field.bytes);
      else if (field.kind == Kind::varint)
        writer.add_uint64(field.number, field.value);
      else
        writer.add_fixed32(field.number, field.value);
    return message;
  }

  int64_t awkwardInteger() {
    if (random() % 2)
      return int64_t(random() % 16) - 3;
    uint64_t power = uint64_t{1}
                     << std::array{7, 16, 30, 31, 32, 35, 62, 63}[random() % 8];
    power += random() % 3 - 1;
    return int64_t(random() % 4 ? power : -power);
  }

  uint32_t awkwardFloat() {
    constexpr std::array<float, 8> values{0,    -1,    0.7f,     1e-30f,
                                          3e9f, 1e30f, INFINITY, NAN};
    return std::bit_cast<uint32_t>(values[random() % values.size()]);
  }

  void change(Field &field) {
    constexpr uint32_t kRawData = 9;
    auto overwrite = [&](auto value) {
      size_t at = random() % (field.bytes.size() / sizeof value) * sizeof value;
      std::memcpy(&field.bytes[at], &value, sizeof value);
    };
    if (field.kind != Kind::length_delimited)
      field.value =
          field.kind == Kind::varint ? awkwardInteger() : awkwardFloat();
    else if (field.number != kRawData || field.bytes.size() < 4)
      field.bytes = mutate(field.bytes);
    else if (field.bytes.size() % 8 == 0 && random() % 4)
      overwrite(awkwardInteger());
    else
      overwrite(awkwardFloat());
  }

  static std::string mutateBytes(std::string bytes) {
    size_t size = bytes.size();
    bytes.resize(size + 16);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(bytes.data()),
                                  size, bytes.size()));
    return bytes;
  }

  std::mt19937_64 random;
};

} // namespace
} // namespace graphc::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t most, unsigned seed) {
  if (seed % 8) {
    std::string changed =
        graphc::fuzz::Mutator(seed).mutate({data, data + size});
    if (changed.size() <= most)
      return llvm::copy(changed, data) - data;
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  using namespace graphc::fuzz;
  static Reader read = chooseReader({{"onnx", readModel}, {"pb", readTensor}});
  read({reinterpret_cast<const char *>(data), size});
  return 0;
}
