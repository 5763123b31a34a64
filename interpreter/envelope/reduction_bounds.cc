// Bounds for reduce, reduce-window, scatter and select-and-scatter.

#include <algorithm>
#include <cmath>
#include <optional>

#include "interpreter/envelope/element_bounds.h"
#include "interpreter/envelope/op_bounds.h"
#include "interpreter/envelope/sum_bounds.h"
#include "interpreter/reduction.h"

namespace hlocheck {
namespace {

using enum Opcode;
using State = std::vector<Bounded>;  // An element for each input.

bool Rounds(const ScalarProgram::Step& step) {
  constexpr Opcode kExact[] = {kAbs,     kClamp,    kCompare,
                               kConvert, kIsFinite, kMaximum,
                               kMinimum, kNegate,   kSelect};
  return IsFloat(ComponentType(step.kernel.type)) &&
         std::ranges::count(kExact, step.kernel.opcode) == 0;
}

class FoldBounds {
 public:
  FoldBounds(const OpToBound& in, const ScalarProgram& program)
      : policy_(in.policy),
        program_(program),
        combiner_(program, in.policy),
        is_scatter_(in.op.opcode == kScatter),
        is_tree_(in.op.opcode == kReduce || in.op.opcode == kReduceWindow) {
    const auto [n, first_input, first_initial] = ReductionOperands(in.op);
    for (int k = 0; k < n; ++k) {
      initials_.push_back(BoundConverted(program.types[k], policy_,
                                         in.operands[first_initial + k]));
      inputs_.push_back(BoundConverted(program.types[n + k], policy_,
                                       in.operands[first_input + k]));
      ops_.push_back(program.CombiningOp(k));
    }
  }

  Bounded Initial(int k, int64_t result) const {
    return initials_[k].Read(is_scatter_ ? result : 0, policy_);
  }

  // Puts ranges around the centers in `results`.
  void Bound(const Group& group, State& results) {
    std::optional<State> general;
    for (size_t k = 0; k < results.size(); ++k) {
      Bounded& result = results[k];
      if (IsFloat(ComponentType(type(k))) &&
          (ops_[k] == kAdd || (ops_[k] == kMultiply && IsFloat(type(k))))) {
        result.range = InAnyOrder(k, group, result.center);
        continue;
      }
      if (!general) general = WithAnyCombiner(group);
      result.range = PinnedRange(type(k), result.center);
      result.range = Either(type(k), result, (*general)[k]);
    }
  }

 private:
  ElementType type(int k) const { return program_.types[k]; }

  Range InAnyOrder(int k, const Group& group, const Lane* center) const {
    const Bounded initial = Initial(k, group.result);
    const double identity = ops_[k] == kAdd ? 0 : 1;
    const bool is_identity = initial.center[0].real() == identity &&
                             initial.center[1].real() == 0 &&
                             initial.range.is_point();
    if (is_tree_ && policy_.reorders_combiners && !is_identity) {
      return Range::Everything(type(k));
    }
    auto for_each_term = [&](auto visit) {
      visit(initial);
      for (int64_t i = 0; i < group.count; ++i) {
        visit(inputs_[k].Read(group.member(i), policy_));
      }
    };
    if (IsComplex(type(k))) {
      double size = 0;
      double radius = 0;
      for_each_term([&](const Bounded& z) {
        size += std::hypot(z.center[0].real(), z.center[1].real()) + z.range.hi;
        radius += z.range.may_nan ? kInfinity : z.range.hi;
      });
      const FloatFormat& format = FormatOf(type(k));
      if (!(size < format.MaxFinite() / 2)) return Range::Everything(type(k));
      radius += static_cast<double>(group.count + 2) *
                (format.UnitRoundoff() * size +
                 (policy_.flushes_subnormals ? 2 * format.MinNormal() : 0));
      return Settle(type(k), center, {0, radius});
    }
    RoundedRange out(type(k), policy_);
    if (ops_[k] == kAdd) {
      SumBounds sum(type(k), policy_);
      for_each_term([&](const Bounded& x) { sum.Add(x.range); });
      sum.AddTo(out);
    } else {
      ProductBounds product(type(k));
      for_each_term([&](const Bounded& x) { product.Multiply(x.range); });
      product.AddTo(out);
    }
    return Settle(type(k), center, out.range());
  }

