// Tensors in safetensors files: weights from PyTorch, and whole training runs.
#pragma once

#include "graphc/training_state.hpp"

namespace graphc {

using Metadata = std::map<std::string, std::string>;

struct Safetensors {
  std::map<std::string, Array> arrays;
  Metadata metadata = {};
};

GRAPHC_EXPORT Safetensors loadSafetensors(const std::string &path);
/// Replaces the file in one step, once the new one is on the disk. Whenever the
/// process or the machine stops, `path` is the old file or the new one.
GRAPHC_EXPORT void saveSafetensors(const std::string &path,
                                   const Safetensors &contents);

struct Checkpoint {
  TrainingState state;
  /// How many steps the run has taken.
  std::int64_t steps = 0;
  /// The caller's own. Keys that start with "graphc." are reserved.
  Metadata metadata = {};
};

/// Reads the state in one transaction, and writes it as `saveSafetensors` does.
/// Parameters and buffers keep their names in the file.
GRAPHC_EXPORT void saveCheckpoint(const std::string &path,
                                  const Checkpoint &checkpoint);
GRAPHC_EXPORT Checkpoint loadCheckpoint(const std::string &path,
                                        const Device &device = {});

/// Replaces each parameter and buffer by the file's tensor of that name and
/// shape, in its own type. A name that the file lacks is an error, unless
/// `allowMissing`; then the result lists them. The file may hold more. After an
/// error, `state` is unchanged.
GRAPHC_EXPORT std::vector<std::string> loadWeights(const std::string &path,
                                                   TrainingState &state,
                                                   bool allowMissing = false);

} // namespace graphc
