#include "check/rewrite_judgement.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/judges/freedoms.h"
#include "check/leftovers.h"
#include "check/stages/partitioning.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

Shape Flat(const Shape& shape) { return Shape::Tuple(shape.Leaves()); }

// These have no meaning in real arithmetic, or none that a simplifier needs.
// They go by kind and not by number, since a simplifier may copy one.
auto BitTricksIn(const Module& module) {
  constexpr Opcode kTricks[] = {
      Opcode::kBitcastConvert, Opcode::kReducePrecision,
      Opcode::kStochasticConvert, Opcode::kFloor, Opcode::kCeil};
  std::set<std::tuple<Opcode, ElementType, int64_t>> tricks;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (std::ranges::count(kTricks, op.opcode) > 0)
        tricks.emplace(op.opcode, op.shape.type(), op.Get(attr::kMantissaBits));
    }
  }
  return tricks;
}

// Each instruction's name, with its users' names and ops. A root uses itself.
using Uses =
    std::multimap<std::string_view, std::pair<std::string_view, Opcode>>;

Uses UsesIn(const Module& module) {
  Uses uses;
  for (const ComputationPtr& computation : module.Computations()) {
    const std::vector<bool> live = FindLive(*computation);
    for (InstructionId id = 0; id < computation->size(); ++id) {
      const Instruction& op = computation->at(id);
      for (InstructionId operand : op.operands) {
        if (live[id])
          uses.emplace(computation->at(operand).name,
                       std::pair(std::string_view(op.name), op.opcode));
      }
    }
    uses.emplace(computation->root().name,
                 std::pair(std::string_view(), Opcode::kParameter));
  }
  return uses;
}

bool ShareAUser(const Uses& before, const Uses& after, std::string_view name) {
  const auto [first, end] = before.equal_range(name);
  const auto [other_first, other_end] = after.equal_range(name);
  return std::find_first_of(first, end, other_first, other_end) != end;
}

// A pass may peel or unroll a loop, and then its iterations no longer pair up.
std::unique_ptr<TraceFrame> PairedPart(const TraceFrame& before,
                                       const TraceFrame& after) {
  auto paired = std::make_unique<TraceFrame>();
  paired->values = after.values;
  for (const auto& [caller, frames] : after.calls) {
    const auto own = before.calls.find(caller);
    if (own == before.calls.end() || own->second.size() != frames.size())
      continue;
    for (size_t i = 0; i < frames.size(); ++i)
      paired->calls[caller].push_back(PairedPart(*own->second[i], *frames[i]));
  }
  return paired;
}

// Moves a failure back to the first leftover that is wrong, and from there to
// the operand that was replaced. An operand alone proves nothing, since its
// user may not care, as when an index is clamped.
Judgement Earliest(Judgement failure, const Evaluated& before,
                   const Evaluated& after, const Literal& observed,
                   const Policy& policy, const EvaluationLimits& limits) {
  const ComputationPtr& entry = before.program.module.entry;
  if (failure.computation != entry) return failure;
  auto move_back = [&](const TraceFrame& known) {
    if (known.values.empty()) return;
    const absl::StatusOr<Judgement> it = Judge(
        before, observed, policy,
        {.anchors = {&known}, .may_be_rewritten = policy.rewrites}, limits);
    if (it.ok() && it->verdict == Verdict::kMiscompile &&
        known.values.contains(it->instruction)) {
      failure = *it;
    }
  };
  const std::vector<Leftover> leftovers =
      FindLeftovers(*entry, after.program, failure.instruction, limits);
  TraceFrame unused;
  for (const Leftover& it : leftovers) {
    if (it.name != failure.instruction) unused.values[it.name] = it.value;
  }
  move_back(unused);
  TraceFrame operand;
  for (const Leftover& it : leftovers) {
    if (it.name == failure.instruction && it.replaced)
      operand.values.insert(*it.replaced);
  }
  move_back(operand);
  return failure;
}

bool MayRewrite(const Evaluated& before, const Evaluated& after,
                const RewriteTerms& terms) {
  return terms.policy.rewrites &&
         std::ranges::includes(BitTricksIn(before.program.module),
                               BitTricksIn(after.program.module));
}

absl::StatusOr<Judgement> JudgeResult(const Evaluated& before,
                                      const Evaluated& after,
                                      const RewriteTerms& terms,
                                      const EvaluationLimits& limits) {
  using enum RewriteTerms::Names;
  const Literal observed =
      NestedLike(before.program.module.entry->root().shape, after.result);
  TraceRecorder recorder;
  std::unique_ptr<TraceFrame> paired;
  const bool recorded =
      terms.names != kNever && !SameResult(before.result, observed);
  if (recorded) {
    RETURN_IF_ERROR(Evaluate(after.program, limits, &recorder).status());
    if (terms.names != kAlways && !recorder.trace().calls.empty()) {
      TraceRecorder own;
      RETURN_IF_ERROR(Evaluate(before.program, limits, &own).status());
      paired = PairedPart(own.trace(), recorder.trace());
    }
  }
  Evidence evidence{.anchors = {terms.names == kNever ? nullptr
                                : paired              ? paired.get()
                                                      : &recorder.trace()},
                    .may_be_rewritten = MayRewrite(before, after, terms),
                    .explains = terms.explains};
  if (terms.names != kAlways && recorded) {
    evidence.anchors.may_be_shuffled = terms.names == kPerhaps;
    evidence.anchors.is_used_alike =
        [was = UsesIn(before.program.module),
         is = UsesIn(after.program.module)](const Instruction& op) {
          return ShareAUser(was, is, op.name);
        };
  }
  ASSIGN_OR_RETURN(Judgement judgement,
                   Judge(before, observed, terms.policy, evidence, limits));
  if (judgement.verdict == Verdict::kMiscompile && terms.names == kMostly)
    return Earliest(judgement, before, after, observed, terms.policy, limits);
  return judgement;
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
              {.may_be_rewritten = MayRewrite(before, after, terms),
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
