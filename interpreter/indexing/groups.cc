#include "interpreter/indexing/groups.h"

#include <algorithm>
#include <numeric>

#include "interpreter/index_space.h"
#include "interpreter/indexing/windows.h"

namespace hlocheck {

using Visit = absl::FunctionRef<void(const Group&)>;

Grouping ReduceGroups(const Dims& operand, const Dims& reduced) {
  return [=](Visit visit) {
    if (Product(operand) == 0) return;
    const Dims kept = DimsExcept(operand.size(), reduced);
    const Dims sorted = DimsExcept(operand.size(), kept);
    const bool consecutive =
        kept.empty() || sorted.empty() || kept.back() < sorted.front();
    const Dims offsets = consecutive ? Dims() : OffsetsAlong(operand, sorted);
    Group group{.result = 0,
                .count = Product(Pick(operand, sorted)),
                .offsets = consecutive ? nullptr : offsets.data()};
    for (int64_t base : OffsetsAlong(operand, kept)) {
      group.base = base;
      visit(group);
      ++group.result;
    }
  };
}

std::optional<RunningWindow> RunningWindow::Of(const Window& window,
                                               const Dims& operand) {
  auto slides = [](const WindowDim& dim) { return dim != WindowDim{}; };
  if (std::ranges::count_if(window, slides) != 1) return std::nullopt;
  const int64_t axis = std::ranges::find_if(window, slides) - window.begin();
  const int64_t size = operand[axis];
  if (window[axis] == WindowDim{.size = size, .pad_low = size - 1})
    return RunningWindow{axis, /*is_forward=*/true};
  if (window[axis] == WindowDim{.size = size, .pad_high = size - 1})
    return RunningWindow{axis, /*is_forward=*/false};
  return std::nullopt;
}

namespace {

void VisitRunning(const Dims& dims, RunningWindow window, Visit visit) {
  const Dims line = OffsetsAlong(dims, {{window.axis}});
  for (const int64_t start :
       OffsetsAlong(dims, DimsExcept(std::ssize(dims), {{window.axis}}))) {
    for (int64_t count = 1; count <= std::ssize(line); ++count) {
      const int64_t own =
          start + line[window.is_forward ? count - 1 : line.size() - count];
      visit({own, count, window.is_forward ? start : own, line.data(),
             count > 1 ? own : -1});
    }
  }
}

}  // namespace

Grouping WindowGroups(const Dims& operand, const Window& window,
                      const Dims& result) {
  return [=](Visit visit) {
    if (Product(result) == 0) return;
    if (const auto running = RunningWindow::Of(window, operand))
      return VisitRunning(operand, *running, visit);
    const Dims strides = RowMajorStrides(operand);
    const size_t rank = operand.size();
    // partial[d] covers the dimensions before d, and outlasts steps in later
    // ones.
    std::vector<Dims> partial(rank + 1, Dims{0});
    Dims position(rank);
    Dims previous(rank, -1);
    Taps taps;
    int64_t count = 0;
    do {
      for (size_t d =
               std::ranges::mismatch(position, previous).in1 - position.begin();
           d < rank; ++d) {
        FindTaps(window[d], operand[d], position[d], taps);
        for (int64_t& tap : taps.in_operand) tap *= strides[d];
        partial[d + 1] = partial[d];
        ExtendOffsets(partial[d + 1], taps.in_operand);
      }
      previous = position;
      const Dims& members = partial[rank];
      if (!members.empty()) {
        visit({count, std::ssize(members), 0, members.data()});
      }
      ++count;
    } while (NextIndex(result, position));
  };
}

Grouping ScatterGroups(const Instruction& op, const Dims& operand,
                       const Literal& indices, const Dims& updates) {
  std::vector<Membership> memberships;
  memberships.reserve(Product(updates));
  ForEachIndexedElement(op, operand, indices, updates,
                        [&](int64_t result, int64_t update) {
                          memberships.push_back({result, update});
                        });
  return GroupByResult(std::move(memberships), Product(operand));
}

Grouping GroupByResult(std::vector<Membership> memberships,
                       int64_t result_count) {
  Dims members(memberships.size());
  std::vector<Group> groups;
  // A few updates to a large array must not cost as much as the array.
  if (std::ssize(memberships) < result_count / 8) {
    std::ranges::stable_sort(memberships, {}, &Membership::result);
    for (size_t i = 0; i < members.size(); ++i) {
      members[i] = memberships[i].member;
      if (groups.empty() || groups.back().result != memberships[i].result) {
        groups.push_back({memberships[i].result, 0});
      }
      ++groups.back().count;
    }
  } else {
    Dims next(result_count);
    for (const Membership& m : memberships) ++next[m.result];
    for (int64_t result = 0; result < result_count; ++result) {
      if (next[result] > 0) groups.push_back({result, next[result]});
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    for (const Membership& m : memberships)
      members[next[m.result]++] = m.member;
  }
  return
      [members = std::move(members), groups = std::move(groups)](Visit visit) {
        const int64_t* offsets = members.data();
        for (Group group : groups) {
          group.offsets = offsets;
          offsets += group.count;
          visit(group);
        }
      };
}

}  // namespace hlocheck
