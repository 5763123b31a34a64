#include "interpreter/numeric/schur.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "interpreter/numeric/reflector.h"

namespace hlocheck {
namespace {

// After so many sweeps without a new eigenvalue, one has an arbitrary shift.
constexpr int kSweepsBeforeJolt = 10;
constexpr int64_t kSweepsPerRow = 30;

// Every step is a similarity of `t_`, and is recorded in `z_`.
template <typename T>
class SchurSolver {
 public:
  SchurSolver(SchurForm<T>& form, const FloatFormat& format)
      : t_(form.t),
        z_(form.z),
        scales_(form.scales),
        end_(t_.rows()),
        ulp_(2 * format.UnitRoundoff()) {}

  bool Solve(bool may_scale) {
    IsolateEigenvalues();
    while (may_scale && EvenOutNorms()) {
    }
    for (int64_t j = begin_; j + 1 < end_; ++j) ClearColumn(j, end_);
    const int64_t most = kSweepsPerRow * std::max<int64_t>(end_ - begin_, 10);
    for (int64_t last = end_ - 1, sweeps = 0; last >= begin_;) {
      const int64_t first = Deflate(last);
      if (last - first + 1 < kBulge) {
        if constexpr (kIsReal) {
          if (first < last) Standardize(first);
        }
        last = first - 1;
        sweeps = 0;
      } else if (++sweeps > most) {
        return false;
      } else {
        Sweep(first, last, sweeps);
      }
    }
    return true;
  }

 private:
  static constexpr bool kIsReal = std::is_same_v<T, WideReal>;
  static constexpr int64_t kBulge = kIsReal ? 3 : 2;  // Rows in a reflector.

  // Moves rows with nothing off the diagonal to the end, and such columns to
  // the front. What is left to solve is from `begin_` to `end_`.
  void IsolateEigenvalues() {
    auto is_bare = [&](int64_t i, bool is_row) {
      for (int64_t j = begin_; j < end_; ++j) {
        if (j != i && (is_row ? t_(i, j) : t_(j, i)) != T(0)) return false;
      }
      return true;
    };
    for (int64_t before = -1; before != end_;) {
      before = end_;
      for (int64_t i = end_; i-- > 0;) {
        if (is_bare(i, /*is_row=*/true)) Swap(i, --end_);
      }
    }
    for (int64_t before = -1; before != begin_;) {
      before = begin_;
      for (int64_t j = begin_; j < end_; ++j) {
        if (is_bare(j, /*is_row=*/false)) Swap(j, begin_++);
      }
    }
  }

  void Swap(int64_t i, int64_t j) {
    t_.row(i).swap(t_.row(j));
    t_.col(i).swap(t_.col(j));
    z_.col(i).swap(z_.col(j));
  }

  // Brings each row's norm near its column's, by a power of two. False if none
  // gained from it. `z_` is still a permutation.
  bool EvenOutNorms() {
    constexpr WideReal kWorthwhile = 0.95L;
    bool gained = false;
    for (int64_t i = begin_; i < end_; ++i) {
      const WideReal column = t_.col(i).segment(begin_, end_ - begin_).norm();
      const WideReal row = t_.row(i).segment(begin_, end_ - begin_).norm();
      if (column == 0 || row == 0) continue;
      WideReal f = 1;
      while (column * f < row / f / 2) f *= 2;
      while (column * f / 2 >= row / f) f /= 2;
      if (column * f + row / f >= kWorthwhile * (column + row)) continue;
      gained = true;
      t_.row(i) /= f;
      t_.col(i) *= f;
      for (int64_t k = 0; k < z_.rows(); ++k) {
        if (z_(k, i) != T(0)) scales_(k) *= f;
      }
    }
    return gained;
  }

  void ClearColumn(int64_t column, int64_t end) {
    const Reflector<T> h = ClearUnderSubdiagonal(t_, column, end);
    h.MultiplyFromRight(z_);
    t_(h.first, column) = h.image;
    t_.col(column).segment(h.first + 1, h.tail.size()).setZero();
  }

