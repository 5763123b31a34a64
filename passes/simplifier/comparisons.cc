// compare and select.

#include "hlo/builder/ops.h"
#include "passes/simplifier/rules.h"

namespace hlocheck::simplifier {
namespace {

using enum Direction;
using enum Opcode;

// In the order of Direction.
constexpr Direction kMirrored[] = {kEq, kNe, kGt, kGe, kLt, kLe};
constexpr Direction kOpposite[] = {kNe, kEq, kGe, kGt, kLe, kLt};

Direction DirectionOf(Node compare) { return compare.Get(attr::kDirection); }
bool IsEquality(Node compare) {
  return DirectionOf(compare) == kEq || DirectionOf(compare) == kNe;
}

// Whether any two values are ordered, which a NaN is with none.
bool HasTotalOrder(Node compare) {
  return IsIntegerOrPred(compare[0].type()) ||
         OrderOf(compare.op().attributes) != Order::kPartial;
}

Op Redirected(Node compare, const Direction (&table)[6], Node a, Node b) {
  Attributes attributes = compare.op().attributes;
  attributes.Set(attr::kDirection,
                 table[static_cast<int>(DirectionOf(compare))]);
  return compare.With({a.value(), b.value()}, attributes);
}

Rewrite CompareWithSelf(Node n) {
  if (n[0] != n[1] || !HasTotalOrder(n)) return std::nullopt;
  const Direction direction = DirectionOf(n);
  return n.Filled(direction == kEq || direction == kLe || direction == kGe);
}

Rewrite ConstantToTheRight(Node n) {
  if (!n[0].filling() || n[1].filling()) return std::nullopt;
  return Redirected(n, kMirrored, n[1], n[0]);
}

Rewrite CompareWithExtreme(Node n) {
  if (!n[1].integer()) return std::nullopt;
  const Integer bound = *n[1].integer();
  const Direction direction = DirectionOf(n);
  if (bound == MinInteger(n[1].type()) &&
      (direction == kLt || direction == kGe))
    return n.Filled(direction == kGe);
  if (bound == MaxInteger(n[1].type()) &&
      (direction == kGt || direction == kLe))
    return n.Filled(direction == kLe);
  return std::nullopt;
}

// Wrapping keeps equality, and no order.
Rewrite CompareOfSum(Node n) {
  if (!IsEquality(n) || !IsInteger(n[0].type()) || !n[0].Is(kAdd) ||
      !n[1].integer())
    return std::nullopt;
  for (const auto& [x, term] : n[0].EitherOrder()) {
    if (term.integer())
      return Compare(x.value(), x.Filled(*n[1].integer() - *term.integer()),
                     DirectionOf(n));
  }
  return std::nullopt;
}

Rewrite CompareOfWidened(Node n) {
  if (!n[0].Is(kConvert) || !n[1].Is(kConvert) || !IsInteger(n[0].type()))
    return std::nullopt;
  const ElementType narrow = n[0][0].type();
  if (n[1][0].type() != narrow || !HoldsEveryValue(n[0].type(), narrow))
    return std::nullopt;
  return Compare(n[0][0].value(), n[1][0].value(), DirectionOf(n));
}

Rewrite NotOfCompare(Node n) {
  const Node compare = n[0];
  if (!compare.Is(kCompare) || !(IsEquality(compare) || HasTotalOrder(compare)))
    return std::nullopt;
  return Redirected(compare, kOpposite, compare[0], compare[1]);
}

Rewrite DecidedSelect(Node n) {
  if (n[1] == n[2] || n[0].integer() == 1) return n[1].value();
  return n[0].integer() == 0 ? Rewrite(n[2].value()) : std::nullopt;
}

Rewrite SelectOfNot(Node n) {
  if (!n[0].Is(kNot)) return std::nullopt;
  return Select(n[0][0].value(), n[2].value(), n[1].value());
}

Rewrite SelectOfSelect(Node n) {
  auto repeats = [&](Node branch) {
    return branch.Is(kSelect) && branch[0] == n[0];
  };
  if (!repeats(n[1]) && !repeats(n[2])) return std::nullopt;
  return Select(n[0].value(), (repeats(n[1]) ? n[1][1] : n[1]).value(),
                (repeats(n[2]) ? n[2][2] : n[2]).value());
}

// For floats the two differ on NaN and on zeros.
Rewrite SelectOfCompare(Node n) {
  const Node compare = n[0];
  if (!IsIntegerOrPred(n.type()) || !compare.Is(kCompare) ||
      IsEquality(compare))
    return std::nullopt;
  const bool is_straight = compare[0] == n[1] && compare[1] == n[2];
  const bool is_crossed = compare[0] == n[2] && compare[1] == n[1];
  if (!is_straight && !is_crossed) return std::nullopt;
  const bool is_less =
      DirectionOf(compare) == kLt || DirectionOf(compare) == kLe;
  return Elementwise(is_less == is_straight ? kMinimum : kMaximum,
                     {n[1].value(), n[2].value()});
}

}  // namespace

std::vector<Rule> ComparisonRules() {
  return {
      {"compare-with-self",
       "x against x is known in a total order",
       {kCompare},
       CompareWithSelf},
      {"constant-to-the-right",
       "a compare has its constant second",
       {kCompare},
       ConstantToTheRight},
      {"compare-with-extreme",
       "no integer is below the lowest or above the highest",
       {kCompare},
       CompareWithExtreme},
      {"compare-of-sum",
       "x + a == b is x == b - a for integers",
       {kCompare},
       CompareOfSum},
      {"compare-of-widened",
       "integers compare as well before they are widened",
       {kCompare},
       CompareOfWidened},
      {"not-of-compare",
       "not flips an equality, or a compare in a total order",
       {kNot},
       NotOfCompare},
      {"decided-select",
       "a select by a constant, or of one value twice, is that value",
       {kSelect},
       DecidedSelect},
      {"select-of-not",
       "a select by a not swaps its branches",
       {kSelect},
       SelectOfNot},
      {"select-of-select",
       "a second select by the same predicate is decided",
       {kSelect},
       SelectOfSelect},
      {"select-of-compare",
       "selecting the lesser or greater integer is a minimum or maximum",
       {kSelect},
       SelectOfCompare},
  };
}

}  // namespace hlocheck::simplifier
