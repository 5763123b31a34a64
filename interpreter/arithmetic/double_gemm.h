// Matrix products in double, for each instruction set.

#ifndef INTERPRETER_ARITHMETIC_DOUBLE_GEMM_H_
#define INTERPRETER_ARITHMETIC_DOUBLE_GEMM_H_

#include <cstdint>

namespace hlocheck {

// Eigen's: c[i, j] = sum over k < depth of a[i, k] * b[j, k]. All are
// row-major, and the rows of a and b are `stride` apart.
struct DoubleGemm {
  const double* a;
  const double* b;
  double* c;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  int64_t stride;

  void V1() const;
  void V3() const;
  void V4() const;
};

// c[i, j] = sum over k < depth of a[i, k] * b[k, j], for factors that are laid
// out for it already. `b` is in panels of kPanel columns, each row-major.
struct PanelGemm {
  static constexpr int64_t kPanel = 32;
  // The arrays have room for a multiple of so many rows, and of half a panel.
  static constexpr int64_t kRowsAtOnce = 6;

  const double* a;
  int64_t a_stride;
  const double* b;
  int64_t panel_stride;
  double* c;  // Its rows are `columns` apart.
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool adds = false;  // Whether the finished sums are added to `c`.
  // If set, each sum starts from a Bias in `c`, and what its roundings lose is
  // summed here.
  double* rests = nullptr;

  void V1() const;
  void V3() const;
  void V4() const;
};

template <typename Gemm>
void RunOnHost(const Gemm& gemm) {
  if (__builtin_cpu_supports("x86-64-v4")) return gemm.V4();
  if (__builtin_cpu_supports("x86-64-v3")) return gemm.V3();
  gemm.V1();
}

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_DOUBLE_GEMM_H_
