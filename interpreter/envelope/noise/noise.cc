#include "interpreter/envelope/noise/noise.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <type_traits>
#include <utility>

#include "hlo/status_macros.h"
#include "interpreter/arithmetic/vectorized.h"
#include "interpreter/calls/linear_algebra_calls.h"
#include "interpreter/contraction.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/elements/function_error.h"
#include "interpreter/envelope/elements/plain_bounds.h"
#include "interpreter/envelope/linear_algebra/open_factors.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/noise/fold_noise.h"
#include "interpreter/envelope/ops/fold_bounds.h"
#include "interpreter/envelope/ops/product_error.h"
#include "interpreter/evaluator.h"
#include "interpreter/packed_factors.h"
#include "interpreter/reduction.h"

namespace hlocheck {
namespace {

using enum Opcode;

// In unit roundoffs: enough to reach a neighbour about every other time.
constexpr double kOneRounding = 1.5;
// Before a rounding, this tips about one value in ten the other way, and adds
// next to nothing to its error.
constexpr double kDither = 0.25;
// For an op that is a whole algorithm, on its operands and on its results.
constexpr double kAlgorithm = 4;

bool IsInexact(ElementType type) { return IsFloat(ComponentType(type)); }

bool IsHalf(ElementType type) {
  return type == ElementType::kBF16 || type == ElementType::kF16;
}

// From -1 to 1.
double Uniform(uint64_t key) {
  key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
  key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9;
  return static_cast<double>(static_cast<int32_t>(key >> 32)) * 0x1p-31;
}

// Rounding errors add like a random walk over the partial sums, and equal terms
// add a bias.
double SumError(double roundoff, double count, double squares, double sum) {
  return roundoff *
         (0.75 * std::sqrt(count / 2 * squares + count / 3 * sum * sum) +
          count / 16 * sum);
}

Literal Squared(const Literal& x, ElementType type) {
  Literal size = x;
  if (IsComplex(x.type())) {
    size = ApplyKernel(
        *Kernel::For({.opcode = kAbs, .shape = Shape(ComponentType(x.type()))},
                     {{x.type()}}),
        {&size, 1}, x.dims());
  }
  size = ConvertTo(type, size);
  Literal factors[] = {size, size};
  return ApplyKernel(*Kernel::For(kMultiply, type), factors, x.dims());
}

void Flush(Literal& x) {
  if (!IsInexact(x.type()) || FormatOf(x.type()).exponent_bits < 8) return;
  if (!IsComplex(x.type()) && HasOnlyPlainValues(x)) return;
  const double smallest = FormatOf(x.type()).MinNormal();
  Lane lanes[2 * kBlock];
  for (int64_t first = 0; first < x.element_count(); first += kBlock) {
    const int64_t n = std::min(kBlock, x.element_count() - first);
    LoadLanes(x, first, n, lanes);
    bool changed = false;
    for (Lane& part : std::span(lanes, n * LanesPer(x.type()))) {
      if (part.real() == 0 || !(std::fabs(part.real()) < smallest)) continue;
      part = Lane::Of(part.real() * 0);
      changed = true;
    }
    if (changed) StoreLanes(lanes, first, n, x);
  }
}

// The sign of a NaN that arithmetic gives is open, and a total order or a
// bitcast can show it.
void NegateNans(const Instruction& op, Literal& x) {
  const bool keeps_bits = op.opcode == kAbs || op.opcode == kNegate ||
                          op.opcode == kSelect || op.opcode == kReal ||
                          op.opcode == kImag || op.opcode == kBitcastConvert;
  if (keeps_bits || !x.is_array() || !IsFloat(x.type()) ||
      HasOnlyPlainValues(x))
    return;
  Lane lanes[kBlock];
  for (int64_t first = 0; first < x.element_count(); first += kBlock) {
    const int64_t n = std::min(kBlock, x.element_count() - first);
    LoadLanes(x, first, n, lanes);
    for (Lane& lane : std::span(lanes, n)) {
      if (std::isnan(lane.real())) lane.bits ^= uint64_t{1} << 63;
    }
    StoreLanes(lanes, first, n, x);
  }
}

class Noise {
 public:
  Noise(const Policy& policy, uint64_t seed, Shaking shaking,
        Evaluator& evaluator)
      : policy_(policy),
        shaking_(shaking),
        seed_(seed),
        salt_(seed * 0xd1342543de82ef95),
        evaluator_(evaluator),
        flushes_(policy.flushes_subnormals && seed % 2 == 1) {}

