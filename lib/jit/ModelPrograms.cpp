#include "lib/jit/ModelPrograms.h"

#include "lib/jit/DeviceState.h"

namespace graphc::trace {
namespace {

runtime::Result<runtime::CallShapes> bindFeeds(const Program &program,
                                               const Feeds &feeds) {
  return bindShapes(program.module->contents(), *program.plan, feeds.types);
}

} // namespace

compiler::ImportOptions
ModelPrograms::widen(const Feeds &feeds,
                     llvm::ArrayRef<runtime::TensorType> varied) const {
  compiler::ImportOptions extents = file->importOptions(feeds);
  std::vector<compiler::InputInfo> declared = file->source->inputs();
  for (auto [position, known] : llvm::zip(feeds.positions, varied)) {
    const compiler::InputInfo &input = declared[position];
    if (feeds.values.contains(input.name))
      continue;
    for (auto [axis, range] : llvm::enumerate(extents.shapes[input.name])) {
      int64_t extent = range.lo;
      if (known.shape[axis] != extent)
        range = keepsOnes && extent <= 1
                    ? range
                    : Range{std::min<int64_t>(extent, keepsOnes ? 2 : 1),
                            widenedBound(extent)};
      const DimAtom *symbol =
          input.shape ? (*input.shape)[axis].asSymbol() : nullptr;
      if (!symbol || !file->options.dims.contains(symbol->name))
        continue;
      if (auto [lo, hi] = file->options.dims.at(symbol->name);
          lo <= extent && extent <= hi)
        range = {lo, hi};
    }
  }
  return extents;
}

ProgramRef ModelPrograms::compile(DeviceState &device, const Feeds &feeds,
                                  const compiler::ImportOptions &extents,
                                  bool validates) {
  auto confirm = [&] { file->checkUnchanged(); };
  confirm();
  std::optional<Digest> key = validates ? std::nullopt : file->digest();
  if (key) {
    std::vector<uint64_t> words = feeds.kind();
    words.insert(words.end(), {key->first, key->second});
    for (const auto &[name, axes] : extents.shapes) {
      words.push_back(axes.size());
      for (Range range : axes)
        words.insert(words.end(), {uint64_t(range.lo), uint64_t(range.hi)});
    }
    for (const auto &[name, range] : extents.dims)
      words.insert(words.end(), {digestOf(std::as_bytes(std::span(name))).first,
                                 uint64_t(range.hi)});
    key = digestOf(std::as_bytes(std::span(words)));
  }
  return buildProgram(device, {key, [&] { return file->import(extents); },
                               file->pipeline, validates, budget.get(),
                               &weights, confirm});
}

ProgramRef ModelPrograms::build(DeviceState &device, const Feeds &feeds,
                                bool validates) {
  if (file->module)
    return loadProgram(device, file->module);
  auto rank = [](const auto &type) { return type.shape.size(); };
  std::vector<runtime::TensorType> varied =
      std::ranges::equal(seen, feeds.types, {}, rank, rank) ? seen
                                                            : feeds.types;
  for (auto [known, type] : llvm::zip(varied, feeds.types))
    for (auto [before, extent] : llvm::zip(known.shape, type.shape))
      before = before == extent ? extent : -1;

  compiler::ImportOptions exact = file->importOptions(feeds);
  compiler::ImportOptions wide = widen(feeds, varied);
  ProgramRef program;
  // Validation quotes shapes, which must be the user's own.
  if (wide.shapes != exact.shapes && !validates) {
    try {
      program = tryWidened([&] { return compile(device, feeds, wide, false); });
    } catch (const ValueNeeded &) {
      // A value may be needed only because an extent is a symbol.
    }
  }
  if (program && !program->plan->checks.empty() &&
      !std::exchange(keepsOnes, true))
    return build(device, feeds, validates);
  if (!program || !bindFeeds(*program, feeds).ok())
    program = compile(device, feeds, exact, validates);
  seen = std::move(varied);
  return program;
}

ProgramRef ModelPrograms::programFor(DeviceState &device, const Feeds &feeds,
                                     Mode mode) {
  std::vector<uint64_t> kind = feeds.kind();
  // The first that fits, so that extents keep the program made just for them.
  for (const Variant &variant : variants)
    if (variant.mode == mode && variant.kind == kind &&
        (file->module || bindFeeds(*variant.program, feeds).ok()))
      return variant.program;
  file->checkUnchanged();
  ProgramRef program = build(device, feeds, mode == Mode::Validated);
  file->checkUnchanged();
  if (variants.size() == kMaxVariants)
    variants.erase(variants.begin());
  variants.push_back({std::move(kind), mode, program});
  return program;
}

ModelMatchRef ModelPrograms::find(DeviceState &device, Feeds feeds,
                                  bool validates) {
  // A module has no nodes left to check, and no kernels to choose.
  Mode mode = file->module           ? Mode::Plain
              : budget && !validates ? Mode::Tuned
                                     : modeFor(validates);
  llvm::SmallVector<uint64_t, 64> words{uint64_t(mode)};
  llvm::append_range(words, feeds.kind());
  for (const runtime::TensorType &type : feeds.types) {
    words.push_back(type.shape.size());
    llvm::append_range(words, type.shape);
  }
  ModelMatchRef &match = matches[digestOf(std::as_bytes(std::span(words)))];
  if (match)
    return match;

  ProgramRef program = programFor(device, feeds, mode);
  auto shapes = bindFeeds(*program, feeds);
  if (!shapes.ok())
    fail("{}: {}", file->name, shapes.status().message());
  if (!program->checks.empty())
    shapes->outputs.pop_back();
  return match = std::make_shared<ModelMatch>(
             ModelMatch{std::move(feeds),
                        {program, std::move(shapes->symbols)},
                        std::move(shapes->outputs)});
}

} // namespace graphc::trace
