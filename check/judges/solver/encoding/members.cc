#include "check/judges/solver/encoding/members.h"

#include <algorithm>

#include "check/judges/solver/terms/folds.h"
#include "hlo/indexing.h"
#include "interpreter/indexing/groups.h"

namespace hlocheck::solver {

std::vector<Member> ReducedMembers(const OpToEncode& in, const Index& result,
                                   bool as_series) {
  const Dims& dims = in.operands[0].dims();
  const Dims kept = DimsExcept(std::ssize(dims), in.op.Get(attr::kDimensions));
  const Dims reduced = DimsExcept(std::ssize(dims), kept);
  Index index(dims.size());
  for (size_t i = 0; i < kept.size(); ++i) index[kept[i]] = result[i];
  std::vector<Member> members;
  ForEachIndex(in.terms, Pick(dims, reduced), as_series, [&](const Index& at) {
    for (size_t i = 0; i < reduced.size(); ++i) index[reduced[i]] = at[i];
    members.push_back({in.terms.Bool(true), index, at});
  });
  return members;
}

std::vector<Member> WindowMembers(const OpToEncode& in, const Index& result,
                                  bool as_series) {
  const Window& window = in.op.Get(attr::kWindow);
  Dims sizes;
  for (const WindowDim& w : window) sizes.push_back(w.size);
  std::vector<Member> members;
  ForEachIndex(in.terms, sizes, as_series, [&](const Index& tap) {
    Member member{in.terms.Bool(true), {}, tap};
    for (size_t d = 0; d < window.size(); ++d) {
      const Place place =
          PlaceOfTap(window[d], in.operands[0].dims()[d], result[d], tap[d]);
      member.exists = And(member.exists, place.exists);
      if (IsFalse(member.exists)) return;
      member.index.push_back(place.index);
    }
    members.push_back(std::move(member));
  });
  return members;
}

// In the terms of a loop that slices each window out and puts it back, which is
// what a scatter is lowered to.
std::vector<Member> ScatteredMembers(const OpToEncode& in,
                                     const Index& result) {
  const Array& indices = in.operands[in.operands.size() / 2];
  const Dims& bounds = in.operands[0].dims();
  const Dims& updates = in.operands.back().dims();
  if (Product(updates) == 0) return {};
  const int64_t rank = std::ssize(bounds);
  const IndexingDims dims = IndexingDims::Of(in.op);
  const Dims window = dims.WindowSizes(rank, updates);
  const Dims window_dims = dims.OperandWindowDims(rank);
  const Dims position_dims = DimsExcept(std::ssize(updates), dims.window_dims);
  std::vector<Member> members;
  auto add = [&](const Index& position) {
    Term exists = in.terms.Bool(true);
    Index within = result;
    for (size_t i = 0; i < dims.operand_batching_dims.size(); ++i) {
      const int64_t d = dims.indices_batching_dims[i];
      Term& offset = within[dims.operand_batching_dims[i]];
      offset = offset - position[d - (d > dims.index_vector_dim ? 1 : 0)];
    }
    for (int64_t i = 0; i < std::ssize(dims.index_to_operand); ++i) {
      const int64_t d = dims.index_to_operand[i];
      const int64_t last = bounds[d] - window[d];
      // A u64 that turns negative was out of bounds already.
      const Term start =
          Convert(IndexEntry(indices, dims.index_vector_dim, position, i),
                  ElementType::kS64);
      exists = And(exists, And(Not(Less(start, in.terms.Index(0))),
                               Less(start, in.terms.Index(last + 1))));
      within[d] = within[d] - Clamped(start, last);
    }
    for (int64_t d = 0; d < rank; ++d) {
      if (window[d] != bounds[d])
        exists = And(exists, InRange(within[d], window[d]));
    }
    if (IsFalse(exists)) return;
    Index index(updates.size());
    for (size_t i = 0; i < position.size(); ++i)
      index[position_dims[i]] = position[i];
    for (size_t i = 0; i < window_dims.size(); ++i)
      index[dims.window_dims[i]] = within[window_dims[i]];
    members.push_back({exists, std::move(index)});
  };
  ForEachIndex(in.terms, Pick(updates, position_dims), /*at_once=*/false, add);
  return members;
}

std::vector<Selection> Selections(const OpToEncode& in,
                                  const ScalarProgram& select) {
  const Array& x = in.operands[0];
  const Window& window = in.op.Get(attr::kWindow);
  Integer taps = in.operands[1].shape().element_count();
  for (const WindowDim& w : window)
    taps = std::min<Integer>(taps * w.size, INT64_MAX);
  std::vector<Selection> selections;
  if (!in.terms.Spend(static_cast<int64_t>(taps))) return selections;
  WindowGroups(x.dims(), window,
               in.operands[1].dims())([&](const Group& group) {
    Term position = in.terms.Index(group.member(0));
    Term selected = x.At(position);
    for (int64_t i = 1; i < group.count && in.terms.ok(); ++i) {
      const Term next = in.terms.Index(group.member(i));
      const Term keeps =
          RunProgram(select, in.policy, in.terms, {selected, x.At(next)})[0];
      selected = Select(keeps, selected, x.At(next));
      position = Select(keeps, position, next);
    }
    selections.push_back({group.result, position});
  });
  std::ranges::sort(selections, {}, &Selection::window);
  return selections;
}

std::vector<Member> SelectedMembers(const OpToEncode& in,
                                    std::span<const Selection> selections,
                                    const Index& result) {
  const Term position = PositionOf(in.terms, result, in.op.shape.dims());
  std::vector<Member> members;
  if (!in.terms.Spend(std::ssize(selections))) return members;
  for (const Selection& selection : selections) {
    const Term exists = IsZero(position - selection.position);
    if (IsFalse(exists)) continue;
    members.push_back({exists, IndexOf(in.terms.Index(selection.window),
                                       in.operands[1].dims())});
  }
  return members;
}

Term AsMember(const Member& member, Term value) {
  return SeriesOver(member.variables, Guarded(member.exists, value));
}

Term AnyExists(Terms& terms, std::span<const Member> members) {
  TermList conditions;
  for (const Member& member : members) {
    if (IsTrue(member.exists)) return member.exists;
    conditions.push_back(SeriesOver(member.variables, member.exists));
  }
  return Fold({Opcode::kOr, ElementType::kPred}, std::move(conditions), terms);
}

}  // namespace hlocheck::solver
