#include "interpreter/envelope/envelope.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/op_bounds.h"
#include "interpreter/evaluator.h"
#include "interpreter/random.h"
#include "interpreter/support.h"

namespace hlocheck {
namespace {

// Null stands for the outputs.
using Sites = std::set<const Instruction*>;

// The instruction that computed what `id` only hands on.
const Instruction& Origin(const Computation& computation, InstructionId id) {
  const Instruction& op = computation.at(id);
  if (op.opcode != Opcode::kGetTupleElement) return op;
  const Instruction& tuple = Origin(computation, op.operands[0]);
  return tuple.opcode == Opcode::kTuple
             ? Origin(computation, tuple.operands[op.Get(attr::kIndex)])
             : tuple;
}

// `wide` and its rounding to `type`, since its users may have seen either.
Enclosure RoundedOrNot(ElementType type, const Literal& wide) {
  Literal rounded = ConvertTo(type, wide);
  const Enclosure centers(rounded);
  std::vector<Range> ranges(wide.element_count());
  for (size_t i = 0; i < ranges.size(); ++i) {
    Bounded element = centers.at(i);
    element.range.Include(wide.GetDouble(i));
    ranges[i] = Settle(type, element.center, element.range);
  }
  return {std::move(rounded), std::move(ranges)};
}

bool IsMostlyFar(const Literal& center, const Literal& observed) {
  int64_t balance = 0;
  for (int64_t i = 0; i < center.element_count(); ++i) {
    const double size = std::abs(center.GetComplex(i));
    if (size > 0)
      balance += std::abs(center.GetComplex(i) - observed.GetComplex(i)) >
                         kWideShare * size
                     ? 1
                     : -1;
  }
  return balance > 0;
}

bool IsOrdering(const Instruction& op) {
  return FamilyOf(op.opcode) == OpFamily::kOrdering ||
         op.Get(attr::kCustomCallTarget) == "TopK";
}

// For the result of an op on known operands.
bool IsOpenChoice(const Instruction& op, const Enclosure& result) {
  if (result.pinned()) return false;
  const ElementType type = op.shape.Leaves()[0].type();
  if (!IsFloat(ComponentType(type)) || IsOrdering(op) ||
      op.opcode == Opcode::kSetDimensionSize)
    return true;
  if (FamilyOf(op.opcode) != OpFamily::kReduction) return false;
  if (result.is_tuple() ||
      op.called.back()->root().opcode == Opcode::kParameter)
    return true;
  for (int64_t i = 0; i < result.element_count(); ++i) {
    if (result.at(i).range.hi == kInfinity && result.at(i).range.may_nan)
      return true;
  }
  return false;
}

// Whether padding is multiplied or skipped decides between NaN and a number, if
// a weight is not finite.
bool MayMultiplyPadding(const Instruction& op,
                        std::span<const Enclosure> operands) {
  if (op.opcode != Opcode::kConvolution) return false;
  const Literal weights = operands[1].center();
  for (int64_t i = 0; i < weights.element_count(); ++i) {
    if (!std::isfinite(std::abs(weights.GetComplex(i)))) return true;
  }
  return false;
}

class Assessor {
 public:
  Assessor(const Policy& policy, const EvaluationLimits& limits, Device& device,
           const Anchors& anchors, const Sites& ignored)
      : policy_(policy),
        evaluator_(limits, device),
        anchors_(anchors),
        ignored_(ignored) {}

  absl::StatusOr<Enclosure> Call(const Computation& computation,
                                 std::vector<Enclosure> arguments,
                                 const TraceFrame* frame) {
    std::vector<Enclosure> values(computation.size());
    for (const ScheduledOp& step : evaluator_.ScheduleOf(computation)) {
      const Instruction& op = computation.at(step.id);
      Enclosure& value = values[step.id];
      if (op.opcode == Opcode::kParameter) {
        value = std::move(arguments[op.parameter_number]);
      } else if (op.opcode == Opcode::kGetTupleElement) {
        value = values[op.operands[0]].elements()[op.Get(attr::kIndex)];
      } else {
        ASSIGN_OR_RETURN(value, Bound(computation, step, values, frame));
      }
      if (const Literal* observed =
              frame == nullptr ? nullptr : frame->FindValue(op.name)) {
        Anchor(op, Origin(computation, step.id), *observed, value);
      }
      for (size_t i = 0; i < op.operands.size(); ++i) {
        if (step.last_use[i]) values[op.operands[i]] = Enclosure();
      }
    }
    return std::move(values[computation.root_id()]);
  }

