#include "interpreter/envelope/assessor.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/status_macros.h"
#include "interpreter/calls/custom_calls.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/linear_algebra/factor_equations.h"
#include "interpreter/envelope/linear_algebra/routines.h"
#include "interpreter/envelope/memory_check.h"
#include "interpreter/envelope/noise/noise_limits.h"
#include "interpreter/envelope/ops/planes.h"
#include "interpreter/envelope/ops/regrouped_bounds.h"
#include "interpreter/movement.h"
#include "interpreter/random.h"
#include "interpreter/walk/walk.h"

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

bool FeedsOut(const Instruction& op) {
  return op.opcode == Opcode::kOutfeed ||
         (op.opcode == Opcode::kSend && op.Get(attr::kIsHostTransfer));
}

// From this size on, an array's bounds cost more than a look at whether they
// are needed.
constexpr int64_t kElementsWorthALook = 1 << 12;

bool IsLong(const Shape& shape) {
  return shape.is_array() && shape.element_count() >= kElementsWorthALook;
}

// Whether intervals have grown so far that nothing after them could be judged.
bool SaysNothing(const Enclosure& x) {
  constexpr int64_t kSamples = 61;
  constexpr double kHopelessWidth = 1e3;
  if (x.is_unbounded()) return true;
  if (x.ranges().empty() || !IsFloat(x.type())) return false;
  double largest = 0;
  std::vector<double> radii;
  for (int64_t i = 0; i < kSamples; ++i) {
    const Bounded element = x.at(i * (x.element_count() - 1) / (kSamples - 1));
    if (!std::isfinite(element.center->real()) ||
        element.range.basis != Basis::kGrown)
      return false;
    largest = std::max(largest, std::fabs(element.center->real()));
    radii.push_back(RadiusOf(x.type(), element));
  }
  return largest > 0 && std::ranges::min(radii) > kHopelessWidth * largest;
}

// A trip of a loop must not cost as much as the whole array that it updates.
std::optional<Enclosure> MoveWindow(const Instruction& op,
                                    std::span<Enclosure> operands) {
  const bool updates = op.opcode == Opcode::kDynamicUpdateSlice;
  if (!updates && op.opcode != Opcode::kDynamicSlice) return std::nullopt;
  const std::span<const Enclosure> data = operands.first(updates ? 2 : 1);
  const std::span<const Enclosure> indices = operands.subspan(data.size());
  if (op.shape.is_dynamic() ||
      !std::ranges::all_of(indices, &Enclosure::pinned) ||
      operands[0].element_count() < kElementsWorthALook ||
      std::ranges::any_of(data, [&](const Enclosure& x) {
        return x.is_unbounded() || x.type() != op.shape.type();
      }))
    return std::nullopt;
  const Dims sizes = updates ? operands[1].center().dims() : op.shape.dims();
  const Dims starts =
      ClampedStarts(CentersOf(indices), operands[0].center().dims(), sizes);
  if (!updates) return operands[0].Slice(starts, sizes);
  operands[0].UpdateSlice(operands[1], starts);
  return std::move(operands[0]);
}

}  // namespace

Assessor::Assessor(const Module& module, const Policy& policy,
                   const EvaluationLimits& limits, Device& device,
                   Adjustment adjust)
    : entry_(*module.entry),
      policy_(policy),
      limits_(limits),
      evaluator_(limits, device),
      devices_(device),
      adjust_(std::move(adjust)),
      call_untraced_(
          [this](const Computation& callee, std::vector<Enclosure> arguments) {
            return Call(callee, std::move(arguments), nullptr);
          }) {
  if (policy.algebraic) regroupable_ = FindRegroupable(module);
}

absl::StatusOr<Enclosure> Assessor::Run(
    const std::vector<Literal>& arguments, const TraceFrame* trace,
    std::span<const std::vector<Literal>> factors) {
  is_traced_ = trace != nullptr;
  factors_ = factors;
  return Call(entry_, {arguments.begin(), arguments.end()}, trace);
}

absl::StatusOr<Enclosure> Assessor::Call(const Computation& computation,
                                         std::vector<Enclosure> arguments,
                                         const TraceFrame* trace) {
  frames_.push_back(trace);
  absl::StatusOr<Enclosure> result =
      Walk(evaluator_, *this).Call(computation, std::move(arguments));
  frames_.pop_back();
  return result;
}

