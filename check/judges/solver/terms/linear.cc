// Integers as sums of multiples, and the quotients and residues of indices.

#include <algorithm>
#include <numeric>

#include "check/judges/solver/terms/ranges.h"
#include "check/judges/solver/terms/rules.h"

namespace hlocheck::solver {
namespace {

using enum ElementType;
using Multiple = std::pair<Term, int64_t>;

// Between -2^(width - 1) and 2^(width - 1), whatever the type's sign.
int64_t Wrapped(ElementType type, Integer value) {
  const int unused = 64 - BitWidth(type);
  return static_cast<int64_t>(static_cast<uint64_t>(value) << unused) >> unused;
}

class Sum {
 public:
  Sum(Terms& terms, ElementType type) : terms_(terms), type_(type) {}
  explicit Sum(Term x) : Sum(x.terms(), x.type()) { Add(x, 1); }

  void Add(Integer value) { offset = Wrapped(type_, offset + value); }
  void Add(Term x, int64_t factor) {
    if (x.is_constant()) return Add(Integer{x->numbers[0]} * factor);
    if (!x.Is(Kind::kLinear)) return multiples.push_back({x, factor});
    Add(Integer{x->numbers[0]} * factor);
    for (size_t i = 0; i < x->operands.size(); ++i) {
      multiples.push_back(
          {x[i], Wrapped(type_, Integer{x->numbers[i + 1]} * factor)});
    }
  }

  Term Finish() {
    do {
      Collect();
    } while (JoinDigits());
    if (multiples.empty()) return terms_.Int(type_, offset);
    if (multiples.size() == 1 && offset == 0 &&
        multiples[0].second == Wrapped(type_, 1))
      return multiples[0].first;
    Node node{.kind = Kind::kLinear, .type = type_, .numbers = {offset}};
    for (const auto& [x, factor] : multiples) {
      node.operands.push_back(x);
      node.numbers.push_back(factor);
    }
    return terms_.Make(std::move(node));
  }

  int64_t offset = 0;
  absl::InlinedVector<Multiple, 4> multiples;

 private:
  void Collect() {
    std::sort(multiples.begin(), multiples.end());
    size_t count = 0;
    for (size_t i = 0; i < multiples.size();) {
      const Term x = multiples[i].first;
      Integer factor = 0;
      for (; i < multiples.size() && multiples[i].first == x; ++i)
        factor += multiples[i].second;
      if (Wrapped(type_, factor) != 0)
        multiples[count++] = {x, Wrapped(type_, factor)};
    }
    multiples.resize(count);
  }

  // x % c + x / c * c is x, and x % c + x / c % d * c is x % (c * d).
  bool JoinDigits() {
    for (Multiple& low : multiples) {
      if (!low.first.Is(Kind::kResidue) || multiples.size() == 1) continue;
      const Term x = low.first[0];
      const int64_t base = low.first->numbers[0];
      for (Multiple& high : multiples) {
        if (high.second != Integer{low.second} * base) continue;
        Term joined;
        if (high.first == Quotient(x, base)) {
          joined = x;
        } else if (high.first.Is(Kind::kResidue)) {
          const int64_t size = high.first->numbers[0];
          if (Integer{base} * size <= INT64_MAX &&
              high.first == Residue(Quotient(x, base), size))
            joined = Residue(x, base * size);
        }
        if (!joined) continue;
        high.second = 0;
        Add(joined, std::exchange(low.second, 0));
        return true;
      }
    }
    return false;
  }

