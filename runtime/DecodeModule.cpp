#include "runtime/Checksum.h"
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

Result<FileHeader> readHeader(Bytes file) {
  FileHeader header;
  if (file.empty())
    return fail(Code::InvalidModule, "not a graphc module: it is empty");
  if (std::memcmp(file.data(), FileHeader::kMagic.data(),
                  std::min(file.size(), FileHeader::kMagic.size())) != 0)
    return fail(Code::InvalidModule,
                "not a graphc module; `graphc compile` makes one from a model");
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

template <typename Stored, typename Convert>
auto readAll(const Stored *items, Convert convert) {
  std::vector<decltype(convert(items->Get(0)))> result;
  result.reserve(items->size());
  for (const auto *item : *items)
    result.push_back(convert(item));
  return result;
}

/// The verifier does not check the alignment of a vector of structs, so each is
/// read from a copy.
template <typename Struct, typename Convert>
auto readAll(const flatbuffers::Vector<const Struct *> *items,
             Convert convert) {
  std::vector<decltype(convert(items->Get(0)))> result;
  result.reserve(items->size());
  for (size_t i = 0; i < items->size(); ++i) {
    Struct copy;
    std::memcpy(&copy, items->Data() + i * sizeof copy, sizeof copy);
    result.push_back(convert(&copy));
  }
  return result;
}

Expression readExpression(const schema::Expression *stored) {
  return {readAll(stored->steps(), [](const schema::Operation *step) {
    return Expression::Step{static_cast<Expression::Op>(step->op()),
                            step->operand()};
  })};
}

Symbol readSymbol(const schema::Symbol *stored) {
  return {stored->name()->str(), stored->lo(), stored->hi()};
}

Port readPort(const schema::Port *stored) {
  return {stored->name()->str(), static_cast<DType>(stored->dtype()),
          readAll(stored->extents(), readExpression)};
}

Guard readGuard(const schema::Guard *stored) {
  return {stored->equal(), readExpression(stored->lhs()),
          readExpression(stored->rhs()), stored->message()->str()};
}

Kernel readKernel(const schema::Kernel *stored) {
  const uint32_t *words = stored->spirv()->data();
  return {stored->name()->str(),
          {words, words + stored->spirv()->size()},
          stored->workgroup_size(),
          stored->subgroup_size(),
          stored->instructions() ? readExpression(stored->instructions())
                                 : Expression()};
}

Parameter readParameter(const schema::Parameter *stored) {
  return {static_cast<Parameter::Kind>(stored->kind()), stored->index(),
          stored->extent() ? readExpression(stored->extent()) : Expression()};
}

Node readNode(const schema::Node *stored) {
  return {stored->name()->str(), stored->type()->str()};
}

Result<Dispatch> readDispatch(const schema::Dispatch *stored) {
  auto grid = readAll(stored->grid(), readExpression);
  if (grid.size() != 3)
    return damaged("a grid does not have three axes");
  return Dispatch{stored->kernel(),
                  {grid[0], grid[1], grid[2]},
                  readAll(stored->pushed(), readParameter),
                  readAll(stored->tabled(), readParameter),
                  stored->barrier_before(),
                  readAll(stored->nodes(), readNode),
                  readExpression(stored->flops()),
                  readExpression(stored->bytes()),
                  stored->layout_conversion(),
                  stored->table_count()};
}

Step readStep(const schema::Step *stored) {
  return {static_cast<Step::Kind>(stored->kind()),
          stored->index(),
          stored->count(),
          {stored->symbols()->begin(), stored->symbols()->end()},
          readAll(stored->values(), readExpression),
          readNode(stored->node())};
}

Result<Target> readRequirements(const schema::Plan *stored) {
  Target target;
  target.name = stored->target_name()->str();
  forEachTargetField(target, [](const char *, auto &field) { field = 0; });
  for (const schema::Requirement *requirement : *stored->requirements()) {
    std::string key = requirement->key()->str();
    bool known = false;
    forEachTargetField(target, [&](const char *candidate, auto &field) {
      if (key != candidate)
        return;
      field = requirement->value();
      known = true;
    });
    if (!known)
      return fail(Code::InvalidModule, "the module needs \"", key,
                  "\", which is newer than this runtime; update graphc");
  }
  return target;
}

Result<Plan> readPlan(const schema::Plan *stored) {
  GRAPHC_TRY_VALUE(required, readRequirements(stored));
  Plan plan{required,
            readAll(stored->guards(), readGuard),
            readAll(stored->kernels(), readKernel),
            {},
            stored->arena_bytes(),
            stored->peak_live_bytes(),
            readAll(stored->steps(), readStep),
            readAll(stored->checks(), readGuard)};
  for (const schema::Dispatch *item : *stored->dispatches()) {
    GRAPHC_TRY_VALUE(dispatch, readDispatch(item));
    plan.dispatches.push_back(std::move(dispatch));
  }
  return plan;
}

Result<ModuleContents> readModule(const schema::Module *stored, Bytes weights) {
  ModuleContents module{readAll(stored->symbols(), readSymbol),
                        readAll(stored->inputs(), readPort),
                        readAll(stored->outputs(), readPort)};
  for (const schema::Plan *item : *stored->plans()) {
    GRAPHC_TRY_VALUE(plan, readPlan(item));
    module.plans.push_back(std::move(plan));
  }
  auto copyOf = [](const schema::Weight *weight) { return *weight; };
  for (const schema::Weight &weight : readAll(stored->weights(), copyOf)) {
    if (weight.offset() > weights.size() ||
        weight.size() > weights.size() - weight.offset())
      return damaged("a weight lies outside it");
    module.weights.push_back(weights.subspan(weight.offset(), weight.size()));
  }
  return module;
}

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
  return readModule(schema::GetModule(aligned.data()),
                    file.subspan(header.weightsOffset()));
}

} // namespace graphc::runtime
