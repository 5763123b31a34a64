#include "interpreter/envelope/ops/bounded_program.h"

#include <utility>

#include "interpreter/envelope/elements/element_bounds.h"

namespace hlocheck {

BoundedProgram::BoundedProgram(const ScalarProgram& program,
                               const Policy& policy)
    : policy_(policy) {
  Load(program);
}

BoundedProgram::BoundedProgram(const OpToBound& in,
                               const Computation& computation)
    : policy_(in.policy), computation_(&computation), call_(in.call) {
  if (const auto& program = in.evaluator.Prepared(computation).program()) {
    Load(*program);
    return;
  }
  for (const Shape& parameter : computation.ParameterShapes())
    types_.push_back(parameter.type());
  for (const Shape& leaf : computation.root().shape.Leaves()) {
    results_.push_back(types_.size());
    types_.push_back(leaf.type());
  }
  registers_.resize(types_.size());
  // Another order of calls would repeat the effects.
  failed_ = computation.has_side_effect();
}

void BoundedProgram::Load(const ScalarProgram& program) {
  flat_ = &program;
  types_ = program.types;
  results_ = program.results;
  registers_.resize(types_.size());
  for (const auto& [target, value] : program.constants)
    registers_[target] = Enclosure(value).Read(0, policy_);
}

void BoundedProgram::Run() {
  if (flat_ == nullptr) return Walk();
  for (const ScalarProgram::Step& step : flat_->steps) {
    const Bounded* operands[3];
    const Lane* centers[3];
    for (int k = 0; k < 3; ++k) {
      operands[k] = &registers_[step.operands[k]];
      centers[k] = operands[k]->center;
    }
    Bounded& result = registers_[step.result];
    step.kernel.Run(centers, result.center, 1);
    result.range = BoundElement({step.kernel, policy_,
                                 std::span(operands).first(step.kernel.arity),
                                 result.center});
    result.range = Flushed(step.kernel.result_type, policy_, result);
  }
}

void BoundedProgram::Walk() {
  if (failed_) return;
  std::vector<Enclosure> arguments;
  for (int i = 0; i < results_[0]; ++i) {
    Literal center(types_[i], {});
    StoreLanes(registers_[i].center, 0, 1, center);
    arguments.emplace_back(std::move(center), std::vector{registers_[i].range});
  }
  const absl::StatusOr<Enclosure> value =
      call_(*computation_, std::move(arguments));
  failed_ = !value.ok();
  if (failed_) return;
  int target = results_[0];
  for (const Enclosure& leaf : value->Leaves())
    registers_[target++] = leaf.Read(0, policy_);
}

}  // namespace hlocheck
