// Taking a part of the entry computation as a program of its own.

#ifndef CHECK_REDUCE_EXTRACTION_H_
#define CHECK_REDUCE_EXTRACTION_H_

#include <map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

// The value of each instruction of the entry, or nothing if that fails.
std::vector<Literal> ValuesOf(const Program& program,
                              const EvaluationLimits& limits);

// The parameters and cuts at which the walk up from `root` ends, in order.
std::vector<InstructionId> Frontier(
    const Computation& entry, InstructionId root,
    absl::FunctionRef<bool(InstructionId)> is_cut);

// What `root` needs, with `inputs` as the parameters. They must hold its
// frontier, and may hold more.
Program Extract(const Program& program, InstructionId root,
                const std::vector<std::pair<InstructionId, Literal>>& inputs);

// The same, with the parameters that are needed and with `cuts`.
Program Extract(const Program& program, InstructionId root,
                const std::map<InstructionId, Literal>& cuts = {});

}  // namespace hlocheck

#endif  // CHECK_REDUCE_EXTRACTION_H_
