#include "interpreter/envelope/elements/plain_bounds.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "interpreter/elementwise.h"
#include "interpreter/envelope/elements/element_bounds.h"

namespace hlocheck {
namespace {

using ElementType::kBF16;
using ElementType::kF16;
using ElementType::kF32;
using enum Opcode;

constexpr int64_t kCount = 2000;

// Pinned values, narrow ranges and some that hold zero, of many magnitudes.
Enclosure Draw(ElementType type, uint64_t seed) {
  constexpr double kEdges[] = {0, -0.0, 1, 1e-40, 3e38, INFINITY, NAN};
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  Literal center(Shape(type, {kCount}));
  Literal ends(Shape(type, {2}));
  std::vector<Range> ranges;
  for (int64_t i = 0; i < kCount; ++i) {
    center.SetDouble(i, engine() % 8 == 0
                            ? kEdges[engine() % std::size(kEdges)]
                            : normal(engine) * std::exp(2 * normal(engine)));
    const double value = center.GetDouble(i);
    const double radius = std::fabs(value) * std::exp(3 * normal(engine) - 5);
    ends.SetDouble(0, value - radius);
    ends.SetDouble(1, value + radius);
    ranges.push_back(engine() % 2 == 0 || !std::isfinite(value)
                         ? Enclosure(center).at(i).range
                         : Range{ends.GetDouble(0), ends.GetDouble(1)});
  }
  return {center, ranges};
}

std::vector<Kernel> Kernels() {
  std::vector<Kernel> kernels = {Kernel::Convert(kF32, kBF16),
                                 Kernel::Convert(kF32, kF16),
                                 Kernel::Convert(kF16, kBF16)};
  for (const Opcode opcode :
       {kAdd, kSubtract, kMultiply, kDivide, kSqrt, kNegate, kMaximum, kMinimum,
        kExp, kExpm1, kLog, kLogistic, kRsqrt, kTanh})
    kernels.push_back(Kernel::For(opcode, kF32).value());
  return kernels;
}

// Functions are estimated in another way, which may move an end by a rounding.
bool IsNear(double a, double b) {
  return a == b || std::fabs(a - b) <= 0x1p-22 * std::fabs(b);
}

void ExpectTheSameBounds(const Kernel& kernel, const Policy& policy) {
  const Enclosure a = Draw(kernel.type, 1);
  const Enclosure b = Draw(kernel.type, 2);
  std::vector<const Enclosure*> operands = {&a, &b};
  operands.resize(kernel.arity);
  std::vector<Literal> centers = {a.center(), b.center()};
  centers.resize(kernel.arity);
  const Literal center = ApplyKernel(kernel, centers, {kCount});
  ASSERT_TRUE(PlainBounds::For(kernel, policy).has_value());
  const Enclosure quick = BoundElementwise(kernel, policy, operands, center);
  for (int64_t i = 0; i < kCount; ++i) {
    const Range got = quick.at(i).range;
    const Range wanted = BoundOne(kernel, policy, operands, center, i);
    ASSERT_TRUE(IsNear(got.lo, wanted.lo) && IsNear(got.hi, wanted.hi))
        << "element " << i << ": " << got.lo << " to " << got.hi << ", not "
        << wanted.lo << " to " << wanted.hi;
    ASSERT_EQ(got.may_nan, wanted.may_nan) << "element " << i;
  }
}

TEST(PlainBoundsTest, AreThoseOfOneElementAtATime) {
  for (const char* policy : {"ieee", "xla-cpu", "xla-gpu"}) {
    for (const Kernel& kernel : Kernels()) {
      SCOPED_TRACE(testing::Message()
                   << policy << " " << NameOf(kernel.opcode));
      ExpectTheSameBounds(kernel, *FindPolicy(policy).value());
    }
  }
}

}  // namespace
}  // namespace hlocheck
