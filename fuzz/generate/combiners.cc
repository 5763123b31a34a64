#include "fuzz/generate/combiners.h"

#include <limits>

#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"

namespace hlocheck {
namespace {

using enum Opcode;

Op IdentityOf(Builder& b, Opcode fold, ElementType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool has_infinity = IsFloat(type) && FormatOf(type).has_infinity();
  switch (fold) {
    case kMultiply:
      return Scalar(b, type, 1);
    case kMaximum:
      return has_infinity ? Scalar(b, type, -kInfinity) : MinFinite(b, type);
    case kMinimum:
      return has_infinity ? Scalar(b, type, kInfinity) : MaxFinite(b, type);
    case kAnd:
      return IntegerScalar(b, type, -1);
    default:
      return Zero(b, type);
  }
}

Opcode ChooseFold(Choices& choose, ElementType type) {
  if (type == ElementType::kPred) return choose.OneOf({kOr, kAnd, kXor});
  if (IsComplex(type)) return choose.OneOf({kAdd, kAdd, kMultiply});
  if (type ==
      ElementType::kF8E8M0FNU) {  // It has no 0 for a sum to start from.
    return choose.OneOf({kMaximum, kMinimum, kMultiply});
  }
  if (IsFloat(type)) {
    return choose.OneOf({kAdd, kAdd, kAdd, kMaximum, kMinimum, kMultiply});
  }
  return choose.OneOf(
      {kAdd, kAdd, kMaximum, kMinimum, kMultiply, kAnd, kOr, kXor});
}

}  // namespace

Ops WithCompanions(Scope& s, Op first, Kinds kinds, int64_t one_in) {
  Ops arrays = {first};
  while (arrays.size() < 3 && s.choose().OneIn(one_in)) {
    arrays.push_back(s.choose().OneIn(4) ? first
                                         : s.Of(s.Type(kinds), first.dims()));
  }
  return arrays;
}

std::vector<Opcode> ChooseFolds(Scope& s, const Ops& inputs) {
  std::vector<Opcode> folds;
  for (const Op input : inputs) {
    folds.push_back(ChooseFold(s.choose(), input.type()));
  }
  return folds;
}

Ops IdentitiesOf(std::span<const Opcode> folds, const Ops& inputs) {
  Ops identities;
  for (size_t i = 0; i < inputs.size(); ++i) {
    identities.push_back(
        IdentityOf(inputs[i].builder(), folds[i], inputs[i].type()));
  }
  return identities;
}

ComputationPtr CombinerOf(Scope& s, std::span<const Opcode> folds,
                          const Ops& inputs) {
  Builder b(s.builder(), "combine");
  Ops results;
  for (const Op input : inputs)
    results.push_back(b.Parameter(Shape(input.type())));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Op newer = b.Parameter(results[i].shape());
    Ops sides = {results[i], newer};
    if (folds[i] != kSubtract && s.choose().OneIn(6))
      std::swap(sides[0], sides[1]);
    results[i] = folds[i] == kCopy ? newer : Elementwise(folds[i], sides);
  }
  return b.BuildForParent(results.size() == 1 ? results[0] : Tuple(b, results));
}

}  // namespace hlocheck
