// A pass takes a valid module to one that means the same. It gives back the
// same entry pointer if it changed nothing.
//
//   ASSIGN_OR_RETURN(const auto passes, FindPasses(names));
//   absl::StatusOr<Module> after = RunPipeline(passes, module, Target{});
//
// rewriter.h has what passes are written with, and examples/own_pass/ a whole
// one.

#ifndef PASSES_PASS_H_
#define PASSES_PASS_H_

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/module.h"
#include "passes/bf16_support.h"

namespace hlocheck {

// What a pass may know of the backend that it compiles for.
struct Target {
  Bf16Support bf16;
  double timeout_seconds = 0;  // For a pass that waits for another program.
};

enum class Preserves {
  kBits,      // The reference's result stays the same, bit for bit.
  kEnvelope,  // It may move roundings and reorder sums.
  kAlgebra,   // It is right in real arithmetic: the verdict may be `rewrite`.
};

struct Pass {
  std::string name;
  std::string summary;
  Preserves preserves;
  std::function<absl::StatusOr<Module>(const Module&, const Target&)> run;
  // True for an instruction that the pass must not leave. May be empty.
  std::function<bool(const Instruction& op, const Computation& parent,
                     const Target&)>
      removes{};
};

// The built-in passes and the registered ones, sorted by name.
std::vector<const Pass*> AllPasses();

// Adds a pass for the life of the process. A name that is taken is fatal.
//
//   const Pass* const kMine = RegisterPass({"mine", "does this",
//                                           Preserves::kBits, RunMine});
const Pass* RegisterPass(Pass pass);

// What `--backend reference` runs by default: every built-in pass, each where
// it has work to do. One of them needs //passes:constant_folding linked in.
std::vector<std::string> ReferencePipeline();

absl::StatusOr<std::vector<const Pass*>> FindPasses(
    std::span<const std::string> names);

// Verifies the result. A pass that leaves an invalid module, or an instruction
// that it `removes`, is an Internal error. Aborted, NotFound and Unavailable,
// from a pass that runs another program, stay as they are.
absl::StatusOr<Module> RunPass(const Pass& pass, const Module& module,
                               const Target& target);
absl::StatusOr<Module> RunPipeline(std::span<const Pass* const> passes,
                                   Module module, const Target& target);

}  // namespace hlocheck

#endif  // PASSES_PASS_H_
