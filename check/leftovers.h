// What a pass of XLA left behind, which helps to locate its mistake.
//
// A wrong rewrite shows only at the next instruction that is still in use under
// its name, which may be lines away. But XLA removes dead code later, so the
// users of what it replaced are often there, with the replacement as an
// operand.

#ifndef CHECK_LEFTOVERS_H_
#define CHECK_LEFTOVERS_H_

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hlo/literal.h"
#include "interpreter/evaluation_limits.h"
#include "interpreter/program.h"

namespace hlocheck {

struct Leftover {
  std::string name{};
  Literal value{};
  // If just one operand is another: the old one's name, and the new one's
  // value.
  std::optional<std::pair<std::string, Literal>> replaced{};
};

// Of `wrong` and the instructions that lead to it in the entry of `before`,
// those that `after` has with the same op; but for `wrong`, only if unused.
std::vector<Leftover> FindLeftovers(const Computation& before, Program after,
                                    std::string_view wrong,
                                    const EvaluationLimits& limits);

}  // namespace hlocheck

#endif  // CHECK_LEFTOVERS_H_
