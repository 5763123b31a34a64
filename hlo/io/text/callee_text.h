// The attributes under which HLO text names called computations.

#ifndef HLO_IO_TEXT_CALLEE_TEXT_H_
#define HLO_IO_TEXT_CALLEE_TEXT_H_

#include <string_view>
#include <vector>

#include "hlo/opcode.h"

namespace hlocheck {

// One name per position in Instruction::called.
inline std::vector<std::string_view> CalleeAttributes(Opcode opcode) {
  switch (opcode) {
    case Opcode::kWhile:
      return {"condition", "body"};
    case Opcode::kSelectAndScatter:
      return {"select", "scatter"};
    case Opcode::kConditional:
      return {"true_computation", "false_computation"};
    case Opcode::kAsyncStart:
    case Opcode::kFusion:
      return {"calls"};
    default:
      return {"to_apply"};
  }
}

// The name for all of them as one list, or empty.
inline std::string_view CalleeListAttribute(Opcode opcode) {
  if (opcode == Opcode::kConditional) return "branch_computations";
  return opcode == Opcode::kCustomCall ? "called_computations" : "";
}

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_CALLEE_TEXT_H_
