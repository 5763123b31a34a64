#include "interpreter/scatter_sums.h"

#include <cmath>
#include <vector>

#include "interpreter/arithmetic/lanes.h"
#include "interpreter/arithmetic/rounding.h"
#include "interpreter/arithmetic/vectorized.h"
#include "interpreter/indexing/windows.h"

namespace hlocheck {
namespace {

void LoadAt(const Literal& x, std::span<const int64_t> positions, Lane* to) {
  const int64_t count = std::ssize(positions);
  const bool are_consecutive = Vectorized([=] {
    int64_t gaps = 0;
    for (int64_t i = 0; i < count; ++i) gaps |= positions[i] - positions[0] - i;
    return gaps == 0;
  });
  are_consecutive ? LoadLanes(x, positions[0], count, to)
                  : GatherLanes(x, 0, positions.data(), count, to);
}

// Sums in double, each with what its additions lost.
class Sums {
 public:
  explicit Sums(const Literal& x) : sums_(x.element_count()) {
    LoadLanes(x, 0, x.element_count(), sums_.data());
  }

  // Only the additions go one by one. Most lose nothing, which shows in
  // vectors afterwards.
  void Add(std::span<const int64_t> places, const Lane* terms) {
    double before[kBlock];
    double errors[kBlock];
    Lane* sums = sums_.data();
#pragma unroll 4
    for (size_t i = 0; i < places.size(); ++i) {
      Lane& sum = sums[places[i]];
      before[i] = sum.real();
      sum = Lane::Of(before[i] + terms[i].real());
    }
    const bool is_exact = Vectorized([&before, &errors, terms, places] {
      uint64_t any = 0;
      for (size_t i = 0; i < places.size(); ++i) {
        errors[i] = std::fabs(TwoSum(before[i], terms[i].real()).error);
        any |= Lane::Of(errors[i]).bits;
      }
      return any == 0;
    });
    if (is_exact) return;
    lost_.resize(sums_.size());
    for (size_t i = 0; i < places.size(); ++i) lost_[places[i]] += errors[i];
  }

  // False if a rounding is in doubt, or a sum is not finite.
  bool Round(Literal& result) {
    const FloatFormat& format = FormatOf(result.type());
    for (size_t i = 0; i < lost_.size(); ++i) {
      if (lost_[i] == 0) continue;
      const auto rounded = TryRound(format, sums_[i].real(), 0, 2 * lost_[i]);
      if (!rounded) return false;
      sums_[i] = Lane::Of(*rounded);
    }
    NarrowLanes(result.type(), sums_.data(), std::ssize(sums_));
    StoreLanes(sums_.data(), 0, std::ssize(sums_), result);
    return true;
  }

 private:
  std::vector<Lane> sums_;
  std::vector<double> lost_;  // Without signs. Empty while all are 0.
};

}  // namespace

std::optional<Literal> TryScatterSums(const Instruction& op,
                                      std::span<const Literal> operands,
                                      const ScalarFunction& combiner) {
  if (op.opcode != Opcode::kScatter || operands.size() != 3)
    return std::nullopt;
  const Literal& x = operands[0];
  const Literal& updates = operands[2];
  const ElementType type = x.type();
  if (!IsFloat(type) || type == ElementType::kF64 || updates.type() != type ||
      updates.element_count() < x.element_count() || x.element_count() == 0 ||
      combiner.parameter_type(0) != type || !combiner.program() ||
      combiner.program()->CombiningOp(0) != Opcode::kAdd) {
    return std::nullopt;
  }
  Sums sums(x);
  ForEachIndexedBlock(op, x.dims(), operands[1], updates.dims(),
                      [&](const IndexedBlock& block) {
                        Lane terms[kBlock];
                        LoadAt(updates, block.in_slices, terms);
                        sums.Add(block.in_operand, terms);
                      });
  Literal result(type, x.dims());
  return sums.Round(result) ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace hlocheck
