#include "check/judges/result.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "hlo/annotations/result_accuracy.h"
#include "hlo/status_macros.h"
#include "interpreter/envelope/envelope.h"
#include "interpreter/envelope/statistics.h"
#include "interpreter/random.h"

namespace hlocheck {
namespace {

// With more than this share unchecked, a result is not said to have passed.
constexpr double kMostUndecided = 0.1;
constexpr double kMostUndecidedInAnArray = 0.5;
// With more than this share, a trace and statistics are worth their cost.
constexpr double kNegligible = 0.01;
// Explaining takes an assessment for each freedom.
constexpr int64_t kMostElementsToExplain = 100'000;

std::string Explain(const Deviation& wrong) {
  std::string text =
      wrong.output ? absl::StrCat("output ", *wrong.output, ", ") : "";
  const Shape shape = wrong.array.observed.shape();
  if (shape.dims() != wrong.array.expected.dims()) {
    return absl::StrCat(text, "has the wrong dynamic size: it is ",
                        shape.ToString(), " and should be ",
                        wrong.array.expected.shape().ToString());
  }
  absl::StrAppend(&text, shape.ToString(), wrong.output ? "," : "");
  if (!shape.is_scalar()) {
    absl::StrAppend(&text, " is wrong in ",
                    std::ranges::count(wrong.array.is_wrong, true), " of ",
                    shape.element_count(), " elements; [",
                    absl::StrJoin(wrong.index, ","), "]");
  }
  absl::StrAppend(&text, " is ", wrong.observed, " and should be ",
                  wrong.expected);
  if (!wrong.legal.empty())
    absl::StrAppend(&text, " (legal: ", wrong.legal, ")");
  if (wrong.ulps > 0) absl::StrAppend(&text, ", ", *wrong.ulps, " ulps away");
  return text;
}

void Locate(const Module& module, const Deviation& deviation,
            Judgement& judgement) {
  judgement.reason = Explain(deviation);
  if (!deviation.array.is_wrong.empty())
    judgement.array = std::make_shared<MarkedArray>(deviation.array);
  const Instruction* op = deviation.instruction;
  if (op == nullptr) return;
  judgement.instruction = op->name;
  judgement.opcode = NameOf(op->opcode);
  judgement.source = module.SourceOf(*op);
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& other : computation->instructions()) {
      if (&other == op) judgement.computation = computation;
    }
  }
}

bool HasOp(const Module& module, bool (*is_wanted)(const Instruction&)) {
  return std::ranges::any_of(
      module.Computations(), [&](const ComputationPtr& computation) {
        return std::ranges::any_of(computation->instructions(), is_wanted);
      });
}

bool AsksForLessAccuracy(const Instruction& op) {
  return (FamilyOf(op.opcode) == OpFamily::kContraction &&
          op.attributes.Has(AttributeId::kAlgorithm)) ||
         ResultAccuracy::Of(op).value_or(ResultAccuracy{}).is_tolerance();
}

int64_t ElementsIn(const Module& module) {
  int64_t count = 0;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (op.opcode == Opcode::kWhile) count += kMostElementsToExplain / 4;
      if (op.shape.is_array()) count += op.shape.element_count();
    }
  }
  return count;
}

// Gives their number.
double DropRows(Policy& policy, bool of_division) {
  auto is_meant = [&](const auto& row) {
    return IsDivision(row.first) == of_division;
  };
  return static_cast<double>(
      std::erase_if(policy.function_ulps, is_meant) +
      std::erase_if(policy.highest_function_ulps, is_meant));
}

