#include "check/judges/rewrite.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "check/correspond/sweep.h"
#include "check/judges/freedoms.h"
#include "check/judges/side_by_side.h"
#include "check/judges/trial.h"
#include "check/stages/partitioning.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

Shape Flat(const Shape& shape) { return Shape::Tuple(shape.Leaves()); }

// What the first wrong element was computed from, where that is a few numbers.
std::string OperandsOfFailure(const Obligation& obligation,
                              const Judgement& judgement) {
  constexpr size_t kMostShown = 6;
  const std::vector<Literal>& arguments = obligation.before.arguments;
  if (judgement.array == nullptr || arguments.size() > kMostShown ||
      !IsElementwise(obligation))
    return "";
  const std::vector<bool>& is_wrong = judgement.array->is_wrong;
  const int64_t at = std::ranges::find(is_wrong, true) - is_wrong.begin();
  const Computation& entry = *obligation.before.module.entry;
  std::vector<std::string> words;
  for (size_t i = 0; i < arguments.size(); ++i) {
    words.push_back(absl::StrCat(
        "%", entry.at(entry.parameters()[i]).name, " = ",
        arguments[i].ElementToString(at % arguments[i].element_count())));
  }
  return absl::StrCat("\nwith ", absl::StrJoin(words, ", "));
}

// Judges each claim on the operands that it had in the run.
class OneRunDecider : public Decider {
 public:
  OneRunDecider(const JudgingRules& rules, Choosing choosing)
      : rules_(rules), choosing_(choosing) {}

  Decision Decide(const Claim& claim) override {
    const std::optional<Slice> slice = claim.cut(0);
    if (!slice) return Decision::Unknown("a changed value cannot be run alone");
    Decision decision = Judge(
        slice->obligation,
        {.wants_firmness = claim.has_refuted_part, .is_cut = !claim.is_result});
    // One explanation is shown.
    rules_.explains &= decision.judgement.verdict != Verdict::kRounding;
    return decision;
  }

  // The pass may have known how the operands are related.
  Decision Reconsider(const Claim& claim, Decision first) override {
    std::string form;
    for (const int depth : {0, 1, 2, 4}) {
      const std::optional<Slice> slice = claim.cut(depth);
      if (!slice || std::exchange(form, slice->form) == slice->form) break;
      if (depth == 0) continue;
      Decision decision =
          Judge(slice->obligation,
                {.wants_firmness = true, .is_cut = !claim.is_result});
      if (decision.holds && decision.is_firm) return decision;
    }
    return first;
  }

  Decision Judge(const Obligation& obligation, TrialOptions options) {
    options.choosing = choosing_;
    Decision decision = Try(obligation, rules_, options);
    if (!decision.is_refuted()) return decision;
    if (choosing_) BlameTheChoice(obligation, decision);
    decision.judgement.reason +=
        OperandsOfFailure(obligation, decision.judgement);
    return decision;
  }

 private:
  JudgingRules rules_;
  Choosing choosing_;
};

struct Outcome {
  Decision decision;
  bool covers_outfeed = false;
};

Outcome JudgeRun(const Obligation& whole, const JudgingRules& rules,
                 Choosing choosing) {
  OneRunDecider decider(rules, choosing);
  Labels labels;
  absl::StatusOr<Decision> swept = Sweep(
      whole,
      {.is_for_one_run = true, .choosing = choosing, .limits = rules.limits},
      labels, decider);
  if (swept.ok() &&
      (swept->is_refuted() || (swept->holds && !rules.policy.exact)))
    return {*std::move(swept), /*covers_outfeed=*/true};
  Decision decision = decider.Judge(whole, {.is_whole = true});
  // The whole cannot clear what a part has shown to be unlikely.
  if (swept.ok() && !decision.is_refuted() && !decision.is_firm &&
      swept->judgement.verdict == Verdict::kSuspect)
    return {*std::move(swept), /*covers_outfeed=*/true};
  return {AsWhole(std::move(decision), whole)};
}

// For each instruction, whether the one of that name is computed from it.
std::vector<bool> FindSources(const Computation& computation,
                              std::string_view name) {
  std::vector<bool> is_source(computation.size());
  for (InstructionId id = computation.size() - 1; id >= 0; --id) {
    if (!is_source[id] && computation.at(id).name != name) continue;
    for (const InstructionId operand : computation.at(id).operands)
      is_source[operand] = true;
  }
  return is_source;
}

