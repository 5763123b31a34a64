#include "check/judges/freedoms.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "check/correspond/labels.h"

namespace hlocheck {
namespace {

template <typename Visit>
void ForEachChoice(const Module& module, Visit visit) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (const char* choice = ChoiceIn(*computation, op))
        visit(*computation, op, choice);
    }
  }
}

const Literal& OtherResultOf(const Evaluated& stage, const Terms& terms) {
  if (stage.other_result) return *stage.other_result;
  bool has_choice = false;
  ForEachChoice(stage.program.module,
                [&](auto&&... /*where*/) { has_choice = true; });
  return stage.other_result.emplace(
      has_choice ? EvaluateWithOtherChoices(stage.program, terms.limits,
                                            FreedomsOf(terms.policy))
                       .value_or(stage.result)
                 : stage.result);
}

bool HasSameArrays(const Literal& a, const Literal& b) {
  return SameResult(Literal::Tuple(a.Leaves()), Literal::Tuple(b.Leaves()));
}

}  // namespace

Freedoms FreedomsOf(const Policy& policy) {
  return {.combiners = policy.exact || policy.reorders_combiners,
          .integers = policy.exact || policy.open_integer_results};
}

std::optional<Literal> NewResultOfOtherChoices(const Evaluated& before,
                                               const Evaluated& after,
                                               const Terms& terms) {
  const Literal& other = OtherResultOf(after, terms);
  if (HasSameArrays(other, after.result) ||
      HasSameArrays(other, OtherResultOf(before, terms)))
    return std::nullopt;
  return other;
}

void BlameTheChoice(const Obligation& obligation, Ruling& ruling) {
  Labels labels;
  absl::flat_hash_set<Label> old;
  ForEachChoice(obligation.before.module,
                [&](const Computation& parent, const Instruction& op,
                    const char*) { old.insert(labels.Of(parent, op)); });
  const Instruction* found = nullptr;
  const char* what = nullptr;
  ForEachChoice(obligation.after.module,
                [&](const Computation& parent, const Instruction& op,
                    const char* choice) {
                  if (found != nullptr && old.contains(labels.Of(parent, op)))
                    return;
                  found = &op;
                  what = choice;
                });
  if (found == nullptr) return;
  ruling.grounds = Grounds::kFreedoms;
  Judgement& judgement = ruling.judgement;
  PointAt(obligation.after.module, *found, judgement);
  judgement.reason = absl::StrCat("%", found->name, " now ", what, "; then ",
                                  judgement.reason);
}

}  // namespace hlocheck
