// Bounds for reduce, reduce-window, scatter and select-and-scatter.

#include <utility>
#include <vector>

#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/ops/fold_bounds.h"
#include "interpreter/envelope/ops/op_bounds.h"
#include "interpreter/reduction.h"

namespace hlocheck {
namespace {

using enum Opcode;

// The operand's elements in windows where the selection could go either way.
std::vector<int64_t> FindUndecidedTargets(const OpToBound& in,
                                          BoundedProgram& program) {
  const Enclosure kept =
      BoundConverted(program.parameter_type(0), in.policy, in.operands[0]);
  const Enclosure next =
      BoundConverted(program.parameter_type(1), in.policy, in.operands[0]);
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

bool KeepsItsTypes(const ScalarFunction& combiner, int count) {
  for (int k = 0; k < count; ++k) {
    if (combiner.result_type(k) != combiner.parameter_type(k)) return false;
  }
  return true;
}

}  // namespace

Enclosure BoundReduction(const OpToBound& in) {
  const Instruction& op = in.op;
  ScalarFunction& select = in.evaluator.Prepared(*op.called.front());
  ScalarFunction& combiner = in.evaluator.Prepared(*op.called.back());
  const int n = ReductionOperands(op).count;
  if (!KeepsItsTypes(combiner, n) ||
      (op.opcode == kScatter && !in.operands[n].pinned())) {
    return Enclosure::Unbounded(in.center);
  }
  std::vector<Literal> operands = CentersOf(in.operands);
  const Grouping groups = GroupsOf(op, operands, &select);
  FoldBounds bounds(in);

  // The centers in the combiner's own precision.
  Instruction unconverted = op;
  std::vector<Shape> shapes = op.shape.Leaves();
  for (int k = 0; k < n; ++k) {
    shapes[k] = shapes[k].WithType(combiner.result_type(k));
  }
  unconverted.shape = Shape::Tuple(shapes);
  const std::vector<Literal> centers =
      Fold(unconverted, operands, groups, combiner);
  if (op.opcode != kSelectAndScatter && !op.Get(attr::kUniqueIndices) &&
      bounds.IsExact())
    return in.Result({centers.begin(), centers.end()});

  std::vector<std::vector<Range>> ranges(n);
  for (int k = 0; k < n; ++k) {
    ranges[k].reserve(centers[k].element_count());
    for (int64_t i = 0; i < centers[k].element_count(); ++i) {
      ranges[k].push_back(bounds.Initial(k, i).range);
    }
  }
  FoldBounds::State results(n);
  groups([&](const Group& group) {
    for (int k = 0; k < n; ++k) {
      LoadLanes(centers[k], group.result, 1, results[k].center);
    }
    bounds.Bound(group, results);
    const bool broke_its_promise = group.count > 1 &&
                                   op.Get(attr::kUniqueIndices) &&
                                   in.policy.reorders_combiners;
    for (int k = 0; k < n; ++k) {
      ranges[k][group.result] =
          broke_its_promise
              ? Range::Everything(centers[k].type(), Basis::kChoice)
              : results[k].range;
    }
  });
  if (bounds.failed()) return Enclosure::Unbounded(in.center);
  if (op.opcode == kSelectAndScatter) {
    BoundedProgram selection(in, *op.called.front());
    for (int64_t i : FindUndecidedTargets(in, selection)) {
      ranges[0][i] = Range::Everything(centers[0].type());
    }
    if (selection.failed()) return Enclosure::Unbounded(in.center);
  }
  std::vector<Enclosure> arrays;
  arrays.reserve(n);
  for (int k = 0; k < n; ++k) {
    arrays.emplace_back(centers[k], std::move(ranges[k]));
  }
  return in.Result(std::move(arrays));
}

}  // namespace hlocheck
