// Fuzzes the readers that need no MLIR. What one accepts is then used as
// graphc would use it, and written and read again where there is a writer.
#include "lib/io/Image.h"
#include "lib/io/Npy.h"
#include "lib/io/Npz.h"
#include "lib/io/Safetensors.h"
#include "lib/io/TargetJson.h"
#include "lib/tune/Store.h"
#include "runtime/Checksum.h"
#include "runtime/Module.h"
#include "runtime/ModuleFormat.h"
#include "runtime/Shapes.h"
#include "test/readers/Fuzz.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/Endian.h"

#include <cstring>

using llvm::StringRef;
using namespace graphc::runtime;

namespace graphc::fuzz {
namespace {

void readNpy(StringRef bytes) {
  auto tensor = io::parseNpy(bytes, nullptr);
  if (!accepted(tensor))
    return;
  touch(*tensor);
  std::string saved = io::serializeNpy(*tensor);
  auto again = io::parseNpy(saved, nullptr);
  require(accepted(again) && io::serializeNpy(*again) == saved,
          "an array survives being saved");
}

void readNpz(StringRef bytes) {
  auto tensors = io::parseNpz(bytes);
  if (!accepted(tensors))
    return;
  for (const NamedTensor &named : *tensors)
    touch(named.tensor);
  if (auto saved = io::serializeNpz(*tensors); accepted(saved)) {
    auto again = io::parseNpz(*saved);
    require(accepted(again), "a saved archive can be read");
  }
}

/// Makes the checksums of a PNG right, or no change would get past them.
std::string withChecksums(StringRef bytes) {
  using namespace llvm::support::endian;
  std::string file = bytes.str();
  for (size_t at = 8; bytes.starts_with("\x89PNG") && at + 12 <= file.size();) {
    size_t end = at + 8 + read32be(&file[at]);
    if (end + 4 <= file.size())
      write32be(&file[end], llvm::crc32(llvm::arrayRefFromStringRef(
                                bytes.slice(at + 4, end))));
    at = end + 4;
  }
  return file;
}

void readImage(StringRef bytes) {
  if (!io::isImage(bytes))
    return;
  std::string file = withChecksums(bytes);
  io::ImageOptions options;
  if (bytes.size() % 2)
    options = {.channels = 1, .height = 5, .width = 7};
  if (auto tensor = io::parseImage(file, options); accepted(tensor))
    require(tensor->rank() == 4 && tensor->elementCount() > 0,
            "an image has pixels");
}

void readCheckpoint(StringRef bytes) {
  auto view = io::parseSafetensors(bytes);
  if (!accepted(view))
    return;
  for (const auto &[name, entry] : view->tensors) {
    double size = byteSize(entry.dtype);
    for (int64_t extent : entry.shape)
      size = extent ? size * double(extent) : 0;
    require(size == double(entry.bytes.str().size()),
            "a tensor has the bytes of its shape");
  }
}

void readTarget(StringRef bytes) {
  auto target = io::parseTarget(bytes, "fuzzed");
  if (!accepted(target))
    return;
  std::string saved;
  llvm::raw_string_ostream(saved) << llvm::json::Value(io::toJson(*target));
  auto again = io::parseTarget(saved, "");
  require(accepted(again) && *again == *target,
          "a target survives being saved");
}

void readTuning(StringRef bytes) {
  auto count = tune::importRecords(bytes);
  accepted(count);
}

/// Makes the sizes and the checksum right, or no change would get past them.
std::string resealed(StringRef bytes) {
  std::string file = bytes.str();
  FileHeader header;
  if (file.size() < sizeof header)
    return file;
  std::memcpy(&header, file.data(), sizeof header);
  StringRef description = bytes.substr(sizeof header, header.descriptionBytes);
  header.fileBytes = file.size();
  header.descriptionChecksum = checksum(std::as_bytes(std::span(description)));
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

/// What the runtime does with a module before it turns to a device.
void prepareRun(const Module &module) {
  const ModuleContents &contents = module.contents();
  std::vector<TensorType> inputs;
  for (const Port &port : contents.inputs) {
    describe(port, contents);
    Result<TensorType> type = typeOf(port, upperBounds(contents));
    inputs.push_back(type.ok() ? *type : TensorType());
  }
  (void)module.choosePlan(Target());
  for (const Plan &plan : contents.plans) {
    module.weightBytes(plan);
    if (Result<CallShapes> shapes = bindShapes(contents, plan, inputs);
        shapes.ok())
      for (const Dispatch &dispatch : plan.dispatches)
        for (const Expression &axis : dispatch.grid)
          axis.evaluate(shapes->symbols);
  }
}

void readModule(StringRef bytes) {
  auto load = [](StringRef file) {
    return Module::fromBytes(std::as_bytes(std::span(file)), nullptr);
  };
  (void)load(bytes);
  std::string file = resealed(bytes), saved;
  Result<ModuleRef> module = load(file);
  if (!module.ok())
    return;
  prepareRun(**module);
  (*module)->write([&](Bytes piece) {
    saved.append(reinterpret_cast<const char *>(piece.data()), piece.size());
  });
  require(load(saved).ok(), "a saved module can be read");
}

} // namespace
} // namespace graphc::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  using namespace graphc::fuzz;
  static Reader read = chooseReader({{"module", readModule},
                                     {"npy", readNpy},
                                     {"npz", readNpz},
                                     {"image", readImage},
                                     {"checkpoint", readCheckpoint},
                                     {"target", readTarget},
                                     {"tuning", readTuning}});
  read({reinterpret_cast<const char *>(data), size});
  return 0;
}
