#include "interpreter/envelope/elements/plain_bounds.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "interpreter/arithmetic/estimates.h"
#include "interpreter/arithmetic/functions.h"
#include "interpreter/arithmetic/rounding.h"
#include "interpreter/arithmetic/vectorized.h"
#include "interpreter/envelope/elements/function_error.h"

namespace hlocheck {
namespace {

using ElementType::kBF16;
using ElementType::kF16;
using ElementType::kF32;
using enum Opcode;
using Lanes = std::array<Lane, kBlock>;

[[gnu::always_inline]] inline bool IsPlain(double x) {
  const double size = std::fabs(x);
  return (size >= FLT_MIN && size <= FLT_MAX) || size == 0;
}

// A NaN at the low end marks an element that is not plain.
struct Ends {
  Lanes lo;
  Lanes hi;
};

struct Operand : Ends {
  void Load(const Enclosure& x, bool is_scalar, int64_t first, int64_t count) {
    static constexpr int64_t kSameElement[kBlock] = {};
    ranges = x.ranges().empty() ? nullptr
                                : x.ranges().data() + (is_scalar ? 0 : first);
    step = is_scalar ? 0 : 1;
    if (ranges == nullptr) {
      is_scalar ? GatherLanes(x.center(), 0, kSameElement, count, lo.data())
                : LoadLanes(x.center(), first, count, lo.data());
      hi = lo;
    }
    for (int64_t i = 0; ranges != nullptr && i < count; ++i) {
      lo[i] = Lane::Of(ranges[i * step].may_nan ? NAN : ranges[i * step].lo);
      hi[i] = Lane::Of(ranges[i * step].hi);
    }
  }

  bool is_pinned(int64_t i) const {
    return ranges == nullptr || ranges[i * step].pinned;
  }
  bool is_plain(int64_t i) const {
    return IsPlain(lo[i].real()) && IsPlain(hi[i].real());
  }

  const Range* ranges;
  int64_t step;
};

// The real values of an op at some corners.
struct Hull {
  // `excess` has the sign of the real value minus `nearest`.
  [[gnu::always_inline]] void Add(double nearest, double excess = 0) {
    const double step = std::fabs(nearest) * DBL_EPSILON;
    lo = std::min(lo, excess < 0 ? nearest - step : nearest);
    hi = std::max(hi, excess > 0 ? nearest + step : nearest);
  }
  [[gnu::always_inline]] void AddSum(double a, double b) {
    const TwoSum sum(a, b);
    Add(sum.sum, sum.error);
  }
  [[gnu::always_inline]] void AddProduct(double a, double b) {
    Add(a * b, std::fma(a, b, -(a * b)));
  }
  [[gnu::always_inline]] void AddQuotient(double a, double b) {
    Add(a / b, std::fma(-(a / b), b, a) * b);
  }
  [[gnu::always_inline]] void AddRoot(double a) {
    const double root = std::sqrt(std::fabs(a));
    Add(root, std::fma(-root, root, a));
  }
  [[gnu::always_inline]] void Require(bool holds) { lo = holds ? lo : NAN; }