  State Combine(const State& a, const State& b) {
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

  State Member(const Group& group, int64_t i) const {
    State member;
    for (const Enclosure& input : inputs_) {
      member.push_back(input.Read(group.member(i), policy_));
    }
    return member;
  }

  // Members first, first + step, ... up to `end`.
  State FoldFrom(State state, const Group& group, int64_t first, int64_t end,
                 int64_t step = 1) {
    for (int64_t i = first; i != end; i += step) {
      state = Combine(state, Member(group, i));
    }
    return state;
  }

  // A combiner that does not round, and for which order does not matter, has
  // the result that it has in order. Whether order matters is tried, not
  // proved.
  State WithAnyCombiner(const Group& group) {
    const int n = inputs_.size();
    State initial;
    for (int k = 0; k < n; ++k) initial.push_back(Initial(k, group.result));
    State result = FoldFrom(initial, group, 0, group.count);
    if (!policy_.reorders_combiners || (!is_tree_ && group.count == 1)) {
      return result;
    }
    std::vector<State> must_agree = {
        FoldFrom(initial, group, group.count - 1, -1, -1)};
    std::vector<State> also_legal;
    if (is_tree_) {
      const int64_t half = group.count / 2;
      must_agree.push_back(
          Combine(FoldFrom(initial, group, 0, half),
                  FoldFrom(initial, group, half, group.count)));
      also_legal.push_back(FoldFrom(Member(group, 0), group, 1, group.count));
    }
    const bool rounds = std::ranges::any_of(program_.steps, Rounds);
    auto agrees_in = [&](int k) {
      return std::ranges::all_of(must_agree, [&](const State& s) {
        return SameValue(type(k), s[k].center, result[k].center) ||
               (IsFloat(type(k)) && s[k].center->real() == 0 &&
                result[k].center->real() == 0);
      });
    };
    // Results that are chosen together, as the indices of a maximum are, may
    // all differ in a third order if one of them does in these.
    bool all_agree = true;
    for (int k = 0; k < n; ++k) all_agree &= ops_[k] || agrees_in(k);
    for (int k = 0; k < n; ++k) {
      auto admit = [&](const State& other) {
        result[k].range = Either(type(k), result[k], other[k]);
      };
      const bool agrees = ops_[k] ? agrees_in(k) : all_agree;
      if (program_.results[k] == n + k) {  // Whichever member comes last.
        for (int64_t i = 0; i < group.count; ++i) admit(Member(group, i));
      } else if (!agrees || (rounds && (!ops_[k] || IsComplex(type(k))))) {
        result[k].range = Range::Everything(type(k));
      }
      std::ranges::for_each(must_agree, admit);
      std::ranges::for_each(also_legal, admit);
    }
    return result;
  }

  const Policy& policy_;
  const ScalarProgram& program_;
  BoundedProgram combiner_;
  bool is_scatter_;
  bool is_tree_;
  std::vector<Enclosure> initials_;
  std::vector<Enclosure> inputs_;
  std::vector<std::optional<Opcode>> ops_;
};

// The operand's elements in windows where the selection could go either way.
std::vector<int64_t> FindUndecidedTargets(const OpToBound& in,
                                          const ScalarProgram& select) {
  const Enclosure kept =
      BoundConverted(select.types[0], in.policy, in.operands[0]);
  const Enclosure next =
      BoundConverted(select.types[1], in.policy, in.operands[0]);
  BoundedProgram program(select, in.policy);
  std::vector<int64_t> undecided;
  WindowGroups(in.center.dims(), in.op.Get(attr::kWindow),
               in.operands[1].center().dims())([&](const Group& window) {
    int64_t selected = window.member(0);
    for (int64_t i = 1; i < window.count; ++i) {
      program.argument(0) = kept.Read(selected, in.policy);
      program.argument(1) = next.Read(window.member(i), in.policy);
      program.Run();
      if (program.result(0).center->bits == 0) selected = window.member(i);
      if (program.result(0).range.pinned) continue;
      for (i = 0; i < window.count; ++i) undecided.push_back(window.member(i));
    }
  });
  return undecided;
}

bool KeepsItsTypes(const ScalarProgram& combiner) {
  for (size_t k = 0; k < combiner.results.size(); ++k) {
    if (combiner.types[combiner.results[k]] != combiner.types[k]) return false;
  }
  return true;
}

}  // namespace

Enclosure BoundReduction(const OpToBound& in) {
  const Instruction& op = in.op;
  ScalarFunction& select = in.evaluator.Prepared(*op.called.front());
  ScalarFunction& combiner = in.evaluator.Prepared(*op.called.back());
  const int n = ReductionOperands(op).count;
  if (!select.program() || !combiner.program() ||
      !KeepsItsTypes(*combiner.program()) ||
      (op.opcode == kScatter && !in.operands[n].pinned())) {
    return Enclosure::Unbounded(in.center);
  }
  std::vector<Literal> operands = CentersOf(in.operands);
  const Grouping groups = GroupsOf(op, operands, &select);
  FoldBounds bounds(in, *combiner.program());

  // The centers in the combiner's own precision.
  Instruction unconverted = op;
  std::vector<Shape> shapes = op.shape.Leaves();
  for (int k = 0; k < n; ++k) {
    shapes[k] = shapes[k].WithType(combiner.result_type(k));
  }
  unconverted.shape = Shape::Tuple(shapes);
  const std::vector<Literal> centers =
      Fold(unconverted, operands, groups, combiner);

  std::vector<std::vector<Range>> ranges(n);
  for (int k = 0; k < n; ++k) {
    for (int64_t i = 0; i < centers[k].element_count(); ++i) {
      ranges[k].push_back(bounds.Initial(k, i).range);
    }
  }
  State results(n);
  groups([&](const Group& group) {
    for (int k = 0; k < n; ++k) {
      LoadLanes(centers[k], group.result, 1, results[k].center);
    }
    bounds.Bound(group, results);
    const bool broke_its_promise = group.count > 1 &&
                                   op.Get(attr::kUniqueIndices) &&
                                   in.policy.reorders_combiners;
    for (int k = 0; k < n; ++k) {
      ranges[k][group.result] = broke_its_promise
                                    ? Range::Everything(centers[k].type())
                                    : results[k].range;
    }
  });
  if (op.opcode == kSelectAndScatter) {
    for (int64_t i : FindUndecidedTargets(in, *select.program())) {
      ranges[0][i] = Range::Everything(centers[0].type());
    }
  }
  std::vector<Enclosure> arrays;
  arrays.reserve(n);
  for (int k = 0; k < n; ++k) {
    arrays.emplace_back(centers[k], std::move(ranges[k]));
  }
  return in.Result(std::move(arrays));
}

}  // namespace hlocheck
