// ONNX files and compiled modules as functions on tensors.
#pragma once

#include "graphc/tensor.hpp"

#include <limits>
#include <map>
#include <optional>

namespace graphc {

/// A compiled module takes none of these.
struct ModelOptions {
  /// F32 for the declared types, or F16 for `graphc compile --precision f16`.
  DType precision = DType::F32;
  bool fusion = true;
  /// Tunes this model's programs, even without `setTuning`. No more tuning
  /// starts after `tuneSeconds` of it.
  bool tune = false;
  double tuneSeconds = std::numeric_limits<double>::infinity();
  /// The least and the greatest value of named extents, all of which the first
  /// program then serves. Other values compile further programs.
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> dims;
  /// The greatest value of sizes that a run computes, such as "decode.steps".
  std::map<std::string, std::int64_t> bounds;
};

/// An ONNX file or a compiled module, as a function. Copies share it.
class GRAPHC_EXPORT Model {
public:
  struct Extent {
    /// -1 for one that varies.
    std::int64_t value = -1;
    /// What the file calls one that varies; it may be empty.
    std::string name;
  };
  /// An input or an output, as the file declares it.
  struct Port {
    std::string name;
    DType dtype = DType::F32;
    /// Nothing if the file gives no rank.
    std::optional<std::vector<Extent>> shape;
  };
  /// Empty for a compiled module.
  struct Metadata {
    std::string producer, domain, description, graphName, graphDescription;
    std::int64_t version = 0;
    std::map<std::string, std::string> custom;
  };

  /// Reads an `.onnx` or `.gcm` file. It opens no device and compiles nothing.
  /// If a file over 32 MiB or external data is written to afterwards, the next
  /// call that must compile throws.
  static Model load(const std::string &path, const ModelOptions &options = {});
  /// The same for a copy of a file's bytes, which cannot have external data.
  static Model fromBytes(const void *bytes, std::size_t size,
                         const ModelOptions &options = {});

  /// Those that every call gives, in the file's order.
  const std::vector<Port> &inputs() const;
  /// Initialisers that the file lists as inputs too. `run` may replace them.
  const std::vector<Port> &optionalInputs() const;
  const std::vector<Port> &outputs() const;
  const Metadata &metadata() const;

  /// Takes `inputs()` and gives `outputs()`, on the device of the inputs. A
  /// call with new shapes may compile; running is lazy, as for any other
  /// operation. An input whose value decides a shape is read, and so waited
  /// for.
  std::vector<Tensor> operator()(std::vector<Tensor> inputs) const;
  /// The same by name. It gives the `outputs` asked for, or else all.
  std::vector<Tensor> run(std::map<std::string, Tensor> inputs,
                          const std::vector<std::string> &outputs = {}) const;

  /// A copy of the weights: the float initialisers, without scalars, settings
  /// such as a resize's scales, and the statistics of batch norms.
  std::map<std::string, Tensor> parameters(const Device &device = {}) const;
  /// With these in place of any float initialisers. The model becomes part of
  /// the traced program, as it does for an input under `grad`.
  std::vector<Tensor>
  operator()(std::vector<Tensor> inputs,
             const std::map<std::string, Tensor> &parameters) const;

private:
  struct State;
  explicit Model(std::shared_ptr<State> state) : state(std::move(state)) {}
  std::shared_ptr<State> state;
};

} // namespace graphc