  absl::StatusOr<Literal> Apply(const Computation& computation,
                                const Instruction& op,
                                std::span<Literal> operands) {
    if (shaking_ == Shaking::kAsLittleAsRounding &&
        OnlyRoundsToHalf(computation, op))
      return Dithered(computation, op, operands);
    const OpFamily family = FamilyOf(op.opcode);
    const bool is_algorithm =
        family == OpFamily::kNumeric ||
        (family == OpFamily::kCustom &&
         LinearAlgebraTargets().contains(op.Get(attr::kCustomCallTarget)));
    const bool hides_its_sums =
        is_algorithm || op.opcode == kMap ||
        (family == OpFamily::kCollective && !op.called.empty());
    const bool computes = hides_its_sums || family == OpFamily::kElementwise ||
                          family == OpFamily::kContraction ||
                          family == OpFamily::kReduction;
    for (size_t i = 0; i < operands.size() && computes; ++i) {
      if (flushes_) Flush(operands[i]);
      if (hides_its_sums) Shake(operands[i], kAlgorithm);
      // A product may be fused into one of its users and not into another.
      if (policy_.contracts && (op.opcode == kAdd || op.opcode == kSubtract) &&
          computation.operand(op, i).opcode == kMultiply) {
        Noise(policy_, salt_ + op.operands[i] + 1, shaking_, evaluator_)
            .Shake(operands[i], kOneRounding);
      }
    }
    const bool sums =
        family == OpFamily::kContraction || family == OpFamily::kReduction;
    const std::vector<Literal> terms =
        sums ? std::vector(operands.begin(), operands.end())
             : std::vector<Literal>();
    std::optional<Literal> reordered;
    if (family == OpFamily::kReduction)
      reordered = FoldInAnotherOrder(evaluator_, computation, op, operands,
                                     policy_, seed_);
    ASSIGN_OR_RETURN(
        Literal result,
        reordered ? *reordered : evaluator_.Apply(computation, op, operands));
    if (family == OpFamily::kElementwise ||
        GammaFunctionOf(op.Get(attr::kCustomCallTarget)))
      ShakeElementwise(computation, op, result);
    if (family == OpFamily::kContraction)
      ShakeContraction(computation, op, terms, result);
    if (family == OpFamily::kReduction) ShakeReduction(op, terms, result);
    if (is_algorithm) ShakeByNorm(result);
    if (flushes_ && computes) Flush(result);
    if (seed_ % 2 == 0 && computes) NegateNans(op, result);
    return result;
  }

 private:
  // Whether that rounding hides all else that the op loses, but where terms
  // cancel.
  bool OnlyRoundsToHalf(const Computation& computation,
                        const Instruction& op) const {
    if (!IsHalf(op.shape.type())) return false;
    if (op.opcode == kDot || op.opcode == kConvolution) {
      const DotAlgorithm it = LoosestAlgorithm(computation, op, policy_);
      return IsHalf(computation.operand(op, 0).shape.type()) &&
             it.accumulator == ElementType::kF32 && !it.operand_format;
    }
    return op.opcode == kAdd || op.opcode == kSubtract ||
           op.opcode == kMultiply || op.opcode == kConvert ||
           op.opcode == kDivide || op.opcode == kSqrt ||
           HasTrait(op.opcode, trait::kApproximate);
  }

  absl::StatusOr<Literal> Dithered(const Computation& computation,
                                   const Instruction& op,
                                   std::span<Literal> operands) const {
    Instruction wide = op;
    wide.shape = op.shape.WithType(ElementType::kF32);
    if (FamilyOf(op.opcode) == OpFamily::kElementwise) {
      for (Literal& x : operands) x = ConvertTo(ElementType::kF32, x);
    }
    ASSIGN_OR_RETURN(Literal result,
                     evaluator_.Apply(computation, wide, operands));
    Shake(result, kDither * FormatOf(op.shape.type()).UnitRoundoff() /
                      FormatOf(ElementType::kF32).UnitRoundoff());
    return ConvertTo(op.shape.type(), std::move(result));
  }

