#include "backends/plan/gamma.h"

#include <cmath>
#include <initializer_list>
#include <numbers>

#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"

namespace hlocheck {
namespace {

using enum Direction;
using enum Opcode;
using std::numbers::pi;

// Below this, x is raised by as much before the asymptotic series is used.
constexpr int kShift = 8;

Op Apply(Opcode opcode, Op x) { return Elementwise(opcode, {x}); }
Op Is(Op x, Direction direction, double value) {
  return Compare(x, FullLike(x, value), direction);
}

// In 1 / x^2, with the highest power first.
Op Series(Op x, std::initializer_list<double> coefficients) {
  const Op inverse_square = FullLike(x, 1) / (x * x);
  Op sum = FullLike(x, 0);
  for (double term : coefficients)
    sum = sum * inverse_square + FullLike(x, term);
  return sum;
}

Op LgammaOfPositive(Op x) {
  const Op is_small = Is(x, kLt, kShift);
  Op rising = x;
  for (int i = 1; i < kShift; ++i) rising = rising * (x + FullLike(x, i));
  const Op y = Select(is_small, x + FullLike(x, kShift), x);
  const Op series =
      Series(y, {-3617.0 / 122400, 1.0 / 156, -691.0 / 360360, 1.0 / 1188,
                 -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) /
      y;
  // For a small x the terms are multiplied, so that few digits cancel.
  const Op power = Elementwise(kPower, {y, y - FullLike(x, 0.5)});
  const Op small = Apply(
      kLog, power * Apply(kExp, -y) * FullLike(x, std::sqrt(2 * pi)) / rising);
  const Op large = (y - FullLike(x, 0.5)) * (Apply(kLog, y) - FullLike(x, 1)) +
                   FullLike(x, (std::log(2 * pi) - 1) / 2);
  return Select(Is(x, kEq, 1) | Is(x, kEq, 2), FullLike(x, 0),
                Select(is_small, small, large) + series);
}

Op DigammaOfPositive(Op x) {
  Op skipped = FullLike(x, 0);
  for (int i = 0; i < kShift; ++i)
    skipped = skipped + FullLike(x, 1) / (x + FullLike(x, i));
  const Op y = x + FullLike(x, kShift);
  const Op series =
      Series(y, {-3617.0 / 8160, 1.0 / 12, -691.0 / 32760, 1.0 / 132,
                 -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12});
  return Apply(kLog, y) - FullLike(x, 0.5) / y - series / (y * y) - skipped;
}

}  // namespace

bool IsGammaTarget(std::string_view target) {
  for (const char* platform : {"cpu_", "cu_", "hip_"}) {
    if (!target.starts_with(platform)) continue;
    const std::string_view rest = target.substr(target.find('_') + 1);
    return rest == "lgamma_ffi" || rest == "digamma_ffi";
  }
  return false;
}

Op ExpandGamma(std::string_view target, Op x) {
  x = Convert(x, ElementType::kF64);
  const Op is_negative = Is(x, kLt, 0);
  const Op mirrored = Select(is_negative, FullLike(x, 1) - x, x);
  const Op angle = (x - Apply(kRoundNearestEven, x)) * FullLike(x, pi);
  if (target.ends_with("lgamma_ffi")) {
    const Op positive = LgammaOfPositive(Apply(kAbs, mirrored));
    const Op reflected =
        Apply(kLog, FullLike(x, pi) / Apply(kAbs, Apply(kSin, angle))) -
        positive;
    return Select(Is(x, kEq, -INFINITY), -x,
                  Select(is_negative, reflected, positive));
  }
  const Op positive = DigammaOfPositive(mirrored);
  const Op reflected = Select(Is(angle, kEq, 0), FullLike(x, NAN),
                              positive - FullLike(x, pi) / Apply(kTan, angle));
  return Select(Is(x, kEq, 0), FullLike(x, -1) / x,
                Select(is_negative, reflected, positive));
}

}  // namespace hlocheck