  double lo = kInfinity;
  double hi = -kInfinity;
};

struct Interval {
  double lo;
  double hi;
};

template <typename Rule>
void Apply(const Ends& a, const Ends& b, int64_t count, Ends& out, Rule rule) {
  Vectorized([a = &a, b = &b, count, out = &out, rule] {
    for (int64_t i = 0; i < count; ++i) {
      Hull hull;
      rule(Interval{a->lo[i].real(), a->hi[i].real()},
           Interval{b->lo[i].real(), b->hi[i].real()}, hull);
      out->lo[i] = Lane::Of(hull.lo);
      out->hi[i] = Lane::Of(hull.hi);
    }
  });
}

void ApplyFunction(Opcode opcode, const Ends& x, int64_t count, Ends& out) {
  Ends values;
  EstimateQuickly(opcode, x.lo.data(), values.lo.data(), count);
  EstimateQuickly(opcode, x.hi.data(), values.hi.data(), count);
  // Each is monotone, and has an absolute error at zero.
  Apply(values, values, count, out, [](Interval f, Interval, Hull& hull) {
    hull.Add(f.lo);
    hull.Add(f.hi);
    hull.Require(f.lo * f.hi > 0);
  });
}

// The real values that the op takes on, before any error and any rounding.
void Compute(Opcode opcode, const Ends& a, const Ends& b, int64_t count,
             Ends& out) {
  auto apply = [&](auto rule) { Apply(a, b, count, out, rule); };
  switch (opcode) {
    case kConvert:
      out = a;
      return;
    case kNegate:
      return apply(
          [](Interval x, Interval, Hull& hull) { hull = {-x.hi, -x.lo}; });
    case kMaximum:
      return apply([](Interval x, Interval y, Hull& hull) {
        hull = {std::max(x.lo, y.lo), std::max(x.hi, y.hi)};
      });
    case kMinimum:
      return apply([](Interval x, Interval y, Hull& hull) {
        hull = {std::min(x.lo, y.lo), std::min(x.hi, y.hi)};
      });
    case kAdd:
      return apply([](Interval x, Interval y, Hull& hull) {
        hull.AddSum(x.lo, y.lo);
        hull.AddSum(x.hi, y.hi);
      });
    case kSubtract:
      return apply([](Interval x, Interval y, Hull& hull) {
        hull.AddSum(x.lo, -y.hi);
        hull.AddSum(x.hi, -y.lo);
      });
    case kMultiply:
      if (&a == &b) {
        return apply([](Interval x, Interval, Hull& hull) {
          hull.AddProduct(x.lo, x.lo);
          hull.AddProduct(x.hi, x.hi);
          hull.lo = x.lo * x.hi < 0 ? 0 : hull.lo;
        });
      }
      return apply([](Interval x, Interval y, Hull& hull) {
        hull.AddProduct(x.lo, y.lo);
        hull.AddProduct(x.lo, y.hi);
        hull.AddProduct(x.hi, y.lo);
        hull.AddProduct(x.hi, y.hi);
      });
    case kDivide:
      return apply([](Interval x, Interval y, Hull& hull) {
        hull.AddQuotient(x.lo, y.lo);
        hull.AddQuotient(x.lo, y.hi);
        hull.AddQuotient(x.hi, y.lo);
        hull.AddQuotient(x.hi, y.hi);
        hull.Require(y.lo * y.hi > 0);
      });
    case kSqrt:
      return apply([](Interval x, Interval, Hull& hull) {
        hull.AddRoot(x.lo);
        hull.AddRoot(x.hi);
        hull.Require(x.lo >= 0);
      });
    default:
      return ApplyFunction(opcode, a, count, out);
  }
}

// Takes the roundings of `values` in, or puts them in place of `ends`.
void AddRoundings(ElementType type, Ends values, bool replaces, int64_t count,
                  Ends& ends) {
  NarrowLanes(type, values.lo.data(), count);
  NarrowLanes(type, values.hi.data(), count);
  if (replaces) {
    ends = values;
    return;
  }
  Apply(ends, values, count, ends, [](Interval x, Interval y, Hull& hull) {
    hull = {std::min(x.lo, y.lo), std::max(x.hi, y.hi)};
  });
}

std::bitset<kBlock> Select(std::span<const Operand> in,
                           std::span<Range> ranges) {
  std::bitset<kBlock> left;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const Operand& chosen = in[in[0].lo[i].bits != 0 ? 1 : 2];
    left[i] = !chosen.is_plain(i) || !in[0].is_pinned(i);
    const double value = chosen.lo[i].real();
    Range& range = ranges[i];
    range = chosen.ranges != nullptr
                ? chosen.ranges[i * chosen.step]
                : Range{.lo = value, .hi = value, .pinned = true};
    if (in[1].is_pinned(i) && in[2].is_pinned(i))
      range.basis = std::max(range.basis, Basis::kAllowed);
  }
  return left;
}

bool IsCommon(ElementType type) {
  return type == kF32 || type == kBF16 || type == kF16;
}

}  // namespace

