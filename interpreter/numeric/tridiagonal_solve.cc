// Gaussian elimination with row swaps, on three diagonals.

#include <algorithm>
#include <cmath>
#include <utility>

#include "interpreter/numeric/linear_algebra.h"
#include "interpreter/numeric/matrices.h"

namespace hlocheck {
namespace {

template <typename T>
struct System {
  // Makes the matrix upper triangular. `under` is then the second diagonal
  // above the main one.
  void Eliminate() {
    for (int64_t i = 1; i < main.rows(); ++i) {
      T cleared = std::exchange(under(i), 0);
      if (Size(cleared) > Size(main(i - 1))) {
        std::swap(main(i - 1), cleared);
        std::swap(over(i - 1), main(i));
        if (i + 1 < main.rows()) std::swap(under(i), over(i));
        x.row(i - 1).swap(x.row(i));
      }
      if (cleared == T(0)) continue;
      const T factor = cleared / main(i - 1);
      main(i) -= factor * over(i - 1);
      if (i + 1 < main.rows()) over(i) -= factor * under(i);
      x.row(i) -= factor * x.row(i - 1);
    }
  }

  // With `format`, moves each pivot until the quotients fit in that.
  void Substitute(const FloatFormat* format) {
    const int64_t n = main.rows();
    WideReal largest = 0;
    for (int64_t i = 0; i < n; ++i) {
      largest = std::max({largest, std::abs(main(i)),
                          i + 1 < n ? std::abs(over(i)) : 0,
                          i > 0 ? std::abs(under(i)) : 0});
    }
    for (int64_t i = n; i-- > 0;) {
      if (i + 1 < n) x.row(i) -= over(i) * x.row(i + 1);
      if (i + 2 < n) x.row(i) -= under(i + 1) * x.row(i + 2);
      x.row(i) /= format == nullptr ? main(i) : Perturbed(i, largest, *format);
    }
  }

  T Perturbed(int64_t i, WideReal largest, const FloatFormat& format) const {
    WideReal least = 0;
    for (const T& element : x.row(i))
      least = std::max(least, std::abs(element) * format.MinNormal());
    T pivot = main(i);
    WideReal step = std::max<WideReal>(2 * format.UnitRoundoff() * largest,
                                       format.MinNormal());
    while (pivot == T(0) || std::abs(pivot) < std::min<WideReal>(least, 1)) {
      pivot += std::copysign(step, std::real(pivot));
      step *= 2;
    }
    return pivot;
  }

  // Entry i of each is in row i.
  WideMatrix<T> under;
  WideMatrix<T> main;
  WideMatrix<T> over;
  WideMatrix<T> x;
};

}  // namespace

TridiagonalSolution SolveTridiagonal(const Diagonals& a, const Literal& b,
                                     bool perturbs) {
  const int64_t n = RowsOf(b);
  TridiagonalSolution out{a, b, BatchLike(b, ElementType::kS32, {})};
  ForEachMatrix(b, [&]<typename T>(int64_t batch, WideMatrix<T> sides) {
    System<T> system{GetMatrix<T>(a.under, batch, n, 1),
                     GetMatrix<T>(a.main, batch, n, 1),
                     GetMatrix<T>(a.over, batch, n, 1), std::move(sides)};
    system.Eliminate();
    for (int64_t i = n; i-- > 0;) {
      if (system.main(i) == T(0)) out.info.SetBits(batch, i + 1);
    }
    if (perturbs || out.info.GetBits(batch) == 0)
      system.Substitute(perturbs ? &FormatOf(b.type()) : nullptr);
    SetMatrix(out.factor.under, batch, system.under);
    SetMatrix(out.factor.main, batch, system.main);
    SetMatrix(out.factor.over, batch, system.over);
    SetMatrix(out.x, batch, system.x);
  });
  return out;
}

}  // namespace hlocheck
