#include "tools/graphc/Feeds.h"

#include "lib/compiler/Extents.h"
#include "lib/io/File.h"
#include "lib/io/Image.h"
#include "lib/io/Npy.h"
#include "lib/io/Npz.h"
#include "lib/support/Convert.h"
#include "runtime/ForeignFile.h"
#include "tools/graphc/Console.h"

#include "llvm/Support/FileSystem.h"

#include <set>

using graphc::compiler::describe;
using graphc::onnx::InputInfo;
using llvm::StringRef;

namespace graphc::cli {
namespace {

std::string typeOf(const HostTensor &tensor) {
  return toString(tensor.dtype()) + pretty(toDims(tensor.shape()));
}

/// Reads the files of `-i`, one at a time.
class FeedReader {
public:
  FeedReader(const Model &model, const Options &options)
      : model(model), options(options) {}

  llvm::Error read(StringRef argument) {
    auto [name, path] = splitArgument(argument);
    if (path.empty())
      return makeError("-i {} names no file", argument.str());
    if (!name.empty())
      GRAPHC_CHECK(inFile(model.path, find(name).takeError()));
    GRAPHC_EXPECT(file, io::readFile(path));
    return inFile(path, parse(name, file));
  }

  llvm::Expected<Feeds> finish() {
    if (!sawImage && !(options.mean.empty() && options.deviation.empty()))
      return makeError("--mean and --std apply to images, and no input is one");
    if (llvm::any_of(options.mean, [](double mean) { return mean > 1; }))
      note("--mean and --std apply to pixels in 0..1; divide figures for "
           "0..255 by 255");
    std::vector<InputInfo> missing;
    for (const InputInfo &input : model.inputs)
      if (!input.hasDefault && !feeds.contains(input.name))
        missing.push_back(input);
    if (missing.empty())
      return feeds;
    return makeError("{}: missing input: {}\nnote: give it as -i {}=FILE",
                     model.path, describe(missing), missing[0].name);
  }

private:
  /// Both a name and a path may have `=` in them.
  std::pair<StringRef, StringRef> splitArgument(StringRef argument) const {
    for (const InputInfo &input : llvm::reverse(model.inputs))
      if (StringRef path = argument; path.consume_front(input.name + "="))
        return {argument.take_front(input.name.size()), path};
    if (!argument.contains('=') || llvm::sys::fs::exists(argument))
      return {"", argument};
    return argument.split('=');
  }

  /// Without a name, the model's only input.
  llvm::Expected<const InputInfo *> find(StringRef name) const {
    if (!name.empty())
      return compiler::findInput(model.inputs, name);
    auto needed = llvm::make_filter_range(
        model.inputs, [](const InputInfo &input) { return !input.hasDefault; });
    if (llvm::hasSingleElement(needed))
      return &*needed.begin();
    return makeError("say which input this is, as in -i NAME=FILE\n"
                     "note: the model's inputs are: {}",
                     describe(model.inputs));
  }

  llvm::Error parse(StringRef name,
                    const std::shared_ptr<llvm::MemoryBuffer> &file) {
    StringRef bytes = file->getBuffer();
    if (io::isNpz(bytes))
      return addArchive(name, bytes);
    if (file->getBufferIdentifier().ends_with_insensitive(".pb")) {
      GRAPHC_EXPECT(named, onnx::parseTensor(bytes));
      bool namesItself = name.empty() && hasInput(named.name);
      return add(namesItself ? named.name : name, named.tensor);
    }
    if (io::isImage(bytes))
      return addImage(name, bytes);
    if (!io::isNpy(bytes)) {
      std::string wanted = "an .npy, .npz, .pb, PNG or JPEG file";
      return makeError("{}",
                       nameForeignFile(bytes, wanted, io::kArraysFromPyTorch)
                           .value_or("this is not " + wanted));
    }
    GRAPHC_EXPECT(tensor, io::parseNpy(bytes, file));
    return add(name, tensor);
  }

  llvm::Error addArchive(StringRef name, StringRef bytes) {
    GRAPHC_EXPECT(entries, io::parseNpz(bytes));
    // `np.savez(file, x)` calls its array arr_0.
    if (entries.size() == 1 && (!name.empty() || entries[0].name == "arr_0"))
      return add(name.empty() && hasInput("arr_0") ? "arr_0" : name,
                 entries[0].tensor);
    for (const NamedTensor &entry : entries)
      if (name.empty() || name == entry.name)
        GRAPHC_CHECK(add(entry.name, entry.tensor));
    if (!name.empty() && !feeds.contains(name.str()))
      return makeError("the archive has no array \"{}\"", name.str());
    return llvm::Error::success();
  }

  bool hasInput(StringRef name) const {
    return llvm::any_of(model.inputs, [&](const InputInfo &input) {
      return input.name == name;
    });
  }

