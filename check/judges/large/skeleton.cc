#include "check/judges/large/skeleton.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "check/judges/large/reads.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "interpreter/elementwise.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

using enum Opcode;

constexpr ElementType kBits = ElementType::kU64;

bool IsInexact(const Shape& shape) {
  return IsFloat(ComponentType(shape.type()));
}

class Skeleton {
 public:
  explicit Skeleton(const Computation& entry) : entry_(entry), b_("skeleton") {}

  absl::StatusOr<Module> Build() {
    for (const Instruction& op : entry_.instructions())
      values_.push_back(Of(op));
    return b_.BuildModule(Bits(values_[entry_.root_id()]));
  }

 private:
  enum class Kind : uint8_t {
    kExact,    // No float has a say in it, so it is computed as it was.
    kReads,    // The or of what it reads.
    kUniform,  // The same float everywhere, which arithmetic leaves out.
  };
  struct Value {
    Op op;
    Kind kind;
  };

  Op Bits(const Value& x) { return Convert(x.op, kBits); }

  Value Unknown(const Instruction& op) {
    return {b_.Fail(absl::UnimplementedError(absl::StrCat(
                "we cannot tell what ", NameOf(op.opcode), " reads"))),
            Kind::kReads};
  }

  Value Constant(const Instruction& op) {
    if (!IsFloat(op.shape.type())) return Unknown(op);
    const Literal bits = ConvertTo(ElementType::kF64, *op.literal)
                             .Reinterpret(kBits, op.shape.dims());
    return {b_.Constant(bits), IsUniform(bits) ? Kind::kUniform : Kind::kReads};
  }

  Value Of(const Instruction& given) {
    Instruction op = given;
    std::vector<Value> in;
    Ops operands;
    for (const InstructionId id : op.operands) {
      in.push_back(values_[id]);
      operands.push_back(in.back().op);
    }
    auto all_are = [&](Kind kind, size_t first = 0) {
      return std::ranges::all_of(
          std::span(in).subspan(first),
          [&](const Value& x) { return x.kind == kind; });
    };
    if (all_are(Kind::kExact) &&
        std::ranges::none_of(op.shape.Leaves(), IsInexact))
      return {b_.Copy(op, operands), Kind::kExact};
    if (op.opcode == kConstant) return Constant(op);
    // A fold's tuple is one array here.
    if (op.opcode == kGetTupleElement && Folds(entry_.operand(op, 0)))
      return in[0];
    if (Folds(op)) return {Fold(op, in), Kind::kReads};
    if (!op.shape.is_array()) return Unknown(op);

    op.shape = op.shape.WithType(kBits);
    if (op.opcode == kParameter || op.opcode == kIota)
      return {b_.Copy(op, {}), Kind::kReads};
    if (Scatters(entry_, given) && in[1].kind == Kind::kExact) {
      op.called = {ScalarOr(b_, kBits)};
      op.attributes.Set(attr::kUniqueIndices, false);
      const Value updates{
          b_.Copy(op, {FullLike(Bits(in[0]), 0), in[1].op, Bits(in[2])}),
          Kind::kReads};
      return {WithLayout(op.shape, Union({{in[0], updates}})), Kind::kReads};
    }
    if (op.opcode == kCopy || OnlyMoves(entry_, given)) {
      const size_t data = op.opcode == kCopy ? 1 : DataOperandCount(op);
      if (!all_are(Kind::kExact, data)) return Unknown(op);
      return {b_.Copy(op, operands), data == 1 ? in[0].kind : Kind::kReads};
    }
    const bool is_pointwise =
        FamilyOf(op.opcode) == OpFamily::kElementwise ||
        (op.opcode == kBitcastConvert && operands[0].dims() == op.shape.dims());
    if (!is_pointwise) return Unknown(op);
    if (op.opcode == kSelect && in[0].kind == Kind::kExact)
      return {b_.Copy(op, operands), Kind::kReads};
    if (all_are(Kind::kUniform))
      return {WithLayout(op.shape, in.back().op), Kind::kUniform};
    return {WithLayout(op.shape, Union(in)), Kind::kReads};
  }

  // A bitcast may read it.
  Op WithLayout(const Shape& shape, Op x) {
    if (x.rank() < shape.rank()) x = Broadcast(x, shape.dims());
    return x.shape() == shape ? x
                              : b_.Copy({.opcode = kCopy, .shape = shape}, {x});
  }

  Op Union(std::span<const Value> xs) {
    Op all;
    for (const Value& x : xs) {
      if (x.kind != Kind::kUniform) all = all.valid() ? all | Bits(x) : Bits(x);
    }
    return all.valid() ? all : FullLike(xs[0].op, 0);
  }

  Op Fold(const Instruction& op, std::span<const Value> in) {
    const Op none = Zero(b_, kBits);
    const ComputationPtr combiner = ScalarOr(b_, kBits);
    if (op.opcode == kConvolution) {
      Instruction whole = op;
      whole.shape = op.shape.WithType(kBits);
      return b_.Copy(whole, {Union(in.first(1)), Union(in.last(1))});
    }
    if (op.opcode == kDot) {
      const Op products = Products(op, in);
      return WithLayout(
          op.shape.WithType(kBits),
          Reduce({products}, {none}, combiner,
                 DimsExcept(products.rank(), DimsExcept(op.shape.rank()))));
    }
    const Op terms = Union(in.first(in.size() / 2));
    const Value folded{
        op.opcode == kReduce
            ? Reduce({terms}, {none}, combiner, op.Get(attr::kDimensions))
            : ReduceWindow({terms}, {none}, combiner, op.Get(attr::kWindow)),
        Kind::kReads};
    std::vector<Value> parts = {folded};
    for (const Value& initial : in.last(in.size() / 2)) {
      if (initial.kind == Kind::kReads) parts.push_back(initial);
    }
    return WithLayout(op.shape.Leaves()[0].WithType(kBits), Union(parts));
  }

  // With the dimensions of the result, and then the contracted ones.
  Op Products(const Instruction& op, std::span<const Value> in) {
    const Dims batch[] = {op.Get(attr::kLhsBatchDims),
                          op.Get(attr::kRhsBatchDims)};
    const Dims contracting[] = {op.Get(attr::kLhsContractingDims),
                                op.Get(attr::kRhsContractingDims)};
    const Dims dims =
        Joined(op.shape.dims(),
               Pick(entry_.operand(op, 0).shape.dims(), contracting[0]));
    std::vector<Value> factors;
    int64_t next = std::ssize(batch[0]);
    for (int side = 0; side < 2; ++side) {
      const Dims free = DimsExcept(entry_.operand(op, side).shape.rank(),
                                   Joined(batch[side], contracting[side]));
      Dims places = DimsExcept(std::ssize(batch[side]));
      for (size_t i = 0; i < free.size(); ++i) places.push_back(next++);
      for (int64_t d = op.shape.rank(); d < std::ssize(dims); ++d)
        places.push_back(d);
      factors.push_back(
          {Broadcast(Transpose(in[side].op,
                               Joined({batch[side], free, contracting[side]})),
                     dims, places),
           in[side].kind});
    }
    return Union(factors);
  }

  const Computation& entry_;
  Builder b_;
  std::vector<Value> values_;
};

}  // namespace

bool IsUniform(const Literal& array) {
  return array.element_count() == 0 ||
         std::equal(array.data() + ByteSize(array.type()),
                    array.data() + array.byte_size(), array.data());
}

absl::StatusOr<Module> SkeletonOf(const Module& module) {
  return Skeleton(*module.entry).Build();
}

}  // namespace hlocheck
