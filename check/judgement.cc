#include "check/judgement.h"

#include <algorithm>
#include <functional>

#include "hlo/io/setup_error.h"

namespace hlocheck {

std::string_view NameOf(JudgeKind decided_by) {
  constexpr std::string_view kNames[] = {
      "equal bits", "bounds",  "statistics",      "reals",
      "freedoms",   "samples", "chosen elements", "no inputs",
      "exhaustion", "solver",  "structure"};
  return kNames[static_cast<int>(decided_by)];
}

bool Judgement::is_proved() const {
  return verdict <= Verdict::kRewrite && !obligations.empty() &&
         std::ranges::all_of(obligations, IsProof, &Settled::decided_by);
}

void PointAt(const Module& module, ComputationPtr computation,
             const Instruction& op, Judgement& judgement) {
  judgement.computation = std::move(computation);
  judgement.instruction = op.name;
  judgement.opcode = NameOf(op.opcode);
  judgement.source = module.SourceOf(op);
  judgement.op_name = op.metadata.op_name;
}

void PointAt(const Module& module, const Instruction& op,
             Judgement& judgement) {
  ComputationPtr owner;
  for (const ComputationPtr& computation : module.Computations()) {
    const std::vector<Instruction>& all = computation->instructions();
    if (std::less_equal()(all.data(), &op) &&
        std::less_equal()(&op, &all.back()))
      owner = computation;
  }
  PointAt(module, std::move(owner), op, judgement);
}

bool SameResult(const Literal& a, const Literal& b) {
  if (a == b) return true;
  if (!a.is_array()) {
    return std::ranges::equal(a.elements(), b.elements(), SameResult);
  }
  return a.type() == b.type() && a.dims() == b.dims() &&
         !ElementCounts().Add(Enclosure(a), b, ExactPolicy(),
                              /*is_output=*/true);
}

Judgement JudgementOfError(const absl::Status& error, Verdict otherwise) {
  Verdict verdict = otherwise;
  if (absl::IsUnimplemented(error) || absl::IsUnavailable(error))
    verdict = Verdict::kUnsupported;
  // Cancelled is a host callback that raised, which rounding may have led to.
  if (absl::IsResourceExhausted(error) || absl::IsCancelled(error) ||
      IsSetupError(error))
    verdict = Verdict::kInconclusive;
  if (absl::IsAborted(error)) verdict = Verdict::kCrash;
  return {.verdict = verdict,
          .unchecked = IsFailure(verdict) ? 0.0 : 1.0,
          .reason = std::string(error.message())};
}

}  // namespace hlocheck
