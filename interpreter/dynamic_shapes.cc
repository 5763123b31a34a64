#include "interpreter/dynamic_shapes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "hlo/annotations/meaning.h"
#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"
#include "interpreter/indexing/indexed_axes.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

using enum Opcode;

absl::StatusOr<int64_t> LiveSize(const Instruction& op, const Literal& size,
                                 int64_t bound) {
  const int64_t live = size.GetInteger(0);
  if (live >= 0 && live <= bound) return live;
  return absl::InvalidArgumentError(
      absl::StrCat(NameOf(op.opcode), " %", op.name, " is given the size ",
                   live, ", outside [0, ", bound, "]"));
}

void Cut(Literal& x, int64_t dim, int64_t size) {
  Dims dims = x.dims();
  dims[dim] = std::min(dims[dim], size);
  x = Resized(x, dims);
}

void Agree(Literal& a, const Dims& a_dims, Literal& b, const Dims& b_dims) {
  for (size_t i = 0; i < a_dims.size(); ++i) {
    Cut(a, a_dims[i], b.dims()[b_dims[i]]);
    Cut(b, b_dims[i], a.dims()[a_dims[i]]);
  }
}

// Scalars are left out.
void AllAgree(std::span<Literal> arrays, const Dims& excluded = {}) {
  Literal& first = *std::ranges::max_element(
      arrays, {}, [](const Literal& x) { return x.dims().size(); });
  const Dims dims = DimsExcept(first.dims().size(), excluded);
  for (int round = 0; round < 2; ++round) {
    for (Literal& x : arrays) {
      if (x.dims().size() == first.dims().size()) Agree(first, dims, x, dims);
    }
  }
}

// Within each run of dimensions that is split or merged, the one that is
// dynamic, or else the outermost, takes up what is live.
Dims ReshapedDims(const Dims& bounds, const Dims& live, const Instruction& op) {
  const Shape& result = op.shape;
  const std::optional<int64_t> inferred = InferredDimension(op);
  Dims dims = result.dims();
  size_t from = 0;
  for (size_t to = 0; to < dims.size();) {
    size_t flexible = to;
    int64_t read = 1;
    int64_t read_live = 1;
    int64_t written = dims[to++];
    while (read != written || (from < bounds.size() && bounds[from] == 1)) {
      if (from < bounds.size() && (read < written || bounds[from] == 1)) {
        read *= bounds[from];
        read_live *= live[from++];
      } else if (to < dims.size()) {
        if (inferred != static_cast<int64_t>(flexible) &&
            (result.is_dynamic_dim(to) || dims[flexible] == 1)) {
          flexible = to;
        }
        written *= dims[to++];
      } else {
        break;
      }
    }
    if (written > 0) dims[flexible] = read_live / (written / dims[flexible]);
  }
  return dims;
}

void NarrowIndexing(Instruction& op, std::span<Literal> operands) {
  const size_t count = operands.size() / 2;
  Literal& x = operands[0];
  Literal& indices = operands[count];
  const IndexedAxes axes(op, std::ssize(x.dims()), std::ssize(indices.dims()));
  for (int64_t d = 0; d < std::ssize(axes.operand); ++d) {
    if (const auto batch = axes.operand[d].in_indices)
      Agree(x, {d}, indices, {*batch});
  }
  if (op.opcode == kGather) {
    Dims sizes = op.Get(attr::kSliceSizes);
    for (size_t d = 0; d < sizes.size(); ++d)
      sizes[d] = std::min(sizes[d], x.dims()[d]);
    op.attributes.Set(attr::kSliceSizes, sizes);
    return;
  }
  AllAgree(operands.first(count));
  AllAgree(operands.last(count));
  Literal& updates = operands.back();
  for (const auto [in_indices, in_slices] : axes.positions)
    Agree(indices, {in_indices}, updates, {in_slices});
  for (size_t d = 0; d < axes.operand.size(); ++d) {
    if (const auto along = axes.operand[d].in_slices)
      Cut(updates, *along, x.dims()[d]);
  }
  AllAgree(operands.last(count));
}

