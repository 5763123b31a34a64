// What each op on arrays means, as terms.

#ifndef CHECK_JUDGES_SOLVER_ENCODING_OPS_H_
#define CHECK_JUDGES_SOLVER_ENCODING_OPS_H_

#include <optional>

#include "check/judges/solver/encoding/value.h"
#include "interpreter/envelope/policy.h"
#include "interpreter/scalar_function.h"

namespace hlocheck::solver {

// How the members of a reduction, a dot or a convolution are written.
enum class Members : uint8_t { kAsSeries, kOneByOne };

// It and the module outlive the arrays that are made from it.
struct OpToEncode {
  Terms& terms;
  const Policy& policy;
  Members members;
  const Computation& computation;
  const Instruction& op;
  std::vector<Array> operands;
};

// With the choices that the policy leaves open.
Term ApplyToElements(const Kernel& kernel, const Policy& policy,
                     TermList operands);
TermList RunProgram(const ScalarProgram& program, const Policy& policy,
                    Terms& terms, TermList arguments);
// For the minimum or maximum of the members, which is `value`.
Term MayDropNan(Opcode opcode, const Policy& policy, Term value,
                const TermList& members);

// Each gives nothing for a form of the op that it does not cover.
std::optional<Value> EncodeElementwise(const OpToEncode& in);  // And map.
std::optional<Value> EncodeMovement(const OpToEncode& in);     // And iota.
std::optional<Value> EncodeBitcast(const OpToEncode& in);      // Both kinds.
std::optional<Value> EncodeReduction(const OpToEncode& in);
std::optional<Value> EncodeContraction(const OpToEncode& in);
std::optional<Value> EncodeSort(const OpToEncode& in);

// Entry `entry` of the index vector that a gather or a scatter has at
// `position`, which lacks the vector's own dimension.
Term IndexEntry(const Array& indices, int64_t index_vector_dim, Index position,
                int64_t entry);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_ENCODING_OPS_H_
