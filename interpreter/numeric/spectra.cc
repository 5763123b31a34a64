#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <algorithm>

#include "interpreter/numeric/linear_algebra.h"
#include "interpreter/numeric/matrices.h"

namespace hlocheck {

Eigenpairs Eigh(const Literal& a, bool lower) {
  const int64_t n = RowsOf(a);
  Eigenpairs out{a, BatchLike(a, ComponentType(a.type()), {n})};
  if (n == 0) return out;
  ForEachMatrix(a, [&]<typename T>(int64_t batch, WideMatrix<T> m) {
    if (!lower) m.adjointInPlace();
    for (int64_t j = 0; j < n; ++j) {
      m.col(j).head(j).setZero();
      m(j, j) = std::real(m(j, j));
    }
    Eigen::SelfAdjointEigenSolver<WideMatrix<T>> solver;
    if (!m.allFinite() || solver.compute(m).info() != Eigen::Success) {
      SetNan(out.vectors, batch, n * n);
      return SetNan(out.values, batch, n);
    }
    SetMatrix(out.vectors, batch, solver.eigenvectors());
    SetMatrix(out.values, batch, solver.eigenvalues());
  });
  return out;
}

SingularTriples Svd(const Literal& a, SingularVectors wanted) {
  const int64_t rows = RowsOf(a);
  const int64_t columns = ColumnsOf(a);
  const int64_t count = std::min(rows, columns);
  const bool thin = wanted == SingularVectors::kThin;
  const int64_t left = thin ? count : rows;
  const int64_t right = thin ? count : columns;
  SingularTriples out{BatchLike(a, ComponentType(a.type()), {count}),
                      BatchLike(a, a.type(), {rows, left}),
                      BatchLike(a, a.type(), {right, columns})};
  if (count == 0) return out;
  ForEachMatrix(a, [&]<typename T>(int64_t batch, const WideMatrix<T>& m) {
    if (!m.allFinite()) {
      SetNan(out.u, batch, rows * left);
      SetNan(out.v_adjoint, batch, right * columns);
      return SetNan(out.values, batch, count);
    }
    const unsigned options = wanted == SingularVectors::kNone ? 0
                             : thin ? Eigen::ComputeThinU | Eigen::ComputeThinV
                                    : Eigen::ComputeFullU | Eigen::ComputeFullV;
    // Options as template arguments would compile the solver three times.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
    const Eigen::JacobiSVD<WideMatrix<T>, Eigen::HouseholderQRPreconditioner>
        svd(m, options);
#pragma clang diagnostic pop
    SetMatrix(out.values, batch, svd.singularValues());
    if (options == 0) return;
    SetMatrix(out.u, batch, svd.matrixU());
    SetMatrix(out.v_adjoint, batch, svd.matrixV().adjoint());
  });
  return out;
}

}  // namespace hlocheck
