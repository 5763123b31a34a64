#include "check/judges/solver/smt/smt.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/solver/smt/float_bits.h"
#include "check/judges/solver/smt/translation.h"
#include "check/judges/solver/smt/whole_numbers.h"
#include "check/judges/solver/terms/algebra.h"
#include "process/child_process.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;

// Our steps in one of Z3's units of work, so that both take about as long: on
// bits alone, and with functions or integers among them.
constexpr int64_t kStepsPerUnit = 2;
constexpr int64_t kStepsPerMixedUnit = 5;
constexpr int kMostMegabytes = 2048;
// Only for a Z3 that hangs: tens of times what the steps should take.
constexpr double kLeastSeconds = 10;
constexpr double kSecondsPerStep = 3e-6;

struct Method {
  Floats floats;
  // As WholeNumbers, and not as bits.
  bool as_integers = false;
  // The share of the steps that are left.
  double share = 1;
};

std::vector<Method> MethodsFor(const Claim& claim) {
  bool has_floats = false;
  bool has_costly_floats = false;
  bool divides = false;
  for (const Term x : Subterms({&claim.fails, 1},
                               [](Term y) { return !y.Is(Kind::kSeries); })) {
    has_floats |= IsFloat(x.type()) && x.Is(Kind::kOp);
    has_costly_floats |= x.Is(Kind::kOp) && IsCostly(*x->kernel);
    divides |= x.Is(kDivide) || x.Is(kRemainder) || x.Is(kMulhi) ||
               x.Is(Kind::kQuotient) || x.Is(Kind::kResidue);
  }
  if (has_costly_floats)
    return {{Floats::kAbstract, false, 0.4}, {Floats::kPrecise}};
  if (has_floats || !divides) return {{Floats::kPrecise}};
  return {{Floats::kPrecise, false, 0.25},
          {Floats::kPrecise, true, 0.3},
          {Floats::kPrecise}};
}

class Session {
 public:
  Session(const Policy& policy, int64_t steps)
      : policy_(policy), steps_(steps) {}

  Outcome Decide(const Claim& claim) {
    Outcome outcome;
    for (const Method& method : MethodsFor(claim)) {
      outcome = method.as_integers ? TryAsNumbers(claim, method.share)
                                   : Try(claim, method, /*is_picky=*/false);
      if (outcome.is_proved() || outcome.witness) break;
    }
    return outcome;
  }

 private:
  z3::check_result Check(z3::solver& solver, double share,
                         int64_t steps_per_unit) {
    const int64_t allowed =
        static_cast<int64_t>(static_cast<double>(steps_) * share) /
        steps_per_unit;
    if (allowed <= 0) return z3::unknown;
    solver.set("rlimit",
               static_cast<unsigned>(std::min<int64_t>(allowed, INT32_MAX)));
    const z3::check_result result = solver.check();
    const z3::stats stats = solver.statistics();
    for (unsigned i = 0; i < stats.size(); ++i) {
      if (stats.key(i) != "rlimit count") continue;
      const int64_t units = stats.is_uint(i)
                                ? stats.uint_value(i)
                                : static_cast<int64_t>(stats.double_value(i));
      steps_ -= (units - std::exchange(units_so_far_, units)) * steps_per_unit;
    }
    return result;
  }

  std::optional<Witness> WitnessOf(
      const Claim& claim, std::span<const Term> terms, const z3::model& found,
      absl::FunctionRef<z3::expr(Term)> bits_of) const {
    Model model;
    for (const Term x : terms) {
      if (!x.Is(Kind::kInput) && !x.Is(Kind::kVariable)) continue;
      uint64_t bits = 0;
      found.eval(bits_of(x), /*model_completion=*/true).is_numeral_u64(bits);
      model[x] = LaneOfBits(x.type(), bits);
    }
    return Confirm(claim, policy_, model);
  }

