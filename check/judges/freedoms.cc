#include "check/judges/freedoms.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "check/judges/result.h"
#include "check/rewrite_judgement.h"
#include "check/stages/partitioning.h"
#include "hlo/annotations/meaning.h"
#include "interpreter/envelope/envelope.h"
#include "interpreter/other_choices.h"
#include "interpreter/scalar_function.h"

namespace hlocheck {
namespace {

using enum Opcode;

// The same for two computations that differ only in their names.
std::string FormOf(const Computation& computation) {
  std::string form;
  for (const Instruction& op : computation.instructions()) {
    absl::StrAppend(&form, NameOf(op.opcode), op.shape.ToString(),
                    op.parameter_number);
    if (op.opcode == kCompare)
      absl::StrAppend(&form, static_cast<int>(op.Get(attr::kDirection)));
    for (InstructionId operand : op.operands)
      absl::StrAppend(&form, ",", operand);
  }
  return form;
}

bool IsNarrowSum(const Instruction& op) {
  const std::optional<ScalarProgram> program =
      ScalarProgram::From(*op.called[0]);
  if (!program || program->results.size() != 1) return false;
  const ElementType type = program->types[program->results[0]];
  return IsFloat(type) && BitWidth(type) < 32 &&
         (program->CombiningOp(0) == kAdd ||
          program->CombiningOp(0) == kMultiply);
}

// Whether the op leaves nothing open but the last bits of an f32 or f64 sum.
bool IsOrdinaryFold(const Computation& computation, const Instruction& op) {
  const std::optional<ScalarProgram> program =
      ScalarProgram::From(*op.called[0]);
  if (!program || program->results.size() != 1) return false;
  const std::optional<Opcode> combining = program->CombiningOp(0);
  if (combining != kAdd && combining != kMultiply)
    return combining && combining != kXor;
  if (IsNarrowSum(op)) return false;
  if (op.opcode == kScatter) return true;
  const std::optional<Literal>& initial = computation.operand(op, 1).literal;
  return initial && initial->GetComplex(0) == (combining == kAdd ? 0.0 : 1.0);
}

// What a backend may choose, or null if nothing.
const char* ChoiceIn(const Computation& computation, const Instruction& op) {
  if ((op.opcode == kSort && !op.Get(attr::kIsStable)) ||
      (op.opcode == kTopK && !IsStableTopK(op))) {
    return "may put its ties in any order";
  }
  if (op.opcode == kReduceWindow && IsNarrowSum(op))
    return "may round at each step";
  if (op.opcode != kScatter && op.opcode != kReduce) return nullptr;
  if (op.Get(attr::kUniqueIndices))
    return "may lose updates, since it promises unique indices";
  if (op.Get(attr::kIndicesAreSorted))
    return "may lose updates, since it promises sorted indices";
  if (IsOrdinaryFold(computation, op)) return nullptr;
  return op.opcode == kScatter
             ? "may take its updates in any order"
             : "may combine in any order, round at each step, and use its "
               "initial value more than once";
}

struct Opening {
  const Instruction* op;
  const char* choice;
};

// By their form, which does not depend on names.
std::map<std::string, std::vector<Opening>> OpeningsIn(const Module& module) {
  std::map<std::string, std::vector<Opening>> openings;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      const char* choice = ChoiceIn(*computation, op);
      if (choice == nullptr) continue;
      std::string form = absl::StrCat(
          choice, op.Get(attr::kIndicesAreSorted), op.shape.ToString(),
          op.called.empty() ? "" : FormOf(*op.called[0]));
      for (InstructionId id : op.operands) {
        const std::optional<Literal>& value = computation->at(id).literal;
        if (value && value->is_array() && value->element_count() == 1)
          form += value->ElementToString(0);
      }
      openings[form].push_back({&op, choice});
    }
  }
  return openings;
}

int64_t TopKsIn(const Module& module) {
  int64_t count = 0;
  for (const ComputationPtr& computation : module.Computations())
    count += std::ranges::count(computation->instructions(), kTopK,
                                &Instruction::opcode);
  return count;
}

std::optional<Opening> NewOpening(const Module& before, const Module& after) {
  const auto now = OpeningsIn(after);
  // A proto does not say whether a topk is unstable, and its expansion may.
  if (now.empty() || TopKsIn(after) < TopKsIn(before)) return std::nullopt;
  auto was = OpeningsIn(before);
  for (const auto& [form, openings] : now) {
    if (openings.size() > was[form].size()) return openings.back();
  }
  return std::nullopt;
}

}  // namespace

std::optional<Judgement> RefuteByOtherChoices(const Evaluated& before,
                                              Evaluated& after,
                                              const Policy& policy,
                                              const EvaluationLimits& limits) {
  const Policy& allowed = policy.exact ? HloPolicy() : policy;
  const std::optional<Opening> opening =
      NewOpening(before.program.module, after.program.module);
  if (!opening || !allowed.reorders_combiners) return std::nullopt;
  auto as_before = [&](const Evaluated& stage, const Literal& result) {
    return NestedLike(before.program.module.entry->root().shape,
                      stage.partitioning == before.partitioning
                          ? result
                          : stage.partitioning->JoinResult(result)[0]);
  };
  auto other_result = [&](const Evaluated& stage) {
    return as_before(
        stage,
        EvaluateWithOtherChoices(stage.program, limits).value_or(stage.result));
  };
  auto is_illegal = [&](const Literal& result) {
    const absl::StatusOr<Assessment> it =
        Assess(before.program, result, allowed, {}, limits);
    return it.ok() && it->deviation;
  };
  Literal other = other_result(after);
  // If the inputs break a promise of `before`, any result is legal.
  if (SameResult(other, as_before(after, after.result)) || !is_illegal(other) ||
      is_illegal(other_result(before))) {
    return std::nullopt;
  }
  absl::StatusOr<Judgement> judged = Judge(
      before, other, allowed, {.may_be_rewritten = policy.rewrites}, limits);
  if (!judged.ok() || !IsFailure(judged->verdict)) return std::nullopt;
  const Instruction& op = *opening->op;
  judged->instruction = op.name;
  judged->opcode = NameOf(op.opcode);
  judged->source = after.program.module.SourceOf(op);
  judged->reason = absl::StrCat("%", op.name, " now ", opening->choice,
                                "; then ", judged->reason);
  after.result = std::move(other);
  return *std::move(judged);
}

}  // namespace hlocheck