absl::StatusOr<Enclosure> Assessor::Apply(const Computation& computation,
                                          const ScheduledOp& step,
                                          std::span<Enclosure> operands) {
  const Instruction& given = computation.at(step.id);
  if (FeedsOut(given)) {
    for (const Enclosure& array : operands[0].Leaves())
      outfeed_.push_back(has_certain_course_ ? array : Uncertain(array));
  }
  if (!given.operands.empty() &&
      !computation.operand(given, 0).shape.is_dynamic()) {
    if (std::optional<Enclosure> moved = MoveWindow(given, operands))
      return *std::move(moved);
  }
  if (IsLong(given.shape))
    RETURN_IF_ERROR(CheckFitsInMemory(
        given.shape.element_count() * kBytesOfABoundedElement, limits_));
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
  const OpToBound in{computation, op,         operands,       center,
                     policy_,     evaluator_, call_untraced_, limits_.threads};
  if (policy_.exact || (!CrossesDevices(op) &&
                        WasObserved(given, operands, [&] { return &center; })))
    return Enclosure(center);
  const bool computes =
      step.kernel || FamilyOf(op.opcode) == OpFamily::kContraction;
  if (computes && IsLong(op.shape) && op.opcode != Opcode::kSelect &&
      IsFloat(op.shape.type()) && std::ranges::any_of(operands, SaysNothing))
    return Enclosure::Unbounded(center);
  return Bound(in, given, step);
}

std::optional<Enclosure> Assessor::Skip(const Computation& computation,
                                        const Instruction& op,
                                        std::span<Enclosure> operands) {
  absl::StatusOr<Literal> center;
  const bool is_same =
      !op.called[0]->has_side_effect() && WasObserved(op, operands, [&] {
        std::vector<Literal> centers = CentersOf(operands);
        center = evaluator_.Apply(computation, op, centers);
        return center.ok() ? &*center : nullptr;
      });
  return is_same ? std::optional(Enclosure(*center)) : std::nullopt;
}

bool Assessor::WasObserved(const Instruction& op,
                           std::span<const Enclosure> operands,
                           absl::FunctionRef<const Literal*()> center) {
  const bool is_worth_it =
      std::ranges::any_of(operands, [](const Enclosure& x) {
        return x.element_count() >= kElementsWorthALook;
      });
  const Literal* observed =
      is_worth_it && !policy_.algebraic && frames_.back() != nullptr
          ? frames_.back()->FindValue(op.name)
          : nullptr;
  if (observed == nullptr || !op.shape.is_array() ||
      !std::ranges::all_of(operands, &Enclosure::pinned))
    return false;
  const Literal* own = center();
  return own != nullptr && *own == *observed;
}

absl::StatusOr<Enclosure> Assessor::Bound(const OpToBound& in,
                                          const Instruction& given,
                                          const ScheduledOp& step) {
  const Instruction& op = in.op;
  bool& met_open_choice = assessment_.met_open_choice;
  // The state of rng may outlive a run.
  if (op.opcode == Opcode::kRngGetAndUpdateState ||
      LeavesBitsOpen(policy_, op)) {
    met_open_choice = true;
    return op.opcode == Opcode::kRngBitGenerator
               ? Enclosure::Unbounded(in.center)
               : Enclosure::Open(in.center, Basis::kChoice);
  }
  if (IsUnspecified(op)) {
    met_open_choice = true;
    return Enclosure::Open(in.center, Basis::kChoice);
  }
  if (op.operands.empty()) return Enclosure(in.center);
  if (CrossesDevices(op)) return devices_.Bound(in);
  if (op.shape.Leaves().empty()) return Enclosure(in.center);
  Enclosure result = regroupable_.contains(&given)
                         ? BoundRegrouped(in, *step.kernel)
                         : BoundOp(in, step);
  if (IsFactorization(op)) SettleFactors(in, given, result);
  if (op.shape.is_dynamic() && result.is_unbounded())
    has_certain_course_ = false;
  met_open_choice = met_open_choice || DefiesNoise(in, result);
  return result;
}

void Assessor::SettleFactors(const OpToBound& in, const Instruction& given,
                             Enclosure& result) {
  std::vector<Literal> seen;
  if (!factors_.empty()) seen = std::exchange(factors_, factors_.subspan(1))[0];
  const Literal* traced = frames_.back() == nullptr
                              ? nullptr
                              : frames_.back()->FindValue(given.name);
  if (traced != nullptr && Compatible(traced->shape(), in.center.shape()))
    seen = traced->Leaves();
  std::vector<Enclosure> arrays = result.Leaves();
  if (seen.size() != arrays.size()) return;
  const Equations equations = CheckEquations(in, seen);
  if (!equations.flaw.empty())
    return Note(&given, Deviation{.flaw = equations.flaw});
  for (const size_t k : equations.settled) {
    // A bound on each element may say more than one on a norm.
    Note(&given,
         ElementCounts().Add(arrays[k], seen[k], policy_, /*is_output=*/false));
    arrays[k] = Enclosure(seen[k]);
  }
  assessment_.met_open_choice |=
      !equations.settled.empty() && HasOpenFactors(in.op);
  std::span<const Enclosure> rest = arrays;
  result = Enclosure::FromLeaves(in.center, rest);
}

