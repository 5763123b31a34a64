#include "check/judges/inputs.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <random>
#include <set>

#include "absl/strings/match.h"

namespace hlocheck {
namespace {

// The engine is the same in every standard library; the distributions are not.
class Draws {
 public:
  explicit Draws(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  int64_t Between(int64_t lo, int64_t hi) {
    return lo + static_cast<int64_t>(Bits() % (hi - lo + 1));
  }
  bool OneIn(int n) { return Between(1, n) == 1; }
  template <typename T>
  T OneOf(std::initializer_list<T> values) {
    return values.begin()[Between(0, std::ssize(values) - 1)];
  }
  // Mean 0 and variance 1.
  double Bell() {
    double sum = 0;
    for (int i = 0; i < 3; ++i) sum += static_cast<double>(Bits() >> 11);
    return sum * 0x1p-52 - 3;
  }

 private:
  std::mt19937_64 engine_;
};

double EdgeFloat(const FloatFormat& format, Draws& draws) {
  using Limits = std::numeric_limits<double>;
  const double u = format.UnitRoundoff();
  const double sign = draws.OneOf({1.0, -1.0});
  if (draws.OneIn(4)) {
    // At the ends of the integer types, and halfway between narrower floats.
    const int bits = draws.OneOf({3, 4, 7, 8, 11, 15, 16, 24, 31, 32, 63, 64});
    const double offset = draws.OneOf({0.0, 1.0, 3.0, -1.0, -0.5});
    return sign * (std::ldexp(1, bits) + offset);
  }
  if (draws.OneIn(8)) {
    // At and beside a tie in a narrower type, where rounding twice goes wrong.
    const double tie =
        std::ldexp(draws.OneOf({1, 3}), -draws.OneOf({3, 4, 8, 11, 24}));
    return sign * (1 + tie + draws.OneOf({0, 2, -2}) * u);
  }
  return sign * draws.OneOf({0.0, 0.0, 1.0, 0.5, 1.5, 2.5, 1 - u, 1 + 2 * u,
                             format.MinPositive(), format.MinNormal(),
                             format.MaxFinite(), std::sqrt(format.MaxFinite()),
                             Limits::infinity(), Limits::quiet_NaN()});
}

uint64_t FloatBits(const FloatFormat& format, ValueStyle style, Draws& draws) {
  if (style == ValueStyle::kAnyBits) return draws.Bits();
  double value = style == ValueStyle::kDyadic
                     ? static_cast<double>(draws.Between(-4, 4)) / 2
                     : draws.Bell();
  if (!format.has_sign()) value = std::fabs(value);
  if (style == ValueStyle::kEdges && draws.OneIn(3)) {
    value = EdgeFloat(format, draws);
  }
  return format.Encode(value);
}

uint64_t IntegerBits(ElementType type, ValueStyle style, Draws& draws) {
  if (style == ValueStyle::kAnyBits) return draws.Bits();
  if (style == ValueStyle::kEdges && draws.OneIn(2)) {
    const uint64_t power = uint64_t{1} << draws.Between(0, BitWidth(type) - 1);
    const uint64_t edge = draws.OneOf<uint64_t>(
        {0, static_cast<uint64_t>(MinInteger(type)), MaxInteger(type),
         static_cast<uint64_t>(BitWidth(type)), power});
    return edge + draws.OneOf({0, 0, 1, -1});
  }
  const int64_t lo = IsSigned(type) ? -2 : 0;
  return draws.Between(lo, style == ValueStyle::kDyadic ? 3 : 15);
}

struct Landmarks {
  static constexpr int64_t kMostFromAnArray = 8;
  static constexpr size_t kMostToCombine = 6;

  Landmarks(std::span<const Module> modules, std::span<const Literal> hints) {
    std::set<int64_t> whole = {0};
    std::set<double> real = {0, 1};
    auto add = [&](const Literal& array) {
      const int64_t count = std::min(array.element_count(), kMostFromAnArray);
      for (int64_t i = 0; i < count; ++i) {
        if (IsInteger(array.type())) whole.insert(array.GetInteger(i));
        if (IsFloat(array.type()) && std::isfinite(array.GetDouble(i)))
          real.insert(array.GetDouble(i));
      }
    };
    std::vector<ComputationPtr> computations;
    for (const Module& module : modules)
      std::ranges::copy(module.Computations(),
                        std::back_inserter(computations));
    for (const ComputationPtr& computation : computations) {
      for (const Instruction& op : computation->instructions()) {
        whole.insert(op.shape.dims().begin(), op.shape.dims().end());
        if (op.literal && op.literal->is_array()) add(*op.literal);
      }
    }
    // Where a value that is scaled or shifted meets another constant.
    const std::vector<double> own(real.begin(), real.end());
    for (size_t i = 0; own.size() <= kMostToCombine && i < own.size(); ++i) {
      for (const double other : own) {
        if (other != 0 && other != 1)
          real.insert({own[i] / other, own[i] - other});
      }
    }
    std::ranges::for_each(hints, add);
    integers.assign(whole.begin(), whole.end());
    floats.assign(real.begin(), real.end());
  }