  // Whether the entry left of the diagonal in row k no longer moves an
  // eigenvalue, by the test of Ahues and Tisseur.
  bool IsNegligible(int64_t k) const {
    const WideReal under = Size(t_(k, k - 1));
    WideReal near = Size(t_(k - 1, k - 1)) + Size(t_(k, k));
    if (near == 0) {
      near = (k - 2 >= begin_ ? Size(t_(k - 1, k - 2)) : 0) +
             (k + 1 < end_ ? Size(t_(k + 1, k)) : 0);
    }
    const WideReal gap = Size(t_(k - 1, k - 1) - t_(k, k));
    return under <= ulp_ * near &&
           (under * Size(t_(k - 1, k)) <= ulp_ * Size(t_(k, k)) * gap ||
            under <= ulp_ * ulp_ * ulp_ * near);
  }

  // Gives the first row of the block that ends at `last` and does not split.
  int64_t Deflate(int64_t last) {
    int64_t first = last;
    while (first > begin_ && !IsNegligible(first)) --first;
    if (first > begin_) t_(first, first - 1) = 0;
    return first;
  }

  // Of the eigenvalues of the last two rows, the nearer to the last entry.
  WideComplex Shift(int64_t first, int64_t last, int64_t sweeps) const {
    if (sweeps % kSweepsBeforeJolt == 0) {
      const bool at_end = sweeps % (2 * kSweepsBeforeJolt) == 0;
      const int64_t k = at_end ? last : first + 1;
      WideReal size = Size(t_(k, k - 1));
      if (kIsReal) size += Size(at_end ? t_(k - 1, k - 2) : t_(k + 1, k));
      const int64_t corner = at_end ? last : first;
      return WideComplex(t_(corner, corner)) +
             size * WideComplex(0.75L, kIsReal ? std::sqrt(0.4375L) : 0);
    }
    const WideComplex half = (t_(last - 1, last - 1) - t_(last, last)) / 2.0L;
    const WideComplex root =
        std::sqrt(half * half + t_(last - 1, last) * t_(last, last - 1));
    return t_(last, last) + half +
           (std::real(half * std::conj(root)) < 0 ? root : -root);
  }

  // The first column of the shifted matrix that starts at row k. A real one
  // takes the shift and its conjugate at once, and so stays real.
  WideVector<T> ShiftedColumn(int64_t k, WideComplex shift) const {
    const T under = t_(k + 1, k);
    WideVector<T> column(kBulge);
    if constexpr (kIsReal) {
      column(0) = std::norm(t_(k, k) - shift) + under * t_(k, k + 1);
      column(1) = under * (t_(k, k) + t_(k + 1, k + 1) - 2 * shift.real());
      column(2) = under * t_(k + 2, k + 1);
    } else {
      column(0) = t_(k, k) - shift;
      column(1) = under;
    }
    return column;
  }

  // Whether a sweep from row k would leave nothing that matters to its left.
  bool CanStartAt(int64_t k, WideComplex shift) const {
    const WideVector<T> column = ShiftedColumn(k, shift);
    WideReal spilled = Size(column(1));
    WideReal near = Size(t_(k, k)) + Size(t_(k + 1, k + 1));
    if (kIsReal) {
      spilled += Size(column(2));
      near += Size(t_(k - 1, k - 1));
    }
    return Size(t_(k, k - 1)) * spilled <= ulp_ * Size(column(0)) * near;
  }

