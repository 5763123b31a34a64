// What the reference needs to know of one kind of custom-call.

#ifndef INTERPRETER_CALLS_CALL_TARGET_H_
#define INTERPRETER_CALLS_CALL_TARGET_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

struct CallTarget {
  // The arrays of the result, or nothing if the operands do not fit.
  using Results = std::optional<std::vector<Literal>>;

  int arrays;  // That it takes, or kVariadic for any values.
  Results (*apply)(const Instruction& op, std::span<const Literal> operands);
};

// By custom_call_target.
using CallTargets = std::map<std::string, CallTarget>;

}  // namespace hlocheck

#endif  // INTERPRETER_CALLS_CALL_TARGET_H_
