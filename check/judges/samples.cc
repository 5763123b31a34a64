#include "check/judges/samples.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "check/judges/inputs.h"

namespace hlocheck {
namespace {

// Past where exp overflows in f32 and a count in s8, and where 1 + x loses most
// of x.
constexpr double kLargeScale = 128;
constexpr double kHugeScale =
    0x1p100;  // Past any mask's stand-in for infinity.
constexpr double kSmallScale = 0x1p-14;

bool IsInexact(const Literal& array) {
  return IsFloat(array.type()) || IsComplex(array.type());
}

// Each part of a complex number by itself.
Literal PartsOf(const Literal& array) {
  return array.Reinterpret(
      ComponentType(array.type()),
      {array.element_count() * (IsComplex(array.type()) ? 2 : 1)});
}

bool HasSpecials(const Literal& value) {
  return std::ranges::any_of(value.Leaves(), [](const Literal& array) {
    if (!IsInexact(array)) return false;
    const Literal parts = PartsOf(array);
    for (int64_t i = 0; i < parts.element_count(); ++i) {
      if (!std::isfinite(parts.GetDouble(i))) return true;
    }
    return false;
  });
}

// Other values stay, so that ties and bounds do.
Literal Tamed(const Literal& array, bool is_positive) {
  if (!IsInexact(array)) return array;
  const double most = std::sqrt(FormatOf(array.type()).MaxFinite()) / 2;
  Literal parts = PartsOf(array);
  for (int64_t i = 0; i < parts.element_count(); ++i) {
    const double size = std::fabs(parts.GetDouble(i));
    const bool is_tame =
        size < most && (size > 1 / most || (size == 0 && !is_positive));
    if (!is_tame || is_positive) parts.SetDouble(i, is_tame ? size : 1.5);
  }
  return parts.Reinterpret(array.type(), array.dims());
}

Literal Scaled(const Literal& array, double scale) {
  Literal parts = PartsOf(array);
  for (int64_t i = 0; i < parts.element_count(); ++i)
    parts.SetDouble(i, parts.GetDouble(i) * scale);
  return parts.Reinterpret(array.type(), array.dims());
}

Literal WithOneEdge(const Literal& array, uint64_t seed) {
  constexpr int64_t kTries = 8;
  if (array.element_count() == 0) return array;
  Literal parts = PartsOf(array);
  const Literal edges =
      RandomArray(Shape(parts.type(), {kTries}), ValueStyle::kEdges, seed);
  auto oddness = [&](int64_t i) {
    const double size = std::fabs(edges.GetDouble(i));
    return std::isnan(size) ? 8 : std::min(std::fabs(std::log2(size)), 8.0);
  };
  int64_t oddest = 0;
  for (int64_t i = 1; i < kTries; ++i)
    oddest = oddness(i) > oddness(oddest) ? i : oddest;
  parts.SetBits(static_cast<int64_t>(seed / 7 % parts.element_count()),
                edges.GetBits(oddest));
  return parts.Reinterpret(array.type(), array.dims());
}

// Element i is element `source(i)` of the array, or zero if that is negative.
template <typename Source>
Literal Rearranged(const Literal& array, Source source) {
  Literal result(array.type(), array.dims());
  const int64_t size = ByteSize(array.type());
  for (int64_t i = 0; i < array.element_count(); ++i) {
    if (source(i) >= 0)
      std::copy_n(array.data() + source(i) * size, size,
                  result.mutable_data() + i * size);
  }
  return result;
}

// A size past its bound is bad input, and a small one hides most elements.
void FitSizes(const Computation& entry, uint64_t turn,
              std::vector<Literal>& arrays) {
  for (const Instruction& op : entry.instructions()) {
    if (op.opcode != Opcode::kSetDimensionSize) continue;
    const Instruction& size = entry.operand(op, 1);
    if (size.opcode != Opcode::kParameter) continue;
    std::vector<Shape> earlier = entry.ParameterShapes();
    earlier.resize(size.parameter_number);
    Literal& array = arrays[Shape::Tuple(earlier).Leaves().size()];
    const uint64_t bound = op.shape.dim(op.Get(attr::kDimensions)[0]);
    for (int64_t i = 0; i < array.element_count(); ++i)
      array.SetBits(i, turn % 2 == 0 ? bound : array.GetBits(i) % (bound + 1));
  }
}

// `turn` counts the samples, and `seed` the arrays too.
Literal Shaped(Literal array, Sample sample, uint64_t turn, uint64_t seed) {
  using enum Sample;
  const int64_t count = array.element_count();
  if (sample == kOneEdge) return WithOneEdge(array, seed);
  if (sample == kUniform && count > 0) {
    array =
        RandomArray(Shape(array.type(), array.dims()),
                    turn % 4 < 2 ? ValueStyle::kOrdinary : ValueStyle::kEdges,
                    turn % 2 == 0 ? turn : seed);
    return Rearranged(array, [](int64_t) { return 0; });
  }
  if (sample == kOneHot && count > 0) {
    for (int64_t i = 0; IsFloat(array.type()) && i < count; ++i)
      array.SetDouble(
          i, std::copysign(array.GetDouble(i), turn / 3 % 2 == 0 ? 1 : -1));
    const int64_t places[] = {count - 1, 0, static_cast<int64_t>(seed % count)};
    return Rearranged(
        array, [&](int64_t i) { return i == places[turn % 3] ? i : -1; });
  }
  const bool is_whole = IsInteger(array.type());
  for (int64_t i = 0;
       sample == kNegative && (is_whole || IsFloat(array.type())) && i < count;
       ++i)
    array.SetDouble(i, -(std::fabs(array.GetDouble(i)) + 1) *
                           (is_whole || turn % 2 == 0 ? 1 : kHugeScale));
  for (int64_t i = 0; sample == kLarge && is_whole && i < count; ++i)
    array.SetBits(i,
                  array.GetBits(i) * 16 + static_cast<uint64_t>(kLargeScale));
  if ((sample == kLarge || sample == kSmall) && IsInexact(array))
    return Scaled(array, sample == kLarge ? kLargeScale : kSmallScale);
  return array;
}

}  // namespace

std::vector<Literal> DrawSample(const Obligation& obligation, Sample sample,
                                uint64_t seed, std::span<const Literal> hints) {
  using enum Sample;
  const Module modules[] = {obligation.before.module, obligation.after.module};
  const ComputationPtr entry =
      OuterSignature(*modules[0].entry, obligation.before.devices);
  const ValueStyle style = sample == kDyadic || sample == kDyadicLandmarks
                               ? ValueStyle::kDyadic
                           : sample == kEdges   ? ValueStyle::kEdges
                           : sample == kAnyBits ? ValueStyle::kAnyBits
                                                : ValueStyle::kOrdinary;
  const bool is_pointed = sample == kLandmarks || sample == kDyadicLandmarks;
  std::vector<Literal> arrays =
      Literal::Tuple(
          sample == kInDomain ? ArgumentsInDomain(modules[0], *entry, seed)
          : is_pointed ? PointedArguments(modules, *entry, seed, style, hints)
                       : RandomArguments(*entry, seed, style))
          .Leaves();
  const uint64_t turn = seed;
  for (Literal& array : arrays) {
    seed = seed * 0x9e3779b97f4a7c15 + 1;
    array = Shaped(std::move(array), sample, turn, seed >> 16);
  }
  FitSizes(*modules[0].entry, turn, arrays);
  return arrays;
}

bool NeedsExtremes(const std::vector<Literal>& arguments,
                   const Literal& results,
                   absl::FunctionRef<bool(const std::vector<Literal>&)> fails) {
  for (const bool is_positive : {false, true}) {
    if (is_positive && !HasSpecials(results)) break;
    std::vector<Literal> arrays = Literal::Tuple(arguments).Leaves();
    for (Literal& array : arrays) array = Tamed(array, is_positive);
    const std::vector<Literal> tame =
        NestedLike(Literal::Tuple(arguments).shape(), Literal::Tuple(arrays))
            .elements();
    if (tame != arguments && !fails(tame)) return true;
  }
  return false;
}

}  // namespace hlocheck
