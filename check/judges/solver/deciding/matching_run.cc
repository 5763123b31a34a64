#include "check/judges/solver/deciding/matching_run.h"

#include <algorithm>

#include "check/judges/solver/deciding/regrouping.h"
#include "check/judges/solver/terms/algebra.h"

namespace hlocheck::solver {
namespace {

using ElementType::kF32;
using ElementType::kF64;
using ElementType::kS64;
using enum Opcode;

bool IsNarrow(ElementType type) { return IsFloat(type) && BitWidth(type) < 32; }

bool IsFloatConvert(Term x) {
  return x.Is(kConvert) && IsFloat(x.type()) && IsFloat(x[0].type());
}

// Whether a narrow op may be done in f32.
bool MayWiden(Term x) {
  if (!IsNarrow(x.type())) return false;
  if (x.Is(Kind::kSelect)) return true;
  return x.Is(Kind::kOp) && x->kernel->type == x.type() &&
         !x.Is(kReducePrecision) && !x.Is(kCopy) &&
         !x->kernel->accuracy.is_tolerance();
}

// The reference's own value. It is no rule of the normal form, because a power
// in `after` may be less accurate than what it stands for.
std::optional<Term> SmallPower(Term x) {
  if (!x.Is(kPower) || !IsFloat(x.type()) || !x[1].is_constant())
    return std::nullopt;
  const Term one = x.terms().Float(x.type(), 1);
  const double exponent = x[1].lane().real();
  if (exponent == 0) return one;
  if (exponent == 1) return Computed(x[0]);
  if (exponent == 2) return Apply(kMultiply, {x[0], x[0]});
  if (exponent == -1) return Apply(kDivide, {one, x[0]});
  return std::nullopt;
}

}  // namespace

MatchingRun::MatchingRun(Term before, Term after, const Policy& policy)
    : policy_(policy) {
  const std::vector<Term> old = Subterms({&before, 1});
  const std::vector<Term> all = Subterms({&after, 1});
  in_after_.insert(all.begin(), all.end());
  std::set_difference(all.begin(), all.end(), old.begin(), old.end(),
                      std::back_inserter(only_in_after_));
  std::ranges::reverse(only_in_after_);
}

Term MatchingRun::Of(Term term) {
  auto is_new = [&](Term x) {
    return !in_after_.contains(x) && !images_.contains(x);
  };
  for (const Term x : Subterms({&term, 1}, is_new)) {
    if (!term.terms().ok()) return term;
    if (!is_new(x)) {
      images_.try_emplace(x, x);
      continue;
    }
    TermList operands = x->operands;
    for (Term& operand : operands) operand = images_.at(operand);
    const Term rebuilt = Rebuilt(x, std::move(operands));
    const Term image =
        in_after_.contains(rebuilt) ? rebuilt : Matched(x, rebuilt);
    images_[x] = image;
  }
  return images_.at(term);
}

Term MatchingRun::Matched(Term original, Term x) {
  if (x.Is(Kind::kChoice) && original.Is(Kind::kChoice)) return Chosen(x);

  if (x.Is(Kind::kOrder)) {
    const Term stable = x.terms().Make({.kind = Kind::kOrder,
                                        .type = kS64,
                                        .numbers = {1},
                                        .operands = x->operands});
    return in_after_.contains(stable) ? stable : x;
  }
  if (policy_.exact) return SmallPower(x).value_or(x);
  if (x.Is(kAdd) && x[1] == Zero(x.terms(), x.type()) &&
      in_after_.contains(x[0]))
    return x[0];
  if (const std::optional<Term> other = Unrounded(original, x)) return *other;
  if (const std::optional<Term> simple = SmallPower(x)) return *simple;
  return FindRegrouping(x, only_in_after_).value_or(x);
}

Term MatchingRun::Chosen(Term choice) const {
  const Numbers& fields = choice->numbers;
  choice.terms().Spend(std::ssize(only_in_after_) / 16);
  bool may_be_shared = false;
  for (const Term y : only_in_after_) {
    if (!y.Is(Kind::kChoice)) continue;
    may_be_shared |= y->numbers == fields;
    const bool is_legal =
        y->numbers[kTag] == fields[kWiderTag] ||
        (y->numbers[kTag] == fields[kTag] && y.type() == choice.type());
    if (is_legal && IsTrue(y[0]) && IsTrue(choice[0]) &&
        y->numbers[kPart] == fields[kPart] &&
        std::ranges::equal(std::span(y->operands).subspan(2),
                           std::span(choice->operands).subspan(2)))
      return Convert(y, choice.type());
  }
  if (may_be_shared) return choice;
  if (fields[kMayBeLastKey] != 0 && !in_after_.contains(choice[1]) &&
      in_after_.contains(Convert(choice->operands.back(), choice.type())))
    return Convert(choice->operands.back(), choice.type());
  return choice[1];
}

// The op on operands that are in f32, and perhaps were not rounded. Nothing if
// that cannot be, or changes nothing.
std::optional<Term> MatchingRun::Widened(Term original,
                                         bool keeps_excess) const {
  const bool widens = MayWiden(original);
  const bool takes_any_float =
      original.Is(Kind::kLess) || original.Is(Kind::kEqual) ||
      original.Is(Kind::kProduct) || original.Is(Kind::kGuarded) ||
      original.Is(Kind::kSeries) || original.Is(kConvert) ||
      (original.Is(Kind::kFold) && original->kernel->opcode == kAdd);
  if (!widens && !takes_any_float) return std::nullopt;
  bool has_excess = false;
  TermList xs;
  for (const Term operand : original->operands) {
    const auto found = unrounded_.find(operand);
    const bool is_unrounded = keeps_excess && found != unrounded_.end() &&
                              (found->second.type() != kF64 || !widens);
    has_excess |= is_unrounded;
    const Term x = is_unrounded ? found->second : images_.at(operand);
    xs.push_back(widens && IsFloat(x.type()) ? Convert(x, kF32) : x);
  }
  if (!widens) {
    return has_excess ? std::optional(Rebuilt(original, std::move(xs)))
                      : std::nullopt;
  }
  if (original.Is(Kind::kSelect)) return Select(xs[0], xs[1], xs[2]);
  Kernel wide = *original->kernel;
  wide.type = wide.result_type = kF32;
  return Apply(original.terms().KernelOf(wide), std::move(xs));
}

std::optional<Term> MatchingRun::Unrounded(Term original, Term x) {
  const bool is_part = original.Is(Kind::kProduct) ||
                       original.Is(Kind::kGuarded) ||
                       original.Is(Kind::kSeries);
  std::optional<Term> wide;
  for (const bool keeps_excess : {false, true}) {
    if (keeps_excess && !policy_.excess_precision) return std::nullopt;
    wide = Widened(original, keeps_excess);
    if (!wide || is_part) continue;
    const Term rounded = Convert(*wide, x.type());
    if (in_after_.contains(rounded)) return rounded;
    // A sum of what was not rounded.
    if (!original.Is(Kind::kFold)) continue;
    if (const auto tree = FindRegrouping(rounded, only_in_after_)) return tree;
  }
  if (IsFloatConvert(original) && !Holds(x.type(), original[0].type())) {
    const auto inner = unrounded_.find(original[0]);
    wide = inner == unrounded_.end() ? images_.at(original[0]) : inner->second;
  }
  if (wide && IsFloat(x.type())) unrounded_[original] = *wide;
  return std::nullopt;
}

}  // namespace hlocheck::solver
