#include "backends/plan/block_access.h"

#include <algorithm>
#include <numeric>

#include "backends/plan/kernel_form.h"

namespace hlocheck {
namespace {

using enum Opcode;

// Those before the first that is reduced.
Dims LeadingKeptDims(const Dims& dims, const Instruction& reduce) {
  int64_t first = std::ssize(dims);
  for (int64_t d : reduce.Get(attr::kDimensions)) first = std::min(first, d);
  return {dims.begin(), dims.begin() + first};
}

// The product of the leading dimensions that are the operand's leading ones.
int64_t SharedRows(const Instruction& broadcast, const Dims& operand) {
  const Dims& places = broadcast.Get(attr::kDimensions);
  int64_t rows = 1;
  size_t next = 0;
  for (int64_t d = 0; d < broadcast.shape.rank(); ++d) {
    if (broadcast.shape.dim(d) == 1) continue;
    while (next < operand.size() && operand[next] == 1) ++next;
    if (next == operand.size() || places[next] != d) break;
    rows *= operand[next++];
  }
  return rows;
}

// BlockAccess::divisions, for one op and its operand i.
int64_t DivisionsOf(const Computation& body, const Instruction& op, size_t i) {
  const Shape& operand = body.operand(op, i).shape;
  if (op.opcode == kTuple && &op == &body.root()) return 0;
  if (!operand.is_array()) return 1;
  if (op.opcode == kBroadcast) return SharedRows(op, operand.dims());
  if (op.opcode == kReduce) return Product(LeadingKeptDims(operand.dims(), op));
  return op.opcode == kReshape || FamilyOf(op.opcode) == OpFamily::kElementwise
             ? operand.element_count()
             : 1;
}

int64_t DivisionsOf(const Computation& body, InstructionId parameter) {
  // 0, which every number divides, where the parameter is not read.
  Dims divisions(body.size());
  divisions[parameter] = body.at(parameter).shape.element_count();
  for (InstructionId id = parameter + 1; id < body.size(); ++id) {
    const Instruction& op = body.at(id);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const int64_t before = divisions[op.operands[i]];
      if (before == 0) continue;
      divisions[id] =
          std::gcd(divisions[id], std::gcd(before, DivisionsOf(body, op, i)));
    }
  }
  return std::gcd(divisions[parameter], divisions[body.root_id()]);
}

Dims OuterDimsOf(const KernelSpec& kernel) {
  const Computation& body = *kernel.body;
  for (InstructionId id : RootsOf(body)) {
    const Opcode root = body.at(id).opcode;
    if (root != kReduce && root != kBroadcast &&
        FamilyOf(root) != OpFamily::kElementwise)
      return {};
  }
  if (kernel.parts > 1 || Product(DomainOf(body)) == 0) return {};
  const Instruction* reduce = FirstReduce(body);
  return reduce == nullptr ? DomainOf(body)
                           : LeadingKeptDims(DomainOf(body), *reduce);
}

// A factor is divided along the dimensions that lead both in the product and in
// its own memory.
int64_t DivisionsOf(const Dims& sizes, const Dims& strides, int64_t elements) {
  int64_t divisions = 1;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > 1 && strides[d] * divisions * sizes[d] != elements) break;
    divisions *= sizes[d];
  }
  return divisions;
}

class Accesses {
 public:
  Accesses(const Plan& plan, StepAccesses& out) : plan_(plan), out_(out) {}

  void operator()(const LaunchStep& step) {
    const KernelSpec& kernel = plan_.kernels[step.kernel];
    const Computation& body = *kernel.body;
    out_.outer = OuterDimsOf(kernel);
    for (size_t i = 0; i < step.operands.size(); ++i) {
      const InstructionId id = body.parameters()[i];
      const Shape& shape = body.at(id).shape;
      Read(step.operands[i], shape.element_count() * ByteSize(shape.type()),
           out_.outer.empty() ? 1 : DivisionsOf(body, id));
    }
    const std::vector<Shape> shapes = body.root().shape.Leaves();
    for (size_t k = 0; k < step.results.size(); ++k) {
      const bool is_fresh = kernel.overwritten[k] == KernelSpec::kFresh;
      Write(step.results[k], is_fresh ? ByteSize(shapes[k].type()) : 0);
    }
    Whole(step.scratch, /*writes=*/true);
  }

  void operator()(const GemmStep& step) {
    // Narrow factors take one of two ways, by their values, and a result must
    // not depend on the blocks.
    if (step.factor_type == step.type)
      out_.outer = Joined({step.batch, {step.rows}});
    const int64_t size = ByteSize(step.factor_type);
    const int64_t per_line = Product(step.batch) * step.depth;
    Read(step.lhs.buffer, per_line * step.rows * size,
         DivisionsOf(out_.outer,
                     Joined({step.lhs.batch_strides, {step.lhs.line_stride}}),
                     per_line * step.rows));
    Read(step.rhs.buffer, per_line * step.columns * size,
         DivisionsOf(step.batch, step.rhs.batch_strides,
                     per_line * step.columns));
    Write(step.result, ByteSize(step.type));
  }

  void operator()(const CopyStep& step) {
    Whole({step.from});
    Whole({step.to}, /*writes=*/true);
  }

  void operator()(const LibraryStep& step) {
    Whole(step.operands);
    Whole(step.results, /*writes=*/true);
  }

  void operator()(const SendStep& step) {
    for (const auto& parcels : step.parcels) {
      for (const SendStep::Parcel& parcel : parcels) Whole({parcel.buffer});
    }
  }

  void operator()(const ReceiveStep& step) {
    Whole(step.results, /*writes=*/true);
  }
  void operator()(const WhileStep& step) { Whole({step.goes_on}); }
  void operator()(const SwitchStep& step) { Whole({step.selector}); }
  void operator()(const RecordStep& step) { Whole({step.value}); }
  void operator()(const BlockwiseStep& /*step*/) {}
  void operator()(const EnterStep& /*step*/) {}
  void operator()(const LeaveStep& /*step*/) {}

 private:
  // A bitcast may see only the start of its buffer.
  void Read(BufferId id, int64_t bytes, int64_t divisions) {
    out_.buffers.push_back(
        {id, bytes == plan_.buffers[id].bytes ? divisions : 1});
  }

  void Write(BufferId id, int element_bytes) {
    out_.buffers.push_back({id, Product(out_.outer), true, element_bytes});
  }

  void Whole(const BufferIds& ids, bool writes = false) {
    for (BufferId id : ids) out_.buffers.push_back({id, 1, writes});
  }

  const Plan& plan_;
  StepAccesses& out_;
};

}  // namespace

std::optional<Dims> BlockDims(Dims dims, int64_t count) {
  for (size_t d = 0; d < dims.size() && count > 1; ++d) {
    const int64_t cuts = std::min(count, dims[d]);
    if (count % cuts != 0 || dims[d] % cuts != 0) return std::nullopt;
    dims[d] /= cuts;
    count /= cuts;
  }
  return count == 1 ? std::optional(std::move(dims)) : std::nullopt;
}

StepAccesses AccessesOf(const Plan& plan, const Step& step) {
  StepAccesses accesses;
  std::visit(Accesses(plan, accesses), step);
  return accesses;
}

}  // namespace hlocheck
