#include "check/rewrite_judgement.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/freedoms.h"
#include "check/judges/result.h"
#include "check/stages/partitioning.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

Shape Flat(const Shape& shape) { return Shape::Tuple(shape.Leaves()); }

absl::StatusOr<Judgement> JudgeResult(const Evaluated& before,
                                      const Evaluated& after,
                                      const RewriteTerms& terms,
                                      const EvaluationLimits& limits) {
  return Judge(
      before,
      NestedLike(before.program.module.entry->root().shape, after.result),
      terms.policy,
      {.may_be_rewritten = terms.policy.rewrites, .explains = terms.explains},
      limits);
}

// Where `after` is the first stage to run on tiles.
absl::StatusOr<Judgement> JudgeTiles(const Evaluated& before, Evaluated& after,
                                     const RewriteTerms& terms,
                                     const EvaluationLimits& limits) {
  ASSIGN_OR_RETURN(
      Partitioning partitioning,
      Partitioning::Of(before.program.module, after.program.module));
  after.partitioning = std::make_shared<Partitioning>(std::move(partitioning));
  Judgement worst;
  for (const Literal& copy : after.partitioning->JoinResult(after.result)) {
    ASSIGN_OR_RETURN(
        const Judgement judgement,
        Judge(before,
              NestedLike(before.program.module.entry->root().shape, copy),
              terms.policy,
              {.may_be_rewritten = terms.policy.rewrites,
               .explains = terms.explains},
              limits));
    if (judgement.verdict > worst.verdict) worst = judgement;
    if (!IsFailure(worst.verdict)) continue;
    after.result = copy;
    break;
  }
  return worst;
}

}  // namespace

Literal NestedLike(const Shape& shape, const Literal& value) {
  const std::vector<Literal> arrays = value.Leaves();
  std::span<const Literal> rest = arrays;
  return Literal::FromLeaves(shape, rest);
}

absl::StatusOr<Program> WithModule(const Program& program, Module module) {
  const Computation& old = *program.module.entry;
  const Shape parameters = Shape::Tuple(module.entry->ParameterShapes());
  Program other = program;
  if (Partitioning::Separates(program, module)) {
    ASSIGN_OR_RETURN(const Partitioning partitioning,
                     Partitioning::Of(program.module, module));
    other.module = std::move(module);
    other.devices = partitioning.devices();
    other.arguments =
        NestedLike(parameters,
                   partitioning.CutArguments(Literal::Tuple(program.arguments)))
            .elements();
    return other;
  }
  for (const auto& [was, is] :
       {std::pair(Shape::Tuple(old.ParameterShapes()), parameters),
        std::pair(old.root().shape, module.entry->root().shape)}) {
    if (Compatible(Flat(was), Flat(is))) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the entry has ", is.ToString(), " in place of ", was.ToString()));
  }
  other.module = std::move(module);
  other.arguments =
      NestedLike(parameters, Literal::Tuple(program.arguments)).elements();
  return other;
}

absl::StatusOr<Judgement> JudgeRewrite(const Evaluated& before,
                                       Evaluated& after,
                                       const RewriteTerms& terms,
                                       const EvaluationLimits& limits) {
  ASSIGN_OR_RETURN(after.result,
                   Evaluate(after.program, limits, nullptr, &after.outfeed));
  after.partitioning = before.partitioning;
  const bool is_cut = after.program.devices != before.program.devices;
  ASSIGN_OR_RETURN(Judgement judgement,
                   is_cut ? JudgeTiles(before, after, terms, limits)
                          : JudgeResult(before, after, terms, limits));
  if (!IsFailure(judgement.verdict)) {
    if (std::optional<Judgement> refuted =
            RefuteByOtherChoices(before, after, terms.policy, limits)) {
      return *std::move(refuted);
    }
  }
  if (IsFailure(judgement.verdict) ||
      SameResult(Literal::Tuple(before.outfeed),
                 Literal::Tuple(after.outfeed))) {
    return judgement;
  }
  return Judgement{.verdict = terms.policy.exact ? Verdict::kMiscompile
                                                 : Verdict::kInconclusive,
                   .unchecked = terms.policy.exact ? 0.0 : 1.0,
                   .reason = "what is fed out has changed"};
}

}  // namespace hlocheck
