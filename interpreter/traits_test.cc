// What the op table says of each op, against what the reference computes.

#include <gtest/gtest.h>

#include <vector>

#include "hlo/builder/ops.h"
#include "hlo/opcode.h"
#include "interpreter/arithmetic/functions.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

Literal Apply(Opcode opcode, const std::vector<Literal>& operands) {
  Builder b("one_op");
  Ops parameters;
  for (const Literal& x : operands)
    parameters.push_back(b.Parameter(x.shape()));
  const Module module{.entry =
                          b.Build(Elementwise(opcode, parameters)).value()};
  return Evaluate({module, operands}).value();
}

// With `stride` at 1, 6 and 36, three of these hold every triple of six values.
Literal Column(int stride) {
  constexpr int64_t kValues[] = {0, 1, -1, 6, 127, -128};
  std::vector<int64_t> values(216);
  for (int i = 0; i < 216; ++i) values[i] = kValues[i / stride % 6];
  return Literal::FromIntegers(ElementType::kS8, {216}, values);
}

TEST(TraitsTest, TheApproximateOpsAreTheReferencesFunctions) {
  for (const OpInfo& op : AllOps()) {
    EXPECT_EQ(HasTrait(op.opcode, trait::kApproximate),
              IsRealFunction(op.opcode))
        << op.name;
  }
}

TEST(TraitsTest, AReorderableOpIsAssociativeAndCommutative) {
  const Literal x = Column(1);
  const Literal y = Column(6);
  const Literal z = Column(36);
  for (const OpInfo& op : AllOps()) {
    if (!HasTrait(op.opcode, trait::kReorderable)) continue;
    SCOPED_TRACE(op.name);
    auto f = [&](const Literal& a, const Literal& b) {
      return Apply(op.opcode, {a, b});
    };
    EXPECT_EQ(f(x, y), f(y, x));
    EXPECT_EQ(f(f(x, y), z), f(x, f(y, z)));
    EXPECT_EQ(f(x, x) == x, HasTrait(op.opcode, trait::kIdempotent));
  }
}

}  // namespace
}  // namespace hlocheck
