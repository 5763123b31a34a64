// Which elements fold into one result of a reduce, a reduce-window, a scatter
// or a select-and-scatter, at a symbolic index. interpreter/indexing/groups.h
// says the same for known ones.

#ifndef CHECK_JUDGES_SOLVER_ENCODING_MEMBERS_H_
#define CHECK_JUDGES_SOLVER_ENCODING_MEMBERS_H_

#include <vector>

#include "check/judges/solver/encoding/ops.h"

namespace hlocheck::solver {

struct Member {
  Term exists;
  Index index;  // In the inputs.
  // It stands for one member for each of their values.
  TermList variables{};
};

// In the reference's order, unless `as_series`.
std::vector<Member> ReducedMembers(const OpToEncode& in, const Index& result,
                                   bool as_series);
std::vector<Member> WindowMembers(const OpToEncode& in, const Index& result,
                                  bool as_series);
std::vector<Member> ScatteredMembers(const OpToEncode& in, const Index& result);

// What each window of a select-and-scatter picks.
struct Selection {
  int64_t window;
  Term position;
};
std::vector<Selection> Selections(const OpToEncode& in,
                                  const ScalarProgram& select);
std::vector<Member> SelectedMembers(const OpToEncode& in,
                                    std::span<const Selection> selections,
                                    const Index& result);

// The member of a fold that has this value.
Term AsMember(const Member& member, Term value);
Term AnyExists(Terms& terms, std::span<const Member> members);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_ENCODING_MEMBERS_H_
