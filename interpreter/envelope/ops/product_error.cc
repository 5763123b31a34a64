#include "interpreter/envelope/ops/product_error.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "hlo/io/text/annotation_text.h"
#include "interpreter/devices/tiling.h"

namespace hlocheck {
namespace {

using enum ElementType;

std::string_view PrecisionOf(const Instruction& op, size_t side) {
  const Keywords& precisions = op.Get(attr::kOperandPrecision);
  return side < precisions.size() ? std::string_view(precisions[side].word)
                                  : "default";
}

// The distance between neighbouring values of the type, as a share of them.
double Spacing(ElementType type) {
  return IsFloat(ComponentType(type)) ? 2 * FormatOf(type).UnitRoundoff()
                                      : std::ldexp(1.0, 1 - BitWidth(type));
}

bool IsF8(ElementType type) { return IsFloat(type) && BitWidth(type) <= 8; }

// What one operand brings to the error of a product: half of the policy's,
// unless the hardware's narrow format holds all of its bits.
double OperandError(const Computation& parent, const Instruction& op,
                    size_t side, const Policy& policy) {
  const std::string_view precision = PrecisionOf(op, side);
  const double error = precision == "highest" ? policy.highest_product_error
                       : precision == "high"  ? policy.high_product_error
                                              : policy.product_error;
  double spacing = Spacing(parent.operand(op, side).shape.type());
  double scaling = 0;
  if (op.opcode == Opcode::kScaledDot) {
    // Hardware that lacks the op multiplies by the scale first, in the wider of
    // the two types and in bf16 at least. A power of two loses nothing by that.
    const double scale = Spacing(parent.operand(op, side + 2).shape.type());
    if (scale < 1 && policy.product_error > 0) {
      spacing = std::min({spacing, scale, Spacing(kBF16)});
      scaling = spacing / 2;
    }
  }
  const bool fits = spacing >= std::max(policy.product_error, error) / 2;
  return scaling + (fits ? 0 : error / 2);
}

// Whether a sharding cuts the operand along what the op sums over. One that has
// none gets that of its own operand, if it is elementwise.
bool SumsOverTiles(const Computation& parent, const Instruction& op, int side) {
  constexpr int kMostSteps = 8;
  std::vector<const Instruction*> sources = {&parent.operand(op, side)};
  for (size_t i = 0; i < sources.size() && i < kMostSteps; ++i) {
    const Instruction& source = *sources[i];
    if (FindAnnotation(source.annotations, "sharding") == nullptr) {
      if (FamilyOf(source.opcode) != OpFamily::kElementwise) continue;
      for (const InstructionId id : source.operands)
        sources.push_back(&parent.at(id));
      continue;
    }
    const auto tilings = TilingsOfValue(parent, source);
    if (!tilings.ok() || tilings->empty()) continue;
    const Dims& counts = tilings->front().counts;
    const Dims summed = op.opcode == Opcode::kDot
                            ? op.Get(side == 0 ? attr::kLhsContractingDims
                                               : attr::kRhsContractingDims)
                            : DimsExcept(counts.size());
    if (std::ranges::any_of(summed, [&](int64_t d) {
          return d < std::ssize(counts) && counts[d] > 1;
        }))
      return true;
  }
  return false;
}

bool MayRoundToTf32(const Computation& parent, const Instruction& op,
                    const Policy& policy) {
  const bool is_dot = op.opcode == Opcode::kDot;
  if (policy.tf32_from_products == 0 || !IsFloat(op.shape.type()) ||
      (!is_dot && op.opcode != Opcode::kConvolution)) {
    return false;
  }
  for (const int side : {0, 1}) {
    if (parent.operand(op, side).shape.type() != kF32 ||
        PrecisionOf(op, side) == "highest") {
      return false;
    }
  }
  return TermsOfEachSum(op, parent.operand(op, 1).shape.dims()) *
             op.shape.element_count() >=
         policy.tf32_from_products;
}

// Ampere keeps 24 bits after the point of the largest exponent, so a term loses
// under one unit roundoff of f32, and the sum of a group under two. With the
// one that every addition has, one more covers that.
void AllowForTensorCores(ElementType lhs, ElementType rhs,
                         DotAlgorithm& algorithm) {
  std::optional<FloatFormat> format = algorithm.coarse_format
                                          ? algorithm.coarse_format
                                          : algorithm.operand_format;
  if (!format && lhs == rhs && (lhs == kF16 || lhs == kBF16))
    format = FormatOf(lhs);
  if (!format || format->precision() > kTf32Format.precision()) return;
  algorithm.truncation = FormatOf(kF32).UnitRoundoff();
  algorithm.least_operand = format->MinNormal();
}

DotAlgorithm OnOneDevice(const Computation& parent, const Instruction& op,
                         const Policy& policy) {
  DotAlgorithm algorithm = *DotAlgorithm::Of(op);
  const ElementType lhs = parent.operand(op, 0).shape.type();
  const ElementType rhs = parent.operand(op, 1).shape.type();
  if (!algorithm.accumulator) {
    const bool is_wide = ComponentType(op.shape.type()) == kF64 ||
                         ComponentType(lhs) == kF64 ||
                         ComponentType(rhs) == kF64;
    algorithm.accumulator = is_wide ? kF64 : kF32;
    if (is_wide) return algorithm;
    algorithm.relative_error = OperandError(parent, op, 0, policy) +
                               OperandError(parent, op, 1, policy);
    if ((IsF8(lhs) || IsF8(rhs)) && PrecisionOf(op, 0) == "default" &&
        PrecisionOf(op, 1) == "default") {
      algorithm.sum_error = policy.f8_sum_error;
    }
    if (MayRoundToTf32(parent, op, policy)) {
      algorithm.operand_format = FormatOf(kF32);
      algorithm.coarse_format = kTf32Format;
    }
  }
  if (policy.truncates_sums && IsFloat(op.shape.type()) &&
      op.shape.type() != kF64) {
    AllowForTensorCores(lhs, rhs, algorithm);
  }
  // Each part is a sum of real products, which may all err the same way.
  if (IsComplex(op.shape.type())) algorithm.relative_error *= 2;
  return algorithm;
}

}  // namespace

double TermsOfEachSum(const Instruction& op, const Dims& rhs) {
  if (op.opcode != Opcode::kConvolution)
    return Product(Pick(rhs, op.Get(attr::kRhsContractingDims)));
  const int64_t features = op.Get(attr::kDimLabels).kernel_output_feature;
  return Product(Pick(rhs, DimsExcept(rhs.size(), {{features}})));
}

DotAlgorithm LoosestAlgorithm(const Computation& parent, const Instruction& op,
                              const Policy& policy) {
  DotAlgorithm algorithm = OnOneDevice(parent, op, policy);
  // A partitioner has each device round its part of a sum to the result's type,
  // and adds the parts in that.
  const ElementType result = ComponentType(op.shape.type());
  if (IsFloat(result) && BitWidth(result) < BitWidth(*algorithm.accumulator) &&
      (SumsOverTiles(parent, op, 0) || SumsOverTiles(parent, op, 1) ||
       (policy.sums_in_result_type && !DotAlgorithm::Of(op)->accumulator))) {
    algorithm.accumulator = result;
  }
  return algorithm;
}

double OperandRounding(const Computation& computation, const Instruction& op,
                       const DotAlgorithm& algorithm) {
  const std::optional<FloatFormat>& format = algorithm.coarse_format
                                                 ? algorithm.coarse_format
                                                 : algorithm.operand_format;
  double error = 0;
  for (const int side : {0, 1}) {
    const ElementType type = computation.operand(op, side).shape.type();
    if (format && (!IsFloat(ComponentType(type)) ||
                   FormatOf(type).precision() > format->precision()))
      error += (algorithm.coarse_format ? 2 : 1) * format->UnitRoundoff();
  }
  return error;
}

double OperandUnderflow(const DotAlgorithm& algorithm, const Literal& lhs,
                        const Literal& rhs) {
  if (!algorithm.operand_format && algorithm.truncation == 0) return 0;
  auto largest = [](const Literal& squares) {
    double most = 0;
    for (int64_t i = 0; i < squares.element_count(); ++i) {
      if (std::isfinite(squares.GetDouble(i)))
        most = std::max(most, squares.GetDouble(i));
    }
    return std::sqrt(most);
  };
  const double a = largest(lhs);
  const double b = largest(rhs);
  const double rounding =
      algorithm.operand_format ? algorithm.operand_format->MinPositive() : 0;
  return (rounding + algorithm.slice_floor +
          algorithm.truncation * algorithm.least_operand) *
             (a + b) +
         2 * algorithm.scaled_slice_floor * a * b;
}

}  // namespace hlocheck