  Outcome TryAsNumbers(const Claim& claim, double share) {
    const WholeNumbers formula(context_, claim.fails);
    z3::solver solver = formula.NewSolver();
    solver.add(formula.NumberOf(claim.fails) == 1);
    const z3::check_result result = Check(solver, share, kStepsPerMixedUnit);
    if (result == z3::unsat) return {};
    if (result == z3::unknown) return {.reason = kOutOfSteps};
    return {
        WitnessOf(claim, formula.terms(), solver.get_model(),
                  [&](Term x) { return z3::int2bv(64, formula.NumberOf(x)); }),
        Obstacle(claim)};
  }

  // With `is_picky`, only a model that the policy is unlikely to excuse will
  // do.
  Outcome Try(const Claim& claim, const Method& method, bool is_picky) {
    Term fails = claim.fails;
    if (is_picky)
      fails = And(fails, Not(And(IsZero(claim.before), IsZero(claim.after))));
    const Translation formula(context_, fails, method.floats);

    z3::solver solver = formula.NewSolver();

    solver.add(formula.TruthOf(fails));
    for (const Term x : formula.terms()) {
      if (is_picky && MayFlush(x.type(), policy_) && !x.is_constant())
        solver.add(!FloatBits{x.type(), formula.BitsOf(x)}.IsSubnormal());
    }
    const z3::check_result result =
        Check(solver, method.share,
              formula.is_plain() ? kStepsPerUnit : kStepsPerMixedUnit);
    if (result == z3::unsat) return {};
    if (result == z3::unknown) return {.reason = kOutOfSteps};
    std::optional<Witness> witness =
        WitnessOf(claim, formula.terms(), solver.get_model(),
                  [&](Term x) { return formula.BitsOf(x); });
    if (!witness) return {.reason = Obstacle(claim)};
    if (witness->clarity == Clarity::kDoubtful && !is_picky)
      KeepClearer(witness, Try(claim, method, /*is_picky=*/true).witness);
    return {witness};
  }

  z3::context context_;
  const Policy& policy_;
  int64_t steps_;
  int64_t units_so_far_ = 0;
};

// R and the reason, or the clarity and the cells. The position goes in a last
// one.
std::string Serialized(const Outcome& outcome) {
  if (!outcome.witness) return "R" + outcome.reason;
  std::vector<Witness::Cell> cells = outcome.witness->cells;
  cells.push_back({0, outcome.witness->position, 0, 0});
  return static_cast<char>(outcome.witness->clarity) +
         std::string(reinterpret_cast<const char*>(cells.data()),
                     cells.size() * sizeof(Witness::Cell));
}

Outcome Deserialized(const std::string& bytes) {
  if (bytes[0] == 'R') return {.reason = bytes.substr(1)};
  Witness witness{.clarity = static_cast<Clarity>(bytes[0])};
  witness.cells.resize((bytes.size() - 1) / sizeof(Witness::Cell));
  std::ranges::copy(bytes.substr(1),
                    reinterpret_cast<char*>(witness.cells.data()));
  witness.position = witness.cells.back().position;
  witness.cells.pop_back();
  return {witness};
}

Outcome DecideAll(std::span<const Claim> claims, const Policy& policy) {
  z3::set_param("memory_max_size", kMostMegabytes);
  Session session(policy, claims[0].fails.terms().steps_left());
  Outcome all;
  for (const Claim& claim : claims) {
    Outcome outcome = session.Decide(claim);
    if (outcome.witness) return outcome;
    if (all.is_proved()) all = std::move(outcome);
  }
  return all;
}

}  // namespace

Outcome AskZ3(std::span<const Claim> claims, const Policy& policy) {
  const double seconds =
      kLeastSeconds +
      kSecondsPerStep *
          static_cast<double>(claims[0].fails.terms().steps_left());
  const absl::StatusOr<std::string> bytes =
      RunInChild(seconds, [&]() -> absl::StatusOr<std::string> {
        try {
          return Serialized(DecideAll(claims, policy));
        } catch (const z3::exception& error) {
          return absl::InternalError(error.msg());
        }
      });
  if (!bytes.ok())
    return {.reason = absl::StrCat("Z3 failed: ", bytes.status().message())};
  return Deserialized(*bytes);
}

}  // namespace hlocheck::solver