  // Moves element i by up to `units` roundoffs of itself, plus spread(i, its
  // size).
  template <typename Spread>
  void Shake(Literal& x, double units, Spread spread) const {
    if (!x.is_array() || !IsInexact(x.type())) return;
    const FloatFormat& format = FormatOf(x.type());
    const double relative = units * format.UnitRoundoff();

    Lane lanes[2 * kBlock];
    for (int64_t first = 0; first < x.element_count(); first += kBlock) {
      const int64_t n = std::min(kBlock, x.element_count() - first);
      LoadLanes(x, first, n, lanes);
      auto shake = [=, parts = &lanes[0], salt = salt_](auto count) {
        for (int64_t i = 0; i < n; ++i) {
          const double size =
              std::max(std::fabs(parts[i * count].real()),
                       std::fabs(parts[i * count + count - 1].real()));
          const double reach = relative * size + spread(first + i, size);
          for (int j = 0; j < count; ++j) {
            Lane& part = parts[i * count + j];
            const double moved =
                part.real() + reach * Uniform(part.bits + salt);
            part.bits = size <= DBL_MAX && reach != 0 ? Lane::Of(moved).bits
                                                      : part.bits;
          }
        }
      };
      IsComplex(x.type())
          ? shake(2)
          : Vectorized([=] { shake(std::integral_constant<int, 1>()); });
      NarrowLanes(x.type(), lanes, n);
      StoreLanes(lanes, first, n, x);
    }
  }

  void Shake(Literal& x, double units) const {
    Shake(x, units, [](int64_t, double) { return 0.0; });
  }

  void ShakeElementwise(const Computation& computation, const Instruction& op,
                        Literal& result) const {
    if (!IsInexact(result.type())) return;
    const ElementType from = computation.operand(op, 0).shape.type();
    auto error = [&] {
      return FunctionError::Of(policy_, NameOf(op.opcode),
                               ComponentType(result.type()),
                               *ResultAccuracy::Of(op));
    };
    if (HasTrait(op.opcode, trait::kApproximate) || op.opcode == kCustomCall ||
        (IsComplex(from) && op.opcode == kAbs)) {
      Shake(result, kOneRounding, [error = error()](int64_t, double size) {
        return static_cast<double>(error.At(size)) / 4;
      });
    } else if (op.opcode == kDivide || op.opcode == kSqrt) {
      Shake(result, 2 * kOneRounding, [error = error()](int64_t, double size) {
        return static_cast<double>(error.At(size));
      });
    } else if (op.opcode == kAdd || op.opcode == kSubtract ||
               op.opcode == kMultiply || op.opcode == kFma ||
               (op.opcode == kConvert && IsFloat(from) &&
                BitWidth(from) > BitWidth(result.type()))) {
      Shake(result, kOneRounding);
    }
  }

  void ShakeContraction(const Computation& computation, const Instruction& op,
                        std::vector<Literal> terms, Literal& result) const {
    if (!IsInexact(result.type()) || result.element_count() == 0) return;
    const DotAlgorithm algorithm = LoosestAlgorithm(computation, op, policy_);
    const ElementType type = ComponentType(result.type()) == ElementType::kF64
                                 ? ElementType::kF64
                                 : ElementType::kF32;
    Instruction of_squares = op;
    if (op.opcode == kScaledDot || op.opcode == kDotGeneral) {
      terms = {PlainFactor(op, terms, 0), PlainFactor(op, terms, 1)};
      of_squares.opcode = kDot;
      of_squares.attributes.Set(attr::kBlockScaling, {})
          .Set(attr::kSparsity, {});
    }
    const double count = TermsOfEachSum(op, terms[1].dims());
    for (size_t i = 0; i < 2; ++i) terms[i] = Squared(terms[i], type);
    of_squares.shape = Shape(type, result.dims());
    // A square may be out of the range of the algorithm's operands.
    of_squares.attributes.Set(attr::kAlgorithm, {});
    const Literal squares =
        ConvertTo(ElementType::kF64, Contract(of_squares, terms, 1));
    const auto* square = reinterpret_cast<const double*>(squares.data());
    const double roundoff = FormatOf(*algorithm.accumulator).UnitRoundoff() +
                            algorithm.sum_error + algorithm.truncation;
    const double product_error =
        algorithm.relative_error + OperandRounding(computation, op, algorithm);
    const double underflow =
        std::sqrt(count) * OperandUnderflow(algorithm, terms[0], terms[1]);
    Shake(result, kOneRounding, [=](int64_t i, double sum) {
      return underflow + SumError(roundoff, count, square[i], sum) +
             product_error * std::sqrt(square[i]);
    });
  }

