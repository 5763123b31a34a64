// A matrix in compressed rows, times a dense one.

#include "interpreter/arithmetic/exact_sum.h"
#include "interpreter/numeric/linear_algebra.h"

namespace hlocheck {
namespace {

bool IsWellFormed(const SparseRows& a, int64_t width) {
  int64_t end = 0;
  for (int64_t row = 0; row < a.starts.element_count(); ++row) {
    if (a.starts.GetInteger(row) < end) return false;
    end = a.starts.GetInteger(row);
  }
  if (end > a.values.element_count()) return false;
  for (int64_t k = a.starts.GetInteger(0); k < end; ++k) {
    if (a.columns.GetInteger(k) < 0 || a.columns.GetInteger(k) >= width)
      return false;
  }
  return true;
}

}  // namespace

std::optional<Literal> SparseProduct(const SparseRows& a, const Literal& b) {
  if (!IsWellFormed(a, b.dims()[0])) return std::nullopt;
  Dims dims = b.dims();
  dims[0] = a.starts.element_count() - 1;
  const int64_t width = Product(std::span(dims).subspan(1));
  Literal product(b.type(), dims);
  for (int64_t i = 0; i < product.element_count(); ++i) {
    uint64_t whole = 0;
    ExactSum real;
    ExactSum imaginary;
    real.Add(0);
    imaginary.Add(0);
    for (int64_t k = a.starts.GetInteger(i / width);
         k < a.starts.GetInteger(i / width + 1); ++k) {
      const int64_t j = a.columns.GetInteger(k) * width + i % width;
      if (IsInteger(b.type())) {
        whole += a.values.GetBits(k) * b.GetBits(j);
        continue;
      }
      const std::complex<double> x = a.values.GetComplex(k);
      const std::complex<double> y = b.GetComplex(j);
      real.AddProduct(x.real(), y.real());
      if (!IsComplex(b.type())) continue;
      real.AddProduct(-x.imag(), y.imag());
      imaginary.AddProduct(x.real(), y.imag());
      imaginary.AddProduct(x.imag(), y.real());
    }
    const FloatFormat& format = FormatOf(b.type());
    if (IsInteger(b.type())) {
      product.SetBits(i, whole);
    } else if (IsComplex(b.type())) {
      product.SetComplex(i, {real.Round(format), imaginary.Round(format)});
    } else {
      product.SetDouble(i, real.Round(format));
    }
  }
  return product;
}

}  // namespace hlocheck
