// How the runtime reports failure, without exceptions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace graphc::runtime {

/// The values are those of the C API.
enum class Code : uint8_t {
  Ok,
  InvalidArgument, ///< A wrong shape, type, name or count.
  InvalidModule,   ///< A missing, cut, damaged, foreign or newer module.
  Unsupported,     ///< No driver, no such device, or no plan for the device.
  OutOfMemory,
  DeviceFailure, ///< Vulkan failed, or its validation layer complained.
};

class [[nodiscard]] Status {
public:
  Status() = default;
  Status(Code code, std::string message)
      : kind(code), text(std::move(message)) {}

  bool ok() const { return kind == Code::Ok; }
  Code code() const { return kind; }
  /// Names the cause in the user's terms.
  const std::string &message() const { return text; }

private:
  Code kind = Code::Ok;
  std::string text;
};

/// A value, or the failure that prevented it.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : held(std::move(value)) {}
  Result(Status failure) : outcome(std::move(failure)) {}

  bool ok() const { return held.has_value(); }
  const Status &status() const { return outcome; }
  T &operator*() { return *held; }
  const T &operator*() const { return *held; }
  T *operator->() { return &*held; }
  const T *operator->() const { return &*held; }

private:
  std::optional<T> held;
  Status outcome;
};

/// Joins strings and integers.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&](const auto &part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

template <typename... Parts>
Status fail(Code code, const Parts &...parts) {
  return {code, concat(parts...)};
}

} // namespace graphc::runtime

/// Returns the Status `expression` if it is a failure.
#define GRAPHC_TRY(expression)                                                 \
  do {                                                                         \
    if (::graphc::runtime::Status tried = (expression); !tried.ok())           \
      return tried;                                                            \
  } while (false)

/// Declares `name` as the value of the Result `expression`, or returns its
/// failure.
#define GRAPHC_TRY_VALUE(name, expression)                                     \
  auto &&name##Result = (expression);                                          \
  if (!name##Result.ok())                                                      \
    return name##Result.status();                                              \
  auto &name = *name##Result
