// What the equations of all factorizations have in common, for one matrix.

#ifndef INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_EQUATION_CHECK_H_
#define INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_EQUATION_CHECK_H_

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "interpreter/envelope/linear_algebra/dense.h"
#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {

class EquationCheck {
 public:
  EquationCheck(const OpToBound& in, std::span<const Literal> seen,
                int64_t batch)
      : in_(in), seen_(seen), batch_(batch) {}

  const Instruction& op() const { return in_.op; }
  size_t results() const { return seen_.size(); }
  bool is_complex() const { return IsComplex(in_.operands[0].type()); }
  // The relative error of a stable method.
  double error() const { return error_; }
  // The same in the units of the matrix, with how little that is known.
  double tolerance() const { return error_ * norm_ + uncertainty_; }
  double norm() const { return norm_; }
  bool IsOrdinary(double norm) const;

  // Must come first. Gives the operand, or with `is_hermitian`, what its
  // triangle stands for.
  Dense Operand(bool is_hermitian = false);
  // In place of that.
  void SetOperand(int64_t order, double norm, double uncertainty);
  Dense Given(int operand, int rank) const;
  Dense RadiiOf(int operand, int rank) const;

  // Whether all of those results were seen.
  bool Has(std::initializer_list<size_t> results) const;
  // A result that is read is vouched for, if all requirements hold.
  Dense Matrix(size_t result);
  Dense Vector(size_t result);
  int64_t Scalar(size_t result);
  // The reference's, if the run's was not seen.
  Dense Values(size_t result);

  void Require(bool holds, std::string_view otherwise);
  // For a quantity that is zero in theory.
  void RequireSmall(double off, double allowed, std::string_view what);
  void RequireOrthonormal(const Dense& columns, std::string_view name);
  void GiveUp() { can_tell_ = false; }

  bool can_tell() const { return can_tell_; }
  const std::string& flaw() const { return flaw_; }
  const std::set<size_t>& read() const { return read_; }

 private:
  const OpToBound& in_;
  std::span<const Literal> seen_;
  int64_t batch_;
  double error_ = 0;
  double norm_ = 0;
  double uncertainty_ = 0;
  bool can_tell_ = true;
  std::string flaw_;
  std::set<size_t> read_;
};

// Those that end after a known number of steps.
void CheckCholesky(EquationCheck& check);
void CheckTriangularSolve(EquationCheck& check);
void CheckLu(EquationCheck& check);
void CheckQr(EquationCheck& check, bool pivots);
void CheckHessenberg(EquationCheck& check);
void CheckTridiagonal(EquationCheck& check);
void CheckTridiagonalSolve(EquationCheck& check);

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_LINEAR_ALGEBRA_EQUATION_CHECK_H_
