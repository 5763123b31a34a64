#include "check/judges/obligation.h"

#include <algorithm>
#include <span>
#include <utility>

#include "check/stages/partitioning.h"

namespace hlocheck {

Literal NestedLike(const Shape& shape, const Literal& value) {
  const std::vector<Literal> arrays = value.Leaves();
  std::span<const Literal> rest = arrays;
  return Literal::FromLeaves(shape, rest);
}

Obligation Obligation::On(const std::vector<Literal>& arguments) const {
  auto give = [](const Literal& arrays, Program& program) {
    program.arguments =
        NestedLike(Shape::Tuple(program.module.entry->ParameterShapes()),
                   arrays)
            .elements();
  };
  const Literal all = Literal::Tuple(arguments);
  Obligation other = *this;
  give(all, other.before);
  give(tiles ? tiles->CutArguments(all) : all, other.after);
  return other;
}

std::vector<Literal> Obligation::AsResultsOfBefore(
    const Literal& result) const {
  std::vector<Literal> results =
      tiles ? tiles->JoinResult(result) : std::vector{result};
  for (Literal& it : results)
    it = NestedLike(before.module.entry->root().shape, it);
  return results;
}

Decision AsWhole(Decision decision, const Obligation& whole) {
  decision.judgement.obligations = {
      {.size = whole.before.module.InstructionCount() +
               whole.after.module.InstructionCount(),
       .verdict = decision.judgement.verdict,
       .decided_by = decision.decided_by,
       .unproved = decision.unproved}};
  return decision;
}

Decision Decision::Holds(Verdict verdict, JudgeKind decided_by) {
  return {.judgement = {.verdict = verdict},
          .holds = true,
          .decided_by = decided_by,
          .is_firm = decided_by == JudgeKind::kEqualBits ||
                     decided_by == JudgeKind::kReals || IsProof(decided_by)};
}

Decision Decision::Unknown(std::string reason) {
  return {.judgement = {.verdict = Verdict::kInconclusive,
                        .unchecked = 1,
                        .reason = std::move(reason)}};
}

void Decision::Add(const Decision& other) {
  const int64_t all = elements + other.elements;
  const double unchecked =
      (judgement.unchecked * static_cast<double>(elements) +
       other.judgement.unchecked * static_cast<double>(other.elements)) /
      static_cast<double>(std::max<int64_t>(all, 1));
  std::vector<Settled> settled = std::move(judgement.obligations);
  settled.insert(settled.end(), other.judgement.obligations.begin(),
                 other.judgement.obligations.end());
  const bool both_hold = holds && other.holds;
  const bool are_firm = is_firm && other.is_firm;
  if (other.judgement.verdict > judgement.verdict) *this = other;
  judgement.obligations = std::move(settled);
  judgement.unchecked = unchecked;
  elements = all;
  holds = both_hold;
  is_firm = are_firm;
}

}  // namespace hlocheck