std::optional<PlainBounds> PlainBounds::For(const Kernel& kernel,
                                            const Policy& policy) {
  constexpr Opcode kKnown[] = {kAdd,    kSubtract, kMultiply, kDivide, kSqrt,
                               kNegate, kMaximum,  kMinimum,  kSelect, kExp,
                               kExpm1,  kLog,      kLogistic, kRsqrt,  kTanh};
  const Opcode opcode = kernel.opcode;
  const bool is_known =
      opcode == kConvert ? IsCommon(kernel.type) && IsCommon(kernel.result_type)
                         : kernel.type == kF32 && kernel.result_type == kF32 &&
                               std::ranges::count(kKnown, opcode) > 0;
  if (!is_known || policy.algebraic || kernel.accuracy.is_tolerance())
    return std::nullopt;
  PlainBounds it;
  it.opcode_ = opcode;
  it.result_type_ = kernel.result_type;
  it.may_stay_unrounded_ =
      opcode == kConvert
          ? policy.excess_precision
          : (opcode == kMultiply || opcode == kNegate) && policy.contracts;
  if (HasTrait(opcode, trait::kApproximate) || IsDivision(NameOf(opcode))) {
    it.relative_error_ =
        static_cast<double>(
            FunctionError::Of(policy, NameOf(opcode), kF32, kernel.accuracy)
                .relative) +
        (IsDivision(NameOf(opcode)) ? 0 : kDoubleEstimateError);
  }
  return it;
}

std::bitset<kBlock> PlainBounds::Run(std::span<const Enclosure* const> operands,
                                     const Literal& center, int64_t first,
                                     std::span<Range> ranges) const {
  const int64_t count = std::ssize(ranges);
  const bool is_one_value =
      operands.front() == operands.back() && opcode_ != kSelect;
  const bool cancels =
      is_one_value && (opcode_ == kSubtract || opcode_ == kDivide);
  if (cancels || std::ranges::any_of(operands, &Enclosure::is_unbounded) ||
      (opcode_ == kSelect && !operands[0]->pinned()))
    return std::bitset<kBlock>().set();
  Operand in[3];
  for (size_t k = 0; k < operands.size(); ++k) {
    in[k].Load(*operands[k],
               operands[k]->element_count() != center.element_count(), first,
               count);
  }
  if (opcode_ == kSelect) return Select(in, ranges);

  const Operand& a = in[0];
  const Operand& b = is_one_value ? a : in[1];
  Ends real;
  Compute(opcode_, a, b, count, real);
  if (relative_error_ > 0) {
    Apply(real, real, count, real,
          [error = relative_error_](Interval x, Interval, Hull& hull) {
            hull = {x.lo - std::fabs(x.lo) * error,
                    x.hi + std::fabs(x.hi) * error};
          });
  }
  Ends out = real;
  AddRoundings(result_type_, real, !may_stay_unrounded_, count, out);
  if (result_type_ != kF32) {
    Ends by_way_of_f32;
    AddRoundings(kF32, real, /*replaces=*/true, count, by_way_of_f32);
    AddRoundings(result_type_, by_way_of_f32, /*replaces=*/false, count, out);
    if (may_stay_unrounded_)
      AddRoundings(kF32, real, /*replaces=*/false, count, out);
  }

  Lanes centers;
  LoadLanes(center, first, count, centers.data());
  const bool keeps_zeros = opcode_ == kConvert || opcode_ == kNegate;
  std::bitset<kBlock> left;
  for (int64_t i = 0; i < count; ++i) {
    const double lo = std::min(out.lo[i].real(), centers[i].real());
    const double hi = std::max(out.hi[i].real(), centers[i].real());
    if (!a.is_plain(i) || !b.is_plain(i) || !IsPlain(lo) || !IsPlain(hi) ||
        !IsPlain(real.lo[i].real()) || !IsPlain(real.hi[i].real())) {
      left.set(i);
      continue;
    }
    const bool is_known = a.is_pinned(i) && b.is_pinned(i);
    const bool keeps_zero = keeps_zeros && is_known && a.lo[i].real() == 0;
    ranges[i] = {.lo = keeps_zero ? centers[i].real()
                       : lo == 0  ? -0.0
                                  : lo,
                 .hi = keeps_zero ? centers[i].real()
                       : hi == 0  ? 0.0
                                  : hi,
                 .pinned = keeps_zero || (lo == hi && lo != 0),
                 .basis = is_known ? Basis::kAllowed : Basis::kGrown};
  }
  return left;
}

bool HasOnlyPlainValues(const Literal& x) {
  Lanes lanes;
  for (int64_t first = 0; first < x.element_count(); first += kBlock) {
    const int64_t count = std::min(kBlock, x.element_count() - first);
    LoadLanes(x, first, count, lanes.data());
    const int64_t plain = Vectorized([values = lanes.data(), count] {
      int64_t found = 0;
      for (int64_t i = 0; i < count; ++i)
        found += IsPlain(values[i].real()) ? 1 : 0;
      return found;
    });
    if (plain < count) return false;
  }
  return true;
}

}  // namespace hlocheck
