// Bounds for batch normalization: its formulas on midpoints and radii, each
// step rounded to the operand's type. They cover the forms that compilers give
// it: the variance as E[x^2] - E[x]^2 or in two passes, rsqrt or a quotient by
// sqrt, and the mean subtracted from x or folded into the offset.

#include <algorithm>
#include <cmath>
#include <vector>

#include "interpreter/envelope/elements/function_error.h"
#include "interpreter/envelope/ops/op_bounds.h"
#include "interpreter/index_space.h"

namespace hlocheck {
namespace {

struct Ball {
  long double size() const { return std::fabs(middle) + radius; }

  long double middle = 0;
  long double radius = 0;
};

class BallArithmetic {
 public:
  BallArithmetic(ElementType type, const Policy& policy)
      : format_(FormatOf(type)),
        underflow_(policy.flushes_subnormals ? format_.MinNormal()
                                             : format_.MinPositive()) {
    for (const char* function : {"rsqrt", "sqrt", "divide"})
      root_error_ += FunctionError::Of(policy, function, type).relative;
    quotient_error_ = FunctionError::Of(policy, "divide", type).relative;
  }

  Ball Add(Ball a, Ball b) const {
    return Rounded({a.middle + b.middle, a.radius + b.radius},
                   a.size() + b.size());
  }
  Ball Subtract(Ball a, Ball b) const { return Add(a, {-b.middle, b.radius}); }
  Ball Multiply(Ball a, Ball b) const {
    return Rounded({a.middle * b.middle,
                    std::fabs(a.middle) * b.radius + a.radius * b.size()},
                   a.size() * b.size());
  }

  template <typename Term>
  Ball Sum(const Dims& positions, Term term) const {
    Ball sum;
    long double size = 0;
    for (int64_t i : positions) {
      const Ball x = term(i);
      sum = {sum.middle + x.middle, sum.radius + x.radius};
      size += x.size();
    }
    return Rounded(sum, size, static_cast<double>(positions.size()));
  }

  Ball Reciprocal(int64_t count) const {
    const long double value = 1.0L / count;
    return Rounded({value, value * quotient_error_}, value);
  }

  Ball InverseRoot(Ball x) const {
    if (!(x.middle > x.radius)) return {0, kInfinity};
    const long double value = 1 / std::sqrt(x.middle);
    const long double most = 1 / std::sqrt(x.middle - x.radius);
    return Rounded({value, most - value + most * root_error_}, most);
  }

 private:
  // Two roundings a step leave room for factors that meet in another order, and
  // for a quotient in place of a product.
  Ball Rounded(Ball x, long double size, double steps = 1) const {
    x.radius += steps * (2 * format_.UnitRoundoff() * size + underflow_);
    if (!(size + x.radius < format_.MaxFinite() / 4)) x.radius = kInfinity;
    return x;
  }

  const FloatFormat& format_;
  double underflow_;
  long double root_error_ = 0;
  long double quotient_error_ = 0;
};

class BatchNormBounds {
 public:
  explicit BatchNormBounds(const OpToBound& in)
      : in_(in),
        math_(NarrowestType(in), in.policy),
        centers_(Enclosure(in.center).Leaves()) {
    for (const Enclosure& array : centers_)
      ranges_.emplace_back(array.element_count());
  }

  void Normalize(int64_t feature, const Dims& members) {
    const bool trains = in_.op.opcode == Opcode::kBatchNormTraining;
    auto average = [&](auto term) {
      return math_.Multiply(math_.Sum(members, term),
                            math_.Reciprocal(std::ssize(members)));
    };
    auto x = [&](int64_t i) { return At(0, i); };
    const Ball mean = trains ? average(x) : At(3, feature);
    const Ball variance =
        trains ? math_.Subtract(average([&](int64_t i) {
                                  return math_.Multiply(x(i), x(i));
                                }),
                                math_.Multiply(mean, mean))
               : At(4, feature);
    const Ball factor =
        math_.Multiply(At(1, feature), InverseDeviation(variance));
    for (int64_t i : members) {
      Set(0, i,
          math_.Add(math_.Multiply(math_.Subtract(x(i), mean), factor),
                    At(2, feature)));
    }
    if (!trains) return;
    Set(1, feature, mean);
    Set(2, feature, variance);
  }

  void Differentiate(int64_t feature, const Dims& members) {
    const Ball inverse = InverseDeviation(At(3, feature));
    auto normal = [&](int64_t i) {
      return math_.Multiply(math_.Subtract(At(0, i), At(2, feature)), inverse);
    };
    const Ball of_offset =
        math_.Sum(members, [&](int64_t i) { return At(4, i); });
    const Ball of_scale = math_.Sum(members, [&](int64_t i) {
      return math_.Multiply(At(4, i), normal(i));
    });
    const Ball factor = math_.Multiply(At(1, feature), inverse);
    const Ball share = math_.Reciprocal(std::ssize(members));
    for (int64_t i : members) {
      const Ball common = math_.Multiply(
          math_.Add(of_offset, math_.Multiply(of_scale, normal(i))), share);
      Set(0, i, math_.Multiply(factor, math_.Subtract(At(4, i), common)));
    }
    Set(1, feature, of_scale);
    Set(2, feature, of_offset);
  }

  Enclosure Finish() && {
    for (size_t k = 0; k < centers_.size(); ++k)
      centers_[k] = Enclosure(centers_[k].center(), std::move(ranges_[k]));
    return in_.Result(std::move(centers_));
  }

 private:
  static ElementType NarrowestType(const OpToBound& in) {
    return std::ranges::min(in.operands, {},
                            [](const Enclosure& x) {
                              return FormatOf(x.type()).precision();
                            })
        .type();
  }

  Ball At(int operand, int64_t i) const {
    const Enclosure& x = in_.operands[operand];
    const Bounded element = x.Read(i, in_.policy);
    return {element.center->real(), RadiusOf(x.type(), element)};
  }

  Ball InverseDeviation(Ball variance) const {
    const auto epsilon = static_cast<float>(in_.op.Get(attr::kEpsilon));
    return math_.InverseRoot(math_.Add(variance, {epsilon}));
  }

  void Set(int result, int64_t i, Ball value) {
    const Bounded element = centers_[result].at(i);
    ranges_[result][i] = Within(
        centers_[result].type(), element.center,
        static_cast<double>(value.radius +
                            std::fabs(value.middle - element.center->real())));
  }

  const OpToBound& in_;
  BallArithmetic math_;
  std::vector<Enclosure> centers_;
  std::vector<std::vector<Range>> ranges_;
};

}  // namespace

Enclosure BoundBatchNorm(const OpToBound& in) {
  const Dims dims = in.operands[0].center().dims();
  const int64_t axis = in.op.Get(attr::kFeatureIndex);
  const int64_t stride = RowMajorStrides(dims)[axis];
  Dims members = OffsetsAlong(dims, DimsExcept(dims.size(), {{axis}}));
  BatchNormBounds bounds(in);
  for (int64_t feature = 0; feature < dims[axis]; ++feature) {
    in.op.opcode == Opcode::kBatchNormGrad
        ? bounds.Differentiate(feature, members)
        : bounds.Normalize(feature, members);
    for (int64_t& i : members) i += stride;
  }
  return std::move(bounds).Finish();
}

}  // namespace hlocheck
