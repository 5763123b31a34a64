// Which elements fold into each result of a reduce, reduce-window, scatter or
// select-and-scatter. Past this point the four are one op.

#ifndef INTERPRETER_INDEXING_GROUPS_H_
#define INTERPRETER_INDEXING_GROUPS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

// All positions are row-major.
struct Group {
  int64_t member(int64_t i) const {
    return base + (offsets == nullptr ? i : offsets[i]);
  }

  int64_t result;
  int64_t count;
  int64_t base = 0;
  const int64_t* offsets = nullptr;  // Null if the members are consecutive.
  // If not negative, the members are those of the last group, and this one.
  int64_t added = -1;
};

// A window that covers all that comes before a position along one dimension, or
// all that comes after it, as JAX writes cumsum.
struct RunningWindow {
  static std::optional<RunningWindow> Of(const Window& window,
                                         const Dims& operand);

  int64_t axis;
  bool is_forward;
};

// Visits each result at most once. One that it leaves out has no members.
using Grouping = std::function<void(absl::FunctionRef<void(const Group&)>)>;

Grouping ReduceGroups(const Dims& operand, const Dims& reduced);
// Padding and the holes of a dilated operand are not members. The groups come
// in no fixed order.
Grouping WindowGroups(const Dims& operand, const Window& window,
                      const Dims& result);
Grouping ScatterGroups(const Instruction& op, const Dims& operand,
                       const Literal& indices, const Dims& updates);

struct Membership {
  int64_t result;
  int64_t member;
};
// Members keep their order.
Grouping GroupByResult(std::vector<Membership> memberships,
                       int64_t result_count);

}  // namespace hlocheck

#endif  // INTERPRETER_INDEXING_GROUPS_H_
