#include "interpreter/envelope/ops/fold_bounds.h"

#include <algorithm>
#include <cmath>

#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/ops/regrouped_bounds.h"
#include "interpreter/reduction.h"

namespace hlocheck {
namespace {

using enum Opcode;
using State = FoldBounds::State;

bool Rounds(const ScalarProgram::Step& step) {
  const Opcode opcode = step.kernel.opcode;
  return IsFloat(ComponentType(step.kernel.type)) && opcode != kConvert &&
         !HasTrait(opcode, trait::kNeverRounds);
}

// Whether result k is always one of the two values that it combines.
bool OnlySelects(const ScalarProgram& combiner, int k) {
  std::vector<bool> is_one(combiner.types.size());
  is_one[k] = is_one[combiner.results.size() + k] = true;
  for (const auto& [kernel, operands, result] : combiner.steps) {
    is_one[result] =
        kernel.opcode == kSelect && is_one[operands[1]] && is_one[operands[2]];
  }
  return is_one[combiner.results[k]];
}

bool OrderlessOpOnIntegers(std::optional<Opcode> opcode) {
  return opcode && HasTrait(*opcode, trait::kReorderable);
}

// Any other initial value may show how often it was used, or that it was not.
bool IsNeutral(Opcode opcode, const Literal& initial) {
  const ElementType type = initial.type();
  const Range all = Range::Everything(type);
  if (opcode == kMaximum || opcode == kMinimum) {
    return BitWidth(type) < 64 &&
           initial.GetDouble(0) == (opcode == kMaximum ? all.lo : all.hi);
  }
  if (opcode == kAnd) return type == ElementType::kPred && initial.GetBits(0);
  return initial.GetBits(0) == (opcode == kMultiply ? 1U : 0U);
}

// Those that the group before it lacked.
template <typename Visit>
void ForEachNewMember(const Group& group, Visit visit) {
  if (group.added >= 0) return visit(group.added);
  for (int64_t i = 0; i < group.count; ++i) visit(group.member(i));
}

}  // namespace

std::vector<bool> FindRoundedResults(const ScalarProgram* flat, int count) {
  std::vector<bool> results(count, flat == nullptr);
  if (flat == nullptr) return results;
  std::vector<bool> registers(flat->types.size());
  // What one call has rounded, the next takes as an argument.
  for (int call = 0; call < count; ++call) {
    for (const ScalarProgram::Step& step : flat->steps) {
      registers[step.result] =
          Rounds(step) ||
          std::ranges::any_of(std::span(step.operands).first(step.kernel.arity),
                              [&](int i) -> bool { return registers[i]; });
    }
    for (int k = 0; k < count; ++k) {
      if (registers[flat->results[k]])
        results[k] = registers[k] = registers[count + k] = true;
    }
  }
  return results;
}

FoldBounds::FoldBounds(const OpToBound& in)
    : policy_(in.policy),
      combiner_(in, *in.op.called.back()),
      is_scatter_(in.op.opcode == kScatter),
      is_tree_(HasTrait(in.op.opcode, trait::kFoldsAsTree)) {
  const auto [n, first_input, first_initial] = ReductionOperands(in.op);
  const ScalarProgram* flat = combiner_.flat();
  rounds_ = FindRoundedResults(flat, n);
  so_far_.resize(n);
  for (int k = 0; k < n; ++k) {
    initials_.push_back(
        BoundConverted(type(k), policy_, in.operands[first_initial + k]));
    inputs_.push_back(
        BoundConverted(type(n + k), policy_, in.operands[first_input + k]));
    ops_.push_back(flat == nullptr ? std::nullopt : flat->CombiningOp(k));
  }
}

Bounded FoldBounds::Initial(int k, int64_t result) const {
  return initials_[k].Read(is_scatter_ ? result : 0, policy_);
}

bool FoldBounds::IsExact() const {
  for (size_t k = 0; k < ops_.size(); ++k) {
    if (IsFloat(ComponentType(type(k))) || !inputs_[k].pinned() ||
        !initials_[k].pinned() || !OrderlessOpOnIntegers(ops_[k]) ||
        (is_tree_ && !IsNeutral(*ops_[k], initials_[k].center())))
      return false;
  }
  return true;
}

void FoldBounds::Bound(const Group& group, State& results) {
  std::optional<State> general;
  for (size_t k = 0; k < results.size(); ++k) {
    Bounded& result = results[k];
    if (IsFloat(ComponentType(type(k))) &&
        (ops_[k] == kAdd || ops_[k] == kMultiply)) {
      result.range = InAnyOrder(k, group, result.center);
      continue;
    }
    if (const std::optional<Range> plain =
            OfPlainExtreme(k, group, result.center)) {
      result.range = *plain;
      continue;
    }
    if (!general) general = WithAnyCombiner(group);
    result.range = PinnedRange(type(k), result.center);
    result.range = Either(type(k), result, (*general)[k]);
    if ((*general)[k].range.basis == Basis::kChoice)
      result.range.basis = Basis::kChoice;
  }
}

Range FoldBounds::InAnyOrder(int k, const Group& group, const Lane* center) {
  const Bounded initial = Initial(k, group.result);
  const double identity = ops_[k] == kAdd ? 0 : 1;
  const bool is_identity =
      initial.center[0].real() == identity && initial.center[1].real() == 0;
  if (is_tree_ && policy_.reorders_combiners &&
      !(is_identity && initial.range.is_point())) {
    return Range::Everything(type(k),
                             is_identity ? Basis::kGrown : Basis::kChoice);
  }
  if (IsComplex(type(k))) {
    State terms = {initial};
    for (int64_t i = 0; i < group.count; ++i)
      terms.push_back(inputs_[k].Read(group.member(i), policy_));
    return OfComplexTerms(k, terms, center);
  }
  auto term = [&](int64_t i) { return inputs_[k].Read(i, policy_).range; };
  auto& [sum, product, extreme] = so_far_[k];
  RoundedRange out(type(k), policy_);
  if (ops_[k] == kAdd) {
    if (group.added < 0) sum.emplace(type(k), policy_).Add(initial.range);
    ForEachNewMember(group, [&](int64_t i) { sum->Add(term(i)); });
    sum->AddTo(out);
  } else {
    if (group.added < 0) product.emplace(type(k)).Multiply(initial.range);
    ForEachNewMember(group, [&](int64_t i) { product->Multiply(term(i)); });
    product->AddTo(out);
  }
  return Settle(type(k), center, out.range());
}

std::optional<Range> FoldBounds::OfPlainExtreme(int k, const Group& group,
                                                const Lane* center) {
  if ((ops_[k] != kMaximum && ops_[k] != kMinimum) || !IsFloat(type(k)) ||
      !is_tree_ || policy_.algebraic)
    return std::nullopt;
  const double sign = ops_[k] == kMaximum ? 1 : -1;
  const Range initial = Initial(k, group.result).range;
  if (!initial.pinned || initial.lo != -sign * kInfinity) return std::nullopt;
  std::optional<Range>& extreme = so_far_[k].extreme;
  if (group.added < 0) extreme = initial;
  const double least = FormatOf(type(k)).MinNormal();
  ForEachNewMember(group, [&](int64_t i) {
    const Range member = inputs_[k].at(i).range;
    for (const double end : {member.lo, member.hi}) {
      if (member.may_nan || (end != 0 && std::fabs(end) < least))
        extreme.reset();
    }
    if (!extreme) return;
    extreme->lo = sign * std::max(sign * extreme->lo, sign * member.lo);
    extreme->hi = sign * std::max(sign * extreme->hi, sign * member.hi);
  });
  if (!extreme) return std::nullopt;
  RoundedRange out(type(k), policy_);
  out.Add(*extreme);
  return Settle(type(k), center, out.range());
}

Range FoldBounds::OfComplexTerms(int k, const State& terms,
                                 const Lane* center) const {
  const FloatFormat& format = FormatOf(type(k));
  const bool adds = ops_[k] == kAdd;
  long double size = adds ? 0 : 1;
  long double spread = 0;
  // What any partial result stays under.
  long double reach = size;
  for (const Bounded& z : terms) {
    const double magnitude = MagnitudeOf(type(k), z);
    const double radius = RadiusOf(type(k), z);
    spread =
        adds ? spread + radius : spread * (magnitude + radius) + size * radius;
    size = adds ? size + magnitude : size * magnitude;
    reach = adds ? size + spread : reach * std::fmax(magnitude + radius, 1);
  }
  const auto steps = static_cast<double>(terms.size() + 1);
  // A product is off by sqrt(5) roundings, in the center as well.
  const double relative =
      std::expm1(steps * (adds ? 1 : 5) * format.UnitRoundoff());
  // The parts of a product are sums of products, which overflow sooner.
  if (!((adds ? reach * (1 + relative) : 4 * (reach + spread)) <
        format.MaxFinite()))
    return Range::Everything(type(k));
  const double underflow =
      2 * (policy_.flushes_subnormals ? format.MinNormal()
                                      : (adds ? 0 : 2 * format.MinPositive()));
  return Within(type(k), center,
                static_cast<double>(spread + relative * (size + spread) +
                                    steps * underflow * (adds ? 1 : reach)));
}

// A combiner for which order does not matter has the result that it has in
// order, up to rounding. Whether order matters is tried, not proved.
State FoldBounds::WithAnyCombiner(const Group& group) {
  const int n = inputs_.size();
  State initial;
  for (int k = 0; k < n; ++k) initial.push_back(Initial(k, group.result));
  State result = FoldFrom(initial, group, 0, group.count);
  if (!policy_.reorders_combiners || (!is_tree_ && group.count == 1))
    return result;
  std::vector<State> orders = {
      result, FoldFrom(initial, group, group.count - 1, -1, -1)};
  if (is_tree_) {
    const int64_t half = group.count / 2;
    orders.push_back(Combine(FoldFrom(initial, group, 0, half),
                             FoldFrom(initial, group, half, group.count)));
  }
  const State likely = std::ranges::count(rounds_, true) > 0
                           ? WithSlack(initial, group)
                           : result;
  auto agrees_in = [&](int k) {
    Bounded usual = likely[k];
    if (!rounds_[k]) usual.range = PinnedRange(type(k), usual.center);
    return std::ranges::all_of(orders, [&](const State& order) {
      return Admits(type(k), policy_, usual, order[k].center);
    });
  };
  // Results that are chosen together, as the indices of a maximum are, may all
  // differ in a third order if one of them does in these.
  std::vector<bool> agrees(n);
  bool all_agree = true;
  for (int k = 0; k < n; ++k) {
    agrees[k] = agrees_in(k);
    all_agree &= ops_[k] || agrees[k];
  }
  // The initial value need not be used at all.
  if (is_tree_)
    orders.push_back(FoldFrom(Member(group, 0), group, 1, group.count));
  orders.push_back(likely);
  for (int k = 0; k < n; ++k) {
    auto admit = [&](const State& other) {
      result[k].range = Either(type(k), result[k], other[k]);
    };
    std::ranges::for_each(orders, admit);
    const ScalarProgram* flat = combiner_.flat();
    const bool takes_last = flat != nullptr && flat->results[k] == n + k;
    if (!takes_last && (ops_[k] ? agrees[k] : all_agree)) continue;
    // Where the tried orders agree, we merely cannot rule the others out.
    bool is_choice = takes_last || !agrees[k];
    if (flat != nullptr && OnlySelects(*flat, k)) {
      if (!takes_last) admit(initial);
      for (int64_t i = 0; i < group.count; ++i) {
        admit(Member(group, i));
        is_choice &= inputs_[k].at(group.member(i)).range.pinned;
      }
    } else {
      result[k].range = Range::Everything(type(k));
    }
    if (is_choice) result[k].range.basis = Basis::kChoice;
  }
  return result;
}

// No order takes a member through more steps than there are members. So one
// order stands for all, if it is that many roundings off. Pairs keep the
// intervals from growing; the updates of a scatter need not fit in pairs.
State FoldBounds::WithSlack(const State& initial, const Group& group) {
  constexpr double kRoundingsPerStep = 4;
  const double roundings = kRoundingsPerStep * static_cast<double>(group.count);
  if (is_tree_)
    return Combine(initial, FoldInPairs(group, 0, group.count, roundings));
  State state = Loosen(initial, roundings);
  for (int64_t i = 0; i < group.count; ++i) {
    state = Loosen(Combine(state, Loosen(Member(group, i), roundings)),
                   kRoundingsPerStep);
  }
  return state;
}

State FoldBounds::FoldInPairs(const Group& group, int64_t first, int64_t end,
                              double roundings) {
  const int64_t middle = (first + end) / 2;
  return Loosen(middle == first
                    ? Member(group, first)
                    : Combine(FoldInPairs(group, first, middle, roundings),
                              FoldInPairs(group, middle, end, roundings)),
                roundings);
}

State FoldBounds::Loosen(State state, double roundings) const {
  for (size_t k = 0; k < state.size(); ++k) {
    if (rounds_[k]) state[k].range = Loosened(type(k), state[k], roundings);
  }
  return state;
}

State FoldBounds::Combine(const State& a, const State& b) {
  const int n = a.size();
  for (int k = 0; k < n; ++k) {
    combiner_.argument(k) = a[k];
    combiner_.argument(n + k) = b[k];
  }
  combiner_.Run();
  State combined(n);
  for (int k = 0; k < n; ++k) combined[k] = combiner_.result(k);
  return combined;
}

State FoldBounds::Member(const Group& group, int64_t i) const {
  State member;
  for (const Enclosure& input : inputs_)
    member.push_back(input.Read(group.member(i), policy_));
  return member;
}

State FoldBounds::FoldFrom(State state, const Group& group, int64_t first,
                           int64_t end, int64_t step) {
  for (int64_t i = first; i != end; i += step)
    state = Combine(state, Member(group, i));
  return state;
}

}  // namespace hlocheck
