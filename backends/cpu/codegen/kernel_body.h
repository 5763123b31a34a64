// What the emitter of each kind of kernel works with.

#ifndef BACKENDS_CPU_CODEGEN_KERNEL_BODY_H_
#define BACKENDS_CPU_CODEGEN_KERNEL_BODY_H_

#include <vector>

#include "backends/cpu/codegen/loop_nest.h"
#include "backends/llvm/generators.h"
#include "backends/plan/plan.h"

namespace hlocheck {

struct KernelBody : GeneratedBody {
  // `arrays` points to each operand, result and scratch array.
  KernelBody(Emitter& emitter, const KernelSpec& kernel,
             std::span<Value* const> arrays, int vector_bytes,
             bool operands_are_invariant);

  void Write(size_t result, const Index& index, Element x) const;
  // For rows of this length, in up to so many registers.
  int LanesFor(int64_t length, int registers = 1) const;
  // The same for the last of `dims`, where the code can work under a mask.
  Width WidthFor(const Dims& dims, int registers = 1) const;

  const KernelSpec& spec;
  int vector_bytes;
  int native_lanes;  // 1 if its types do not go in vectors.
  std::vector<ArrayInMemory> operands;
  std::vector<ArrayInMemory> results;
  std::vector<ArrayInMemory> scratch;
  Share share;
};

// Chooses among those below.
void EmitKernelBody(const KernelBody& k);

// A row this short is written out, and the lanes run along the dimension
// before.
inline constexpr int64_t kMaxInterleaved = 4;

// Elemental roots and reductions over one domain.
void EmitDomainLoops(const KernelBody& k);

// Gives false, and emits nothing, if tiles would not help.
bool EmitTiledTranspose(const KernelBody& k);
void EmitConcatenate(const KernelBody& k);
void EmitDynamicUpdateSlice(const KernelBody& k);
void EmitScatter(const KernelBody& k);

void EmitReduceWindow(const KernelBody& k);
void EmitSelectAndScatter(const KernelBody& k);
void EmitConvolution(const KernelBody& k);

// Stable, along the last dimension.
void EmitSort(const KernelBody& k);

// As many vectors as each has lanes.
std::vector<Value*> TransposeRegisters(Emitter& e, std::vector<Value*> rows);

// Folds `updates` into the results with the root's last computation.
void CombineInto(const KernelBody& k, const Index& target,
                 const std::vector<Element>& updates);

}  // namespace hlocheck

#endif  // BACKENDS_CPU_CODEGEN_KERNEL_BODY_H_
