// The shape rules of each op family, and what they share. Internal to
// InferShape.

#ifndef HLO_SHAPE_RULES_RULES_H_
#define HLO_SHAPE_RULES_RULES_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "hlo/shape_inference.h"
#include "hlo/status_macros.h"

#define REQUIRE(condition, ...) \
  if (!(condition)) return absl::InvalidArgumentError(absl::StrCat(__VA_ARGS__))

namespace hlocheck::shape_rules {

using Operands = std::span<const Shape>;
using Result = absl::StatusOr<Shape>;

// Arity and the number of called computations are already checked, and so is
// that the operands are arrays in the families that take nothing else.
Result Elementwise(const Instruction& op, Operands operands);
Result Movement(const Instruction& op, Operands operands);
Result Gather(const Instruction& op, Operands operands);
Result Scatter(const Instruction& op, Operands operands);
Result Reduction(const Instruction& op, Operands operands);
Result Ordering(const Instruction& op, Operands operands);
Result Contraction(const Instruction& op, Operands operands);
Result Numeric(const Instruction& op, Operands operands);
Result Structure(const Instruction& op, Operands operands);
Result Control(const Instruction& op, Operands operands);
Result DynamicShape(const Instruction& op, Operands operands);
Result Random(const Instruction& op, Operands operands);
Result Collective(const Instruction& op, Operands operands);
Result Transfer(const Instruction& op, Operands operands);
Result Async(const Instruction& op, Operands operands);

std::string ToString(std::span<const int64_t> dims);
// A lone shape as it is; several as a tuple.
Shape TupleIfSeveral(std::vector<Shape> shapes);
std::vector<Shape> ScalarsOf(Operands shapes);
bool SameTypeIgnoringPrecision(ElementType a, ElementType b);

bool HasAnnotation(const Instruction& op, std::string_view name);
// Its operands are sparse or scaled, in a way that only its backend knows.
bool IsPackedConvolution(const Instruction& op);
// The dense shapes of the two factors of a dot-general.
absl::StatusOr<std::vector<Shape>> DenseFactors(const Instruction& op,
                                                Operands operands);
// The keyword is absent or one of `words`.
absl::Status CheckKeyword(const Instruction& op, AttributeKey<Keyword> key,
                          std::initializer_list<std::string_view> words);
// A lone result may be declared as a tuple of one, and the other way round.
Shape TupleAsDeclared(const Instruction& op, Shape result);

// The declared shape, for ops whose operands do not determine it.
Result DeclaredArray(const Instruction& op);
// Each is in [0, rank) and none repeats.
absl::Status CheckDims(std::string_view what, const Dims& dims, int64_t rank);
// The one entry of `dimensions`.
absl::StatusOr<int64_t> SoleDimension(const Instruction& op, int64_t rank);
absl::Status CheckSameDims(Operands operands);
absl::Status CheckParameters(const Computation& callee, Operands arguments,
                             bool ignore_precision);
// The callee takes `arguments` and gives `result`, precision aside.
absl::Status CheckSignature(const Computation& callee, Operands arguments,
                            const Shape& result);
// Checks a combiner for these inputs; gives its result types with `dims`.
Result CombinedShape(const Computation& combiner, Operands inputs,
                     const Dims& dims);
// How many positions a window takes in each dimension.
absl::StatusOr<Dims> WindowedDims(const Dims& base, const Window& window);
absl::StatusOr<int64_t> NarrowSize(__int128 size);

}  // namespace hlocheck::shape_rules

#endif  // HLO_SHAPE_RULES_RULES_H_
