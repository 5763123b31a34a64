// What a report says about a result: what is wrong with it, or why it is legal.

#ifndef CHECK_JUDGES_EXPLANATION_H_
#define CHECK_JUDGES_EXPLANATION_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "check/judgement.h"
#include "interpreter/envelope/element_counts.h"
#include "interpreter/envelope/policy.h"

namespace hlocheck {

// Fills in the reason, the array and the instruction.
void Locate(const Module& module, const Deviation& deviation,
            Judgement& judgement);

// Takes each freedom away in turn, and names those that the result needs. Empty
// for a module that is too large for that.
std::string NeededFreedoms(const Module& module, Policy policy,
                           absl::FunctionRef<bool(const Policy&)> is_legal);

bool HasOp(const Module& module, bool (*is_wanted)(const Instruction&));

}  // namespace hlocheck

#endif  // CHECK_JUDGES_EXPLANATION_H_
