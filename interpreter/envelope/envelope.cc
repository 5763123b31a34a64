#include "interpreter/envelope/envelope.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "hlo/status_macros.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/device_bounds.h"
#include "interpreter/envelope/element_bounds.h"
#include "interpreter/envelope/op_bounds.h"
#include "interpreter/envelope/planes.h"
#include "interpreter/evaluator.h"
#include "interpreter/movement.h"
#include "interpreter/random.h"
#include "interpreter/support.h"
#include "interpreter/walk.h"

namespace hlocheck {
namespace {

// The instruction that computed what `id` only hands on.
const Instruction& Origin(const Computation& computation, InstructionId id) {
  const Instruction& op = computation.at(id);
  if (op.opcode != Opcode::kGetTupleElement) return op;
  const Instruction& tuple = Origin(computation, op.operands[0]);
  return tuple.opcode == Opcode::kTuple
             ? Origin(computation, tuple.operands[op.Get(attr::kIndex)])
             : tuple;
}

bool IsFloatConvert(const Computation& computation, const Instruction& op) {
  return op.opcode == Opcode::kConvert && IsFloat(op.shape.type()) &&
         IsFloat(computation.operand(op, 0).shape.type());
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

// At a branch cut, at an infinity or at a huge angle, a complex op turns
// operands that are well known into a result that is not. Noise does not model
// that.
bool IsComplexEdge(const OpToBound& in, const Enclosure& result) {
  constexpr double kWellKnown = 1e-3;
  const Opcode opcode = in.op.opcode;
  if (FamilyOf(opcode) != OpFamily::kElementwise || !IsComplex(result.type()) ||
      opcode == Opcode::kAdd || opcode == Opcode::kSubtract ||
      result.pinned()) {
    return false;
  }
  auto is_within = [](const Enclosure& x, int64_t i, double share) {
    const Bounded element = x.at(i % x.element_count());
    return element.range.pinned ||
           (IsComplex(x.type()) &&
            RadiusOf(x.type(), element) <=
                share * MagnitudeOf(x.type(), element) +
                    std::sqrt(FormatOf(x.type()).MinNormal()));
  };
  for (int64_t i = 0; i < result.element_count(); ++i) {
    if (!is_within(result, i, kWideShare) &&
        std::ranges::all_of(in.operands, [&](const Enclosure& x) {
          return is_within(x, i, kWellKnown);
        })) {
      return true;
    }
  }
  return false;
}

// The domain of enclosures, for the walk.
class Assessor {
 public:
  using Value = Enclosure;

  Assessor(const Policy& policy, const EvaluationLimits& limits, Device& device,
           Adjustment adjust = {})
      : policy_(policy),
        evaluator_(limits, device),
        devices_(device),
        adjust_(std::move(adjust)) {}

  absl::StatusOr<Enclosure> Run(const Computation& entry,
                                const std::vector<Literal>& arguments,
                                const TraceFrame* trace) {
    frames_ = {{trace}};
    return Walk(evaluator_, *this)
        .Call(entry, {arguments.begin(), arguments.end()});
  }

  absl::StatusOr<Enclosure> Apply(const Computation& computation,
                                  const ScheduledOp& step,
                                  std::span<Enclosure> operands) {
    const Instruction& given = computation.at(step.id);
    if (IsFloatConvert(computation, given)) {
      const auto& unrounded = frames_.back().unrounded;
      if (const auto found = unrounded.find(given.operands[0]);
          found != unrounded.end()) {
        operands[0] = found->second;
      }
    }
    std::vector<Literal> centers = CentersOf(operands);
    std::optional<Instruction> narrowed;
    if (NeedsNarrowing(computation, given, centers)) {
      ASSIGN_OR_RETURN(narrowed, Narrowed(computation, given, centers));
      for (size_t i = 0; i < operands.size(); ++i) {
        if (centers[i].dims() == operands[i].center().dims()) continue;
        operands[i] = Moved(operands[i], centers[i], [&](const Literal& plane) {
          return Resized(plane, centers[i].dims());
        });
      }
    }
    const Instruction& op = narrowed ? *narrowed : given;
    ASSIGN_OR_RETURN(const Literal center,
                     evaluator_.Dispatch(computation, op, centers));
    // The state of rng may outlive a run.
    const bool is_open = op.opcode == Opcode::kRngGetAndUpdateState ||
                         (policy_.open_default_rng && IsDefaultRng(op));
    if (!policy_.exact && is_open) {
      assessment_.met_open_choice = true;
      return Enclosure::Unbounded(center);
    }
    if (policy_.exact || op.operands.empty()) return Enclosure(center);
    const OpToBound in{computation, op, operands, center, policy_, evaluator_};
    if (CrossesDevices(op)) return devices_.Bound(in);
    if (op.shape.Leaves().empty()) return Enclosure(center);
    return Bound(in, step);
  }

  void Observe(const Computation& computation, InstructionId id,
               Enclosure& value) {
    Frame& frame = frames_.back();
    const Instruction& op = computation.at(id);
    if (adjust_) adjust_(op, value);
    const Literal* observed =
        frame.trace == nullptr ? nullptr : frame.trace->FindValue(op.name);
    if (observed == nullptr) return;
    if (policy_.excess_precision && IsFloatConvert(computation, op) &&
        !value.pinned()) {
      frame.unrounded[id] = value;
    }
    if (!Compatible(observed->shape(), value.center().shape())) return;
    Note(&Origin(computation, id),
         assessment_.tally.Add(value, *observed, policy_, /*is_output=*/false));
    value = Enclosure(*observed);
  }

  void Enter(const Instruction& caller, int64_t i, bool is_certain) {
    const TraceFrame* trace = frames_.back().trace;
    frames_.push_back({trace != nullptr && is_certain
                           ? trace->FindCall(caller.name, i)
                           : nullptr});
    has_certain_sizes_ = has_certain_sizes_ && is_certain;
  }
  void Leave(const Instruction& /*caller*/) { frames_.pop_back(); }

  static Literal Center(const Enclosure& value) { return value.center(); }
  static bool IsCertain(const Enclosure& value) { return value.pinned(); }
  static Enclosure Uncertain(const Enclosure& value) {
    return Enclosure::Unbounded(value.center());
  }

  Enclosure Typed(const Shape& shape, Enclosure value) const {
    if (shape.is_array()) return BoundConverted(shape.type(), policy_, value);
    for (size_t i = 0; i < shape.elements().size(); ++i) {
      Enclosure& element = value.mutable_elements()[i];
      element = Typed(shape.element(i), std::move(element));
    }
    return value;
  }

  static Enclosure Take(std::span<const Enclosure> arrays,
                        const Dims& positions, const Dims& dims) {
    Literal center = TakeElements(EndToEnd(CentersOf(arrays)), positions, dims);
    std::vector<Range> ranges;
    const int64_t size = arrays[0].element_count();
    for (int64_t i : positions)
      ranges.push_back(arrays[i / size].at(i % size).range);
    Enclosure taken(std::move(center), std::move(ranges));
    if (std::ranges::all_of(arrays, &Enclosure::is_sharp)) taken.MarkSharp();
    return taken;
  }

  // `op` is what computed the value, if that is known.
  void JudgeOutputs(const Computation& entry, const Instruction* op,
                    const Enclosure& legal, const Literal& observed) {
    Tally& tally = assessment_.tally;
    if (observed.is_array() && observed.dims() != legal.center().dims()) {
      // A dynamic size may depend on rounding.
      const int64_t count = observed.element_count() + 1;
      tally += {count, count, count, 1};
      if (has_certain_sizes_) {
        Note(op, Deviation{.output = outputs_,
                           .array = {legal.center(), observed}});
      }
    } else if (observed.is_array()) {
      std::optional<Deviation> deviation =
          tally.Add(legal, observed, policy_, /*is_output=*/true);
      if (deviation) deviation->output = outputs_;
      Note(op, std::move(deviation));
    }
    outputs_ += observed.is_array() ? 1 : 0;
    for (size_t i = 0; i < observed.elements().size(); ++i) {
      const bool unpacks = op != nullptr && op->opcode == Opcode::kTuple;
      JudgeOutputs(entry, unpacks ? &Origin(entry, op->operands[i]) : op,
                   legal.elements()[i], observed.elements()[i]);
    }
  }

  const Assessment& assessment() const { return assessment_; }

 private:
  void Note(const Instruction* origin, std::optional<Deviation> deviation) {
    if (!deviation || assessment_.deviation) return;
    deviation->instruction = origin;
    assessment_.deviation = std::move(deviation);
  }

  Enclosure Bound(const OpToBound& in, const ScheduledOp& step) {
    const Instruction& op = in.op;
    std::vector<const Enclosure*> identities;
    for (size_t i = 0; step.kernel && i < op.operands.size(); ++i) {
      identities.push_back(
          &in.operands[std::ranges::find(op.operands, op.operands[i]) -
                       op.operands.begin()]);
    }
    if (identities.empty()) identities = {in.operands.data()};
    Enclosure result = BoundOp(in, step, identities);
    const bool are_known = std::ranges::all_of(in.operands, &Enclosure::pinned);
    const OpFamily family = FamilyOf(op.opcode);
    const bool only_moves =
        (family == OpFamily::kStructure || family == OpFamily::kMovement) &&
        in.operands.size() == 1 && in.operands[0].is_sharp();
    if (are_known || only_moves) result.MarkSharp();
    if (op.shape.is_dynamic() && result.is_unbounded())
      has_certain_sizes_ = false;
    const bool has_bounds = IsOrdering(op) || family != OpFamily::kCustom;
    assessment_.met_open_choice |=
        op.opcode == Opcode::kRng || MayMultiplyPadding(op, in.operands) ||
        IsComplexEdge(in, result) ||
        (are_known && has_bounds && IsOpenChoice(op, result));
    return result;
  }

  // One call of a computation.
  struct Frame {
    const TraceFrame* trace;
    // What each convert could give, before the trace fixed it. Where one user
    // saw the rounded value, another convert may still have skipped the
    // rounding.
    std::map<InstructionId, Enclosure> unrounded{};
  };

  const Policy& policy_;
  Evaluator evaluator_;
  DeviceBounds devices_;
  std::vector<Frame> frames_;
  bool has_certain_sizes_ = true;
  Adjustment adjust_;
  Assessment assessment_;
  int64_t outputs_ = 0;
};

}  // namespace

absl::StatusOr<Assessment> Assess(const Program& program,
                                  const Literal& observed, const Policy& policy,
                                  const TraceFrame* trace,
                                  const EvaluationLimits& limits) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  RETURN_IF_ERROR(CheckArguments(program));
  const Computation& entry = *program.module.entry;
  std::vector<Assessment> each(topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology,
      [&](Device& device, const std::vector<Literal>& arguments) {
        Assessor assessor(policy, limits, device);
        const TraceFrame* own = trace != nullptr && topology.devices() > 1
                                    ? trace->FindCall(kEachDevice, device.id)
                                    : trace;
        const absl::StatusOr<Enclosure> legal =
            assessor.Run(entry, arguments, own);
        if (legal.ok() && (program.devices > 0 || device.id == 0)) {
          assessor.JudgeOutputs(
              entry, own == nullptr ? nullptr : &Origin(entry, entry.root_id()),
              *legal,
              program.devices == 0 ? observed : PartOf(observed, device.id));
        }
        each[device.id] = assessor.assessment();
        // After a wrong value, anything may happen.
        return assessor.assessment().deviation ? absl::OkStatus()
                                               : legal.status();
      }));
  Assessment& all = each[0];
  for (const Assessment& other : std::span(each).subspan(1)) {
    if (!all.deviation) all.deviation = other.deviation;
    all.tally += other.tally;
    all.met_open_choice |= other.met_open_choice;
  }
  return std::move(all);
}

absl::StatusOr<std::vector<Enclosure>> Enclose(const Program& program,
                                               const Policy& policy,
                                               const EvaluationLimits& limits,
                                               const Adjustment& adjust) {
  ASSIGN_OR_RETURN(const Topology topology,
                   CheckEvaluable(program, limits.max_memory));
  std::vector<Enclosure> each(topology.devices());
  RETURN_IF_ERROR(RunOnDevices(
      program, topology,
      [&](Device& device, const std::vector<Literal>& arguments) {
        ASSIGN_OR_RETURN(each[device.id],
                         Assessor(policy, limits, device, adjust)
                             .Run(*program.module.entry, arguments, nullptr));
        return absl::OkStatus();
      }));
  each.resize(std::max<int64_t>(program.devices, 1));
  return each;
}

}  // namespace hlocheck
