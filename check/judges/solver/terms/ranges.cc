#include "check/judges/solver/terms/ranges.h"

#include <algorithm>
#include <optional>

namespace hlocheck::solver {
namespace {

using Bounds = std::pair<Integer, Integer>;

std::optional<Bounds> OfLinear(const Node& node) {
  // Far past every type, and far below an overflow of Integer.
  constexpr long double kHuge = 0x1p100L;
  Bounds sum{node.numbers[0], node.numbers[0]};
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Term x = node.operands[i];
    const int64_t factor = node.numbers[i + 1];
    const auto size = static_cast<long double>(std::max(-x->lo, x->hi));
    if (std::fabs(size * factor) > kHuge) return std::nullopt;
    sum.first += factor * (factor < 0 ? x->hi : x->lo);
    sum.second += factor * (factor < 0 ? x->lo : x->hi);
  }
  return sum;
}

std::optional<Bounds> OfOp(const Node& node) {
  const Term first = node.operands[0];
  if (IsFloat(first.type())) return std::nullopt;
  Bounds bounds{first->lo, first->hi};
  switch (node.kernel->opcode) {
    case Opcode::kConvert:
      return bounds;
    case Opcode::kClz:
    case Opcode::kPopcnt:
      return Bounds{0, BitWidth(node.type)};
    case Opcode::kMaximum:
      for (const Term x : node.operands)
        bounds = {std::max(bounds.first, x->lo),
                  std::max(bounds.second, x->hi)};
      return bounds;
    case Opcode::kMinimum:
      for (const Term x : node.operands)
        bounds = {std::min(bounds.first, x->lo),
                  std::min(bounds.second, x->hi)};
      return bounds;
    case Opcode::kAnd:
      for (const Term x : node.operands) {
        if (x->lo >= 0 && (bounds.first < 0 || x->hi < bounds.second))
          bounds = {0, x->hi};
      }
      if (bounds.first < 0) return std::nullopt;
      return Bounds{0, bounds.second};
    default:
      return std::nullopt;
  }
}

Bounds OfTable(const Node& node) {
  const Literal& table = node.terms->table(node.numbers[0]);
  Bounds bounds{0, 0};  // What a position out of range reads.
  node.terms->Spend(table.element_count() / 32);
  for (int64_t i = 0; i < table.element_count(); ++i) {
    const Integer x =
        ValueOf(node.type, LaneOfBits(node.type, table.GetBits(i)));
    bounds = {std::min(bounds.first, x), std::max(bounds.second, x)};
  }
  return bounds;
}

std::optional<Bounds> BoundsOf(const Node& node) {
  const TermList& x = node.operands;
  switch (node.kind) {
    case Kind::kConstant: {
      const Integer value =
          ValueOf(node.type, {static_cast<uint64_t>(node.numbers[0])});
      return Bounds{value, value};
    }
    case Kind::kVariable:
      return Bounds{0, node.numbers[1] - 1};
    case Kind::kTable:
      return OfTable(node);
    case Kind::kLinear:
      return OfLinear(node);
    case Kind::kQuotient:
      return Bounds{Floor(x[0]->lo, node.numbers[0]),
                    Floor(x[0]->hi, node.numbers[0])};
    case Kind::kResidue:
      return Bounds{0, node.numbers[0] - 1};
    case Kind::kOp:
      return OfOp(node);
    case Kind::kSelect:
      return Bounds{std::min(x[1]->lo, x[2]->lo), std::max(x[1]->hi, x[2]->hi)};
    case Kind::kOrder:
      return Bounds{0, x[1][0]->hi};
    default:
      return std::nullopt;
  }
}

}  // namespace

void FindRange(Node& node) {
  if (IsFloat(ComponentType(node.type))) return;
  node.lo = MinInteger(node.type);
  node.hi = MaxInteger(node.type);
  const std::optional<Bounds> bounds = BoundsOf(node);
  if (!bounds || bounds->first < node.lo || bounds->second > node.hi) return;
  std::tie(node.lo, node.hi) = *bounds;
  node.never_wraps = true;
}

}  // namespace hlocheck::solver
