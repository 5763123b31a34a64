// A policy says which liberties a correct implementation may take: how inexact
// its functions are, whether it flushes subnormals, and so on. It is plain
// data, and decides how wide the envelope is. docs/policies.md lists the
// built-in ones.

#ifndef INTERPRETER_ENVELOPE_POLICY_H_
#define INTERPRETER_ENVELOPE_POLICY_H_

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hlo/element_type.h"
#include "hlo/module.h"

namespace hlocheck {

// The largest error in ulps, by function and then by type.
using UlpTable =
    std::map<std::string, std::map<ElementType, double>, std::less<>>;

std::optional<double> FindUlps(const UlpTable& table, std::string_view function,
                               ElementType type);

// Whether division_error covers it, and not function_error.
inline bool IsDivision(std::string_view function) {
  return function == "divide" || function == "sqrt";
}

// Under every policy but an exact one, sums and products go in any order, a
// type narrower than f32 may be rounded by way of f32, and the sign of a zero
// and the bits of a NaN that arithmetic produces are open.
struct Policy {
  std::string name{};
  std::string summary{};

  // Only the reference's own result is legal, any NaN standing for any other.
  bool exact = false;
  // The relative error of exp, sin and the like, in units of 2^-24, or of 2^-53
  // for f64. One ulp is between 1 and 2 units.
  double function_error = 0;
  // That of f16, in units of 2^-11, where functions are built from f16 ops.
  double f16_function_error = 0;
  // The same as function_error for a quotient or a square root, beyond the one
  // rounding.
  double division_error = 0;
  // A row stands in place of those three.
  UlpTable function_ulps{};
  // And one here in place of that, with result_accuracy={mode=highest}.
  UlpTable highest_function_ulps{};
  // The relative error of each product in a dot or convolution of f32 with no
  // algorithm, as with TF32. Each operand brings half of the figure for its
  // operand_precision: default, high or highest.
  double product_error = 0;
  double high_product_error = 0;
  double highest_product_error = 0;
  // That of each addition in a dot of f8 at the default precision.
  double f8_sum_error = 0;
  // A dot or convolution of f32 with so many products, no algorithm and no
  // operand at the highest precision may round its operands to TF32. With 0,
  // none may.
  double tf32_from_products = 0;
  // Products of f16, bf16 or TF32 are summed as NVIDIA's tensor cores do: they
  // align the terms to the largest exponent, and truncate them and their sum.
  bool truncates_sums = false;
  // A dot or convolution with no algorithm may round each product and each
  // partial sum to the type of its result.
  bool sums_in_result_type = false;
  // A dot need not round its operands as its algorithm says, even where there
  // is no other excess precision.
  bool exceeds_algorithms = false;
  // A product may go into the next op unrounded, as in an FMA.
  bool contracts = false;
  // Converts, and results narrower than f32, may stay unrounded.
  bool excess_precision = false;
  // A subnormal bf16, f32 or f64 may become zero anywhere.
  bool flushes_subnormals = false;
  // Any result is legal for integer division by zero or overflow, an integer
  // power that overflows, and a float out of the integer type's range.
  bool open_integer_results = false;
  // A combiner other than a plain float sum or product may see the elements in
  // any order and grouping, and an initial value any number of times.
  bool reorders_combiners = false;
  // rng_default may stand for another generator than Philox.
  bool open_default_rng = false;
  // So may rng_philox and rng_three_fry, for variants of those.
  bool open_named_rng = false;
  // The minimum or maximum of a number and NaN may be either.
  bool min_max_drop_nan = false;
  // What is right in real arithmetic gets the verdict `rewrite`.
  bool rewrites = false;

  // Set only to draw the algebraic envelope: no result need be rounded, and the
  // ops that a simplifier rearranges are a little off even when exact.
  bool algebraic = false;
};

// Whether the op is a generator of bits that may differ from the reference's.
bool LeavesBitsOpen(const Policy& policy, const Instruction& op);

std::span<const Policy> AllPolicies();
const Policy& ExactPolicy();
// For a pass that may move roundings.
const Policy& HloPolicy();
absl::StatusOr<const Policy*> FindPolicy(std::string_view name);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_POLICY_H_
