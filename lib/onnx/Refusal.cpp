#include "lib/onnx/Refusal.h"

namespace graphc::onnx {

std::string formatMessage(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

} // namespace graphc::onnx
