// Target descriptions as JSON.
#pragma once

#include "runtime/Target.h"

#include "llvm/Support/JSON.h"

namespace graphc::io {

/// A target file's `format_version`. It rises with each field that is added.
constexpr int64_t kTargetVersion = 1;

llvm::json::Object toJson(const Target &target);

/// A missing field has the portable target's value, and a missing name is
/// `defaultName`. An unknown field is an error, unless it is one of those with
/// which `graphc devices` describes a device.
llvm::Expected<Target> parseTarget(llvm::StringRef text,
                                   llvm::StringRef defaultName);

} // namespace graphc::io
