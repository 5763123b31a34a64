#include "interpreter/arithmetic/float_exp.h"

#include <immintrin.h>

#include <cmath>
#include <numbers>

namespace hlocheck {
namespace {

// 2^(j / 32) is head[j] * exp(rest[j]), and the rest is at most 2^-24.
struct Powers {
  Powers() {
    for (int j = 0; j < 32; ++j) {
      head[j] = static_cast<float>(std::exp2(j / 32.0));
      rest[j] = static_cast<float>(std::log(std::exp2(j / 32.0) / head[j]));
    }
  }
  alignas(64) float head[32];
  alignas(64) float rest[32];
};

}  // namespace

// With k a multiple of 1/32, exp(x) is 2^floor(k) * head * exp(r + c), where
// |r| < 0.0109 and |c| < 2^-21. r is exact, being a multiple of 2^-30 unless it
// is x. Then exp(r + c) is 1 + r + w, and head * (1 + r) is high + low.
//
// In units of 2^-39 of head, the errors are 2.8 from rounding q, 1 from its
// square, 2 from the bracket, 0.7 from cutting off the series, 1 each from
// rounding w and its ends, 2 from rounding the tail, and 0.1 from all else.
[[gnu::target("arch=x86-64-v4"), clang::min_vector_width(512)]] bool
ExpInFloats(const std::byte* x, std::byte* out, int64_t count,
            DirectLoop other) {
  constexpr float kError = 12 * 0x1p-39F;
  constexpr float kShifter = 0x1.8p18F;
  constexpr float kLn2 = std::numbers::ln2_v<float>;
  constexpr auto kLn2Rest = static_cast<float>(std::numbers::ln2 - kLn2);
  constexpr int64_t kVector = sizeof(__m512);
  static const Powers powers;
#define ALL _mm512_set1_ps
#define FMA _mm512_fmadd_ps
#define LOOK_UP(table, index)                                               \
  _mm512_permutex2var_ps(_mm512_load_ps(table), _mm512_castps_si512(index), \
                         _mm512_load_ps((table) + 16))
  int64_t at = 0;
  for (; count >= 16; count -= 16, at += kVector) {
    // A NaN stays, as the second operand.
    const __m512 v = _mm512_min_ps(
        ALL(105), _mm512_max_ps(ALL(-105), _mm512_loadu_ps(x + at)));
    const __m512 shifted =
        FMA(v, ALL(std::numbers::log2e_v<float>), ALL(kShifter));
    const __m512 k = shifted - kShifter;
    const __m512 head = LOOK_UP(powers.head, shifted);
    const __m512 r = FMA(k, ALL(-kLn2), v);
    const __m512 c = FMA(k, ALL(-kLn2Rest), LOOK_UP(powers.rest, shifted));
    const __m512 q = r + c;
    const __m512 w =
        FMA(q * q, FMA(q, FMA(q, ALL(1.0F / 24), ALL(1.0F / 6)), ALL(0.5)), c);
    const __m512 high = FMA(head, r, head);
    const __m512 low = FMA(head, r, head - high);
    const __m512 below = high + FMA(head, w - kError, low);
    const __m512 above = high + FMA(head, w + kError, low);
    _mm512_storeu_ps(out + at, _mm512_scalef_ps(below, k));
    // A subnormal result, from about -104 to -87.3, would be rounded twice.
    const __mmask16 is_sure = _mm512_mask_cmp_ps_mask(
        _mm512_cmp_ps_mask(below, above, _CMP_EQ_OQ), _mm512_abs_ps(v + 95.75F),
        ALL(8.5), _CMP_GT_OQ);
    if (is_sure != 0xffff && !other(x + at, x + at, out + at, 16)) [[unlikely]]
      return false;
  }
#undef ALL
#undef FMA
#undef LOOK_UP
  return count == 0 || other(x + at, x + at, out + at, count);
}

}  // namespace hlocheck
