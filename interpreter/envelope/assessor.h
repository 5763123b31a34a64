// Evaluates a module on enclosures, as a domain of interpreter/walk/walk.h. It
// bounds each op, and compares with those bounds whatever is known of the run
// under judgement.

#ifndef INTERPRETER_ENVELOPE_ASSESSOR_H_
#define INTERPRETER_ENVELOPE_ASSESSOR_H_

#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "interpreter/envelope/envelope.h"
#include "interpreter/envelope/ops/device_bounds.h"
#include "interpreter/evaluator.h"

namespace hlocheck {

// One device's part of an assessment.
class Assessor {
 public:
  using Value = Enclosure;

  Assessor(const Module& module, const Policy& policy,
           const EvaluationLimits& limits, Device& device,
           Adjustment adjust = {});
  Assessor(const Assessor&) = delete;
  Assessor& operator=(const Assessor&) = delete;

  // Gives the legal results. `factors` are as in Observations.
  absl::StatusOr<Enclosure> Run(
      const std::vector<Literal>& arguments, const TraceFrame* trace = nullptr,
      std::span<const std::vector<Literal>> factors = {});
  // These follow Run.
  void JudgeResult(const Enclosure& legal, const Literal& observed);
  void JudgeOutfeed(const std::vector<Literal>& observed);
  Assessment& assessment() { return assessment_; }

  // For the walk.
  absl::StatusOr<Enclosure> Apply(const Computation& computation,
                                  const ScheduledOp& step,
                                  std::span<Enclosure> operands);
  std::optional<Enclosure> Skip(const Computation& computation,
                                const Instruction& op,
                                std::span<Enclosure> operands);
  void Observe(const Computation& computation, InstructionId id,
               Enclosure& value);
  void Enter(const Instruction& caller, int64_t i, bool is_certain);
  void Leave(const Instruction& /*caller*/) { frames_.pop_back(); }
  static Literal Center(const Enclosure& value) { return value.center(); }
  static bool IsCertain(const Enclosure& value) { return value.pinned(); }
  static Enclosure Uncertain(const Enclosure& value) {
    return Enclosure::Unbounded(value.center());
  }
  Enclosure Typed(const Shape& shape, Enclosure value) const;
  static Enclosure Take(std::span<const Enclosure> arrays,
                        const Dims& positions, const Dims& dims);

 private:
  absl::StatusOr<Enclosure> Call(const Computation& computation,
                                 std::vector<Enclosure> arguments,
                                 const TraceFrame* trace);
  absl::StatusOr<Enclosure> Bound(const OpToBound& in, const Instruction& given,
                                  const ScheduledOp& step);
  // Whether the run had this very value, from operands that are known.
  bool WasObserved(const Instruction& op, std::span<const Enclosure> operands,
                   absl::FunctionRef<const Literal*()> center);
  // Puts the factors that the run had in place of their bounds, if they meet
  // their equations.
  void SettleFactors(const OpToBound& in, const Instruction& given,
                     Enclosure& result);
  // `op` is what computed the value, if that is known.
  void JudgeOutputs(const Instruction* op, const Enclosure& legal,
                    const Literal& observed, int64_t& outputs, bool is_fed_out);
  // For a size or a count that is not the reference's.
  void NoteOtherSize(const Instruction* op, Deviation deviation, int64_t count);
  void Note(const Instruction* origin, std::optional<Deviation> deviation);

  const Computation& entry_;
  const Policy& policy_;
  EvaluationLimits limits_;
  Evaluator evaluator_;
  DeviceBounds devices_;
  Adjustment adjust_;
  BoundedCall call_untraced_;
  std::unordered_set<const Instruction*> regroupable_;

  std::vector<const TraceFrame*> frames_;  // One for each call; may be null.
  bool is_traced_ = false;
  std::span<const std::vector<Literal>> factors_;  // Those yet to come.
  std::vector<Enclosure> outfeed_;
  // Whether every legal run has made the same calls, on arrays of these sizes.
  bool has_certain_course_ = true;
  Assessment assessment_;
};

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_ASSESSOR_H_
