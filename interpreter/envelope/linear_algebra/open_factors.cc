#include "interpreter/envelope/linear_algebra/open_factors.h"

#include <algorithm>
#include <random>
#include <vector>

#include "interpreter/envelope/linear_algebra/routines.h"

namespace hlocheck {
namespace {

// A dimension of one result that counts the factors.
struct Axis {
  size_t result;
  int from_last;  // 1 for columns, 2 for rows.
  bool has_sign;
};

struct Openings {
  std::vector<Axis> axes{};
  bool has_open_order = false;
};

Openings OpeningsOf(const Instruction& op) {
  const Routine routine = RoutineOf(op);
  // The eigenvalues of a real matrix come in two arrays, so those that follow
  // are counted from the end.
  const size_t count = op.shape.elements().size();
  if (routine == Routine::kEigh) return {{{0, 1, true}}};
  if (routine == Routine::kSvd) return {{{2, 1, true}, {3, 2, true}}};
  Openings general{.has_open_order = true};
  if (routine == Routine::kEig) {
    general.axes = {{count - 3, 1, true}, {count - 2, 1, true}};
    for (size_t i = 0; i + 3 < count; ++i)
      general.axes.push_back({i, 1, false});
  } else if (routine == Routine::kSchur) {
    general.axes = {{0, 1, true}, {0, 2, true}, {1, 1, true}};
    for (size_t i = 2; i + 2 < count; ++i)
      general.axes.push_back({i, 1, false});
  }
  return general;
}

// Factor k becomes what factor k + `turn` was. One seed flips the same factors
// along every axis.
Literal Rearranged(const Literal& x, const Axis& axis, uint64_t turn,
                   uint64_t seed) {
  const int64_t size = x.dims().rbegin()[axis.from_last - 1];
  const int64_t stride = axis.from_last == 1 ? 1 : x.dims().back();
  std::mt19937_64 bits(seed);
  std::vector<double> signs(size);
  for (double& sign : signs) sign = axis.has_sign && bits() % 2 == 1 ? -1 : 1;
  Literal y = x;
  for (int64_t i = 0; i < x.element_count(); ++i) {
    const int64_t k = i / stride % size;
    const auto from = static_cast<int64_t>((k + turn) % size);
    const std::complex<double> value =
        signs[k] * x.GetComplex(i + (from - k) * stride);
    IsComplex(x.type()) ? y.SetComplex(i, value) : y.SetDouble(i, value.real());
  }
  return y;
}

// Where the elements of vector number `vector` lie, of `count` in each matrix.
Dims PositionsOf(const Literal& x, const Axis& axis, int64_t vector,
                 int64_t count) {
  const int64_t rows = x.dims().rbegin()[1];
  const int64_t columns = x.dims().back();
  const int64_t base = vector / count * rows * columns;
  const int64_t k = vector % count;
  const bool is_column = axis.from_last == 1;
  Dims positions;
  for (int64_t i = 0; i < (is_column ? rows : columns); ++i)
    positions.push_back(base + (is_column ? i * columns + k : k * columns + i));
  return positions;
}

// Both have their values second.
int64_t VectorsInAMatrix(const Literal& result) {
  return result.elements()[1].dims().back();
}

}  // namespace

int64_t CountPhases(const Instruction& op, const Literal& result) {
  const Routine routine = RoutineOf(op);
  const bool is_flat =
      result.elements().size() == result.Leaves().size() &&
      std::ranges::all_of(result.elements(), &Literal::is_array);
  return is_flat && (routine == Routine::kEigh || routine == Routine::kSvd)
             ? result.elements()[1].element_count()
             : 0;
}

void TurnPhase(const Instruction& op, int64_t vector,
               std::complex<double> phase, Literal& result) {
  const int64_t count = VectorsInAMatrix(result);
  for (const Axis& axis : OpeningsOf(op).axes) {
    Literal& x = result.mutable_elements()[axis.result];
    for (int64_t i : PositionsOf(x, axis, vector, count)) {
      const std::complex<double> value =
          x.GetComplex(i) * (axis.from_last == 1 ? phase : std::conj(phase));
      IsComplex(x.type()) ? x.SetComplex(i, value)
                          : x.SetDouble(i, value.real());
    }
  }
}

void AlignPhases(const Instruction& op, const Literal& model, Literal& result) {
  if (!Compatible(model.shape(), result.shape())) return;
  for (int64_t vector = CountPhases(op, result); vector-- > 0;) {
    const Axis axis = OpeningsOf(op).axes[0];
    const Literal& x = result.elements()[axis.result];
    std::complex<double> along = 0;
    for (int64_t i : PositionsOf(x, axis, vector, VectorsInAMatrix(result)))
      along += std::conj(x.GetComplex(i)) *
               model.elements()[axis.result].GetComplex(i);
    if (std::abs(along) > 0)
      TurnPhase(op, vector, along / std::abs(along), result);
  }
}

bool HasOpenFactors(const Module& module) {
  return std::ranges::any_of(
      module.Computations(), [](const ComputationPtr& computation) {
        return std::ranges::any_of(
            computation->instructions(),
            [](const Instruction& op) { return HasOpenFactors(op); });
      });
}

void ChooseOtherFactors(const Instruction& op, uint64_t seed, Literal& result) {
  if (op.opcode != Opcode::kCustomCall || !result.is_tuple()) return;
  const auto [axes, has_open_order] = OpeningsOf(op);
  const uint64_t turn = has_open_order ? std::minstd_rand(seed)() : 0;
  for (const Axis& axis : axes) {
    // Results that are nested in another way are left as they are.
    if (axis.result >= result.elements().size()) continue;
    Literal& array = result.mutable_elements()[axis.result];
    if (std::ssize(array.dims()) >= axis.from_last)
      array = Rearranged(array, axis, turn, seed);
  }
}

}  // namespace hlocheck
