#include "backends/xla/callback_relay.h"

#include "absl/strings/str_cat.h"
#include "hlo/calls/call_options.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/status_macros.h"

namespace hlocheck {

CallbackRelay::CallbackRelay(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      if (!IsHostCallback(op)) continue;
      if (const auto index = CallOptions(op).Integer("index")) {
        sites_.try_emplace(*index, &op,
                           Shape::Tuple(computation->OperandShapes(op)));
      }
    }
  }
}

absl::StatusOr<std::vector<Shape>> CallbackRelay::Answer(
    int64_t index, const std::string& path) {
  const auto site = sites_.find(index);
  if (site == sites_.end()) {
    return absl::AbortedError(
        absl::StrCat("it called host callback ", index, ", and there is none"));
  }
  const auto& [op, shape] = site->second;
  const absl::StatusOr<Literal> operands = LoadResult(path, shape);
  if (!operands.ok()) return absl::AbortedError(operands.status().message());
  ASSIGN_OR_RETURN(const std::vector<Literal> results,
                   host_.Call(*op, operands->Leaves()));
  RETURN_IF_ERROR(SaveNpz(path, results));
  return op->shape.Leaves();
}

}  // namespace hlocheck