  Terms& terms_;
  ElementType type_;
};

bool IsExact(Term x) { return !x.Is(Kind::kLinear) || x->never_wraps; }

// x is high * base + low, with no wrapping.
struct Digits {
  Term high;
  Term low;
};

std::optional<Digits> Split(Term x, int64_t base) {
  if (!IsExact(x)) return std::nullopt;
  const Sum whole(x);
  Sum high(x.terms(), kS64);
  Sum low(x.terms(), kS64);
  high.Add(Floor(whole.offset, base));
  low.Add(Modulo(whole.offset, base));
  for (const auto& [term, factor] : whole.multiples)
    factor % base == 0 ? high.Add(term, factor / base) : low.Add(term, factor);
  // Beyond this the parts of a sum might wrap where the whole does not.
  constexpr Integer kModest = Integer{1} << 61;
  Integer size = std::max<Integer>(whole.offset, -Integer{whole.offset});
  for (const auto& [term, factor] : whole.multiples) {
    size += std::max(term->hi, -term->lo) *
            std::max<Integer>(factor, -Integer{factor});
  }
  if (size > kModest) return std::nullopt;
  Digits digits{high.Finish(), low.Finish()};
  if (const Integer carry = Floor(digits.low->lo, base);
      carry != 0 && carry == Floor(digits.low->hi, base)) {
    digits = {digits.high + static_cast<int64_t>(carry),
              digits.low + static_cast<int64_t>(-carry * base)};
  }
  return digits;
}

bool IsDigit(Term x, int64_t base) { return x->lo >= 0 && x->hi < base; }

// A divisor of `divisor` by which x splits cleanly, or 1.
int64_t CleanFactor(Term x, int64_t divisor) {
  int64_t best = 1;
  for (size_t i = 1; x.Is(Kind::kLinear) && i < x->numbers.size(); ++i) {
    const int64_t factor = std::gcd(x->numbers[i] % divisor, divisor);
    if (factor <= best || factor == divisor) continue;
    const std::optional<Digits> digits = Split(x, factor);
    if (digits && IsDigit(digits->low, factor)) best = factor;
  }
  return best;
}

Term Divided(Kind kind, Term x, int64_t divisor) {
  return x.terms().Make(
      {.kind = kind, .type = kS64, .numbers = {divisor}, .operands = {x}});
}

// The integer that a convert leaves as it is.
Term Unwidened(Term x) {
  return x.Is(Opcode::kConvert) && IsInteger(x[0].type()) &&
                 Fits(x[0], x.type())
             ? x[0]
             : x;
}

Term Below(Term x, Integer bound) {
  Terms& terms = x.terms();
  if (x->hi < bound || x->lo >= bound) return terms.Bool(x->hi < bound);
  if (Unwidened(x) != x) return Below(x[0], bound);
  if (x.Is(Kind::kQuotient)) return Below(x[0], bound * x->numbers[0]);
  if (x.Is(Kind::kLinear) && x->never_wraps && IsSigned(x.type())) {
    const int64_t offset = x->numbers[0];
    if (x->operands.size() == 1) {
      const Integer factor = x->numbers[1];
      return factor > 0 ? Below(x[0], -Floor(offset - bound, factor))
                        : Not(Below(x[0], Floor(offset - bound, -factor) + 1));
    }
    // Both exact, and so equal as integers and not only after wrapping.
    const Term rest = x - terms.Int(x.type(), offset);
    if (offset != 0 && rest->lo == x->lo - offset && IsExact(rest))
      return Below(rest, bound - offset);
  }
  if (bound == x->lo + 1) return Equal(x, terms.Int(x.type(), x->lo));
  if (bound == x->hi) return Not(Equal(x, terms.Int(x.type(), x->hi)));
  return Relation(Kind::kLess, x, terms.Int(x.type(), bound));
}

}  // namespace

Term Linear(Terms& terms, ElementType type, int64_t offset,
            std::span<const int64_t> coefficients, std::span<const Term> xs) {
  Sum sum(terms, type);
  sum.Add(offset);
  for (size_t i = 0; i < xs.size(); ++i) sum.Add(xs[i], coefficients[i]);
  return sum.Finish();
}

Term operator+(Term a, Term b) {
  return Linear(a.terms(), a.type(), 0, {{1, 1}}, {{a, b}});
}

Term operator-(Term a, Term b) {
  return Linear(a.terms(), a.type(), 0, {{1, -1}}, {{a, b}});
}

Term operator+(Term a, int64_t b) {
  return b == 0 ? a : Linear(a.terms(), a.type(), b, {{1}}, {&a, 1});
}

Term operator*(Term a, int64_t b) {
  return b == 1 ? a : Linear(a.terms(), a.type(), 0, {&b, 1}, {&a, 1});
}

Term Quotient(Term x, int64_t divisor) {
  if (divisor == 1) return x;
  if (x.Is(Kind::kQuotient) && Integer{divisor} * x->numbers[0] <= INT64_MAX)
    return Quotient(x[0], divisor * x->numbers[0]);
  if (x.Is(Kind::kResidue) && x->numbers[0] % divisor == 0)
    return Residue(Quotient(x[0], divisor), x->numbers[0] / divisor);
  const std::optional<Digits> digits =
      x.Is(Kind::kLinear) ? Split(x, divisor) : std::nullopt;
  if (!digits) return Divided(Kind::kQuotient, x, divisor);
  if (digits->low != x) return digits->high + Quotient(digits->low, divisor);
  const int64_t factor = CleanFactor(x, divisor);
  return factor == 1 ? Divided(Kind::kQuotient, x, divisor)
                     : Quotient(Split(x, factor)->high, divisor / factor);
}

Term Residue(Term x, int64_t divisor) {
  if (IsDigit(x, divisor)) return x;
  if (x.Is(Kind::kResidue) && x->numbers[0] % divisor == 0)
    return Residue(x[0], divisor);
  const std::optional<Digits> digits =
      x.Is(Kind::kLinear) ? Split(x, divisor) : std::nullopt;
  if (!digits) return Divided(Kind::kResidue, x, divisor);
  if (digits->low != x) return Residue(digits->low, divisor);
  const int64_t factor = CleanFactor(x, divisor);
  if (factor == 1) return Divided(Kind::kResidue, x, divisor);
  const auto [high, low] = *Split(x, factor);
  return Residue(high, divisor / factor) * factor + low;
}

Term InRange(Term x, int64_t size) {
  if (size <= 0) return x.terms().Bool(false);
  if (size == 1) return IsZero(x);
  return And(Not(Below(x, 0)), Below(x, size));
}

Term Clamped(Term x, int64_t last) {
  Terms& terms = x.terms();
  return Apply(Opcode::kMinimum, {Apply(Opcode::kMaximum, {x, terms.Index(0)}),
                                  terms.Index(last)});
}

Term IntegerLess(Term a, Term b) {
  if (b.is_constant()) return Below(a, b->lo);
  if (a.is_constant()) return Not(Below(b, a->lo + 1));
  if (a == b || a->lo >= b->hi) return a.terms().Bool(false);
  if (a->hi < b->lo) return a.terms().Bool(true);
  if (Unwidened(a).type() == Unwidened(b).type())
    return Relation(Kind::kLess, Unwidened(a), Unwidened(b));
  return Relation(Kind::kLess, a, b);
}

Term IntegerEqual(Term a, Term b) {
  Terms& terms = a.terms();
  if (a == b || a->hi < b->lo || b->hi < a->lo) return terms.Bool(a == b);
  if (a.type() == kPred) return Not(Apply(Opcode::kXor, {a, b}));
  // As x == c, where the first multiple in x is positive.
  Sum difference(a - b);
  if (difference.multiples.empty()) return terms.Bool(difference.offset == 0);
  const int64_t sign = difference.multiples[0].second < 0 ? -1 : 1;
  const Term constant =
      terms.Int(a.type(), -Integer{std::exchange(difference.offset, 0)} * sign);
  const Term x = difference.Finish() * sign;
  if (constant->lo < x->lo || constant->lo > x->hi) return terms.Bool(false);
  if (x.Is(Opcode::kConvert) && !IsFloat(x[0].type()) && Fits(x[0], x.type()))
    return IntegerEqual(x[0], terms.Int(x[0].type(), constant->lo));
  return Relation(Kind::kEqual, x, constant);
}

}  // namespace hlocheck::solver
