#include "runtime/Checksum.h"
#include "runtime/ForeignFile.h"
#include "runtime/ModuleFormat.h"
#include "runtime/Module_generated.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace graphc::runtime {
namespace {

static_assert(std::endian::native == std::endian::little);

Status damaged(const char *detail) {
  return fail(Code::InvalidModule, "the module is damaged: ", detail);
}

Status refuseOtherFile(Bytes file) {
  std::string_view bytes(reinterpret_cast<const char *>(file.data()),
                         file.size());
  if (bytes.starts_with("\x89GCM"))
    return damaged("its line ends were converted, as if it were text");
  if (auto mistake = nameForeignFile(bytes, "a graphc module"))
    return fail(Code::InvalidModule, *mistake);
  return fail(Code::InvalidModule,
              "not a graphc module; `graphc compile` makes one from a model");
}

Result<FileHeader> readHeader(Bytes file) {
  FileHeader header;
  if (file.empty())
    return fail(Code::InvalidModule, "not a graphc module: it is empty");
  if (std::memcmp(file.data(), FileHeader::kMagic.data(),
                  std::min(file.size(), FileHeader::kMagic.size())) != 0)
    return refuseOtherFile(file);
  if (file.size() < sizeof header)
    return fail(Code::InvalidModule, "the module is cut short: it has only ",
                file.size(), " bytes");

  std::memcpy(&header, file.data(), sizeof header);
  if (header.version > FileHeader::kVersion)
    return fail(Code::InvalidModule, "the module has format version ",
                header.version, ", newer than this runtime's ",
                FileHeader::kVersion,
                "; update graphc, or compile the model again");
  if (file.size() < header.fileBytes)
    return fail(Code::InvalidModule, "the module is cut short: it has ",
                file.size(), " of its ", header.fileBytes, " bytes");
  if (header.version != FileHeader::kVersion ||
      header.descriptionBytes >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      header.weightsOffset() > header.fileBytes)
    return damaged("its header is not valid");
  if (file.size() > header.fileBytes)
    return damaged("it is longer than its header says");
  return header;
}

/// Copies a verified description. Any number of its tables may point to one
/// string or vector, so what they come to is held to a quota.
class Decoder {
public:
  explicit Decoder(size_t descriptionBytes)
      : quota(kFreeBytes + kMostGrowth * descriptionBytes) {}

  Result<ModuleContents> run(const schema::Module *stored, Bytes weights) {
    ModuleContents module{readAll(stored->symbols()), readAll(stored->inputs()),
                          readAll(stored->outputs()), readAll(stored->plans())};
    for (const schema::Weight &weight : readAll(stored->weights())) {
      if (weight.offset() > weights.size() ||
          weight.size() > weights.size() - weight.offset())
        return damaged("a weight lies outside it");
      module.weights.push_back(weights.subspan(weight.offset(), weight.size()));
    }
    GRAPHC_TRY(status);
    return module;
  }

private:
  static constexpr uint64_t kFreeBytes = 1 << 24, kMostGrowth = 64;

  void refuse(Status reason) {
    if (status.ok())
      status = std::move(reason);
  }

  /// After any refusal, nothing more is copied.
  bool take(uint64_t bytes) {
    if (bytes > quota)
      refuse(damaged("its description repeats itself too often"));
    quota -= std::min(bytes, quota);
    return status.ok();
  }

  std::string read(const flatbuffers::String *stored) {
    return take(stored->size()) ? stored->str() : "";
  }

  std::vector<uint32_t> read(const flatbuffers::Vector<uint32_t> *stored) {
    if (!take(stored->size() * sizeof(uint32_t)))
      return {};
    return {stored->data(), stored->data() + stored->size()};
  }

  Expression::Step read(const schema::Operation *stored) {
    return {static_cast<Expression::Op>(stored->op()), stored->operand()};
  }

  schema::Weight read(const schema::Weight *stored) { return *stored; }

  Expression read(const schema::Expression *stored) {
    return stored ? Expression{readAll(stored->steps())} : Expression();
  }

  Symbol read(const schema::Symbol *stored) {
    return {read(stored->name()), stored->lo(), stored->hi()};
  }

  Port read(const schema::Port *stored) {
    return {read(stored->name()), static_cast<DType>(stored->dtype()),
            readAll(stored->extents())};
  }

