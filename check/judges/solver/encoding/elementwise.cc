// Elementwise ops, and the computations on scalars that other ops call.

#include "interpreter/elementwise.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "check/judges/solver/encoding/ops.h"

namespace hlocheck::solver {
namespace {

using ElementType::kF64;
using ElementType::kU64;
using enum Opcode;

bool IsSetIn(const Policy& policy, bool freedom) {
  return freedom && !policy.exact;
}

// An integer that sorts as the float does in the total order.
Term TotalOrderKey(Term x) {
  const FloatFormat& format = FormatOf(x.type());
  const Term bits = Convert(BitsOf(x), kU64);
  if (!format.has_sign()) return bits;
  Terms& terms = x.terms();
  const Term sign = terms.Int(kU64, Integer{1} << (BitWidth(x.type()) - 1));
  const Term key =
      Select(Less(bits, sign), bits + sign, sign + sign - bits + -1);
  // The pattern of -0 is then a NaN, and a negative one.
  return format.has_negative_zero()
             ? key
             : Select(Equal(bits, sign), terms.Int(kU64, 0), key + 1);
}

Term Compare(Direction direction, Order order, Term a, Term b) {
  using enum Direction;
  if (IsComplex(a.type())) {
    return Select(Equal(a[0], b[0]),
                  Compare(direction, Order::kPartial, a[1], b[1]),
                  Compare(direction, Order::kPartial, a[0], b[0]));
  }
  if (direction == kGt) return Compare(kLt, order, b, a);
  if (direction == kGe) return Compare(kLe, order, b, a);
  if (direction == kNe) return Not(Compare(kEq, order, a, b));
  if (IsFloat(a.type()) && order == Order::kTotal)
    return Compare(direction, order, TotalOrderKey(a), TotalOrderKey(b));
  const bool is_partial = IsFloat(a.type()) && order == Order::kPartial;
  if (direction == kLe) {
    return is_partial ? Or(Less(a, b), Equal(a, b))
                      : Not(Compare(kLt, order, b, a));
  }
  if (is_partial) return direction == kEq ? Equal(a, b) : Less(a, b);
  return direction == kEq ? Or(Equal(a, b), And(IsNan(a), IsNan(b)))
                          : Or(Less(a, b), And(Not(IsNan(a)), IsNan(b)));
}

Term Extreme(Opcode opcode, const Policy& policy, Term a, Term b) {
  if (!IsComplex(a.type()))
    return MayDropNan(opcode, policy, Apply(opcode, {a, b}), {a, b});
  const Direction wins = opcode == kMaximum ? Direction::kGt : Direction::kLt;
  return Select(Compare(wins, Order::kPartial, a, b), a, b);
}

// Whether a float's whole part is a value of the integer type.
Term Truncates(Term x, ElementType type) {
  Terms& terms = x.terms();
  const auto lowest = static_cast<double>(MinInteger(type));
  const double below = std::min(lowest - 1, std::nextafter(lowest, -INFINITY));
  const double above = std::ldexp(1, BitWidth(type) - (IsSigned(type) ? 1 : 0));
  return And(Less(terms.Float(kF64, below), x),
             Less(x, terms.Float(kF64, above)));
}

Term Converted(const Policy& policy, Term x, ElementType type) {
  const Term value = Convert(x, type);
  if (!IsSetIn(policy, policy.open_integer_results) ||
      !IsFloat(ComponentType(x.type())) || !IsInteger(type))
    return value;
  x = Narrowest(PartOf(x, 0));
  return Choice(Legal::kAny, "a float that is out of an integer's range",
                Not(Truncates(x, type)), value, {x});
}

Term OnIntegers(const Kernel& kernel, const Policy& policy, TermList xs) {
  Terms& terms = xs[0].terms();
  const Term value = Apply(terms.KernelOf(kernel), xs);
  if (!IsSetIn(policy, policy.open_integer_results)) return value;
  const Term a = xs.front();
  const Term b = xs.back();
  const ElementType type = kernel.type;
  auto is = [&](Term x, Integer n) {
    return n < x->lo || n > x->hi ? terms.Bool(false)
                                  : Equal(x, terms.Int(type, n));
  };
  auto below = [&](Term x, Integer n) {
    return n <= x->lo || n > x->hi ? terms.Bool(n > x->hi)
                                   : Less(x, terms.Int(type, n));
  };
  if (kernel.opcode == kDivide || kernel.opcode == kRemainder) {
    return Choice(
        Legal::kAny,
        absl::StrCat(NameOf(kernel.opcode), " by zero or with overflow"),
        Or(is(b, 0), And(is(b, -1), is(a, MinInteger(type)))), value, xs);
  }
  if (kernel.opcode != kPower) return value;
  // From here on every power of a base other than 0, 1 and -1 overflows.
  constexpr int kOverflowing = 64;
  const Term overflows =
      And(Not(below(b, kOverflowing)), Or(below(a, -1), Not(below(a, 2))));
  return Choice(Legal::kAny, "an integer power that overflows",
                Or(overflows, And(below(b, 0), Or(is(a, -1), is(a, 0)))), value,
                xs);
}

Term OnComplex(const Kernel& kernel, const TermList& xs) {
  const Term z = xs[0];
  const Opcode opcode = kernel.opcode;
  if (opcode == kReal || opcode == kImag) return z[opcode == kReal ? 0 : 1];
  if (opcode == kAdd || opcode == kSubtract || opcode == kNegate) {
    return FromParts(kernel.type, [&](int part) {
      TermList parts;
      for (const Term x : xs) parts.push_back(x[part]);
      return Apply(opcode, std::move(parts));
    });
  }
  TermList parts;
  for (const Term x : xs) parts.insert(parts.end(), {x[0], x[1]});
  Kernel own = kernel;
  own.result_type = opcode == kAbs ? ComponentType(kernel.type) : kernel.type;
  own.narrows = false;
  return FromParts(own.result_type, [&](int part) {
    return ComplexFunction(z.terms().KernelOf(own), part, parts);
  });
}

Term OnFloats(const Kernel& kernel, TermList xs) {
  const Term x = xs[0];
  Terms& terms = x.terms();
  switch (kernel.opcode) {
    case kReal:
      return x;
    case kImag:
      return Zero(terms, kernel.type);
    case kComplex:
      return Complex(Convert(x, ComponentType(kernel.result_type)),
                     Convert(xs[1], ComponentType(kernel.result_type)));
    case kIsFinite: {
      const Term y = Narrowest(x);
      if (!FormatOf(y.type()).has_infinity()) return Not(IsNan(y));
      return Less(Apply(kAbs, {y}), terms.Float(y.type(), INFINITY));
    }
    default:
      Kernel own = kernel;
      own.result_type = kernel.type;
      own.narrows = false;
      return Apply(terms.KernelOf(own), std::move(xs));
  }
}

Term InOwnType(const Kernel& kernel, const Policy& policy, TermList xs) {
  switch (kernel.opcode) {
    case kSelect:
      return Select(xs[0], xs[1], xs[2]);
    case kCompare:
      return Compare(kernel.direction, kernel.order, xs[0], xs[1]);
    case kMaximum:
    case kMinimum:
      return Extreme(kernel.opcode, policy, xs[0], xs[1]);
    case kClamp:
      return Extreme(kMinimum, policy, Extreme(kMaximum, policy, xs[0], xs[1]),
                     xs[2]);
    default:
      if (IsComplex(kernel.type)) return OnComplex(kernel, xs);
      return IsFloat(kernel.type) ? OnFloats(kernel, std::move(xs))
                                  : OnIntegers(kernel, policy, std::move(xs));
  }
}

TermList ElementsAt(std::span<const Array> arrays, const Index& index) {
  TermList elements;
  for (const Array& x : arrays)
    elements.push_back(x.At(x.dims().empty() ? Index() : index));
  return elements;
}

}  // namespace

Term MayDropNan(Opcode opcode, const Policy& policy, Term value,
                const TermList& members) {
  if (!IsSetIn(policy, policy.min_max_drop_nan) || !IsFloat(value.type()))
    return value;
  TermList keys = members;
  std::ranges::sort(keys, std::less());
  return Choice(Legal::kSome, absl::StrCat("the ", NameOf(opcode), " of a NaN"),
                IsNan(value), value, std::move(keys));
}

Term ApplyToElements(const Kernel& kernel, const Policy& policy,
                     TermList operands) {
  Terms& terms = operands[0].terms();
  if (kernel.opcode == kConvert)
    return Converted(policy, operands[0], kernel.result_type);
  if (kernel.opcode == kStochasticConvert || kernel.opcode == kBitcastConvert)
    return Apply(terms.KernelOf(kernel), std::move(operands));
  for (size_t i = kernel.opcode == kSelect ? 1 : 0; i < operands.size(); ++i)
    operands[i] = Convert(operands[i], kernel.type);
  return Convert(InOwnType(kernel, policy, std::move(operands)),
                 kernel.result_type);
}

TermList RunProgram(const ScalarProgram& program, const Policy& policy,
                    Terms& terms, TermList arguments) {
  TermList registers = std::move(arguments);
  for (size_t i = 0; i < registers.size(); ++i)
    registers[i] = Convert(registers[i], program.types[i]);
  registers.resize(program.types.size());
  for (const auto& [target, value] : program.constants)
    registers[target] = Array::Of(terms, value).At(terms.Index(0));
  for (const ScalarProgram::Step& step : program.steps) {
    TermList operands;
    for (int i = 0; i < step.kernel.arity; ++i)
      operands.push_back(registers[step.operands[i]]);
    registers[step.result] =
        ApplyToElements(step.kernel, policy, std::move(operands));
  }
  TermList results;
  for (const int result : program.results) results.push_back(registers[result]);
  return results;
}

std::optional<Value> EncodeElementwise(const OpToEncode& in) {
  Array::Elements elements;
  if (in.op.opcode == kMap) {
    std::optional<ScalarProgram> program =
        ScalarProgram::From(*in.op.called[0]);
    if (!program) return std::nullopt;
    elements = [in, program = *std::move(program)](const Index& index) {
      return Convert(RunProgram(program, in.policy, in.terms,
                                ElementsAt(in.operands, index))[0],
                     in.op.shape.type());
    };
  } else {
    const std::optional<Kernel> kernel = KernelFor(in.computation, in.op);
    if (!kernel) return std::nullopt;
    elements = [in, kernel = *kernel](const Index& index) {
      return ApplyToElements(kernel, in.policy, ElementsAt(in.operands, index));
    };
  }
  return Value{Array(in.terms, in.op.shape, in.operands, std::move(elements))};
}

}  // namespace hlocheck::solver
