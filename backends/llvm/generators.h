// An array as a function from an index to the code for that element. Composing
// these is what fuses ops.
//
// The code for an index is emitted once, and used again while its scope is
// open.

#ifndef BACKENDS_LLVM_GENERATORS_H_
#define BACKENDS_LLVM_GENERATORS_H_

#include <functional>
#include <vector>

#include "backends/llvm/element_ops.h"
#include "backends/llvm/emitter.h"
#include "hlo/indexing.h"

namespace hlocheck {

struct Generator {
  ElementType type() const { return shape.type(); }
  Element ElementAt(const Index& index) const { return {at(index), type()}; }

  Shape shape;
  // The index must be in bounds.
  std::function<Value*(const Index&)> at;
};

// The arrays of a value, depth-first.
using Generators = std::vector<Generator>;

Generator FromMemory(Emitter& e, const ArrayInMemory& array);
Generator FromLiteral(Emitter& e, const Literal& array);

// The value of each instruction. One that is not IsElemental is a Lack if an
// element of it is ever asked for.
std::vector<Generators> GenerateAll(Emitter& e, const Computation& computation,
                                    const std::vector<Generators>& arguments);

// A scalar computation, inline. The arguments are converted to the types of its
// parameters.
std::vector<Element> EmitScalarCall(Emitter& e, const Computation& callee,
                                    const std::vector<Element>& arguments);

// The start of the window at `position` among a gather's or scatter's indices,
// clamped so that a window of these sizes lies within `bounds`. With `fits`, it
// is not clamped, and may be used only where that comes out true.
Index WindowStart(Emitter& e, const IndexingDims& dims, const Dims& bounds,
                  const Dims& sizes, const Generator& indices,
                  const Index& position, Value** fits = nullptr);

// Those of a dynamic-slice or dynamic-update-slice.
Index ClampedStarts(Emitter& e, std::span<const Generator> starts,
                    const Dims& bounds, const Dims& sizes);

// The instructions of a kernel. Each backend fills in `values` from its memory.
struct GeneratedBody {
  GeneratedBody(Emitter& emitter, const Computation& computation)
      : e(emitter), body(computation), root(computation.root()) {}

  const Generator& Operand(const Instruction& op, size_t i) const {
    return values[op.operands[i]][0];
  }
  // Of `count` operands from `first` on.
  std::vector<Element> ElementsAt(const Instruction& op, size_t first,
                                  size_t count, const Index& index) const;
  // Where a root that is a dynamic-update-slice puts its update.
  Index UpdateStarts() const;

  Emitter& e;
  const Computation& body;
  const Instruction& root;
  std::vector<Generators> values;  // Of each instruction.
};

}  // namespace hlocheck

#endif  // BACKENDS_LLVM_GENERATORS_H_
