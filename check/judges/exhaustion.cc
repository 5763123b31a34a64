#include "check/judges/exhaustion.h"

#include <algorithm>
#include <cmath>

#include "check/judges/side_by_side.h"

namespace hlocheck {
namespace {

// Of one element of each parameter, where elements do not mix.
constexpr int kMostBitsSideBySide = 24;
constexpr int kBitsInABatch = 16;
// Otherwise, of all inputs together.
constexpr int kMostBits = 16;
constexpr double kWorkOfAnInstruction = 32;
constexpr double kTripsOfALoop = 64;

double WorkOf(const Module& module) {
  double work = 0;
  bool has_loop = false;
  for (const ComputationPtr& computation : module.Computations()) {
    for (const Instruction& op : computation->instructions()) {
      has_loop |= op.opcode == Opcode::kWhile;
      work += kWorkOfAnInstruction;
      for (const Shape& array : op.shape.Leaves())
        work += static_cast<double>(array.element_count());
    }
  }
  return has_loop ? work * kTripsOfALoop : work;
}

// Side by side, element i of each array is filled from the number plus i.
// Otherwise the number's bits fill all elements in turn.
Obligation Numbered(const Obligation& obligation, uint64_t number,
                    bool is_side_by_side) {
  std::vector<Literal> arrays =
      Literal(Shape::Tuple(obligation.before.module.entry->ParameterShapes()))
          .Leaves();
  int shift = 0;
  for (Literal& array : arrays) {
    for (int64_t i = 0; i < array.element_count(); ++i) {
      array.SetBits(i, (number + (is_side_by_side ? i : 0)) >> shift);
      if (!is_side_by_side) shift += BitWidth(array.type());
    }
    if (is_side_by_side) shift += BitWidth(array.type());
  }
  return obligation.On(arrays);
}

}  // namespace

double WorkOf(const Obligation& obligation) {
  return WorkOf(obligation.before.module) + WorkOf(obligation.after.module);
}

std::optional<int64_t> ForEveryInput(
    const Obligation& obligation, double most_work,
    absl::FunctionRef<bool(const Obligation&)> visit) {
  if (obligation.before.devices > 0 || obligation.tiles) return std::nullopt;
  const bool is_side_by_side = IsElementwise(obligation);
  int64_t bits = 0;
  for (const Shape& array :
       Shape::Tuple(obligation.before.module.entry->ParameterShapes())
           .Leaves()) {
    if (array.is_dynamic()) return std::nullopt;
    bits +=
        BitWidth(array.type()) * (is_side_by_side ? 1 : array.element_count());
  }
  if (bits > (is_side_by_side ? kMostBitsSideBySide : kMostBits))
    return std::nullopt;
  const int64_t count = int64_t{1} << bits;
  const int64_t batch =
      is_side_by_side ? std::min(count, int64_t{1} << kBitsInABatch) : 1;
  const Obligation each =
      is_side_by_side ? SideBySide(obligation, batch) : obligation;
  // Long arrays cost an eighth of what short ones do for each element.
  const double work = is_side_by_side ? WorkOf(each) / 8 : WorkOf(each);
  const int64_t runs = count / batch;
  if (work * static_cast<double>(runs) > most_work) return std::nullopt;
  for (int64_t first = 0; first < count; first += batch) {
    if (!visit(Numbered(each, first, is_side_by_side))) break;
  }
  return count;
}

}  // namespace hlocheck