// Takes each freedom away in turn, and names those that the result needs.
std::string NeededFreedoms(const Program& program, const Literal& observed,
                           Policy policy, const TraceFrame* trace,
                           const EvaluationLimits& limits) {
  using Revoke = bool (*)(Policy&);  // False if the policy did not have it.
  constexpr std::pair<const char*, Revoke> kFreedoms[] = {
      {"a minimum or maximum that drops NaN",
       [](Policy& p) { return std::exchange(p.min_max_drop_nan, false); }},
      {"an integer result that is implementation-defined",
       [](Policy& p) { return std::exchange(p.open_integer_results, false); }},
      {"the order of a combiner, or its initial value",
       [](Policy& p) { return std::exchange(p.reorders_combiners, false); }},
      {"subnormals flushed to zero",
       [](Policy& p) { return std::exchange(p.flushes_subnormals, false); }},
      {"products in lower precision",
       [](Policy& p) {
         return std::exchange(p.product_error, 0) +
                    std::exchange(p.high_product_error, 0) +
                    std::exchange(p.highest_product_error, 0) >
                0;
       }},
      {"fast accumulation of f8 products",
       [](Policy& p) { return std::exchange(p.f8_sum_error, 0) > 0; }},
      {"approximate division",
       [](Policy& p) {
         return DropRows(p, /*of_division=*/true) +
                    std::exchange(p.division_error, 0) >
                0;
       }},
      {"excess precision",
       [](Policy& p) {
         const bool had = std::exchange(p.exceeds_algorithms, false);
         return std::exchange(p.excess_precision, false) || had;
       }},
      {"fused multiply-add",
       [](Policy& p) { return std::exchange(p.contracts, false); }},
      {"approximate functions", [](Policy& p) {
         return DropRows(p, /*of_division=*/false) +
                    std::exchange(p.function_error, 0) +
                    std::exchange(p.f16_function_error, 0) >
                0;
       }}};
  std::vector<std::string_view> needed;
  for (const auto& [name, revoke] : kFreedoms) {
    Policy stricter = policy;
    if (!revoke(stricter)) continue;
    const absl::StatusOr<Assessment> without =
        Assess(program, observed, stricter, trace, limits);
    if (without.ok() && !without->deviation) {
      policy = stricter;
    } else {
      needed.emplace_back(name);
    }
  }
  return needed.empty()
             ? absl::StrCat("explained by ",
                            HasOp(program.module, AsksForLessAccuracy)
                                ? "an algorithm or a tolerance that the module "
                                  "asks for, by "
                                : "",
                            "the order of operations or ties, or by zeros, "
                            "infinities and NaNs")
             : absl::StrCat("explained by ", absl::StrJoin(needed, "; "));
}

bool IsInDoubt(const Tally& tally) {
  return std::max(tally.unchecked_share(), tally.worst_undecided) > kNegligible;
}

// For a result that is inside the envelope.
void Qualify(const Evaluated& expected, const Literal& observed,
             const Policy& policy, const Assessment& inside,
             const EvaluationLimits& limits, Judgement& judgement) {
  judgement.unchecked = inside.tally.unchecked_share();
  double undecided = inside.tally.ShareOf(inside.tally.undecided);
  double worst = inside.tally.worst_undecided;
  if (IsInDoubt(inside.tally) && !inside.met_open_choice &&
      Compatible(expected.result.shape(), observed.shape())) {
    const absl::StatusOr<Assessment> likely = AssessStatistically(
        expected.program, expected.result, observed, policy, limits);
    // Noise may keep a loop from ending, and then there is no second opinion.
    if (likely.ok() && likely->deviation) {
      judgement.verdict = Verdict::kSuspect;
      Locate(expected.program.module, *likely->deviation, judgement);
      return;
    }
    if (likely.ok()) {
      judgement.unchecked =
          std::min(judgement.unchecked, likely->tally.unchecked_share());
      undecided = std::min(undecided, judgement.unchecked);
      worst = std::min(worst, likely->tally.worst_undecided);
    }
  }
  if (undecided > kMostUndecided || worst > kMostUndecidedInAnArray) {
    judgement.verdict = Verdict::kInconclusive;
    judgement.reason = absl::StrFormat(
        "%.0f%% of an array's elements differ where almost any value may be "
        "legal",
        100 * std::max(undecided, worst));
  }
}

