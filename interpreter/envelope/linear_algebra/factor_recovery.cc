#include "interpreter/envelope/linear_algebra/factor_recovery.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "interpreter/envelope/linear_algebra/open_factors.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/range.h"
#include "interpreter/envelope/thresholds.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

// Takes the number of a factorization in the run.
using Change = absl::FunctionRef<void(size_t, const Instruction&, Literal&)>;

bool RunsOnOneDevice(const Program& program) {
  const absl::StatusOr<Topology> topology = Topology::Of(program);
  return program.devices == 0 && topology.ok() && topology->devices() == 1;
}

// The result, with each factorization's changed on the way.
std::optional<Literal> EvaluateChanged(const Program& program,
                                       const EvaluationLimits& limits,
                                       Change change) {
  size_t count = 0;
  absl::StatusOr<Literal> result =
      EvaluateIntercepted(program, limits, [&](Evaluator& evaluator) {
        return [&](const Computation& computation, const Instruction& op,
                   std::span<Literal> operands) {
          absl::StatusOr<Literal> value =
              evaluator.Apply(computation, op, operands);
          if (value.ok() && IsFactorization(op)) change(count++, op, *value);
          return value;
        };
      });
  return result.ok() ? std::optional(*std::move(result)) : std::nullopt;
}

// A complex array as a real one of twice the length. Empty for integers.
Literal PartsOf(const Literal& x) {
  const ElementType part = ComponentType(x.type());
  if (!IsFloat(part)) return {ElementType::kF32, {0}};
  return x.Reinterpret(part, {x.element_count() * LanesPer(x.type())});
}

std::vector<double> AllParts(const Literal& value) {
  std::vector<double> all;
  for (const Literal& array : value.Leaves()) {
    const Literal parts = PartsOf(array);
    for (int64_t i = 0; i < parts.element_count(); ++i)
      all.push_back(parts.GetDouble(i));
  }
  return all;
}

// Fills the floats of `value` from `next`, a part at a time.
template <typename Next>
void Fill(Literal& value, Next&& next) {
  for (Literal& element : value.mutable_elements()) Fill(element, next);
  if (!value.is_array()) return;
  Literal parts = PartsOf(value);
  for (int64_t i = 0; i < parts.element_count(); ++i)
    parts.SetDouble(i, next());
  if (parts.element_count() > 0)
    value = parts.Reinterpret(value.type(), value.dims());
}

double SquaredDistance(const std::optional<Literal>& result,
                       const std::vector<double>& observed) {
  const std::vector<double> parts = AllParts(result.value_or(Literal()));
  if (parts.size() != observed.size()) return kInfinity;
  double squares = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const double difference = parts[i] - observed[i];
    if (std::isfinite(difference)) squares += difference * difference;
  }
  return squares;
}

}  // namespace

// The module is run with each part of each factor replaced by its number, and
// again with that negated and tiny. An element of the result is a copy of a
// part, or of its negative, if it is one in both runs and in the reference's.
std::vector<std::vector<Literal>> ReadFactors(const Program& program,
                                              const Literal& observed,
                                              const EvaluationLimits& limits) {
  constexpr double kTiny = -0x1p-60;
  if (!HasOpenFactors(program.module) || !RunsOnOneDevice(program)) return {};
  std::vector<Literal> factors;  // An empty tuple for those that are not open.
  const std::optional<Literal> plain = EvaluateChanged(
      program, limits, [&](size_t, const Instruction& op, Literal& value) {
        factors.push_back(HasOpenFactors(op) ? value : Literal());
      });
  auto numbered = [&](double unit) {
    double number = 0;
    bool has_same_course = true;
    const std::optional<Literal> result = EvaluateChanged(
        program, limits, [&](size_t k, const Instruction& op, Literal& value) {
          if (!HasOpenFactors(op)) return;
          has_same_course &= k < factors.size() &&
                             Compatible(factors[k].shape(), value.shape());
          if (!has_same_course) return;
          value = factors[k];
          Fill(value, [&] { return ++number * unit; });
        });
    return AllParts(has_same_course ? result.value_or(Literal()) : Literal());
  };
  const std::vector<double> parts = AllParts(Literal::Tuple(factors));
  const std::vector<double> runs[] = {numbered(1), numbered(kTiny),
                                      AllParts(plain.value_or(Literal()))};
  const std::vector<double> shown = AllParts(observed);
  if (std::ranges::any_of(
          runs, [&](const auto& run) { return run.size() != shown.size(); }))
    return {};

  std::vector<std::optional<double>> read(parts.size());
  for (size_t i = 0; i < shown.size(); ++i) {
    const double number = std::fabs(runs[0][i]);
    if (!(number >= 1 && number <= static_cast<double>(parts.size())) ||
        number != std::floor(number) || runs[1][i] != runs[0][i] * kTiny) {
      continue;
    }
    const size_t part = static_cast<size_t>(number) - 1;
    const double sign = std::copysign(1, runs[0][i]);
    if (runs[2][i] == sign * parts[part]) read[part] = sign * shown[i];
  }
  std::vector<std::vector<Literal>> seen;
  auto next = read.begin();
  for (const Literal& factorization : factors) {
    for (Literal& array : seen.emplace_back(factorization.Leaves())) {
      bool is_whole = IsFloat(ComponentType(array.type()));
      Fill(array, [&] {
        is_whole &= next->has_value();
        return (next++)->value_or(0);
      });
      if (!is_whole) array = Literal();
    }
  }
  return seen;
}

// Orthogonal vectors add to the squared distance each for itself, so their
// phases are fitted one at a time. Where a result is linear in a vector, that
// distance is a cosine of the phase, which three more values of it place.
FittedFactors FitFactors(const Program& program, const Literal& expected,
                         const Literal& observed,
                         const EvaluationLimits& limits) {
  using Phase = std::complex<double>;
  FittedFactors fit{.result = expected};
  if (!RunsOnOneDevice(program)) return fit;
  std::vector<Instruction> ops;
  int64_t count = 0;
  EvaluateChanged(program, limits,
                  [&](size_t, const Instruction& op, Literal& value) {
                    ops.push_back(op);
                    fit.factors.push_back(value);
                    count += CountPhases(op, value);
                  });
  if (count > kMostFactorsToFit) return fit;
  const std::vector<double> shown = AllParts(observed);
  double least = SquaredDistance(expected, shown);
  for (size_t k = 0; k < ops.size(); ++k) {
    for (int64_t vector = CountPhases(ops[k], fit.factors[k]); vector-- > 0;) {
      const std::vector<Literal> before = fit.factors;
      auto attempt = [&](Phase phase) {
        std::vector<Literal> turned = before;
        TurnPhase(ops[k], vector, phase, turned[k]);
        std::optional<Literal> result = EvaluateChanged(
            program, limits,
            [&](size_t i, const Instruction& op, Literal& value) {
              if (i < turned.size()) AlignPhases(op, turned[i], value);
            });
        const double distance = SquaredDistance(result, shown);
        if (result && distance < least) {
          least = distance;
          fit = {std::move(turned), *std::move(result)};
        }
        return distance;
      };
      const double as_it_is = least;
      const double opposite = attempt(-1);
      if (!IsComplex(before[k].elements()[0].type())) continue;
      const double angle =
          std::atan2(attempt({0, -1}) - attempt({0, 1}), opposite - as_it_is);
      if (std::isfinite(angle)) attempt(std::polar(1.0, angle));
    }
  }
  return fit;
}

}  // namespace hlocheck
