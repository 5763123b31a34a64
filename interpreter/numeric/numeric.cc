#include "interpreter/numeric/numeric.h"

#include <limits>

#include "interpreter/numeric/batch_norm.h"
#include "interpreter/numeric/fft.h"
#include "interpreter/numeric/linear_algebra.h"
#include "interpreter/numeric/wide.h"

namespace hlocheck {
namespace {

// As XLA expands it: zero in the other triangle, and all NaN on a failure.
Literal CholeskyOp(const Literal& a, bool lower) {
  constexpr WideReal kNan = std::numeric_limits<WideReal>::quiet_NaN();
  auto [factor, info] = Cholesky(a, lower);
  const int64_t n = a.dims().back();
  for (int64_t i = 0; i < factor.element_count(); ++i) {
    const int64_t row = i / n % n;
    if (info.GetBits(i / n / n) != 0) {
      SetWide(factor, i, kNan);
    } else if (lower ? i % n > row : i % n < row) {
      SetWide(factor, i, 0);
    }
  }
  return factor;
}

}  // namespace

TriangularSystem SystemOf(const Instruction& op) {
  const std::string& how = op.Get(attr::kTransposeA).word;
  return {.left_side = op.Get(attr::kLeftSide),
          .lower = op.Get(attr::kLower),
          .unit_diagonal = op.Get(attr::kUnitDiagonal),
          .transpose = how == "TRANSPOSE" || how == "ADJOINT",
          .conjugate = how == "ADJOINT"};
}

Literal ApplyNumeric(const Instruction& op, std::span<const Literal> operands) {
  switch (op.opcode) {
    case Opcode::kFft:
      return Fft(op, operands[0]);
    case Opcode::kCholesky:
      return CholeskyOp(operands[0], op.Get(attr::kLower));
    case Opcode::kTriangularSolve:
      return SolveTriangular(operands[0], operands[1], SystemOf(op));
    default:
      return BatchNorm(op, operands);
  }
}

}  // namespace hlocheck
