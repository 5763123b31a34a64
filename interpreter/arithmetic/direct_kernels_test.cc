#include "interpreter/arithmetic/direct_kernels.h"

#include <gtest/gtest.h>

#include <random>

#include "hlo/literal.h"
#include "interpreter/arithmetic/kernel.h"
#include "interpreter/arithmetic/lanes.h"

namespace hlocheck {
namespace {

using enum ElementType;

// One vector of the widest kind and a tail: few enough that most runs of
// random bits hold no NaN.
constexpr int64_t kCount = 19;
constexpr int kRuns = 4000;

// Any bits, or a value below 128 with few or all of its digits.
Literal Draw(ElementType type, std::mt19937_64& random) {
  Literal x(type, {kCount});
  const uint64_t style = random() % 3;
  for (int64_t i = 0; i < kCount; ++i) {
    const double value = std::uniform_real_distribution(-128.0, 128.0)(random);
    if (style == 0) {
      x.SetBits(i, random() >> (64 - BitWidth(type)));
    } else {
      x.SetDouble(i, std::ldexp(style == 1 ? value : std::round(4 * value),
                                -static_cast<int>(random() % 12)));
    }
  }
  return x;
}

void ExpectTheKernelsBits(const Kernel& kernel, ElementType type) {
  const DirectLoop loop =
      FindDirectLoop(kernel.opcode, type, kernel.result_type);
  if (loop == nullptr) return;
  SCOPED_TRACE(::testing::Message()
               << NameOf(kernel.opcode) << " " << NameOf(type) << " to "
               << NameOf(kernel.result_type));
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  int accepted = 0;
  for (int run = 0; run < kRuns; ++run) {
    Literal a = Draw(type, random);
    const Literal b = Draw(type, random);
    for (int64_t i = 0; run % 2 == 0 && i < kCount; ++i)
      a.SetDouble(i, std::fabs(a.GetDouble(i)) / 2);  // For roots and exp.
    Literal got(kernel.result_type, {kCount});
    if (!loop(a.data(), b.data(), got.mutable_data(), kCount)) continue;
    ++accepted;
    Lane lanes[3][kCount];
    LoadLanes(a, 0, kCount, lanes[0]);
    LoadLanes(b, 0, kCount, lanes[1]);
    const Lane* const operands[] = {lanes[0], lanes[1]};
    kernel.Run(operands, lanes[2], kCount);
    Literal want(kernel.result_type, {kCount});
    StoreLanes(lanes[2], 0, kCount, want);
    ASSERT_EQ(got, want) << "run " << run;
  }
  EXPECT_GT(accepted, kRuns / 10);
}

TEST(DirectKernelsTest, ALoopThatAcceptsGivesTheKernelsBits) {
  ASSERT_NE(FindDirectLoop(Opcode::kExp, kF32, kF32), nullptr);
  for (const ElementType type : {kBF16, kF32, kF64}) {
    for (const ElementType to : {kBF16, kF32, kF64})
      ExpectTheKernelsBits(Kernel::Convert(type, to), type);
    for (const OpInfo& op : AllOps()) {
      if (op.opcode != Opcode::kConvert &&
          FindDirectLoop(op.opcode, type, type) != nullptr)
        ExpectTheKernelsBits(Kernel::For(op.opcode, type).value(), type);
    }
  }
}

}  // namespace
}  // namespace hlocheck