ComputationPtr WithResults(const Computation& computation,
                           const std::vector<InstructionId>& results) {
  Instruction root{
      .name = "dead.values", .opcode = Opcode::kTuple, .operands = results};
  root.shape = Shape::Tuple(computation.OperandShapes(root));
  std::vector<Instruction> instructions = computation.instructions();
  instructions.push_back(std::move(root));
  return std::make_shared<Computation>(
      computation.name(), std::move(instructions), computation.size(),
      computation.annotations());
}

// The dead ops of `after` that are still what they were in `before`, but for
// operands that have become constants, by their names. A name alone tells
// nothing, since a pass may use it anew.
absl::flat_hash_map<std::string_view, InstructionId> FindLeftovers(
    const Computation& before, const Computation& after) {
  absl::flat_hash_map<std::string_view, const Instruction*> originals;
  for (const Instruction& op : before.instructions()) originals[op.name] = &op;
  const std::vector<bool> is_live = FindLive(after);
  std::vector<bool> is_constant(after.size());
  absl::flat_hash_map<std::string_view, InstructionId> leftovers;
  for (InstructionId id = 0; id < after.size(); ++id) {
    const Instruction& op = after.at(id);
    if (FamilyOf(op.opcode) == OpFamily::kControl) continue;
    is_constant[id] =
        op.operands.empty()
            ? op.opcode == Opcode::kConstant
            : std::ranges::all_of(op.operands, [&](InstructionId operand) {
                return static_cast<bool>(is_constant[operand]);
              });
    const Instruction* was = originals[op.name];
    auto is_kept = [&](InstructionId now, InstructionId then) {
      const std::string& name = after.at(now).name;
      return is_constant[now] || (name == before.at(then).name &&
                                  (is_live[now] || leftovers.contains(name)));
    };
    if (!is_live[id] && !op.operands.empty() && was != nullptr &&
        was->opcode == op.opcode && was->attributes == op.attributes &&
        std::ranges::equal(op.operands, was->operands, is_kept))
      leftovers[op.name] = id;
  }
  return leftovers;
}

// A pass that wrongly folds `x * x < 0` to false may go on to fold the sum of
// that to zero, so the live code first differs at the sum. But the ops between
// often stay behind, dead, under their old names. If one of those is refuted
// too, the failure is shown there. This never changes a verdict.
void PlaceByDeadCode(const Obligation& whole, const JudgingRules& rules,
                     Judgement& failure) {
  const ComputationPtr& before = whole.before.module.entry;
  const ComputationPtr& after = whole.after.module.entry;
  if (whole.tiles || failure.computation != before) return;

  const auto dead = FindLeftovers(*before, *after);
  std::vector<InstructionId> wanted;
  std::vector<InstructionId> given;
  const std::vector<bool> is_source = FindSources(*before, failure.instruction);
  for (InstructionId id = 0; id < before->size(); ++id) {
    const Instruction& op = before->at(id);
    const auto same = dead.find(op.name);
    if (is_source[id] && same != dead.end() && op.shape.is_array() &&
        Compatible(op.shape, after->at(same->second).shape)) {
      wanted.push_back(id);
      given.push_back(same->second);
    }
  }
  if (wanted.empty()) return;

  Obligation revived = whole;
  revived.before.module.entry = WithResults(*before, wanted);
  revived.after.module.entry = WithResults(*after, given);
  const Judgement earlier =
      JudgeRun(revived, rules, std::nullopt).decision.judgement;
  if (earlier.verdict != failure.verdict ||
      earlier.computation != revived.before.module.entry)
    return;
  for (const Instruction& op : before->instructions()) {
    if (op.name != earlier.instruction) continue;
    PointAt(whole.before.module, before, op, failure);
    failure.reason = earlier.reason;
    failure.array = earlier.array;
  }
}

Decision OfChangedOutfeed(const Evaluated& before, const Evaluated& after,
                          const Policy& policy) {
  Decision decision = Decision::Unknown("what is fed out has changed");
  if (policy.exact || before.outfeed.size() != after.outfeed.size())
    decision.judgement.verdict = Verdict::kMiscompile;
  return decision;
}

// Goes on with other values in the padding of the tiles, if that changes the
// result.
void TakeTellingPadding(const Evaluated& before, Obligation& whole,
                        Evaluated& after, const EvaluationLimits& limits) {
  auto is_right = [&](const Literal& result) {
    return std::ranges::all_of(
        whole.AsResultsOfBefore(result),
        [&](const Literal& copy) { return SameResult(before.result, copy); });
  };
  auto joined = [&](const Literal& result) {
    return Literal::Tuple(whole.AsResultsOfBefore(result));
  };
  for (int turn = 1; turn < Partitioning::kKindsOfPadding; ++turn) {
    Program other = after.program;
    other.arguments =
        NestedLike(Shape::Tuple(other.module.entry->ParameterShapes()),
                   whole.tiles->CutArguments(
                       Literal::Tuple(before.program.arguments), turn))
            .elements();
    if (other.arguments == after.program.arguments) continue;
    absl::StatusOr<Literal> result = Evaluate(other, limits);
    if (!result.ok() || is_right(*result) ||
        SameResult(joined(*result), joined(after.result)))
      continue;
    whole.after = after.program = std::move(other);
    after.result = *std::move(result);
    return;
  }
}

}  // namespace

