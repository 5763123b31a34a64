#include "interpreter/arithmetic/matrix.h"

#include <algorithm>

#include "interpreter/arithmetic/double_gemm.h"
#include "interpreter/arithmetic/product_rounding.h"

namespace hlocheck {

Matrix ApproximateProduct(const Matrix& a, const Matrix& b) {
  Matrix c(a.rows, b.rows);
  if (c.values.empty()) return c;
  std::vector<double> run(a.columns > kTermsOfRun ? c.values.size() : 0);
  for (int64_t k = 0; k < a.columns; k += kTermsOfRun) {
    RunOnHost(DoubleGemm{.a = &a.values[k],
                         .b = &b.values[k],
                         .c = k == 0 ? c.values.data() : run.data(),
                         .rows = c.rows,
                         .columns = c.columns,
                         .depth = std::min(kTermsOfRun, a.columns - k),
                         .stride = a.columns});
    if (k == 0) continue;
    for (size_t i = 0; i < run.size(); ++i) c.values[i] += run[i];
  }
  return c;
}

double ProductError(int64_t terms) {
  const int64_t roundings =
      std::min(terms, kTermsOfRun) + terms / kTermsOfRun + 2;
  return static_cast<double>(roundings) * 0x1p-53;
}

}  // namespace hlocheck
