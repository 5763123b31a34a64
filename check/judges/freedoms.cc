#include "check/judges/freedoms.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "check/correspond/labels.h"
#include "hlo/annotations/result_accuracy.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "interpreter/envelope/ops/product_error.h"
#include "passes/rewriter.h"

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

const Literal& OtherResultOf(const Evaluated& stage,
                             const JudgingRules& rules) {
  if (stage.other_result) return *stage.other_result;
  bool has_choice = false;
  ForEachChoice(stage.program.module,
                [&](auto&&... /*where*/) { has_choice = true; });
  return stage.other_result.emplace(
      has_choice ? EvaluateWithOtherChoices(stage.program, rules.limits,
                                            FreedomsOf(rules.policy))
                       .value_or(stage.result)
                 : stage.result);
}

bool HasSameArrays(const Literal& a, const Literal& b) {
  return SameResult(Literal::Tuple(a.Leaves()), Literal::Tuple(b.Leaves()));
}

// A product in TF32 loses nothing of what was widened from so few bits.
bool MultipliesWidened(const Computation& parent, const Instruction& op) {
  return !op.attributes.Has(AttributeId::kAlgorithm) &&
         std::ranges::all_of(op.operands, [&](InstructionId id) {
           const Instruction& factor = parent.at(id);
           if (factor.opcode != Opcode::kConvert) return false;
           const ElementType from = parent.operand(factor, 0).shape.type();
           return BitWidth(from) <= (IsFloat(from) ? 16 : 8);
         });
}

// The error that the op's attributes allow in a product or a function,
// beside what the reference's own result shows. Negative if it is no such op.
double SlackOf(const Computation& parent, const Instruction& op,
               const Policy& policy) {
  if (!IsFloat(ComponentType(op.shape.type())) || op.shape.is_dynamic())
    return -1;
  if (op.opcode == Opcode::kDot || op.opcode == Opcode::kConvolution)
    return MultipliesWidened(parent, op)
               ? 0
               : LoosestAlgorithm(parent, op, policy).relative_error;
  if (!HasTrait(op.opcode, trait::kApproximate)) return -1;
  const ResultAccuracy accuracy =
      ResultAccuracy::Of(op).value_or(ResultAccuracy{});
  return accuracy.is_tolerance()
             ? accuracy.RelativeTolerance(ComponentType(op.shape.type())) +
                   accuracy.atol
             : 0;
}

// The least first.
std::vector<double> SlacksIn(const Module& module, const Policy& policy) {
  std::vector<double> slacks;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      const double slack = SlackOf(*computation, op, policy);
      if (slack >= 0) slacks.push_back(slack);
    }
  }
  std::ranges::sort(slacks);
  return slacks;
}

}  // namespace

Freedoms FreedomsOf(const Policy& policy) {
  return {.combiners = policy.exact || policy.reorders_combiners,
          .integers = policy.exact || policy.open_integer_results};
}

std::optional<Literal> NewResultOfOtherChoices(const Evaluated& before,
                                               const Evaluated& after,
                                               const JudgingRules& rules) {
  const Literal& other = OtherResultOf(after, rules);
  if (HasSameArrays(other, after.result) ||
      HasSameArrays(other, OtherResultOf(before, rules)))
    return std::nullopt;
  return other;
}

std::optional<Module> WithLessAccuracy(const Obligation& whole,
                                       const Policy& policy) {
  const std::vector<double> is = SlacksIn(whole.after.module, policy);
  if (is.empty() || is.back() == 0) return std::nullopt;
  const std::vector<double> was = SlacksIn(whole.before.module, policy);
  // Ops that were only copied, merged or removed leave one of the counts alone.
  const auto loosened = std::ranges::find_if(is, [&](double slack) {
    const auto strict_before =
        std::ranges::lower_bound(was, slack) - was.begin();
    const auto strict_after = std::ranges::lower_bound(is, slack) - is.begin();
    return strict_after < strict_before &&
           std::ssize(is) - strict_after > std::ssize(was) - strict_before;
  });
  if (loosened == is.end()) return std::nullopt;
  const absl::StatusOr<Module> module = ExpandOps(
      whole.after.module,
      [&](const Instruction& op, const Computation& parent) {
        return SlackOf(parent, op, policy) == *loosened;
      },
      [&](Builder& b, const Instruction& op, const Ops& operands) {
        // Every product may err the same way. Half leaves room for rounding.
        const Op exact = b.Copy(op, operands);
        const double absolute =
            ResultAccuracy::Of(op).value_or(ResultAccuracy{}).atol;
        return absolute > 0 ? exact + FullLike(exact, absolute / 2)
                            : exact * FullLike(exact, 1 + *loosened / 2);
      });
  return module.ok() ? std::optional(*module) : std::nullopt;
}

void BlameTheChoice(const Obligation& obligation, Decision& decision) {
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
  decision.decided_by = JudgeKind::kFreedoms;
  Judgement& judgement = decision.judgement;
  PointAt(obligation.after.module, *found, judgement);
  judgement.reason = absl::StrCat("%", found->name, " now ", what, "; then ",
                                  judgement.reason);
}

}  // namespace hlocheck