absl::StatusOr<Program> WithModule(const Program& program, Module module) {
  const Computation& old = *program.module.entry;
  const Shape parameters = Shape::Tuple(module.entry->ParameterShapes());
  Program other = program;
  if (Partitioning::Separates(program, module)) {
    ASSIGN_OR_RETURN(const Partitioning partitioning,
                     Partitioning::Of(program.module, module));
    other.module = std::move(module);
    other.devices = partitioning.devices();
    if (program.arguments.empty()) return other;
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
  if (program.arguments.empty() && !parameters.Leaves().empty()) return other;
  other.arguments =
      NestedLike(parameters, Literal::Tuple(program.arguments)).elements();
  return other;
}

absl::StatusOr<Obligation> ObligationBetween(const Evaluated& before,
                                             Evaluated& after) {
  Obligation whole{before.program, after.program};
  after.partitioning = before.partitioning;
  if (after.program.devices != before.program.devices) {
    ASSIGN_OR_RETURN(
        Partitioning tiles,
        Partitioning::Of(before.program.module, after.program.module));
    after.partitioning = whole.tiles =
        std::make_shared<Partitioning>(std::move(tiles));
  }
  return whole;
}

absl::StatusOr<Decision> JudgeRewrite(const Evaluated& before, Evaluated& after,
                                      const JudgingRules& rules) {
  ASSIGN_OR_RETURN(after.result, Evaluate(after.program, rules.limits, nullptr,
                                          &after.outfeed));
  after.run = Evaluated::Run::kOwn;
  ASSIGN_OR_RETURN(Obligation whole, ObligationBetween(before, after));
  if (whole.tiles) TakeTellingPadding(before, whole, after, rules.limits);
  auto first_unequal = [&](const Literal& result) -> std::optional<Literal> {
    for (const Literal& copy : whole.AsResultsOfBefore(result)) {
      if (!SameResult(before.result, copy)) return copy;
    }
    return std::nullopt;
  };
  std::optional<Literal> unequal = first_unequal(after.result);
  const bool feeds_alike =
      SameResult(Literal::Tuple(before.outfeed), Literal::Tuple(after.outfeed));

  Decision decision = Decision::Holds(Verdict::kExact, JudgeKind::kEqualBits);
  if (unequal || !feeds_alike) {
    Outcome outcome = JudgeRun(whole, rules, std::nullopt);
    decision = std::move(outcome.decision);
    if (decision.is_refuted())
      PlaceByDeadCode(whole, rules, decision.judgement);
    if (!feeds_alike && !outcome.covers_outfeed)
      decision.Add(OfChangedOutfeed(before, after, rules.policy));
    decision.judgement.verdict =
        std::max(decision.judgement.verdict, Verdict::kRounding);
  }
  if (decision.judgement.obligations.empty())
    decision.judgement.obligations = {{.verdict = decision.judgement.verdict}};

  JudgingRules open = rules;
  if (rules.policy.exact) open.policy = HloPolicy();
  open.explains = false;
  const std::optional<Literal> other =
      decision.is_refuted() || !rules.tries_other_choices
          ? std::nullopt
          : NewResultOfOtherChoices(before, after, rules);
  if (other) {
    Decision chosen = JudgeRun(whole, open, FreedomsOf(rules.policy)).decision;
    if (chosen.is_refuted()) {
      decision = std::move(chosen);
      unequal = first_unequal(*other);
    }
  }
  if (const std::optional<Module> loose =
          decision.is_refuted() ? std::nullopt
                                : WithLessAccuracy(whole, open.policy)) {
    Obligation using_it = whole;
    using_it.after.module = *loose;
    Decision chosen = JudgeRun(using_it, open, std::nullopt).decision;
    if (chosen.is_refuted()) {
      decision = std::move(chosen);
      decision.judgement.reason.insert(
          0, "it now asks for less accuracy; if a backend uses that, ");
      unequal = first_unequal(
          Evaluate(using_it.after, rules.limits).value_or(after.result));
    }
  }
  if (!unequal) return decision;
  decision.judgement.difference = DifferenceOf(before.result, *unequal);
  if (decision.is_refuted()) after.result = *std::move(unequal);
  return decision;
}

}  // namespace hlocheck
