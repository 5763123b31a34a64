// How far a function, a quotient or a square root may be from its real value:
// what the instruction's tolerance says, or else the policy.

#ifndef INTERPRETER_ENVELOPE_ELEMENTS_FUNCTION_ERROR_H_
#define INTERPRETER_ENVELOPE_ELEMENTS_FUNCTION_ERROR_H_

#include <string>
#include <string_view>
#include <vector>

#include "hlo/annotations/result_accuracy.h"
#include "interpreter/arithmetic/kernel.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/envelope/range.h"

namespace hlocheck {

// What a policy's table calls the function: its opcode, lgamma or digamma.
std::string_view FunctionName(const Kernel& kernel);
// The names that the table may have.
std::vector<std::string> ApproximateFunctions();

struct FunctionError {
  static FunctionError Of(const Policy& policy, std::string_view function,
                          ElementType type, const ResultAccuracy& asked = {});

  bool is_zero() const { return relative == 0 && absolute == 0; }
  // The largest error in a result of this size.
  long double At(long double magnitude) const;
  // Takes in every result that may stand for a finite `value`.
  void AddAround(long double value, RoundedRange& out) const;

  ElementType type = ElementType::kF32;
  long double relative = 0;
  // More of it for each unit of |log(result)|, as in exp(y * log(x)).
  double relative_per_log = 0;
  // What is allowed however small the result is.
  long double absolute = 0;
  bool may_change_sign = false;
  // Whether that bounds the rounded result, and not a value yet to be rounded.
  bool includes_rounding = false;
};

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_ELEMENTS_FUNCTION_ERROR_H_
