// Controls the loader that fails on request.
#pragma once

#pragma GCC visibility push(default)
namespace faults {

/// Starts counting again, and plans a fault as "KIND FUNCTION INDEX":
///
///   once     that call of the function fails, counting from 0
///   lasting  so do all its later calls
///   loss     that call reports the loss of its device
///
/// Other text plans none. $GRAPHC_TEST_FAULT is the first plan, and with it the
/// report is printed at exit.
void plan(const char *text);
/// No further call fails. A lost device stays lost.
void heal();
/// Prints "vulkan: " and JSON to standard error: for each function, the number
/// of calls and of failures.
void report();

} // namespace faults
#pragma GCC visibility pop
