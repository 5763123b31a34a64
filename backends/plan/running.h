// What the backends that carry out a plan do alike on the host.

#ifndef BACKENDS_PLAN_RUNNING_H_
#define BACKENDS_PLAN_RUNNING_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "backends/isolation.h"
#include "backends/plan/plan.h"

namespace hlocheck {

// Makes a sentence of an Unimplemented that only names what is lacking.
template <typename T>
absl::StatusOr<T> NamingTheBackend(std::string_view backend,
                                   absl::StatusOr<T> result) {
  if (!absl::IsUnimplemented(result.status())) return result;
  return absl::UnimplementedError(absl::StrCat("the ", backend,
                                               " backend does not support ",
                                               result.status().message()));
}

absl::Status CheckMemory(std::string_view backend, double bytes,
                         const CompileOptions& options);

// From an executable for WithStaticShapes(module), one for `module`.
std::unique_ptr<Executable> AtDynamicSizes(const Module& module,
                                           std::unique_ptr<Executable> padded);

// The bytes for a kInfeed step, from the array at `next`, which it advances. A
// type that NumPy lacks comes as unsigned integers of its size.
absl::StatusOr<Literal> TakeInfeed(const LibraryStep& step,
                                   std::span<const Literal> infeed,
                                   size_t& next);

absl::Status OutOfLoopSteps(const WhileStep& step, int64_t max_loop_steps);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_RUNNING_H_
