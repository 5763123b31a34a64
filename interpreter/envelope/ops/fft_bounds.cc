// Bounds for fft. Its error goes by the norm of a whole transform, so a small
// bin beside a large one is known only roughly.

#include <cmath>
#include <vector>

#include "interpreter/envelope/ops/op_bounds.h"

namespace hlocheck {

Enclosure BoundFft(const OpToBound& in) {
  // Roundings for each factor of two in the length. Cooley-Tukey has about 6.7
  // (Higham, Accuracy and Stability of Numerical Algorithms, theorem 24.2), and
  // Bluestein's method for other lengths makes three longer transforms.
  constexpr double kRoundingsPerLevel = 8;
  const Enclosure& x = in.operands[0];
  Enclosure centers(in.center);
  if (x.element_count() == 0 || centers.element_count() == 0) return centers;
  const ElementType type = in.center.type();
  const FloatFormat& format = FormatOf(type);
  const Dims& lengths = in.op.Get(attr::kFftLength);
  const Dims& dims = in.center.dims();
  const int64_t batches =
      Product(std::span(dims).first(dims.size() - lengths.size()));
  const int64_t read = x.element_count() / batches;
  const int64_t written = centers.element_count() / batches;
  const auto length = static_cast<double>(Product(lengths));
  // A real result stands for both halves of the spectrum.
  const double weight = (IsComplex(type) ? 1 : 2) /
                        (in.op.Get(attr::kFftType).word[0] == 'I' ? length : 1);
  const double relative =
      kRoundingsPerLevel * (std::log2(length) + 1) * format.UnitRoundoff() +
      in.policy.highest_product_error;
  const double underflow =
      4 * length *
      (in.policy.flushes_subnormals ? format.MinNormal()
                                    : format.MinPositive());

  std::vector<Range> ranges;
  for (int64_t batch = 0; batch < batches; ++batch) {
    long double squares = 0;
    double spread = 0;
    for (int64_t i = batch * read; i < (batch + 1) * read; ++i) {
      const Bounded element = x.Read(i, in.policy);
      const double radius = RadiusOf(x.type(), element);
      const long double size = MagnitudeOf(x.type(), element) + radius;
      squares += size * size;
      spread += radius;
    }
    const auto norm = static_cast<double>(std::sqrt(length * squares));
    const double radius = weight * (spread + relative * norm) + underflow;
    // Bluestein's convolution scales by the length once more.
    const bool may_overflow = !(4 * length * norm < format.MaxFinite());
    for (int64_t i = batch * written; i < (batch + 1) * written; ++i) {
      ranges.push_back(may_overflow
                           ? Range::Everything(type)
                           : Within(type, centers.at(i).center, radius));
    }
  }
  return {in.center, std::move(ranges)};
}

}  // namespace hlocheck
