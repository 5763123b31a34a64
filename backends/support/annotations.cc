#include "backends/support/annotations.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "hlo/annotations/meaning.h"
#include "hlo/annotations/result_accuracy.h"

namespace hlocheck {
namespace {

using enum Opcode;

// In unit roundoffs of f32 or f64, before the last rounding: what the policy
// `gpu` allows, which is more than `cpu` does. Complex functions get twice it.
constexpr double kFunctionError = 9;

bool StaysWithinOne(Opcode opcode) {
  constexpr Opcode kBounded[] = {kCos, kErf, kLogistic, kSin, kTanh};
  return std::ranges::count(kBounded, opcode) > 0;
}

// For every input.
bool MeetsTolerance(const Instruction& op) {
  const std::optional<ResultAccuracy> asked = ResultAccuracy::Of(op);
  if (!asked || !asked->is_tolerance()) return asked.has_value();
  const ElementType type = op.shape.type();
  if (!IsFloat(ComponentType(type))) return true;
  const double rounding = FormatOf(type).UnitRoundoff();
  const double units = IsComplex(type)      ? 2 * kFunctionError
                       : op.opcode == kSqrt ? 0
                                            : kFunctionError;
  const double error =
      rounding +
      units * std::min(rounding, FormatOf(ElementType::kF32).UnitRoundoff());
  return error <= asked->RelativeTolerance(type) ||
         (error <= asked->atol && IsFloat(type) && StaysWithinOne(op.opcode));
}

}  // namespace

absl::Status CheckAnnotationsAreHonoured(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (std::string form = UnhonouredForm(*computation, op); !form.empty())
        return absl::UnimplementedError(form);
      if (op.Get(attr::kCustomCallTarget) == "TopK" &&
          OrderOfTopK(op) != Order::kTotal)
        return absl::UnimplementedError(
            "TopK in another order than the total one");
      if (!MeetsTolerance(op)) {
        return absl::UnimplementedError(absl::StrCat(
            NameOf(op.opcode), " with so tight a result_accuracy"));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace hlocheck
