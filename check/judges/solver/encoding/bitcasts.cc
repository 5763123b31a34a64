// bitcast and bitcast-convert, which read an array as a stream of bits.

#include <algorithm>

#include "check/judges/solver/encoding/ops.h"
#include "interpreter/movement.h"

namespace hlocheck::solver {
namespace {

using ElementType::kPred;
using ElementType::kU64;
using ElementType::kU8;
using enum Opcode;

// An array in memory, as cells of one real number each.
struct Memory {
  Memory(const Shape& shape, Opcode opcode)
      : type(ComponentType(shape.type())),
        parts(LanesPer(shape.type())),
        order(DimsExcept(shape.rank())) {
    if (opcode == kBitcast) {
      order = shape.MinorToMajor();
      std::ranges::reverse(order);
      cell_bits = MemoryBits(shape) / parts;
    } else {
      cell_bits = type == kPred ? 8 : BitWidth(type);
    }
    dims = Pick(shape.dims(), order);
  }

  Term CellOf(Terms& terms, const Index& index, int part) const {
    Index ordered;
    for (const int64_t d : order) ordered.push_back(index[d]);
    return PositionOf(terms, ordered, dims) * parts + part;
  }

  Term Read(const Array& x, Term cell) const {
    const Index ordered = IndexOf(Quotient(cell, parts), dims);
    Index index(ordered.size());
    for (size_t d = 0; d < order.size(); ++d) index[order[d]] = ordered[d];
    const Term element = x.At(index);
    if (parts == 1) return element;
    return Select(IsZero(Residue(cell, 2)), element[0], element[1]);
  }

  ElementType type;
  int parts;
  Dims order;  // From major to minor.
  Dims dims;
  int cell_bits;
};

// The bits of a cell of `to`, at the low end of an integer.
Term CellBits(const Array& x, const Memory& from, const Memory& to, Term cell) {
  if (from.cell_bits == to.cell_bits) return BitsOf(from.Read(x, cell));
  auto bits_of = [&](Term at) {
    return Convert(BitsOf(from.Read(x, at)), kU64);
  };
  if (from.cell_bits > to.cell_bits) {
    const int ratio = from.cell_bits / to.cell_bits;
    return Apply(kShiftRightLogical,
                 {bits_of(Quotient(cell, ratio)),
                  Convert(Residue(cell, ratio) * to.cell_bits, kU64)});
  }
  const int ratio = to.cell_bits / from.cell_bits;
  Term bits = x.terms().Int(kU64, 0);
  for (int i = 0; i < ratio; ++i) {
    bits = bits + bits_of(cell * ratio + i) *
                      static_cast<int64_t>(uint64_t{1} << (i * from.cell_bits));
  }
  return bits;
}

}  // namespace

std::optional<Value> EncodeBitcast(const OpToEncode& in) {
  const Opcode opcode = in.op.opcode;
  const Shape& shape = in.op.shape;
  const Shape& operand = in.computation.operand(in.op, 0).shape;
  if (!shape.is_array() || !operand.is_array()) return std::nullopt;
  const Memory from(operand, opcode);
  const Memory to(shape, opcode);
  const auto [small, large] = std::minmax(from.cell_bits, to.cell_bits);
  if (large % small != 0) return std::nullopt;
  const bool only_moves = operand.type() == shape.type() &&
                          operand.element_count() == shape.element_count();
  auto elements = [=, x = in.operands[0]](const Index& index) {
    return FromParts(shape.type(), [&](int part) {
      const Term cell = to.CellOf(x.terms(), index, part);
      if (only_moves) return from.Read(x, cell);
      const Term bits = CellBits(x, from, to, cell);
      return to.type == kPred && opcode == kBitcastConvert
                 ? Convert(Convert(bits, kU8), kPred)
                 : FromBits(bits, to.type);
    });
  };
  return Value{Array(in.terms, shape, in.operands, std::move(elements))};
}

}  // namespace hlocheck::solver