absl::StatusOr<Judgement> JudgeUnequal(const Evaluated& expected,
                                       const Literal& observed,
                                       const Policy& policy,
                                       const Evidence& evidence,
                                       const EvaluationLimits& limits) {
  if (policy.exact && !Compatible(expected.result.shape(), observed.shape())) {
    return Judgement{
        .verdict = Verdict::kMiscompile,
        .reason = absl::StrCat("the result is ", observed.shape().ToString(),
                               " and should be ",
                               expected.result.shape().ToString())};
  }
  const Program& program = expected.program;
  const TraceFrame* trace = evidence.trace;
  ASSIGN_OR_RETURN(Assessment assessment,
                   Assess(program, observed, policy, trace, limits));
  std::unique_ptr<TraceFrame> asked_for;
  if (evidence.get_trace &&
      (assessment.deviation || IsInDoubt(assessment.tally))) {
    asked_for = evidence.get_trace();
  }
  if (asked_for != nullptr) {
    trace = asked_for.get();
    ASSIGN_OR_RETURN(assessment,
                     Assess(program, observed, policy, trace, limits));
  }

  Judgement judgement{.verdict = Verdict::kRounding};
  if (assessment.deviation && evidence.may_be_rewritten && !policy.exact) {
    judgement.verdict = Verdict::kRewrite;
    Locate(program.module, *assessment.deviation, judgement);
    judgement.reason += "; that is consistent with an algebraic rewrite";
    Policy algebraic = policy;
    algebraic.algebraic = true;
    ASSIGN_OR_RETURN(assessment,
                     Assess(program, observed, algebraic, trace, limits));
  }
  if (assessment.deviation) {
    judgement = {.verdict = Verdict::kMiscompile,
                 .unchecked = assessment.tally.unchecked_share()};
    Locate(program.module, *assessment.deviation, judgement);
    return judgement;
  }
  Qualify(expected, observed, policy, assessment, limits, judgement);
  if (judgement.verdict == Verdict::kRounding && evidence.explains &&
      assessment.tally.worst_undecided <= kNegligible &&
      assessment.tally.ShareOf(assessment.tally.undecided) <= kNegligible &&
      ElementsIn(program.module) <= kMostElementsToExplain) {
    judgement.reason = NeededFreedoms(program, observed, policy, trace, limits);
  }
  return judgement;
}

// Bits that are Philox's can be checked, and so can all that follows from them.
// Only if the result is not Philox's is the generator left open.
absl::StatusOr<Judgement> JudgeWithAnyRng(const Evaluated& expected,
                                          const Literal& observed,
                                          const Policy& policy,
                                          const Evidence& evidence,
                                          const EvaluationLimits& limits) {
  Policy philox = policy;
  philox.open_default_rng = false;
  ASSIGN_OR_RETURN(Judgement judgement,
                   JudgeUnequal(expected, observed, philox, evidence, limits));
  if (judgement.verdict < Verdict::kSuspect) return judgement;
  ASSIGN_OR_RETURN(judgement,
                   JudgeUnequal(expected, observed, policy, evidence, limits));
  if (IsFailure(judgement.verdict)) return judgement;
  // A mask may differ in few elements, but so may the result of a wrong one.
  return Judgement{
      .verdict = Verdict::kInconclusive,
      .unchecked = judgement.unchecked,
      .reason =
          "the result is not that of Philox, and rng_default may be any "
          "generator; name one in its algorithm, or give a policy with "
          "open_default_rng false"};
}

}  // namespace

absl::StatusOr<Judgement> Judge(const Evaluated& expected,
                                const Literal& observed, const Policy& policy,
                                const Evidence& evidence,
                                const EvaluationLimits& limits) {
  if (SameResult(expected.result, observed)) return Judgement{};
  const auto judge =
      policy.open_default_rng && HasOp(expected.program.module, IsDefaultRng)
          ? JudgeWithAnyRng
          : JudgeUnequal;
  ASSIGN_OR_RETURN(Judgement judgement,
                   judge(expected, observed, policy, evidence, limits));
  judgement.difference = DifferenceOf(expected.result, observed);
  return judgement;
}

}  // namespace hlocheck
