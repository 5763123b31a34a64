#include "interpreter/envelope/linear_algebra/unitary_bounds.h"

#include <algorithm>
#include <cmath>

#include "hlo/calls/call_options.h"
#include "interpreter/envelope/linear_algebra/dense.h"
#include "interpreter/envelope/thresholds.h"

namespace hlocheck {
namespace {

using Arrays = std::vector<Enclosure>;

// Factorizations by unitary steps, which keep the norm of the matrix.
class UnitaryBounds {
 public:
  UnitaryBounds(const OpToBound& in, bool is_hermitian)
      : centers_(in.center.Leaves()) {
    const Literal a = in.operands[0].center();
    error_ = BackwardError(
        a.type(), std::max(a.dims().back(), a.dims().rbegin()[1]), in.policy);
    auto norm = [&](const Dense& x) {
      return (is_hermitian ? x.Mirrored(ReadsLowerTriangle(in.op)) : x).Norm();
    };
    for (int64_t batch = 0; batch < CountMatrices(a); ++batch) {
      norms_.push_back(norm(Dense::MatrixOf(a, batch)));
      uncertainties_.push_back(
          norm(Dense::RadiiOf(in.operands[0], batch, 2, in.policy)));
      is_ordinary_ &=
          IsOrdinaryNorm(a.type(), norms_.back()) &&
          IsOrdinaryNorm(a.type(), norms_.back() + uncertainties_.back());
    }
  }

  bool is_ordinary() const { return is_ordinary_ && error_ < kWideShare; }

  // Each float is at most the norm, or as a part of a reflector at most 2. On
  // such a matrix no method fails, so a status is the reference's.
  Arrays BySize(size_t statuses) const {
    Arrays arrays;
    for (const Literal& center : centers_) {
      if (arrays.size() + statuses >= centers_.size()) {
        arrays.emplace_back(center);
      } else if (!IsFloat(ComponentType(center.type()))) {
        arrays.push_back(Enclosure::Unbounded(center));
      } else {
        arrays.push_back(WithRadius(
            center, std::ssize(norms_), [&](int64_t batch, double size) {
              return size +
                     (1 + error_) *
                         std::fmax(norms_[batch] + uncertainties_[batch], 2);
            }));
      }
    }
    return arrays;
  }

  Enclosure Orthonormal(size_t result) const {
    return WithRadius(centers_[result], std::ssize(norms_),
                      [&](int64_t, double size) { return size + 1 + error_; });
  }

  // Weyl: the sorted eigenvalues of a Hermitian matrix, and the singular values
  // of any, move by no more than the matrix does in the spectral norm.
  Enclosure Spectrum(size_t result) const {
    const Literal& values = centers_[result];
    const int64_t count = values.dims().back();
    return WithRadius(values, std::ssize(norms_), [&](int64_t batch, double) {
      const double largest =
          std::fmax(std::fabs(values.GetDouble(batch * count)),
                    std::fabs(values.GetDouble((batch + 1) * count - 1)));
      return error_ * largest + (1 + error_) * uncertainties_[batch];
    });
  }

 private:
  std::vector<Literal> centers_;
  double error_;
  std::vector<double> norms_;
  std::vector<double> uncertainties_;
  bool is_ordinary_ = true;
};

}  // namespace

Arrays BoundUnitary(const OpToBound& in, Routine routine) {
  using enum Routine;
  const UnitaryBounds bounds(in, routine == kEigh || routine == kTridiagonal);
  if (!bounds.is_ordinary()) return Enclosure::Unbounded(in.center).Leaves();
  const bool has_status =
      IsLapack(in.op) && routine != kQr && routine != kPivotedQr;
  Arrays arrays = bounds.BySize(routine == kSchur ? 2 : has_status ? 1 : 0);
  const CallOptions options(in.op);
  auto scratch = [&](size_t k) {
    arrays[k] = Enclosure::Open(arrays[k].center(), Basis::kAllowed);
  };
  auto vectors = [&](size_t k, const char* option) {
    arrays[k] = bounds.Orthonormal(k);
    if (options.Says(option, 'N')) scratch(k);
  };
  if (routine == kEigh) {
    vectors(0, "mode");
    if (SortsEigenvalues(in.op)) arrays[1] = bounds.Spectrum(1);
  } else if (routine == kSvd) {
    scratch(0);
    arrays[1] = bounds.Spectrum(1);
    vectors(2, "mode");
    vectors(3, "mode");
  } else if (routine == kEig) {
    vectors(arrays.size() - 3, "compute_left");
    vectors(arrays.size() - 2, "compute_right");
  } else if (routine == kSchur) {
    vectors(1, "mode");
  } else if (routine == kTridiagonal) {
    // The other triangle is no part of the matrix, and may be of any size.
    arrays[0] = Enclosure::Unbounded(arrays[0].center());
  }
  return arrays;
}

// Each reflector is off by a little in the norm, and so is their product.
Enclosure BoundReflections(const OpToBound& in, bool has_operand) {
  const Literal factors = in.operands[0].center();
  const double error = BackwardError(factors.type(), 1, in.policy);
  std::vector<double> radii;
  for (int64_t batch = 0; batch < CountMatrices(factors); ++batch) {
    const Dense v = Dense::MatrixOf(factors, batch);
    const Dense v_radii = Dense::RadiiOf(in.operands[0], batch, 2, in.policy);
    const Dense taus = Dense::VectorOf(in.operands[1].center(), batch);
    const Dense tau_radii = Dense::RadiiOf(in.operands[1], batch, 1, in.policy);
    double size = has_operand
                      ? Dense::MatrixOf(in.operands[2].center(), batch).Norm()
                      : 1;
    double radius =
        has_operand ? Dense::RadiiOf(in.operands[2], batch, 2, in.policy).Norm()
                    : 0;
    for (int64_t j = 0; j < taus.rows(); ++j) {
      const double length = std::hypot(1, v.NormOfColumn(j, j + 1));
      const double most = (std::abs(taus(j)) + tau_radii(j).real()) *
                          std::pow(length + v_radii.NormOfColumn(j, j + 1), 2);
      const double norm =
          std::fmax(1, std::abs(1.0 - taus(j) * length * length));
      const double off =
          most - std::abs(taus(j)) * length * length +
          (1 + most) * (error + static_cast<double>(v.rows()) *
                                    FormatOf(factors.type()).UnitRoundoff());
      radius = (norm + off) * radius + off * size;
      size *= norm;
    }
    radii.push_back(IsOrdinaryNorm(factors.type(), size + radius) ? radius
                                                                  : kInfinity);
  }
  return WithRadius(in.center.Leaves()[0], std::ssize(radii),
                    [&](int64_t batch, double) { return radii[batch]; });
}

}  // namespace hlocheck
