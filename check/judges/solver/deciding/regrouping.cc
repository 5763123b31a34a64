#include "check/judges/solver/deciding/regrouping.h"

#include "check/judges/solver/terms/algebra.h"
#include "check/judges/solver/terms/folds.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;

bool IsFoldOf(Opcode opcode, Term x) {
  return IsFloat(x.type()) && (x.Is(Kind::kFold) || x.Is(opcode)) &&
         x->kernel->opcode == opcode;
}

// Takes a tree of partial results apart, and ticks off a fold's members.
class Regrouping {
 public:
  explicit Regrouping(Term fold)
      : terms_(fold.terms()),
        folding_(FoldingOf(fold)),
        is_sum_(folding_.opcode == kAdd),
        // Otherwise a zero that is added could show in the sign of a result
        // that is only handed on.
        ignores_zeros_(!fold.Is(Kind::kFold) || IsTrue(Combines(fold))) {
    for (const Term member : fold->operands) {
      if (IsNeutral(member)) {
        has_zero_ = true;
      } else {
        ++counts_[AsAddend(member)];
        ++count_;
      }
    }
  }

  bool IsDoneBy(Term tree) {
    ticked_.clear();
    met_zero_ = false;
    pending_.clear();
    // The last rounding is to the fold's own type.
    if (is_sum_ && count_ == 1 && tree.Is(kMultiply))
      return counts_.contains(ExactProduct(tree[0], tree[1])) && ignores_zeros_;
    const bool rounds = tree.Is(kConvert) && IsFloat(tree[0].type());
    if (rounds) {
      pending_.push_back({tree[0], terms_.Bool(true)});
    } else if (!TakeApart({tree, terms_.Bool(true)}, /*is_last=*/true)) {
      return false;
    }
    int64_t met = 0;
    while (!pending_.empty()) {
      const Part part = std::move(pending_.back());
      pending_.pop_back();
      if (!terms_.Spend(1)) return false;
      if (Tick(part)) {
        ++met;
      } else if (IsNeutral(part.term)) {
        met_zero_ = true;
        if (!ignores_zeros_ && !IsTrue(part.exists)) return false;
      } else if (!TakeApart(part, /*is_last=*/false)) {
        return false;
      }
    }
    return met == count_ && (ignores_zeros_ || met_zero_ == has_zero_);
  }

 private:
  struct Part {
    Term term;
    Term exists;
    TermList variables{};
  };

  bool IsNeutral(Term x) const {
    return x.is_constant() && x.lane().real() == (is_sum_ ? 0 : 1);
  }
  bool IsWideEnough(ElementType type) const {
    return Holds(type, folding_.accumulator);
  }

  bool Tick(const Part& part) {
    auto tick = [&](Term x) {
      const Term member =
          SeriesOver(part.variables, Guarded(part.exists, AsAddend(x)));
      const auto found = counts_.find(member);
      if (found == counts_.end() || ticked_[member] == found->second)
        return false;
      ++ticked_[member];
      return true;
    };
    const Term x = Narrowest(part.term);
    // A product may be rounded to the accumulator's type.
    return tick(x) || (is_sum_ && x.Is(kMultiply) && IsWideEnough(x.type()) &&
                       tick(ExactProduct(x[0], x[1])));
  }

  bool TakeApart(Part part, bool is_last) {
    const Term x = Unmarked(part.term);
    auto add = [&](Term term, Term exists) {
      pending_.push_back({term, And(part.exists, exists), part.variables});
    };
    const Term always = terms_.Bool(true);
    if (x.Is(Kind::kGuarded)) {
      add(x[1], x[0]);
    } else if (x.Is(Kind::kSeries)) {
      part.variables.push_back(terms_.Variable(x[0]->numbers[1]));
      add(Substituted(x[1], {{x[0], part.variables.back()}}), always);
    } else if (x.Is(kConvert) && IsFloat(x[0].type())) {
      if (!IsWideEnough(x.type()) && !Holds(x.type(), x[0].type()))
        return false;
      add(x[0], always);
    } else if (IsFoldOf(folding_.opcode, x)) {
      const Folding own = FoldingOf(x);
      if (!IsWideEnough(own.accumulator) ||
          (!is_last && !IsWideEnough(own.type)) ||
          (own.inexactness != 0 && own.inexactness != folding_.inexactness))
        return false;
      for (const Term member : x->operands) add(member, always);
    } else if (x.Is(Kind::kSelect)) {
      return TakeStepApart(x[0], x[1], x[2], add) ||
             TakeStepApart(Not(x[0]), x[2], x[1], add);
    } else {
      return false;
    }
    return true;
  }

  // One trip of a loop that may or may not add to what it has.
  bool TakeStepApart(Term condition, Term next, Term old,
                     absl::FunctionRef<void(Term, Term)> add) const {
    if (!next.Is(folding_.opcode) || !IsWideEnough(next.type()) ||
        (next[0] != old && next[1] != old)) {
      if (!IsNeutral(old) || !ignores_zeros_) return false;
      add(next, condition);
      return true;
    }
    add(old, terms_.Bool(true));
    add(next[next[0] == old ? 1 : 0], condition);
    return true;
  }

  Terms& terms_;
  Folding folding_;
  bool is_sum_;
  bool ignores_zeros_;
  absl::flat_hash_map<Term, int64_t> counts_;
  int64_t count_ = 0;
  bool has_zero_ = false;

  absl::flat_hash_map<Term, int64_t> ticked_;
  std::vector<Part> pending_;
  bool met_zero_ = false;
};

}  // namespace

Term Combines(Term fold) {
  Terms& terms = fold.terms();
  int sure = 0;
  TermList conditions = {terms.Bool(false)};
  for (const Term member : fold->operands) {
    if (member.Is(Kind::kGuarded)) {
      conditions.push_back(member[0]);
    } else {
      // Only the two scatters hand on, and they make neither of these.
      sure += member.Is(Kind::kProduct) || member.Is(Kind::kSeries) ? 2 : 1;
    }
  }
  if (sure >= 2) return terms.Bool(true);
  return Apply(kOr, std::move(conditions));
}

std::optional<Term> FindRegrouping(Term fold,
                                   std::span<const Term> candidates) {
  if (!IsFoldOf(kAdd, fold) && !IsFoldOf(kMultiply, fold)) return std::nullopt;
  Regrouping regrouping(fold);
  if (!fold.terms().Spend(std::ssize(candidates) / 16)) return std::nullopt;
  for (const Term tree : candidates) {
    const bool has_value = !tree.Is(Kind::kGuarded) && !tree.Is(Kind::kSeries);
    if (tree.type() == fold.type() && has_value && regrouping.IsDoneBy(tree))
      return tree;
  }
  return std::nullopt;
}

}  // namespace hlocheck::solver
