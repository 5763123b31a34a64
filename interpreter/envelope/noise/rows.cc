#include "interpreter/envelope/noise/rows.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "hlo/status_macros.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/thresholds.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

constexpr Offset kOffsets[] = {Offset::kCounts, Offset::kIsLeftOut};

bool IsHalf(ElementType type) {
  return type == ElementType::kBF16 || type == ElementType::kF16;
}

bool HasHalves(const Module& module) {
  return std::ranges::any_of(
      module.Computations(), [](const ComputationPtr& computation) {
        return std::ranges::any_of(
            computation->instructions(),
            [](const Instruction& op) { return IsHalf(op.shape.type()); });
      });
}

bool TakesAnyFloats(const Instruction& op) {
  using enum Opcode;
  const OpFamily family = FamilyOf(op.opcode);
  if (HasTrait(op.opcode, trait::kSeesFormat)) return false;
  return op.opcode == kDot || op.opcode == kConvolution || op.opcode == kCopy ||
         (family == OpFamily::kMovement && op.opcode != kBitcast) ||
         (family == OpFamily::kElementwise && op.opcode != kCompare &&
          op.opcode != kComplex);
}

// With bf16 and f16 kept in f32, wherever an op allows that.
absl::StatusOr<Literal> EvaluateUnrounded(const Program& program,
                                          const EvaluationLimits& limits) {
  return EvaluateIntercepted(program, limits, [](Evaluator& evaluator) {
    return [&evaluator](const Computation& computation, const Instruction& op,
                        std::span<Literal> operands) {
      Instruction wide = op;
      const bool has_wide_operand =
          std::ranges::count(operands, ElementType::kF32, &Literal::type) > 0;
      if (!TakesAnyFloats(op)) {
        for (size_t i = 0; i < operands.size(); ++i)
          operands[i] = WithTypesOf(computation.operand(op, i).shape,
                                    std::move(operands[i]));
      } else if (IsHalf(op.shape.type()) &&
                 (has_wide_operand ||
                  FamilyOf(op.opcode) != OpFamily::kMovement)) {
        wide.shape = op.shape.WithType(ElementType::kF32);
      }
      return evaluator.Apply(computation, wide, operands);
    };
  });
}

// How much more than the runs' own error a row may have. If that differs widely
// between runs, as when one number scales the whole row, so may a legal one.
double AllowedRatio(std::span<const std::vector<double>> runs, double least) {
  double squares = 0;
  double freedom = 0;
  for (size_t row = 0; row < runs[0].size(); ++row) {
    for (size_t run = 1; run < runs.size(); ++run) {
      if (runs[run][row] == 0 && runs[run - 1][row] == 0) continue;
      squares += std::pow(std::log(runs[run][row] / runs[run - 1][row]), 2) / 2;
      ++freedom;
    }
  }
  const double sigmas = kSigmas * (1 + kFewRows / freedom);
  return freedom == 0
             ? kInfinity
             : std::max(least, std::exp(sigmas * std::sqrt(squares / freedom)));
}

// What the row's own rounding adds to its squared errors is known, up to
// chance.
double BesideLastRounding(double squares, const FloatFormat& format,
                          std::span<const Lane> row) {
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  double expected = 0;
  for (const Lane x : row) {
    const double half_step =
        Lane{x.bits & kExponentBits}.real() * format.UnitRoundoff();
    if (std::isfinite(half_step)) expected += half_step * half_step / 3;
  }
  const double chance = kSigmas / std::sqrt(static_cast<double>(row.size()));
  return std::max(squares - expected, 0.0) + std::min(chance, 1.0) * expected;
}

// What a row's error gains if its largest element is one ulp off. That happens
// too seldom for a few runs to show it, and may outweigh all the others.
double ErrorOfOneUlp(const Literal& center, int64_t row, int64_t length) {
  double largest = 0;
  for (int64_t i = row * length; i < (row + 1) * length; ++i) {
    const double size = std::fabs(center.GetDouble(i));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  const double roundoff = std::min(FormatOf(center.type()).UnitRoundoff(),
                                   FormatOf(ElementType::kF32).UnitRoundoff());
  return largest * (2 * roundoff) / std::sqrt(static_cast<double>(length));
}

std::string RowText(const Dims& dims, int64_t row, int64_t length) {
  Dims index = dims;
  while (Product(index) * length > Product(dims)) index.pop_back();
  for (size_t d = index.size(); d-- > 0; row /= dims[d])
    index[d] = row % dims[d];
  return absl::StrCat("[", absl::StrJoin(index, ","),
                      index.empty() ? ":]" : ",:]");
}

}  // namespace

int64_t RowLengthOf(const Literal& array) {
  int64_t length = 1;
  for (size_t d = array.dims().size(); d-- > 0 && length < kShortestRow;)
    length *= array.dims()[d];
  return IsFloat(array.type()) && length >= kShortestRow &&
                 array.element_count() > 0
             ? length
             : 0;
}

