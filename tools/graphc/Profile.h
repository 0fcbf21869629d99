// The time of each dispatch, for `bench --profile` and `--trace`.
#pragma once

#include "runtime/Program.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/JSON.h"

namespace graphc::cli {

/// The value that this `fraction` of the samples does not exceed.
double percentile(std::vector<double> samples, double fraction);

class Profile {
public:
  /// Takes each dispatch's median over several runs.
  static llvm::Expected<Profile>
  measure(runtime::Program &program, const runtime::SymbolBindings &symbols,
          llvm::ArrayRef<runtime::DeviceTensor> inputs,
          llvm::ArrayRef<runtime::DeviceTensor> outputs, size_t runs);

  void print() const;
  llvm::json::Array toJson() const;
  /// In Chrome's trace format, which Perfetto opens.
  std::string toTrace() const;

private:
  struct Row {
    double microseconds, teraflops, gigabytesPerSecond;
  };

  Profile(const runtime::Plan &plan, runtime::SymbolBindings symbols)
      : plan(plan), symbols(std::move(symbols)) {}
  llvm::json::Object rowJson(size_t index) const;

  const runtime::Plan &plan;
  runtime::SymbolBindings symbols;
  std::vector<Row> rows;
};

} // namespace graphc::cli
