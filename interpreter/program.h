// A program is a module with all that it needs to run: its arguments, the
// number of devices, and what is fed in.
//
//   const Program program{module, {x, y}};
//   absl::StatusOr<Literal> result = Evaluate(program);  // See evaluator.h.

#ifndef INTERPRETER_PROGRAM_H_
#define INTERPRETER_PROGRAM_H_

#include <cstdint>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

struct Program {
  Module module;
  std::vector<Literal> arguments{};
  // Unless this is 0, the module runs on so many devices, and each array that
  // goes in or comes out has a leading axis for them.
  int64_t devices = 0;
  // The arrays that infeeds and receives from the host take, in order. A type
  // that NumPy lacks may be given as unsigned integers of its size.
  std::vector<Literal> infeed{};
};

// The shape of a value on all devices together.
Shape WithDeviceAxis(const Shape& shape, int64_t devices);

// A computation with the entry's parameters as the program takes them.
ComputationPtr OuterSignature(const Computation& entry, int64_t devices);

}  // namespace hlocheck

#endif  // INTERPRETER_PROGRAM_H_
