#include "interpreter/envelope/noise/fold_noise.h"

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

#include "interpreter/dynamic_shapes.h"
#include "interpreter/envelope/ops/fold_bounds.h"
#include "interpreter/reduction.h"

namespace hlocheck {
namespace {

enum class Way : uint8_t { kAsTheReference, kForwards, kShuffled, kCount };

bool OrderMatters(const ScalarFunction& combiner, int count,
                  const Policy& policy) {
  const std::optional<ScalarProgram>& flat = combiner.program();
  const std::vector<bool> rounds =
      FindRoundedResults(flat ? &*flat : nullptr, count);
  bool matters = false;
  for (int k = 0; k < count; ++k) {
    const std::optional<Opcode> plain =
        flat ? flat->CombiningOp(k) : std::nullopt;
    if (!plain && !policy.reorders_combiners) return false;
    matters |= rounds[k] && (plain != Opcode::kAdd ||
                             BitWidth(combiner.result_type(k)) < 32);
  }
  return matters;
}

}  // namespace

std::optional<Literal> FoldInAnotherOrder(Evaluator& evaluator,
                                          const Computation& computation,
                                          const Instruction& op,
                                          std::span<const Literal> operands,
                                          const Policy& policy, uint64_t seed) {
  const auto way = static_cast<Way>(seed % static_cast<int>(Way::kCount));
  ScalarFunction& combiner = evaluator.Prepared(*op.called.back());
  if (way == Way::kAsTheReference ||
      NeedsNarrowing(computation, op, operands) ||
      !OrderMatters(combiner, ReductionOperands(op).count, policy)) {
    return std::nullopt;
  }
  const Grouping groups =
      GroupsOf(op, operands, &evaluator.Prepared(*op.called.front()));
  const Grouping shuffled = [&](absl::FunctionRef<void(const Group&)> visit) {
    std::mt19937_64 bits(seed);
    Dims members;
    groups([&](const Group& group) {
      members.resize(group.count);
      for (int64_t i = 0; i < group.count; ++i) members[i] = group.member(i);
      std::ranges::shuffle(members, bits);
      visit({group.result, group.count, 0, members.data()});
    });
  };
  std::vector<Literal> copies(operands.begin(), operands.end());
  std::vector<Literal> arrays =
      Fold(op, copies, way == Way::kShuffled ? shuffled : groups, combiner,
           /*stepwise=*/true);
  if (!combiner.status().ok()) return std::nullopt;
  return op.shape.is_tuple() ? Literal::Tuple(std::move(arrays))
                             : std::move(arrays[0]);
}

}  // namespace hlocheck
