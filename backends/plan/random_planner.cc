// Random numbers, from the bits that the library's generators give.

#include <numbers>

#include "absl/strings/str_cat.h"
#include "backends/plan/op_planner.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using ElementType::kF64;
using ElementType::kU64;
using enum Opcode;

ElementType UnsignedOf(int bits) {
  for (const ElementTypeInfo& info : ArrayElementTypes()) {
    if (info.kind == TypeKind::kUnsigned && info.bits >= bits) return info.type;
  }
  return kU64;
}

PlannedArray Advance(StepWriter& steps, int64_t count) {
  return steps.CallLibrary(
      Routine::kAdvanceRng, {},
      {steps.Constant(Literal::FromIntegers(kU64, {}, {count}))},
      {Shape(kU64)})[0];
}

absl::StatusOr<PlannedArrays> GenerateBits(StepWriter& steps,
                                           const Instruction& op,
                                           const PlannedArray& state) {
  const Shape shape = op.shape.Leaves().back();
  const ElementType type = shape.type();
  const ElementType bits = UnsignedOf(BitWidth(type));
  if (state.type() != kU64 || state.shape.rank() != 1 || state.dims()[0] < 2 ||
      !(IsInteger(type) || IsFloat(type)) || BitWidth(bits) != BitWidth(type)) {
    return absl::UnimplementedError(absl::StrCat("rng-bit-generator from ",
                                                 state.shape.ToString(), " to ",
                                                 op.shape.ToString()));
  }
  PlannedArrays results = steps.CallLibrary(
      op.Get(attr::kAlgorithm).word == "rng_three_fry" ? Routine::kThreeFry
                                                       : Routine::kPhilox,
      {}, {state}, {state.shape, shape.WithType(bits)});
  results[1].shape = shape;
  if (!op.shape.is_tuple()) results.erase(results.begin());
  return results;
}

// `bits` has two random words for each element, along its first dimension.
Op Draw(const Instruction& op, Op first, Op second, Op bits) {
  Builder& b = bits.builder();
  const ElementType type = op.shape.type();
  auto word = [&](int64_t i) {
    return Reshape(Slice(bits, {{i, i + 1}, {0, bits.dims()[1]}}),
                   op.shape.dims());
  };
  if (!IsFloat(type)) {
    const Op low = Convert(first, kU64);
    const Op span = Max(Convert(second, kU64) - low, One(b, kU64));
    return Convert(low + word(0) % span, type);
  }
  auto uniform = [&](int64_t i) {
    const Op top =
        Elementwise(kShiftRightLogical, {word(i), IntegerScalar(b, kU64, 11)});
    return Convert(top, kF64) * Scalar(b, kF64, 0x1p-53);
  };
  const Op u = uniform(0);
  const Op rest = One(b, kF64) - u;
  const Op x = Convert(first, kF64);
  const Op y = Convert(second, kF64);
  if (op.Get(attr::kDistribution).word == "rng_normal") {
    const Op radius =
        Elementwise(kSqrt, {Scalar(b, kF64, -2) * Elementwise(kLog, {rest})});
    const Op angle = Scalar(b, kF64, 2 * std::numbers::pi) * uniform(1);
    return x + y * radius * Elementwise(kCos, {angle});
  }
  // The upper end is excluded, even after rounding.
  const Op value = Convert(Convert(x * rest + y * u, type), kF64);
  return Select(
      Compare(value, y, Direction::kLt) & Compare(value, x, Direction::kGe),
      value, x);
}

}  // namespace

absl::StatusOr<PlannedArrays> PlanRandom(StepWriter& steps,
                                         const Instruction& op,
                                         PlannedArrays operands,
                                         int64_t partitions) {
  if (op.opcode == kRngBitGenerator)
    return GenerateBits(steps, op, operands[0]);
  const int64_t count = op.shape.element_count();
  if (op.opcode == kRngGetAndUpdateState) {
    return steps.Expand(
        {Advance(steps, op.Get(attr::kDelta))},
        [&](Builder& b, const Ops& in) -> Ops {
          constexpr int64_t kFirstStateOfXla = 0x7012395;
          const Op low = in[0] + IntegerScalar(b, kU64, kFirstStateOfXla);
          return {
              Reshape(Pad(Reshape(low, {1}), Zero(b, kU64), {{0, count - 1}}),
                      op.shape.dims())};
        });
  }
  // The key is the replica, so that a replicated value stays one value.
  ASSIGN_OR_RETURN(
      const PlannedArrays state,
      steps.Expand(
          {steps.DeviceId(), Advance(steps, count)},
          [&](Builder& b, const Ops& in) -> Ops {
            const Op key =
                Convert(in[0], kU64) / IntegerScalar(b, kU64, partitions);
            return {Concatenate({Reshape(key, {1}), Reshape(in[1], {1})}, 0)};
          }));
  operands.push_back(
      steps.CallLibrary(Routine::kPhilox, {}, state,
                        {state[0].shape, Shape(kU64, {2, count})})[1]);
  return steps.Expand(std::move(operands), [&](Builder&, const Ops& in) -> Ops {
    return {Draw(op, in[0], in[1], in[2])};
  });
}

}  // namespace hlocheck
