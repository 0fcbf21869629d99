// How the importer gives up on a model.
//
// Nearly every line of an operator's translation can meet bad input, so inside
// this library a refusal is an exception. It never passes through MLIR, and the
// functions of Import.h turn it into an error or a diagnostic.
#pragma once

#include <fmt/format.h>
#include <string>

namespace graphc::onnx {

struct Refusal {
  /// Empty when a diagnostic has been emitted already.
  std::string message;
};

std::string formatMessage(fmt::string_view format, fmt::format_args args);

/// As fmt::format, whose machinery is compiled only once this way.
template <typename... Args>
std::string text(fmt::format_string<Args...> format, Args &&...args) {
  return formatMessage(format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args &&...args) {
  throw Refusal{formatMessage(format, fmt::make_format_args(args...))};
}

} // namespace graphc::onnx
