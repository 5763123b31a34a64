#include "interpreter/envelope/linear_algebra/equation_check.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/thresholds.h"

namespace hlocheck {

Dense EquationCheck::Given(int operand, int rank) const {
  const Literal x = in_.operands[operand].center();
  return rank == 1 ? Dense::VectorOf(x, batch_) : Dense::MatrixOf(x, batch_);
}

Dense EquationCheck::RadiiOf(int operand, int rank) const {
  return Dense::RadiiOf(in_.operands[operand], batch_, rank, in_.policy);
}

Dense EquationCheck::Operand(bool is_hermitian) {
  auto meant = [&](const Dense& x) {
    return is_hermitian ? x.Mirrored(ReadsLowerTriangle(in_.op)) : x;
  };
  Dense a = meant(Given(0, 2));
  SetOperand(std::max(a.rows(), a.columns()), a.Norm(),
             meant(RadiiOf(0, 2)).Norm());
  return a;
}

void EquationCheck::SetOperand(int64_t order, double norm, double uncertainty) {
  error_ = BackwardError(in_.operands[0].type(), order, in_.policy);
  norm_ = norm;
  uncertainty_ = uncertainty;
  if (!IsOrdinary(norm) || !(tolerance() <= kWideShare * norm)) GiveUp();
}

bool EquationCheck::IsOrdinary(double norm) const {
  return IsOrdinaryNorm(in_.operands[0].type(), norm);
}

bool EquationCheck::Has(std::initializer_list<size_t> results) const {
  return std::ranges::all_of(results, [&](size_t k) {
    return k < seen_.size() && seen_[k].is_array();
  });
}

Dense EquationCheck::Matrix(size_t result) {
  read_.insert(result);
  return Dense::MatrixOf(seen_[result], batch_);
}

Dense EquationCheck::Vector(size_t result) {
  read_.insert(result);
  return Dense::VectorOf(seen_[result], batch_);
}

int64_t EquationCheck::Scalar(size_t result) {
  read_.insert(result);
  return seen_[result].GetInteger(batch_);
}

Dense EquationCheck::Values(size_t result) {
  return Has({result}) ? Vector(result)
                       : Dense::VectorOf(in_.center.Leaves()[result], batch_);
}

void EquationCheck::Require(bool holds, std::string_view otherwise) {
  if (holds || !flaw_.empty()) return;
  flaw_ = absl::StrCat("in matrix ", batch_, ", ", otherwise);
}

void EquationCheck::RequireSmall(double off, double allowed,
                                 std::string_view what) {
  if (off <= allowed) return;
  Require(false,
          absl::StrFormat("%s: it is off by %.3g, and rounding explains %.3g",
                          what, off, allowed));
}

void EquationCheck::RequireOrthonormal(const Dense& columns,
                                       std::string_view name) {
  const int64_t count = columns.columns();
  RequireSmall((columns.Adjoint() * columns - Dense::Identity(count)).Norm(),
               error_ * std::sqrt(count),
               absl::StrCat(name, " is not orthonormal"));
}

}  // namespace hlocheck