  // `op` is what computed the value, if that is known.
  void JudgeOutputs(const Computation& entry, const Instruction* op,
                    const Enclosure& legal, const Literal& observed) {
    Tally& tally = assessment_.tally;
    if (observed.is_array() && observed.dims() != legal.center().dims()) {
      // A dynamic size that depends on rounding.
      const int64_t count = observed.element_count() + 1;
      tally += {count, count, count, 1};
    } else if (observed.is_array()) {
      std::optional<Deviation> deviation =
          tally.Add(legal, observed, policy_, /*is_output=*/true);
      if (deviation) deviation->output = outputs_;
      Note(nullptr, op, std::move(deviation));
    }
    outputs_ += observed.is_array() ? 1 : 0;
    for (size_t i = 0; i < observed.elements().size(); ++i) {
      const bool unpacks = op != nullptr && op->opcode == Opcode::kTuple;
      JudgeOutputs(entry, unpacks ? &Origin(entry, op->operands[i]) : op,
                   legal.elements()[i], observed.elements()[i]);
    }
  }

  const Assessment& assessment() const { return assessment_; }
  // Where there were deviations, and where the first was.
  const Sites& sites() const { return sites_; }
  const Instruction* first_site() const { return first_site_; }
  const Sites& far_sites() const { return far_sites_; }

 private:
  void Note(const Instruction* site, const Instruction* origin,
            std::optional<Deviation> deviation) {
    if (!deviation) return;
    sites_.insert(site);
    if (assessment_.deviation) return;
    first_site_ = site;
    deviation->instruction = origin;
    assessment_.deviation = std::move(deviation);
  }

  void Anchor(const Instruction& op, const Instruction& origin,
              const Literal& observed, Enclosure& value) {
    if (ignored_.contains(&op) ||
        !CompatibleIgnoringPrecision(observed.shape(), value.center().shape()))
      return;
    const ElementType type = value.type();
    // Float normalization widens an instruction and keeps its name.
    const bool is_widened = observed.type() != type;
    if (is_widened &&
        (!IsFloat(type) || BitWidth(observed.type()) <= BitWidth(type)))
      return;
    // A wide range may hold even the negative of the value.
    const bool is_far =
        anchors_.is_used_alike && IsMostlyFar(value.center(), observed);
    if (is_far && !anchors_.is_used_alike(op)) return;
    if (is_far) far_sites_.insert(&op);
    Enclosure anchored =
        is_widened ? RoundedOrNot(type, observed) : Enclosure(observed);
    Note(&op, &origin,
         assessment_.tally.Add(value, anchored.center(), policy_,
                               /*is_output=*/false));
    value = std::move(anchored);
  }

  absl::StatusOr<Enclosure> Bound(const Computation& computation,
                                  const ScheduledOp& step,
                                  const std::vector<Enclosure>& values,
                                  const TraceFrame* frame) {
    const Instruction& op = computation.at(step.id);
    std::vector<Enclosure> operands;
    std::vector<const Enclosure*> identities;
    for (InstructionId id : op.operands) {
      operands.push_back(values[id]);
      identities.push_back(&values[id]);
    }
    auto callee_frame = [&] {
      return frame == nullptr ? nullptr : frame->FindCall(op.name, 0);
    };
    switch (op.opcode) {
      case Opcode::kTuple:
        return Enclosure::Tuple(std::move(operands));
      case Opcode::kCall:
      case Opcode::kFusion:
        return Call(*op.called[0], std::move(operands), callee_frame());
      case Opcode::kWhile:
        return While(computation, op, std::move(operands[0]), frame);
      case Opcode::kConditional: {
        if (!operands[0].pinned()) break;
        const int64_t branch = ChosenBranch(op, operands[0].center());
        return Call(*op.called[branch], {operands[branch + 1]}, callee_frame());
      }
      default:
        break;
    }

    std::vector<Literal> centers = CentersOf(operands);
    const bool is_short = NeedsNarrowing(computation, op, centers);
    ASSIGN_OR_RETURN(const Literal center,
                     evaluator_.Apply(computation, op, centers));
    // The state of rng may outlive a run.
    const bool is_open = op.opcode == Opcode::kRngGetAndUpdateState ||
                         (policy_.open_default_rng && IsDefaultRng(op));
    if (!policy_.exact && is_open) {
      assessment_.met_open_choice = true;
      return Enclosure::Unbounded(center);
    }
    if (policy_.exact || op.operands.empty() || op.shape.Leaves().empty())
      return Enclosure(center);
    if (is_short) return Enclosure::Unbounded(center);
    Enclosure result =
        BoundOp({computation, op, operands, center, policy_, evaluator_}, step,
                identities);
    const bool are_known = std::ranges::all_of(operands, &Enclosure::pinned);
    const OpFamily family = FamilyOf(op.opcode);
    const bool only_moves =
        (family == OpFamily::kStructure || family == OpFamily::kMovement) &&
        operands.size() == 1 && operands[0].is_sharp();
    if (are_known || only_moves) result.MarkSharp();
    const bool has_bounds =
        IsOrdering(op) ||
        (family != OpFamily::kCollective && family != OpFamily::kCustom);
    assessment_.met_open_choice |=
        op.opcode == Opcode::kRng || MayMultiplyPadding(op, operands) ||
        (are_known && has_bounds && IsOpenChoice(op, result));
    return result;
  }

