// Which computations can be one kernel, and what that kernel may do.

#ifndef BACKENDS_PLAN_KERNEL_FORM_H_
#define BACKENDS_PLAN_KERNEL_FORM_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "hlo/module.h"

namespace hlocheck {

// Whether any one element of the result can be computed by itself, with no
// loop.
bool IsElemental(const Instruction& op);

// The operands of a tuple at the root, or else the root.
std::vector<InstructionId> RootsOf(const Computation& body);

struct KernelRoot {
  InstructionId id;
  const Instruction* op;
  size_t first_result;  // Among the kernel's arrays.
};

// The same roots, by kind.
struct KernelRoots {
  explicit KernelRoots(const Computation& body);

  std::vector<KernelRoot> stores;
  std::vector<KernelRoot> reduces;
};

// Whether the body of a fusion has one of these forms, with elemental ops for
// the rest:
//  - Roots that all range over one domain: elemental ones of its size, and
//    reductions of it along the same dimensions.
//  - One dynamic-update-slice or scatter of parameters that nothing else reads.
// A kernel may also be any one op that has loops of its own.
bool IsOneKernel(const Computation& body);

// Null if no root is a reduce.
const Instruction* FirstReduce(const Computation& body);
// The sizes that the kernel's outer loops range over.
const Dims& DomainOf(const Computation& body);
// How many of the root's first operands it updates in place.
size_t UpdatedOperandCount(const Instruction& root);
// Whether a result may take this parameter's memory, because each element is
// read only at the point of the domain with the same position.
bool IsReadInStep(const Computation& body, InstructionId parameter);
// The dimensions of a transpose's result along which the operand, and the
// result itself, are dense.
struct DenseAxes {
  int64_t read;
  int64_t written;
};
// Nothing if they are the same, when tiles would not help.
std::optional<DenseAxes> DenseAxesOf(const Instruction& transpose);

Dims MajorToMinor(const Shape& shape);

// Such a float is computed in f32.
inline bool IsNarrowFloat(ElementType type) {
  return IsFloat(type) && BitWidth(type) < 32;
}

// Roughly, the scalar operations of one launch.
double WorkOf(const Computation& body);

// The combiner's one op, if it gives a legal result in any order and grouping.
std::optional<Opcode> ReorderableOpOf(const Computation& combiner);
// The scalar that leaves any other unchanged under such an op.
Literal NeutralElementOf(Opcode opcode, ElementType type);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_KERNEL_FORM_H_