  llvm::Error addImage(StringRef name, StringRef bytes) {
    GRAPHC_EXPECT(input, find(name));
    std::vector<Range> ranges = compiler::rangesOf(*input, options.extents)
                                    .value_or(std::vector<Range>(4));
    auto fixed = [&](size_t fromEnd) -> std::optional<int64_t> {
      Range range = ranges[ranges.size() - fromEnd];
      return range.lo == range.hi ? std::optional(range.lo) : std::nullopt;
    };
    if (!isFloat(input->dtype) || ranges.size() < 3 || ranges.size() > 4 ||
        !llvm::is_contained({1, 3}, fixed(3).value_or(3)))
      return makeError(
          "an image becomes floats of shape [1, 3 or 1, height, "
          "width], but input \"{}\" is {}\nnote: prepare the tensor "
          "yourself and give it as an .npy file",
          input->name, describe(*input));
    GRAPHC_EXPECT(image,
                  io::parseImage(bytes, {fixed(3), fixed(2), fixed(1),
                                         options.mean, options.deviation}));
    sawImage = true;
    HostTensor tensor = image.reshaped(image.shape().take_back(ranges.size()));
    return add(input->name, convert(tensor, input->dtype));
  }

  llvm::Error add(StringRef name, HostTensor tensor) {
    GRAPHC_EXPECT(input, find(name));
    // f64 is NumPy's default, and NumPy has no bf16 to ask for.
    bool convertible =
        tensor.dtype() == DType::F64
            ? isFloat(input->dtype)
            : tensor.dtype() == DType::F32 && input->dtype == DType::BF16;
    if (tensor.dtype() != input->dtype && !convertible)
      return makeError("input \"{}\" is {}, but the file holds {}", input->name,
                       describe(*input), typeOf(tensor));
    GRAPHC_CHECK(checkShape(*input, tensor));
    if (tensor.dtype() != input->dtype)
      note("input \"{}\" was converted from {} to {}", input->name,
           toString(tensor.dtype()), toString(input->dtype));
    if (!feeds.try_emplace(input->name, convert(tensor, input->dtype)).second)
      return makeError("input \"{}\" is given twice", input->name);
    return llvm::Error::success();
  }

  llvm::Error checkShape(const InputInfo &input,
                         const HostTensor &tensor) const {
    auto ranges = compiler::rangesOf(input, options.extents);
    if (!ranges)
      return llvm::Error::success();
    std::string mismatch =
        fmt::format("input \"{}\" is {}, but the file holds {}", input.name,
                    describe(input), typeOf(tensor));
    if (ranges->size() != tensor.shape().size())
      return makeError("{}: it must have {} axes", mismatch, ranges->size());
    for (auto [axis, range, extent] : llvm::enumerate(*ranges, tensor.shape()))
      if (extent < range.lo || extent > range.hi)
        return makeError("{}: axis {} must be {}, not {}", mismatch, axis,
                         describe(range), extent);
    return llvm::Error::success();
  }

  const Model &model;
  const Options &options;
  Feeds feeds;
  bool sawImage = false;
};

/// The symbols whose ranges the command line gives, directly or by --shape.
std::set<std::string> symbolsGiven(const Model &model, const Options &options) {
  std::set<std::string> names;
  for (const auto &[name, range] : options.extents.dims)
    names.insert(name);
  for (const InputInfo &input : model.inputs)
    if (options.extents.shapes.contains(input.name))
      for (const Dim &extent : input.shape.value_or(Dims()))
        extent.forEachSymbol(
            [&](const DimAtom &atom) { names.insert(atom.name); });
  return names;
}

} // namespace

llvm::Expected<Feeds> readFeeds(const Model &model, const Options &options) {
  FeedReader reader(model, options);
  for (const std::string &argument : options.inputs)
    GRAPHC_CHECK(reader.read(argument));
  return reader.finish();
}

llvm::Expected<onnx::ImportOptions>
specialise(const Model &model, const Feeds &feeds, const Options &options) {
  onnx::ImportOptions extents = options.extents;
  extents.values = feeds;
  std::set<std::string> given = symbolsGiven(model, options);
  std::map<std::string, std::string> boundBy;
  for (const InputInfo &input : model.inputs) {
    if (!feeds.contains(input.name) || extents.shapes.contains(input.name))
      continue;
    llvm::ArrayRef<int64_t> shape = feeds.at(input.name).shape();
    if (!input.shape || input.hasDefault) {
      std::vector<Range> &ranges = extents.shapes[input.name];
      for (int64_t extent : shape)
        ranges.push_back({extent, extent});
      continue;
    }
    for (auto [declared, extent] : llvm::zip_equal(*input.shape, shape)) {
      const DimAtom *symbol = declared.asSymbol();
      if (!symbol || symbol->range.hi != kUnbounded ||
          given.contains(symbol->name))
        continue;
      boundBy.try_emplace(symbol->name, input.name);
      int64_t bound = extents.dims.try_emplace(symbol->name, extent, extent)
                          .first->second.lo;
      if (bound != extent)
        return makeError("{}: {} is {} in input \"{}\", but {} in input \"{}\"",
                         model.path, symbol->name, bound, boundBy[symbol->name],
                         extent, input.name);
    }
  }
  return extents;
}

} // namespace graphc::cli
