#include <utility>

#include "fuzz/generate/steps.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"

namespace hlocheck {
namespace {

using enum ElementType;

// What the libraries behind these ops take.
ElementType LibraryType(Scope& s) {
  const ElementType type = s.Type();
  return BitWidth(type) < 32 ? kF32 : type;
}

// Library routines promise nothing for infinities or extremes.
Op Tame(Scope& s, ElementType type, const Dims& dims) {
  return s.Fixed(
      RandomArray(Shape(type, dims), ValueStyle::kOrdinary, s.choose().Seed()));
}

// With a dominant diagonal, so that either triangle is well conditioned, and
// stands for a positive definite matrix.
Op Dominant(Scope& s, ElementType type, int64_t batch, int64_t size) {
  Literal a = RandomArray(Shape(type, {batch, size, size}),
                          ValueStyle::kOrdinary, s.choose().Seed());
  for (int64_t i = 0; i < batch * size; ++i)
    a.SetDouble(i * size + i % size, static_cast<double>(5 * size + i));
  return s.Fixed(std::move(a));
}

}  // namespace

Op DrawFft(Scope& s) {
  Choices& choose = s.choose();
  const ElementType real = ComponentType(LibraryType(s));
  const std::string kind = choose.OneOf({"FFT", "IFFT", "RFFT", "IRFFT"});
  Dims dims(choose.Between(1, 3));
  for (int64_t& size : dims) size = choose.OneOf({2, 1, 3, 4, 5, 6});
  if (choose.OneIn(4)) dims = {choose.OneOf({16, 17, 30, 64})};
  const Dims lengths(dims.end() - choose.Between(1, std::ssize(dims)),
                     dims.end());
  if (kind == "IRFFT") dims.back() = dims.back() / 2 + 1;
  Instruction op{.opcode = Opcode::kFft};
  op.attributes.Set(attr::kFftType, {kind}).Set(attr::kFftLength, lengths);
  const ElementType complex = real == kF32 ? kC64 : kC128;
  return s.builder().Add(std::move(op),
                         {Tame(s, kind == "RFFT" ? real : complex, dims)});
}

Op DrawLinearAlgebra(Scope& s) {
  Choices& choose = s.choose();
  const ElementType type = LibraryType(s);
  const int64_t batch = choose.Between(1, 2);
  const int64_t size = choose.OneOf({1, 2, 3, 4, 5, 9});
  const Op a = Dominant(s, type, batch, size);
  const bool lower = choose.OneIn(2);
  Instruction op{.opcode = s.opcode()};
  op.attributes.Set(attr::kLower, lower);
  if (op.opcode == Opcode::kCholesky) {
    // The other triangle of the result is open.
    const Op factor = s.builder().Add(std::move(op), {a});
    const Op row = Iota(s.builder(), a.shape().WithType(kS32), 1);
    const Op column = Iota(s.builder(), row.shape(), 2);
    const Op is_set =
        Compare(row, column, lower ? Direction::kGe : Direction::kLe);
    return Select(is_set, factor, FullLike(factor, 0));
  }
  const bool left = choose.OneIn(2);
  const int64_t count = choose.Between(1, 4);
  op.attributes.Set(attr::kLeftSide, left)
      .Set(attr::kUnitDiagonal, choose.OneIn(4) && size <= 4)
      .Set(attr::kTransposeA,
           {choose.OneOf({"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"})});
  return s.builder().Add(
      std::move(op),
      {a, Tame(s, type, {batch, left ? size : count, left ? count : size})});
}

Op DrawBatchNorm(Scope& s) {
  Choices& choose = s.choose();
  const ElementType type = ComponentType(LibraryType(s));
  Dims dims(choose.Between(2, 4));
  for (int64_t& size : dims) size = choose.Between(2, 4);
  const int64_t feature = choose.Below(std::ssize(dims));
  auto per_feature = [&] { return Tame(s, type, {dims[feature]}); };
  auto variance = [&] { return Elementwise(Opcode::kAbs, {per_feature()}); };
  Ops operands = {Tame(s, type, dims), per_feature(), per_feature()};
  if (s.opcode() == Opcode::kBatchNormInference)
    operands.insert(operands.end(), {per_feature(), variance()});
  if (s.opcode() == Opcode::kBatchNormGrad)
    operands.insert(operands.end(), {variance(), Tame(s, type, dims)});
  Instruction op{.opcode = s.opcode()};
  op.attributes.Set(attr::kEpsilon, choose.OneOf({0.5, 0.125}))
      .Set(attr::kFeatureIndex, feature);
  return s.builder().Add(std::move(op), operands);
}

Op DrawRandomBits(Scope& s) {
  const bool is_philox = s.choose().OneIn(2);
  const Op state = s.Fresh(kU64, {is_philox && s.choose().OneIn(2) ? 3 : 2});
  const ElementType type = s.choose().OneOf({kU32, kU32, kU64, kU16, kU8});
  Instruction op{
      .opcode = Opcode::kRngBitGenerator,
      .shape = Shape::Tuple({state.shape(), Shape(type, s.Sizes(0))})};
  op.attributes.Set(attr::kAlgorithm,
                    {is_philox ? "rng_philox" : "rng_three_fry"});
  return s.builder().Add(std::move(op), {state});
}

// The numbers are open, so the step gives what is known of them.
Op DrawRng(Scope& s) {
  Builder& b = s.builder();
  Instruction op{.opcode = s.opcode(), .shape = Shape(kU64, {2})};
  if (op.opcode == Opcode::kRngGetAndUpdateState) {
    op.attributes.Set(attr::kDelta, s.choose().Between(1, 100));
    const Op state = b.Add(std::move(op), {});
    return state & FullLike(state, 0);
  }
  const ElementType type = s.choose().OneOf({kF32, kS32, kBF16, kF64});
  op.shape = Shape(type, s.Sizes(0));
  op.attributes.Set(attr::kDistribution, {"rng_uniform"});
  const Op low = Scalar(b, type, s.choose().OneOf({0, 1, -3}));
  const Op numbers = b.Add(std::move(op), {low, Scalar(b, type, 4)});
  return Compare(numbers, low, Direction::kGe);
}

}  // namespace hlocheck
