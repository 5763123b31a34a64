// Ways to make a program smaller. None of them knows about the failure.
//
// A candidate may break a promise of the module, such as unique indices. The
// envelope then allows any result, so that candidate does not fail.

#ifndef CHECK_REDUCE_REDUCTIONS_H_
#define CHECK_REDUCE_REDUCTIONS_H_

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// Whether the candidate takes the program's place.
using Offer = absl::FunctionRef<bool(Program)>;

struct Reduction {
  std::string_view name;
  // Offers candidates, which need not be valid, until one is taken, and says
  // whether one was.
  bool (*run)(const Program& program, const EvaluationLimits& limits,
              Offer offer);
};

// Those that gain most come first.
std::span<const Reduction> AllReductions();

}  // namespace hlocheck

#endif  // CHECK_REDUCE_REDUCTIONS_H_