// Sets what shape inference takes from the instruction itself.
void NarrowAttributes(const Dims& bounds, Instruction& op,
                      std::span<Literal> operands) {
  Literal& x = operands[0];
  Dims dims = op.shape.dims();
  switch (op.opcode) {
    case kBroadcast:
      for (size_t d = 0; d < bounds.size(); ++d)
        dims[op.Get(attr::kDimensions)[d]] = x.dims()[d];
      op.shape = Shape(op.shape.type(), dims);
      return;
    case kReshape:
      op.shape = Shape(op.shape.type(), ReshapedDims(bounds, x.dims(), op));
      return;
    case kBitcast:
      x = Resized(x, bounds);
      return;
    case kSlice: {
      SliceBounds slice = op.Get(attr::kSlice);
      for (size_t d = 0; d < slice.size(); ++d) {
        // A static result reads past what is live.
        if (!op.shape.is_dynamic_dim(d) && dims[d] < bounds[d] &&
            slice[d].limit > x.dims()[d]) {
          Dims longer = x.dims();
          longer[d] = slice[d].limit;
          x = Resized(x, longer);
        }
        slice[d].limit = std::min(slice[d].limit, x.dims()[d]);
        slice[d].start = std::min(slice[d].start, slice[d].limit);
      }
      op.attributes.Set(attr::kSlice, slice);
      return;
    }
    case kDynamicSlice:
      for (size_t d = 0; d < dims.size(); ++d)
        dims[d] = std::min(dims[d], x.dims()[d]);
      op.attributes.Set(attr::kDynamicSliceSizes, dims);
      return;
    case kDynamicUpdateSlice:
      for (size_t d = 0; d < dims.size(); ++d) Cut(operands[1], d, x.dims()[d]);
      return;
    case kConcatenate:
      return AllAgree(operands, op.Get(attr::kDimensions));
    case kGather:
    case kScatter:
      return NarrowIndexing(op, operands);
    case kDot:
      Agree(x, op.Get(attr::kLhsBatchDims), operands[1],
            op.Get(attr::kRhsBatchDims));
      return Agree(x, op.Get(attr::kLhsContractingDims), operands[1],
                   op.Get(attr::kRhsContractingDims));
    case kTopK:
      op.attributes.Set(attr::kK, std::min(op.Get(attr::kK), x.dims().back()));
      return;
    case kMap:
    case kReduce:
    case kReduceWindow:
    case kSort:
      return AllAgree(operands);
    default:
      if (FamilyOf(op.opcode) == OpFamily::kElementwise) AllAgree(operands);
  }
}

// The sizes of `live`, with the types of `declared`.
Shape WithSizesOf(const Shape& live, const Shape& declared) {
  if (!declared.is_tuple()) return Shape(declared.type(), live.dims());
  std::vector<Shape> elements;
  for (const Shape& element : declared.elements()) {
    elements.push_back(WithSizesOf(live.element(elements.size()), element));
  }
  return Shape::Tuple(std::move(elements));
}

}  // namespace

bool FitsIn(const Shape& declared, const Shape& actual) {
  if (declared.type() != actual.type() || declared.rank() != actual.rank())
    return false;
  for (int64_t d = 0; d < declared.rank(); ++d) {
    const bool may_be_short = declared.is_dynamic_dim(d);
    if (may_be_short ? actual.dim(d) > declared.dim(d)
                     : actual.dim(d) != declared.dim(d))
      return false;
  }
  return std::ranges::equal(declared.elements(), actual.elements(), FitsIn);
}

Literal Resized(const Literal& x, const Dims& dims) {
  if (x.dims() == dims) return x;
  Dims common = dims;
  for (size_t d = 0; d < dims.size(); ++d)
    common[d] = std::min(dims[d], x.dims()[d]);
  Literal result(x.type(), dims);
  UpdateSliceAt(result, SliceAt(x, {}, common), {});
  return result;
}

absl::StatusOr<Literal> ApplyDynamicShapeOp(const Computation& computation,
                                            const Instruction& op,
                                            std::span<const Literal> operands) {
  const Literal& x = operands[0];
  if (op.opcode == kDynamicReshape) {
    Dims dims = op.shape.dims();
    for (size_t d = 0; d < dims.size(); ++d) {
      ASSIGN_OR_RETURN(dims[d], LiveSize(op, operands[d + 1], dims[d]));
    }
    return Resized(x.Reinterpret(x.type(), {x.element_count()}),
                   {Product(dims)})
        .Reinterpret(x.type(), dims);
  }
  const int64_t d = op.Get(attr::kDimensions)[0];
  Dims dims = x.dims();
  if (op.opcode == kGetDimensionSize)
    return Literal::FromIntegers(op.shape.type(), {}, {dims[d]});
  ASSIGN_OR_RETURN(dims[d], LiveSize(op, operands[1],
                                     computation.operand(op, 0).shape.dim(d)));
  return Resized(x, dims);
}

bool NeedsNarrowing(const Computation& computation, const Instruction& op,
                    std::span<const Literal> operands) {
  using enum OpFamily;
  const OpFamily family = FamilyOf(op.opcode);
  if (family != kElementwise && family != kMovement && family != kReduction &&
      family != kOrdering && family != kContraction && family != kNumeric &&
      op.opcode != kMap) {
    return false;
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].dims() != computation.operand(op, i).shape.dims())
      return true;
  }
  return false;
}

absl::StatusOr<Instruction> Narrowed(const Computation& computation,
                                     const Instruction& op,
                                     std::span<Literal> operands) {
  Instruction narrowed = op;
  NarrowAttributes(computation.operand(op, 0).shape.dims(), narrowed, operands);
  const std::vector<Shape> shapes =
      Literal::Tuple({operands.begin(), operands.end()}).shape().elements();
  const absl::StatusOr<Shape> live = InferShape(narrowed, shapes);
  if (!live.ok()) {
    return absl::UnimplementedError(absl::StrCat(
        "the reference does not support ", NameOf(op.opcode), " %", op.name,
        " at its dynamic sizes: ", live.status().message()));
  }
  if (op.opcode != kBitcast) narrowed.shape = WithSizesOf(*live, op.shape);
  return narrowed;
}

}  // namespace hlocheck
