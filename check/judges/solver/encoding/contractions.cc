// dot and convolution: which products meet in one result.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "check/judges/solver/encoding/members.h"
#include "check/judges/solver/terms/folds.h"
#include "interpreter/contraction.h"
#include "interpreter/envelope/ops/product_error.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;

// `member.index` is in the left operand.
struct Pairing {
  Member member;
  Index in_rhs;
};

std::vector<Pairing> DotPairings(const OpToEncode& in, const Index& result) {
  const Dims batch[] = {in.op.Get(attr::kLhsBatchDims),
                        in.op.Get(attr::kRhsBatchDims)};
  const Dims contracting[] = {in.op.Get(attr::kLhsContractingDims),
                              in.op.Get(attr::kRhsContractingDims)};
  Index sides[2];
  size_t next = batch[0].size();
  for (int side = 0; side < 2; ++side) {
    const int64_t rank = in.operands[side].shape().rank();
    sides[side].resize(rank);
    for (size_t i = 0; i < batch[side].size(); ++i)
      sides[side][batch[side][i]] = result[i];
    for (const int64_t d :
         DimsExcept(rank, Joined(batch[side], contracting[side])))
      sides[side][d] = result[next++];
  }
  std::vector<Pairing> pairings;
  ForEachIndex(
      in.terms, Pick(in.operands[0].dims(), contracting[0]),
      in.members == Members::kAsSeries, [&](const Index& at) {
        for (size_t i = 0; i < at.size(); ++i)
          sides[0][contracting[0][i]] = sides[1][contracting[1][i]] = at[i];
        pairings.push_back({{in.terms.Bool(true), sides[0], at}, sides[1]});
      });
  return pairings;
}

std::vector<Pairing> ConvolutionPairings(const OpToEncode& in,
                                         const Index& result) {
  const ConvolutionDims& d = in.op.Get(attr::kDimLabels);
  const Window& window = in.op.Get(attr::kWindow);
  const Dims& input_dims = in.operands[0].dims();
  const Dims& kernel_dims = in.operands[1].dims();
  const int64_t feature_groups = in.op.Get(attr::kFeatureGroupCount);
  const int64_t groups = feature_groups * in.op.Get(attr::kBatchGroupCount);
  const int64_t depth = kernel_dims[d.kernel_input_feature];
  const Term feature = result[d.output_feature];
  const Term group =
      groups == 1
          ? in.terms.Index(0)
          : Quotient(feature, in.op.shape.dim(d.output_feature) / groups);
  // A group has its own input features, or its own part of the batch.
  const int64_t features_per_group = feature_groups > 1 ? depth : 0;
  const int64_t batch_per_group =
      feature_groups > 1 ? 0 : in.op.shape.dim(d.output_batch);

  Index input(input_dims.size());
  Index kernel(kernel_dims.size());
  input[d.input_batch] = group * batch_per_group + result[d.output_batch];
  kernel[d.kernel_output_feature] = feature;
  std::vector<Pairing> pairings;
  auto add = [&](const Index& at) {
    Term exists = in.terms.Bool(true);
    for (size_t s = 0; s < window.size(); ++s) {
      const Place place = PlaceOfTap(window[s], input_dims[d.input_spatial[s]],
                                     result[d.output_spatial[s]], at[s]);
      exists = And(exists, place.exists);
      if (IsFalse(exists)) return;
      input[d.input_spatial[s]] = place.index;
      kernel[d.kernel_spatial[s]] =
          window[s].reversed ? at[s] * -1 + (window[s].size - 1) : at[s];
    }
    input[d.input_feature] = group * features_per_group + at.back();
    kernel[d.kernel_input_feature] = at.back();
    pairings.push_back({{exists, input, at}, kernel});
  };
  ForEachIndex(in.terms, Joined(Pick(kernel_dims, d.kernel_spatial), {depth}),
               in.members == Members::kAsSeries, add);
  return pairings;
}

// What may be lost beside the roundings of the accumulator. Empty if nothing.
std::string Inexactness(const OpToEncode& in, const DotAlgorithm& algorithm) {
  const std::string& word = in.op.Get(attr::kAlgorithm).word;
  std::string text = word == "unset" ? "" : word;
  if (in.policy.exact) return text;
  if (algorithm.relative_error != 0 || algorithm.sum_error != 0) {
    absl::StrAppendFormat(&text, " %a %a", algorithm.relative_error,
                          algorithm.sum_error);
  }
  // Padding may be multiplied as zero, and so make NaN of an infinite weight.
  for (const WindowDim& w : in.op.Get(attr::kWindow)) {
    if (w.pad_low > 0 || w.pad_high > 0 || w.base_dilation > 1)
      return text + " padded";
  }
  return text;
}

Term Rounded(Term x, const std::optional<FloatFormat>& format) {
  if (!format) return x;
  return x.terms().Make(
      {.kind = Kind::kRounded,
       .type = ElementType::kF64,
       .numbers = {format->exponent_bits, format->mantissa_bits},
       .operands = {AsAddend(x)}});
}

// The real products that one part of a * b is the sum of.
TermList Products(Term a, Term b, int part,
                  const std::optional<FloatFormat>& format) {
  auto product = [&](Term x, Term y) {
    return ExactProduct(Rounded(x, format), Rounded(y, format));
  };
  if (!IsComplex(a.type())) return {product(a, b)};
  if (part == 1) return {product(a[0], b[1]), product(a[1], b[0])};
  return {product(a[0], b[0]), product(a[1], Apply(kNegate, {b[1]}))};
}

}  // namespace

std::optional<Value> EncodeContraction(const OpToEncode& in) {
  const bool is_dot = in.op.opcode == kDot;
  if ((!is_dot && in.op.opcode != kConvolution) || in.operands.size() != 2 ||
      !DotAlgorithm::Of(in.op))
    return std::nullopt;
  const ElementType type = in.op.shape.type();
  const bool is_float = IsFloat(ComponentType(type));
  Folding folding{kAdd, ComponentType(type)};
  const DotAlgorithm algorithm =
      LoosestAlgorithm(in.computation, in.op, in.policy);
  if (is_float) {
    folding.accumulator = *algorithm.accumulator;
    folding.inexactness = in.terms.TagOf(Inexactness(in, algorithm));
  }
  std::vector<Array> factors;
  for (const Array& x : in.operands)
    factors.push_back(x.As(is_float ? FactorType(x.type(), type) : type));
  auto elements = [=](const Index& index) {
    const std::vector<Pairing> pairings =
        (is_dot ? DotPairings : ConvolutionPairings)(in, index);
    return FromParts(type, [&](int part) {
      // The reference starts from +0, even in a type that lacks it.
      TermList members = {Zero(in.terms, is_float ? ElementType::kF64 : type)};
      for (const auto& [member, in_rhs] : pairings) {
        const Term a = factors[0].At(member.index);
        const Term b = factors[1].At(in_rhs);
        for (const Term product :
             is_float ? Products(a, b, part, algorithm.operand_format)
                      : TermList{Apply(kMultiply, {a, b})})
          members.push_back(AsMember(member, product));
      }
      return Fold(folding, std::move(members), in.terms);
    });
  };
  return Value{Array(in.terms, in.op.shape, factors, std::move(elements))};
}

}  // namespace hlocheck::solver
