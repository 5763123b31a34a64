#include "check/judges/large/cost.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "check/judges/large/reads.h"
#include "interpreter/indexing/groups.h"

namespace hlocheck {
namespace {

constexpr double kProductsInAnElement = 16;

double SizeOf(const Shape& shape) {
  if (shape.is_array()) return static_cast<double>(shape.element_count());
  double size = 0;
  for (const Shape& element : shape.elements()) size += SizeOf(element);
  return size;
}

bool IsARunningTotal(const Computation& computation, const Instruction& op) {
  constexpr int64_t kSizeOfAPlainCombiner = 3;
  return op.opcode == Opcode::kReduceWindow &&
         op.called[0]->size() == kSizeOfAPlainCombiner &&
         RunningWindow::Of(op.Get(attr::kWindow),
                           computation.operand(op, 0).shape.dims());
}

}  // namespace

double CostOf(const Module& module) {
  absl::flat_hash_map<const Computation*, double> costs;
  for (const ComputationPtr& computation : module.Computations()) {
    double cost = 0;
    for (const Instruction& op : computation->instructions()) {
      const OpFamily family = FamilyOf(op.opcode);
      if (family == OpFamily::kStructure || op.opcode == Opcode::kParameter)
        continue;
      if (family == OpFamily::kControl && op.opcode != Opcode::kMap) {
        for (const ComputationPtr& callee : op.called)
          cost += costs[callee.get()];
        continue;
      }
      const auto terms = static_cast<double>(
          IsARunningTotal(*computation, op) ? 1
                                            : TermsInAResult(*computation, op));
      cost +=
          SizeOf(op.shape) * std::max(1.0, family == OpFamily::kContraction
                                               ? terms / kProductsInAnElement
                                               : terms);
    }
    costs[computation.get()] = cost;
  }
  return std::max(costs[module.entry.get()],
                  SizeOf(Shape::Tuple(module.entry->ParameterShapes())));
}

}  // namespace hlocheck
