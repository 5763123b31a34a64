// The functions that the CPU backend compiles: kernels, and whole loops.

#ifndef BACKENDS_CPU_CODEGEN_FUNCTIONS_H_
#define BACKENDS_CPU_CODEGEN_FUNCTIONS_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "backends/plan/loop_summary.h"
#include "backends/plan/plan.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace hlocheck {

// Gets the buffers of a LaunchStep. Unless the kernel is divisible or in
// blocks, there must be one task.
using KernelFunction = void(std::byte* const* buffers, int64_t task,
                            int64_t tasks);
// Gets the buffers that the summary lists. Gives the steps that are left, or a
// negative number if they ran out.
using LoopFunction = int64_t(std::byte* const* buffers, int64_t steps_left);

// With `vector_bytes` at 0 the code is scalar. Unimplemented says what could
// not be compiled.
absl::Status EmitKernelFunction(const KernelSpec& kernel, int vector_bytes,
                                const std::string& name, llvm::Module& module);
// The loop must be self-contained.
absl::Status EmitLoopFunction(const Plan& plan, const WhileStep& loop,
                              int vector_bytes, const std::string& name,
                              llvm::Module& module);

}  // namespace hlocheck

#endif  // BACKENDS_CPU_CODEGEN_FUNCTIONS_H_