  // One implicit QR step.
  void Sweep(int64_t first, int64_t last, int64_t sweeps) {
    const WideComplex shift = Shift(first, last, sweeps);
    int64_t start = last + 1 - kBulge;
    while (start > first && !CanStartAt(start, shift)) --start;
    const auto h = Reflector<T>::Onto(start, ShiftedColumn(start, shift));
    h.Adjoint().MultiplyFromLeft(t_, start);
    if (start > first) t_(start, start - 1) *= T(1) - h.Adjoint().tau;
    h.MultiplyFromRight(t_);
    h.MultiplyFromRight(z_);
    for (int64_t j = start; j + 1 < last; ++j)
      ClearColumn(j, std::min(j + 1 + kBulge, last + 1));
    if constexpr (!kIsReal) {
      if (t_(last, last - 1).imag() == 0) return;
      const WideReal size = std::abs(t_(last, last - 1));
      const T phase = t_(last, last - 1) / size;
      t_.row(last) *= std::conj(phase);
      t_.col(last) *= phase;
      z_.col(last) *= phase;
      t_(last, last - 1) = size;
    }
  }

  // Takes (x, y) for the direction of row k, in the plane of k and k + 1.
  void Rotate(int64_t k, WideReal x, WideReal y) {
    const WideReal cosine = x / std::hypot(x, y);
    const WideReal sine = y / std::hypot(x, y);
    auto turn = [&](T& a, T& b) {
      const T old_a = std::exchange(a, cosine * a + sine * b);
      b = cosine * b - sine * old_a;
    };
    for (int64_t i = 0; i < t_.rows(); ++i) turn(t_(k, i), t_(k + 1, i));
    for (int64_t i = 0; i < t_.rows(); ++i) {
      turn(t_(i, k), t_(i, k + 1));
      turn(z_(i, k), z_(i, k + 1));
    }
  }

  // Makes a real block of two rows triangular, or else its diagonal equal.
  void Standardize(int64_t k) {
    auto half_gap = [&] { return (t_(k, k) - t_(k + 1, k + 1)) / 2; };
    auto discriminant = [&] {
      return half_gap() * half_gap() + t_(k, k + 1) * t_(k + 1, k);
    };
    if (discriminant() < 0) {
      if (half_gap() == 0) return;
      const WideReal sum = t_(k, k + 1) + t_(k + 1, k);
      Rotate(k, std::hypot(sum, 2 * half_gap()) + std::fabs(sum),
             -2 * half_gap() * std::copysign(1.0L, sum));
      t_(k, k) = t_(k + 1, k + 1) = t_(k, k) - half_gap();
      if (discriminant() < 0 || t_(k + 1, k) == 0) return;
    }
    if (t_(k, k + 1) == 0) {
      Rotate(k, 0, 1);
    } else {
      Rotate(k,
             half_gap() + std::copysign(std::sqrt(discriminant()), half_gap()),
             t_(k + 1, k));
    }
    t_(k + 1, k) = 0;
  }

  WideMatrix<T>& t_;
  WideMatrix<T>& z_;
  WideVector<WideReal>& scales_;
  int64_t begin_ = 0;
  int64_t end_;
  WideReal ulp_;
};

}  // namespace

template <typename T>
std::optional<SchurForm<T>> SchurForm<T>::Of(WideMatrix<T> a,
                                             const FloatFormat& format,
                                             bool may_scale) {
  if (!a.allFinite()) return std::nullopt;
  const int64_t n = a.rows();
  SchurForm form{std::move(a), WideMatrix<T>::Identity(n, n),
                 WideVector<WideReal>::Ones(n)};
  if (!SchurSolver<T>(form, format).Solve(may_scale)) return std::nullopt;
  return form;
}

template <typename T>
WideVector<WideComplex> SchurForm<T>::Eigenvalues() const {
  WideVector<WideComplex> values(t.rows());
  for (int64_t i = 0; i < t.rows(); ++i) {
    values(i) = t(i, i);
    if (StartsPair(i))
      values(i).imag(std::sqrt(std::abs(t(i, i + 1) * t(i + 1, i))));
    if (StartsPair(i - 1)) values(i) = std::conj(values(i - 1));
  }
  return values;
}

template struct SchurForm<WideReal>;
template struct SchurForm<WideComplex>;

}  // namespace hlocheck