  absl::StatusOr<Enclosure> While(const Computation& computation,
                                  const Instruction& op, Enclosure state,
                                  const TraceFrame* frame) {
    int64_t calls = 0;
    auto next_frame = [&] {
      return frame == nullptr ? nullptr : frame->FindCall(op.name, calls++);
    };
    while (true) {
      ASSIGN_OR_RETURN(const Enclosure goes_on,
                       Call(*op.called[0], {state}, next_frame()));
      if (!goes_on.pinned()) {
        Literal center = state.center();
        ASSIGN_OR_RETURN(center,
                         evaluator_.Apply(computation, op, {&center, 1}));
        return Enclosure::Unbounded(center);
      }
      if (goes_on.center().GetBits(0) == 0) return state;
      RETURN_IF_ERROR(evaluator_.CountLoopStep(op));
      ASSIGN_OR_RETURN(state, Call(*op.called[1], {state}, next_frame()));
    }
  }

  const Policy& policy_;
  Evaluator evaluator_;
  const Anchors& anchors_;
  const Sites& ignored_;
  Assessment assessment_;
  Sites sites_;
  Sites far_sites_;
  const Instruction* first_site_ = nullptr;
  int64_t outputs_ = 0;
};

struct Round {
  Assessment assessment;
  Sites sites;
  const Instruction* first_site = nullptr;
  Sites far_sites;
};

absl::StatusOr<Round> AssessOnce(const Program& program,
                                 const Literal& observed, const Policy& policy,
                                 const Anchors& anchors, const Sites& ignored,
                                 const EvaluationLimits& limits) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  RETURN_IF_ERROR(CheckArguments(program));
  const Computation& entry = *program.module.entry;
  const TraceFrame* trace =
      topology.devices() > 1 || program.devices > 0 ? nullptr : anchors.trace;
  std::vector<Round> rounds(topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology, [&](Device& device, std::vector<Literal> arguments) {
        Assessor assessor(policy, limits, device, anchors, ignored);
        const absl::StatusOr<Enclosure> legal = assessor.Call(
            entry, std::vector<Enclosure>(arguments.begin(), arguments.end()),
            trace);
        if (legal.ok() && (program.devices > 0 || device.id == 0)) {
          assessor.JudgeOutputs(
              entry,
              trace == nullptr ? nullptr : &Origin(entry, entry.root_id()),
              *legal,
              program.devices == 0 ? observed : PartOf(observed, device.id));
        }
        rounds[device.id] = {assessor.assessment(), assessor.sites(),
                             assessor.first_site(), assessor.far_sites()};
        // After a wrong value, anything may happen.
        return assessor.assessment().deviation ? absl::OkStatus()
                                               : legal.status();
      }));
  Assessment& all = rounds[0].assessment;
  for (const Round& other : std::span(rounds).subspan(1)) {
    if (!all.deviation) all.deviation = other.assessment.deviation;
    all.tally += other.assessment.tally;
    all.met_open_choice |= other.assessment.met_open_choice;
  }
  return std::move(rounds[0]);
}

}  // namespace

absl::StatusOr<Assessment> Assess(const Program& program,
                                  const Literal& observed, const Policy& policy,
                                  const Anchors& anchors,
                                  const EvaluationLimits& limits) {
  constexpr int kMaxRounds = 12;
  Sites ignored;
  ASSIGN_OR_RETURN(Round round, AssessOnce(program, observed, policy, anchors,
                                           ignored, limits));
  if (anchors.may_be_shuffled && round.sites.size() > 1 &&
      round.far_sites.contains(round.first_site)) {
    Anchors near = anchors;
    near.is_used_alike = [](const Instruction&) { return false; };
    ASSIGN_OR_RETURN(Round without, AssessOnce(program, observed, policy, near,
                                               ignored, limits));
    return std::move(without.assessment);
  }
  for (int rounds = 0; anchors.is_used_alike && round.first_site != nullptr;
       ++rounds) {
    const bool is_alike = anchors.is_used_alike(*round.first_site);
    if (is_alike && round.sites.size() == 1) break;
    ignored.insert(round.first_site);
    for (const Instruction* site : round.sites) {
      if (!is_alike && site != nullptr && !anchors.is_used_alike(*site))
        ignored.insert(site);
    }
    ASSIGN_OR_RETURN(
        Round without,
        AssessOnce(program, observed, policy,
                   rounds < kMaxRounds ? anchors : Anchors{}, ignored, limits));
    round.sites.erase(round.first_site);
    // No other deviation was its doing, so it is one of its own.
    if (is_alike && std::ranges::includes(without.sites, round.sites)) break;
    round = std::move(without);
  }
  return std::move(round.assessment);
}

}  // namespace hlocheck