  std::vector<int64_t> integers;
  std::vector<double> floats;
};

bool IsCholesky(const Instruction& op) {
  return op.opcode == Opcode::kCholesky ||
         absl::StrContains(op.Get(attr::kCustomCallTarget), "potrf");
}

// By a diagonal that outweighs the rest of its row. The triangles differ, so
// that it shows which one is read.
void MakePositiveDefinite(int64_t order, std::vector<double>& values) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t row = i / order % order;
    const int64_t column = i % order;
    if (row == column) values[i] = 0.75 + values[i] / 4;
    if (row < column) values[i] /= static_cast<double>(2 * order);
    if (row > column) values[i] = values[i - (row - column) * (order - 1)] / 2;
  }
}

std::vector<Literal> Nested(const Computation& entry,
                            std::span<const Literal> arrays) {
  return Literal::FromLeaves(Shape::Tuple(entry.ParameterShapes()), arrays)
      .elements();
}

}  // namespace

Literal RandomArray(const Shape& shape, ValueStyle style, uint64_t seed) {
  Draws draws(seed);
  const ElementType type = ComponentType(shape.type());
  Literal parts(type, {shape.element_count(), IsComplex(shape.type()) ? 2 : 1});
  for (int64_t i = 0; i < parts.element_count(); ++i) {
    parts.SetBits(i, IsFloat(type) ? FloatBits(FormatOf(type), style, draws)
                                   : IntegerBits(type, style, draws));
  }
  return parts.Reinterpret(shape.type(), shape.dims());
}

Literal RandomIndices(const Shape& shape, int64_t last, uint64_t seed) {
  Draws draws(seed);
  Literal indices(shape);
  for (int64_t i = 0; i < indices.element_count(); ++i) {
    uint64_t index = draws.OneIn(2)
                         ? draws.Between(0, std::max<int64_t>(last, 0))
                         : draws.OneOf<int64_t>({-1, 0, last, last + 1});
    if (draws.OneIn(12))
      index += uint64_t{1} << draws.OneOf({7, 8, 16, 31, 32, 63});
    indices.SetBits(i, index);
  }
  return indices;
}

std::vector<Literal> RandomArguments(const Computation& entry, uint64_t seed,
                                     ValueStyle style) {
  Draws draws(seed);
  std::vector<Literal> arrays;
  for (const Shape& leaf : Shape::Tuple(entry.ParameterShapes()).Leaves())
    arrays.push_back(RandomArray(leaf, style, draws.Bits()));
  return Nested(entry, arrays);
}

std::vector<Literal> ArgumentsInDomain(const Module& module,
                                       const Computation& entry,
                                       uint64_t seed) {
  const bool factors =
      std::ranges::any_of(module.Computations(), [](const ComputationPtr& it) {
        return std::ranges::any_of(it->instructions(), IsCholesky);
      });
  Draws draws(~seed);
  std::vector<Literal> arrays =
      Literal::Tuple(RandomArguments(entry, seed)).Leaves();
  for (Literal& array : arrays) {
    for (int64_t i = 0; IsInteger(array.type()) && i < array.element_count();
         ++i)
      array.SetBits(i, draws.OneIn(4) ? 0 : 1);
    if (!IsFloat(ComponentType(array.type()))) continue;
    const Dims dims = array.dims();
    const bool is_square =
        factors && dims.size() >= 2 && dims.back() == dims.rbegin()[1];
    if (!is_square && IsComplex(array.type())) continue;
    std::vector<double> values(array.element_count());
    for (double& value : values)
      value = static_cast<double>(draws.Between(1 << 20, 15 << 20)) * 0x1p-24;
    if (is_square) MakePositiveDefinite(dims.back(), values);
    for (size_t i = 0; i < values.size(); ++i) {
      IsComplex(array.type()) ? array.SetComplex(i, values[i])
                              : array.SetDouble(i, values[i]);
    }
  }
  return Nested(entry, arrays);
}

std::vector<Literal> PointedArguments(std::span<const Module> modules,
                                      const Computation& entry, uint64_t seed,
                                      ValueStyle style,
                                      std::span<const Literal> hints) {
  const Landmarks marks(modules, hints);
  Draws draws(~seed);
  auto any = [&](const auto& values) {
    return values[draws.Between(0, std::ssize(values) - 1)];
  };
  std::vector<Literal> arrays =
      Literal::Tuple(RandomArguments(entry, seed, style)).Leaves();
  for (Literal& array : arrays) {
    for (int64_t i = 0; i < array.element_count(); ++i) {
      if (draws.OneIn(2)) continue;
      if (IsInteger(array.type())) {
        const uint64_t mark = draws.OneIn(4) ? 0 : any(marks.integers);
        array.SetBits(
            i, (draws.OneIn(8) ? -mark : mark) + draws.OneOf({0, 0, -1, 1}));
      } else if (IsFloat(array.type())) {
        const double mark = any(marks.floats);
        const double step = 2 * FormatOf(array.type()).UnitRoundoff();
        array.SetDouble(i, (draws.OneIn(8) ? -mark : mark) *
                               (1 + step * draws.OneOf({0, 0, 0, 0, 1, -1})));
      }
    }
  }
  return Nested(entry, arrays);
}

}  // namespace hlocheck