  Guard read(const schema::Guard *stored) {
    return {stored->equal(), read(stored->lhs()), read(stored->rhs()),
            read(stored->message())};
  }

  Kernel read(const schema::Kernel *stored) {
    return {read(stored->name()), read(stored->spirv()),
            stored->workgroup_size(), stored->subgroup_size(),
            read(stored->instructions())};
  }

  Parameter read(const schema::Parameter *stored) {
    return {static_cast<Parameter::Kind>(stored->kind()), stored->index(),
            read(stored->extent())};
  }

  Node read(const schema::Node *stored) {
    return {read(stored->name()), read(stored->type())};
  }

  Dispatch read(const schema::Dispatch *stored) {
    std::vector<Expression> grid = readAll(stored->grid());
    if (grid.size() != 3) {
      refuse(damaged("a grid does not have three axes"));
      return {};
    }
    return {stored->kernel(),
            {grid[0], grid[1], grid[2]},
            readAll(stored->pushed()),
            readAll(stored->tabled()),
            stored->barrier_before(),
            readAll(stored->nodes()),
            read(stored->flops()),
            read(stored->bytes()),
            stored->layout_conversion(),
            stored->table_count()};
  }

  Step read(const schema::Step *stored) {
    return {static_cast<Step::Kind>(stored->kind()),
            stored->index(),
            stored->count(),
            read(stored->symbols()),
            readAll(stored->values()),
            read(stored->node())};
  }

  Target readRequirements(const schema::Plan *stored) {
    Target target;
    target.name = read(stored->target_name());
    forEachTargetField(target, [](const char *, auto &field) { field = 0; });
    for (const schema::Requirement *requirement : *stored->requirements()) {
      std::string key = read(requirement->key());
      bool known = false;
      forEachTargetField(target, [&](const char *candidate, auto &field) {
        if (key != candidate)
          return;
        field = requirement->value();
        known = true;
      });
      if (!known)
        refuse(fail(Code::InvalidModule, "the module needs \"", key,
                    "\", which is newer than this runtime; update graphc"));
    }
    return target;
  }

  Plan read(const schema::Plan *stored) {
    return {readRequirements(stored),   readAll(stored->guards()),
            readAll(stored->kernels()), readAll(stored->dispatches()),
            stored->arena_bytes(),      stored->peak_live_bytes(),
            readAll(stored->steps()),   readAll(stored->checks())};
  }

  template <typename Stored>
  auto readAll(const flatbuffers::Vector<Stored> *items)
      -> std::vector<decltype(read(items->Get(0)))> {
    std::vector<decltype(read(items->Get(0)))> result;
    if (!take(items->size() * sizeof(result[0])))
      return result;
    result.reserve(items->size());
    for (flatbuffers::uoffset_t i = 0; i < items->size(); ++i) {
      if constexpr (std::is_pointer_v<Stored>) {
        // The verifier does not check the alignment of a vector of structs.
        std::remove_const_t<std::remove_pointer_t<Stored>> copy;
        std::memcpy(&copy, items->Data() + i * sizeof copy, sizeof copy);
        result.push_back(read(&copy));
      } else {
        result.push_back(read(items->Get(i)));
      }
    }
    return result;
  }

  uint64_t quota;
  Status status;
};

} // namespace

Result<ModuleContents> decodeModule(Bytes file) {
  GRAPHC_TRY_VALUE(header, readHeader(file));
  Bytes description = file.subspan(sizeof header, header.descriptionBytes);
  if (checksum(description) != header.descriptionChecksum)
    return damaged("its checksum does not match");

  // A FlatBuffer must be aligned, and the caller's bytes need not be.
  std::vector<uint64_t> aligned(description.size() / sizeof(uint64_t) + 1);
  std::memcpy(aligned.data(), description.data(), description.size());
  // No table takes fewer than 4 bytes, unless the same one is visited again.
  constexpr unsigned kMaxNesting = 8;
  flatbuffers::Verifier verifier(
      reinterpret_cast<const uint8_t *>(aligned.data()), description.size(),
      kMaxNesting, description.size() / 4);
  if (!schema::VerifyModuleBuffer(verifier))
    return damaged("its description cannot be read");
  return Decoder(description.size())
      .run(schema::GetModule(aligned.data()),
           file.subspan(header.weightsOffset()));
}

} // namespace graphc::runtime
