#include "lib/train/Operands.h"

namespace graphc::train {

std::string listNames(const std::vector<std::string> &names) {
  llvm::ArrayRef shown = llvm::ArrayRef(names).take_front(5);
  std::string text =
      fmt::format("\"{}\"", fmt::join(shown.begin(), shown.end(), "\", \""));
  if (shown.size() < names.size())
    text += fmt::format(" and {} more", names.size() - shown.size());
  return text;
}

const Tensor &lookUp(const NamedTensors &tensors, const std::string &name,
                     const char *call, const char *kind) {
  if (auto found = tensors.find(name); found != tensors.end())
    return found->second;
  if (tensors.empty())
    fail("{}: there is no {} \"{}\", nor any other", call, kind, name);
  auto closest = std::ranges::min_element(tensors, {}, [&](const auto &entry) {
    return llvm::StringRef(entry.first).edit_distance(name);
  });
  fail("{}: there is no {} \"{}\"\nnote: the closest name is \"{}\"", call,
       kind, name, closest->first);
}

void requireWithin(const char *call, const char *setting, double value,
                   double low, double high) {
  if (value >= low && value <= high && std::isfinite(value))
    return;
  fail("{}: {} must be {}, not {}", call, setting,
       std::isinf(high) ? fmt::format("finite and at least {}", low)
                        : fmt::format("from {} to {}", low, high),
       value);
}

} // namespace graphc::train