  void ShakeReduction(const Instruction& op, const std::vector<Literal>& terms,
                      Literal& result) const {
    const ScalarFunction& function = evaluator_.Prepared(*op.called.back());
    const std::optional<ScalarProgram>& combiner = function.program();
    const ReductionOperands where(op);
    const std::vector<bool> rounds =
        FindRoundedResults(combiner ? &*combiner : nullptr, where.count);
    for (int k = 0; k < where.count; ++k) {
      Literal& array =
          result.is_tuple() ? result.mutable_elements()[k] : result;
      const std::optional<Opcode> fold =
          combiner ? combiner->CombiningOp(k) : std::nullopt;
      if (!IsInexact(array.type()) || !rounds[k] ||
          array.dims() != op.shape.Leaves()[k].dims()) {
        continue;
      }
      const Literal squared =
          Squared(terms[where.first_input + k], ElementType::kF64);
      const auto* square = reinterpret_cast<const double*>(squared.data());
      std::vector<std::pair<double, double>> counts_and_squares(
          array.element_count());
      double squares = 0;
      GroupsOf(op, terms, &evaluator_.Prepared(*op.called.front()))(
          [&](const Group& group) {
            squares = group.added < 0 ? 0 : squares + square[group.added];
            for (int64_t i = 0; group.added < 0 && i < group.count; ++i)
              squares += square[group.member(i)];
            counts_and_squares[group.result] = {group.count,
                                                fold == kAdd ? squares : 0};
          });
      Shake(array, kOneRounding, [&](int64_t i, double sum) {
        return SumError(FormatOf(function.parameter_type(k)).UnitRoundoff(),
                        counts_and_squares[i].first,
                        counts_and_squares[i].second, sum);
      });
    }
  }

  void ShakeByNorm(Literal& x) const {
    for (Literal& element : x.mutable_elements()) ShakeByNorm(element);
    if (!x.is_array() || !IsInexact(x.type())) return;
    double squares = 0;
    for (int64_t i = 0; i < x.element_count(); ++i) {
      const double square = std::norm(x.GetComplex(i));
      if (std::isfinite(square)) squares += square;
    }
    const double spread =
        kAlgorithm * FormatOf(x.type()).UnitRoundoff() *
        std::sqrt(squares / static_cast<double>(x.element_count()));
    Shake(x, kAlgorithm, [&](int64_t, double) { return spread; });
  }

  const Policy& policy_;
  Shaking shaking_;
  uint64_t seed_;
  uint64_t salt_;
  Evaluator& evaluator_;
  bool flushes_;
};

}  // namespace

absl::StatusOr<Literal> EvaluateWithNoise(const Program& program,
                                          const Policy& policy, uint64_t seed,
                                          const Factors& factors,
                                          const EvaluationLimits& limits,
                                          Shaking shaking) {
  return EvaluateIntercepted(program, limits, [&](Evaluator& evaluator) {
    return [=, models = factors.models,
            noise = Noise(policy, seed, shaking, evaluator)](
               const Computation& computation, const Instruction& op,
               std::span<Literal> operands) mutable {
      absl::StatusOr<Literal> value = noise.Apply(computation, op, operands);
      if (!value.ok() || !IsFactorization(op)) return value;
      if (factors.are_random) ChooseOtherFactors(op, seed, *value);
      if (!models.empty())
        AlignPhases(op, std::exchange(models, models.subspan(1))[0], *value);
      return value;
    };
  });
}

}  // namespace hlocheck
