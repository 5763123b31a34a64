// Floats of every format as bit-vectors, for Z3.

#ifndef CHECK_JUDGES_SOLVER_SMT_FLOAT_BITS_H_
#define CHECK_JUDGES_SOLVER_SMT_FLOAT_BITS_H_

#include <z3++.h>

#include <optional>

#include "absl/functional/function_ref.h"
#include "interpreter/arithmetic/kernel.h"

namespace hlocheck::solver {

struct FloatBits {
  static FloatBits Of(z3::context& context, ElementType type, double value);

  z3::expr IsNan() const;
  z3::expr IsSubnormal() const;
  // With one pattern for every NaN.
  z3::expr Canonical() const;

  ElementType type;
  z3::expr bits;
};

// Of one type.
z3::expr Less(const FloatBits& a, const FloatBits& b);
z3::expr Equal(const FloatBits& a, const FloatBits& b);

// Whether Z3 would take long over it.
bool IsCostly(const Kernel& kernel);

// The bits of what a kernel on real operands gives, if it takes or gives
// floats. Nothing for one that Z3 lacks. A NaN that it gives may be any.
std::optional<z3::expr> FloatKernel(const Kernel& kernel,
                                    std::span<const z3::expr> operands);

// entry(index), for an index below `count`.
z3::expr LookUp(const z3::expr& index, uint64_t count, unsigned width,
                absl::FunctionRef<uint64_t(uint64_t)> entry);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_SMT_FLOAT_BITS_H_
