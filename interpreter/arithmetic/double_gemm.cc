#include "interpreter/arithmetic/double_gemm.h"

#include <Eigen/Core>

namespace hlocheck {
namespace {

namespace simd = Eigen::internal;
using Packet = simd::packet_traits<double>::type;
constexpr int64_t kWidth = simd::packet_traits<double>::size;

// Fills these columns, kRows at a time.
template <int kRows, int kPackets>
void FillColumns(const PanelGemm g, int64_t first) {
  constexpr int64_t kPanel = PanelGemm::kPanel;
  for (int64_t row = 0; row < g.rows; row += kRows) {
    const double* a = g.a + row * g.a_stride;
    const double* b = g.b + first / kPanel * g.panel_stride + first % kPanel;
    Packet sums[kRows][kPackets] = {};
#pragma nounroll
    for (int64_t k = 0; k < g.depth; ++k, b += kPanel) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const Packet x = simd::pset1<Packet>(a[i * g.a_stride + k]);
#pragma unroll
        for (int j = 0; j < kPackets; ++j)
          sums[i][j] =
              simd::pmadd(x, simd::ploadu<Packet>(b + j * kWidth), sums[i][j]);
      }
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int j = 0; j < kPackets; ++j) {
        double* c = g.c + (row + i) * g.columns + first + j * kWidth;
        simd::pstoreu(
            c, g.adds ? sums[i][j] + simd::ploadu<Packet>(c) : sums[i][j]);
      }
    }
  }
}

// Half of the steps are plain additions, for which some processors have units
// of their own.
[[gnu::always_inline]] inline void AddCompensated(Packet x, Packet y,
                                                  Packet& sum, Packet& rest) {
#ifdef __FMA__
  const Packet next = simd::pmadd(x, y, sum);
  rest += simd::pmadd(x, y, sum - next);
#else
  // Dekker's product: the halves of the factors multiply exactly.
  auto head = [](Packet v) { return v * 0x8000001 - (v * 0x8000001 - v); };
  const Packet x1 = head(x);
  const Packet y1 = head(y);
  const Packet lost =
      x1 * y1 - x * y + x1 * (y - y1) + (x - x1) * y1 + (x - x1) * (y - y1);
  const Packet next = sum + x * y;
  rest += sum - next + x * y + lost;
#endif
  sum = next;
}

template <int kRows, int kPackets>
void CompensateColumns(const PanelGemm g, int64_t first) {
  constexpr int64_t kPanel = PanelGemm::kPanel;
  for (int64_t row = 0; row < g.rows; row += kRows) {
    const double* a = g.a + row * g.a_stride;
    const double* b = g.b + first / kPanel * g.panel_stride + first % kPanel;
    auto place = [&](int n) {
      return (row + n / kPackets) * g.columns + first + n % kPackets * kWidth;
    };
    Packet sums[kRows * kPackets];
    Packet rests[kRows * kPackets] = {};
#pragma unroll
    for (int n = 0; n < kRows * kPackets; ++n)
      sums[n] = simd::ploadu<Packet>(g.c + place(n));
#pragma unroll 2
    for (int64_t k = 0; k < g.depth; ++k, b += kPanel) {
#pragma unroll
      for (int n = 0; n < kRows * kPackets; ++n) {
        AddCompensated(simd::pset1<Packet>(a[n / kPackets * g.a_stride + k]),
                       simd::ploadu<Packet>(b + n % kPackets * kWidth), sums[n],
                       rests[n]);
      }
    }
#pragma unroll
    for (int n = 0; n < kRows * kPackets; ++n) {
      simd::pstoreu(g.c + place(n), sums[n]);
      simd::pstoreu(g.rests + place(n), rests[n]);
    }
  }
}

}  // namespace

void PanelGemm::ISA_LEVEL() const {
  // AVX-512 has twice the registers.
  constexpr int kPackets = kWidth == 8 ? 4 : 2;
  int64_t first = 0;
  for (; rests != nullptr && first < columns; first += kPackets / 2 * kWidth)
    CompensateColumns<6, kPackets / 2>(*this, first);
  for (; first + kPackets * kWidth <= columns; first += kPackets * kWidth)
    FillColumns<6, kPackets>(*this, first);
  if (first < columns) FillColumns<6, kPackets / 2>(*this, first);
}

void DoubleGemm::ISA_LEVEL() const {
  using Matrix =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Input = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>;
  const Eigen::OuterStride<> apart(stride);
  Eigen::Map<Matrix>(c, rows, columns).noalias() =
      Input(a, rows, depth, apart) *
      Input(b, columns, depth, apart).transpose();
}

}  // namespace hlocheck