void Assessor::Observe(const Computation& computation, InstructionId id,
                       Enclosure& value) {
  const Instruction& op = computation.at(id);
  if (adjust_) adjust_(op, value);
  const Literal* observed =
      frames_.back() == nullptr ? nullptr : frames_.back()->FindValue(op.name);
  if (observed == nullptr || !observed->is_array() ||
      !Compatible(observed->shape(), value.center().shape())) {
    return;
  }
  Note(&Origin(computation, id),
       assessment_.counts.Add(value, *observed, policy_, /*is_output=*/false));
  // A compiler that rewrites may show one rounding of a value, and use another.
  value = policy_.algebraic && !value.pinned() ? Loosened(Enclosure(*observed))
                                               : Enclosure(*observed);
}

void Assessor::Enter(const Instruction& caller, int64_t i, bool is_certain) {
  const TraceFrame* trace = frames_.back();
  frames_.push_back(trace != nullptr && is_certain
                        ? trace->FindCall(caller.name, i)
                        : nullptr);
  has_certain_course_ = has_certain_course_ && is_certain;
}

Enclosure Assessor::Typed(const Shape& shape, Enclosure value) const {
  if (shape.is_array()) return BoundConverted(shape.type(), policy_, value);
  for (size_t i = 0; i < shape.elements().size(); ++i) {
    Enclosure& element = value.mutable_elements()[i];
    element = Typed(shape.element(i), std::move(element));
  }
  return value;
}

Enclosure Assessor::Take(std::span<const Enclosure> arrays,
                         const Dims& positions, const Dims& dims) {
  Literal center = TakeElements(EndToEnd(CentersOf(arrays)), positions, dims);
  std::vector<Range> ranges;
  const int64_t size = arrays[0].element_count();
  for (int64_t i : positions)
    ranges.push_back(arrays[i / size].at(i % size).range);
  return {std::move(center), std::move(ranges)};
}

void Assessor::JudgeResult(const Enclosure& legal, const Literal& observed) {
  int64_t outputs = 0;
  JudgeOutputs(is_traced_ ? &Origin(entry_, entry_.root_id()) : nullptr, legal,
               observed, outputs, /*is_fed_out=*/false);
}

void Assessor::JudgeOutfeed(const std::vector<Literal>& observed) {
  if (observed.size() != outfeed_.size()) {
    return NoteOtherSize(
        nullptr,
        {.flaw =
             absl::StrCat(observed.size(), " arrays are fed out in place of ",
                          outfeed_.size())},
        1);
  }
  int64_t outputs = 0;
  JudgeOutputs(nullptr, Enclosure::Tuple(outfeed_), Literal::Tuple(observed),
               outputs, /*is_fed_out=*/true);
}

void Assessor::JudgeOutputs(const Instruction* op, const Enclosure& legal,
                            const Literal& observed, int64_t& outputs,
                            bool is_fed_out) {
  for (size_t i = 0; i < observed.elements().size(); ++i) {
    const bool unpacks = op != nullptr && op->opcode == Opcode::kTuple;
    JudgeOutputs(unpacks ? &Origin(entry_, op->operands[i]) : op,
                 legal.elements()[i], observed.elements()[i], outputs,
                 is_fed_out);
  }
  if (!observed.is_array()) return;
  const int64_t output = outputs++;
  if (!Compatible(observed.shape(), legal.center().shape())) {
    return NoteOtherSize(op,
                         {.output = output,
                          .is_fed_out = is_fed_out,
                          .array = {legal.center(), observed}},
                         std::max<int64_t>(observed.element_count(), 1));
  }
  std::optional<Deviation> deviation =
      assessment_.counts.Add(legal, observed, policy_, /*is_output=*/true,
                             &assessment_.undecided.emplace_back());
  if (!deviation) return;
  deviation->output = output;
  deviation->is_fed_out = is_fed_out;
  Note(op, std::move(deviation));
}

void Assessor::NoteOtherSize(const Instruction* op, Deviation deviation,
                             int64_t count) {
  assessment_.counts +=
      ElementCounts{count, count, count, count}.OfOneArray(count);
  assessment_.undecided.emplace_back(count, true);
  // Otherwise it may depend on a rounding.
  if (has_certain_course_) Note(op, std::move(deviation));
}

void Assessor::Note(const Instruction* origin,
                    std::optional<Deviation> deviation) {
  if (!deviation || assessment_.deviation) return;
  deviation->instruction = origin;
  assessment_.deviation = std::move(deviation);
}

}  // namespace hlocheck