std::vector<double> RowErrors(const Literal& center, const Literal& other,
                              Offset offset) {
  const int64_t length = RowLengthOf(center);
  if (length == 0 || center.dims() != other.dims()) return {};
  std::vector<Lane> x(length);
  std::vector<Lane> y(length);
  std::vector<double> errors;
  for (int64_t first = 0; first < center.element_count(); first += length) {
    LoadLanes(center, first, length, x.data());
    LoadLanes(other, first, length, y.data());
    double sum = 0;
    for (int64_t i = 0; offset == Offset::kIsLeftOut && i < length; ++i) {
      const double distance = x[i].real() - y[i].real();
      if (std::isfinite(distance)) sum += distance;
    }
    const double mean = sum / static_cast<double>(length);
    double squares = 0;
    for (int64_t i = 0; i < length; ++i) {
      const double distance = x[i].real() - y[i].real() - mean;
      if (std::isfinite(distance)) squares += distance * distance;
    }
    if (offset == Offset::kIsLeftOut && IsHalf(other.type()) &&
        !IsHalf(center.type()))
      squares = BesideLastRounding(squares, FormatOf(other.type()), y);
    errors.push_back(std::sqrt(squares / static_cast<double>(length)));
  }
  return errors;
}

absl::StatusOr<RowStatistics> RowStatistics::For(
    const Program& program, const Literal& expected,
    const EvaluationLimits& limits) {
  RowStatistics it;
  it.expected_ = expected.Leaves();
  ASSIGN_OR_RETURN(const Literal center,
                   HasHalves(program.module)
                       ? EvaluateUnrounded(program, limits)
                       : expected);
  it.centers_ = center.Leaves();
  return it;
}

void RowStatistics::Add(const Literal& result) {
  const std::vector<Literal> arrays = result.Leaves();
  for (size_t k = 0; k < arrays.size(); ++k) {
    for (const Offset offset : kOffsets)
      errors_[{k, offset}].push_back(RowErrors(centers_[k], arrays[k], offset));
  }
}

std::optional<Deviation> RowStatistics::Judge(const Literal& observed) const {
  const std::vector<Literal> arrays = observed.Leaves();
  for (size_t k = 0; k < arrays.size(); ++k) {
    for (const Offset offset : kOffsets) {
      // Without a last rounding, what is left may be nothing in a legal run.
      if (offset == Offset::kIsLeftOut &&
          (!IsHalf(arrays[k].type()) || IsHalf(centers_[k].type())))
        continue;
      if (std::optional<Deviation> deviation = JudgeArray(k, arrays[k], offset))
        return deviation;
    }
  }
  return std::nullopt;
}

std::optional<Deviation> RowStatistics::JudgeArray(size_t k,
                                                   const Literal& observed,
                                                   Offset offset) const {
  const std::vector<double> errors = RowErrors(centers_[k], observed, offset);
  const std::vector<double> own = RowErrors(centers_[k], expected_[k], offset);
  const std::vector<std::vector<double>>& runs = errors_.at({k, offset});
  if (errors.empty() || std::ranges::any_of(runs, &std::vector<double>::empty))
    return std::nullopt;
  // Only where the reference's own roundings show are they known well.
  const bool is_steady = std::ranges::max(own) > 0;
  const double allowed =
      AllowedRatio(runs, is_steady ? kSteadyRowRatio : kRowRatio);
  const int64_t length = RowLengthOf(observed);
  Deviation deviation{.output = k, .array = {expected_[k], observed}};
  std::vector<std::pair<double, int64_t>> wrong;
  for (int64_t row = 0; row < std::ssize(errors); ++row) {
    double usual = own[row];
    for (const std::vector<double>& run : runs)
      usual = std::max(usual, run[row]);
    const double excess = errors[row] - allowed * usual;
    if (usual > 0 && excess > 0 &&
        excess > ErrorOfOneUlp(centers_[k], row, length))
      wrong.emplace_back(errors[row] / usual, row);
  }
  if (wrong.empty()) return std::nullopt;
  deviation.array.is_wrong.resize(observed.element_count());
  for (const auto& [ratio, row] : wrong)
    std::fill_n(deviation.array.is_wrong.begin() + row * length, length, true);
  const auto [ratio, worst] = std::ranges::max(wrong);
  deviation.flaw = absl::StrFormat(
      "output %d, %s, errs by more than rounding explains in %d of %d rows; "
      "that starts at %s, and %s has %.3g times the error of a legal run",
      k, observed.shape().ToString(), wrong.size(), errors.size(),
      RowText(observed.dims(), wrong[0].second, length),
      RowText(observed.dims(), worst, length), ratio);
  return deviation;
}

}  // namespace hlocheck
