// Each elementwise op means the same as a kernel, as a term and as a formula.

#include "check/judges/solver/smt/translation.h"

#include <gtest/gtest.h>

#include <random>

#include "check/judges/solver/encoding/ops.h"
#include "check/judges/solver/smt/whole_numbers.h"
#include "check/judges/solver/terms/valuation.h"
#include "hlo/shape_inference.h"

namespace hlocheck::solver {
namespace {

constexpr int kSamples = 200;
// Z3 takes about a hundred times as long as a kernel for one input.
constexpr int kFormulaSamples = 12;

class Draws {
 public:
  explicit Draws(int seed) : engine_(seed) {}

  // Any bits, small numbers, and what is at or beside an edge.
  Lane Of(ElementType type) {
    if (Below(4) == 0) return LaneOfBits(type, engine_());
    const double small = (static_cast<double>(Below(41)) - 20) / 2;
    if (!IsFloat(type)) {
      const uint64_t edges[] = {
          0, MaxInteger(type),
          static_cast<uint64_t>(static_cast<int64_t>(small))};
      return LaneOfBits(type, edges[Below(3)] + Below(3) - 1);
    }
    const FloatFormat& format = FormatOf(type);
    const double edges[] = {0,
                            1,
                            INFINITY,
                            NAN,
                            format.MaxFinite(),
                            format.MinNormal(),
                            std::ldexp(1, static_cast<int>(Below(66))),
                            small,
                            small};
    const double x = edges[Below(std::size(edges))] * (Below(2) == 0 ? 1 : -1);
    return LaneOfBits(type,
                      format.Encode(x) + (Below(2) == 0 ? 0 : Below(3) - 1));
  }
  uint64_t Below(uint64_t count) { return engine_() % count; }

 private:
  std::mt19937_64 engine_;
};

bool Agree(ElementType type, Lane a, Lane b) {
  return a.bits == b.bits ||
         (IsFloat(type) && std::isnan(a.real()) && std::isnan(b.real()));
}

// Operand k is lanes 2k and 2k + 1.
using Lanes = std::array<Lane, 6>;

class OpUnderTest {
 public:
  // `fixed` gives the operands from `first_fixed` on, which are then constants.
  OpUnderTest(const Kernel& kernel, std::vector<ElementType> types,
              size_t first_fixed, const Lanes& fixed, z3::context& context)
      : kernel_(kernel),
        types_(std::move(types)),
        first_fixed_(first_fixed),
        lanes_(fixed),
        context_(context) {
    TermList operands;
    for (size_t k = 0; k < types_.size(); ++k) {
      const ElementType type = types_[k];
      operands.push_back(
          k < first_fixed ? Array::Input(terms_, Shape(type), k).At(Index())
                          : FromParts(
                                type,
                                [&](int part) {
                                  return terms_.Constant(ComponentType(type),
                                                         fixed[2 * k + part]);
                                }));
    }
    result_ = ApplyToElements(kernel, ExactPolicy(), operands);
    world_.read = [this](Term x, int64_t) { return InputOf(x); };
    valuation_.emplace(TermList{result_}, world_);
    for (int part = 0; part < LanesPer(result_.type()); ++part)
      formulas_.emplace_back(context, PartOf(result_, part), Floats::kPrecise);
  }

  void Check(const Lanes& lanes, bool asks_z3) {
    std::copy_n(lanes.begin(), 2 * first_fixed_, lanes_.begin());
    const Lane* in[] = {&lanes_[0], &lanes_[2], &lanes_[4]};
    Lane expected[2];
    kernel_.Run(in, expected, 1);
    ASSERT_TRUE(valuation_->Run());
    for (size_t part = 0; part < formulas_.size(); ++part) {
      const Term x = PartOf(result_, static_cast<int>(part));
      ASSERT_TRUE(Agree(x.type(), valuation_->ValueOf(x), expected[part]))
          << Describe();
      if (!asks_z3 || !formulas_[part].is_plain()) continue;
      ASSERT_TRUE(
          Agree(x.type(), ValueInZ3(formulas_[part], x), expected[part]))
          << "in Z3: " << Describe();
    }
  }

 private:
  Lane InputOf(Term x) const {
    return lanes_[2 * x->numbers[0] + x->numbers[1]];
  }

  Lane ValueInZ3(const Translation& formula, Term root) const {
    z3::expr_vector names(context_);
    z3::expr_vector values(context_);
    for (const Term x : formula.terms()) {
      if (!x.Is(Kind::kInput)) continue;
      names.push_back(formula.BitsOf(x));
      values.push_back(context_.bv_val(BitsOfLane(x.type(), InputOf(x)),
                                       BitWidth(x.type())));
    }
    return LaneOfBits(root.type(), formula.BitsOf(root)
                                       .substitute(names, values)
                                       .simplify()
                                       .get_numeral_uint64());
  }

  std::string Describe() const {
    std::ostringstream text;
    text << NameOf(kernel_.opcode) << " to " << NameOf(kernel_.result_type)
         << std::hex;
    for (size_t k = 0; k < types_.size(); ++k) {
      text << (k < first_fixed_ ? ", " : ", constant ") << NameOf(types_[k])
           << " " << BitsOfLane(ComponentType(types_[k]), lanes_[2 * k]);
    }
    return text.str();
  }

  Kernel kernel_;
  std::vector<ElementType> types_;
  size_t first_fixed_;
  Lanes lanes_;
  z3::context& context_;
  Terms terms_{INT64_MAX, /*reads_nan_bits=*/false};
  Term result_;
  World world_;
  std::optional<Valuation> valuation_;
  std::vector<Translation> formulas_;
};

class Elementwise : public testing::Test {
 protected:
  void Check(const Instruction& op, const std::vector<ElementType>& types) {
    const std::optional<Kernel> kernel = Kernel::For(op, types);
    if (!kernel || HasFatalFailure()) return;
    ++checked_;
    auto draw = [&] {
      Lanes lanes{};
      for (size_t i = 0; i < 2 * types.size(); ++i)
        lanes[i] = draws_.Of(ComponentType(types[i / 2]));
      return lanes;
    };
    OpUnderTest general(*kernel, types, types.size(), {}, context_);
    const bool is_slow = IsComplex(kernel->type);
    for (int i = 0; i < (is_slow ? kFormulaSamples : kSamples); ++i)
      general.Check(draw(), i < kFormulaSamples);

    int bits = 0;
    for (const ElementType type : types)
      bits += BitWidth(type) > 8 ? 99 : BitWidth(type);
    for (uint64_t all = 0; bits <= 16 && all >> bits == 0 && !HasFatalFailure();
         ++all) {
      Lanes lanes{};
      for (size_t k = 0, used = 0; k < types.size();
           used += BitWidth(types[k++]))
        lanes[2 * k] = LaneOfBits(types[k], all >> used);
      general.Check(lanes,
                    bits <= 4 || (bits <= 8 && op.opcode != Opcode::kConvert));
    }

    // The rules for constants. A constant has no bits of a NaN to compare.
    for (int i = 0; i < 6 && types.size() > 1 && kernel->order != Order::kTotal;
         ++i) {
      OpUnderTest special(*kernel, types, types.size() - 1, draw(), context_);
      for (int j = 0; j < kFormulaSamples; ++j) special.Check(draw(), j < 2);
    }
  }

  int checked_ = 0;

 private:
  z3::context context_;
  Draws draws_{testing::UnitTest::GetInstance()->current_test_info()->line()};
};

TEST_F(Elementwise, OpsOfOneType) {
  using enum Opcode;
  for (const OpInfo& info : AllOps()) {
    constexpr Opcode kOthers[] = {kCompare, kConvert, kReducePrecision,
                                  kStochasticConvert};
    if (info.family != OpFamily::kElementwise ||
        std::ranges::count(kOthers, info.opcode) > 0)
      continue;
    for (const ElementTypeInfo& type : ArrayElementTypes()) {
      std::vector<ElementType> types(info.arity, type.type);
      if (info.opcode == kSelect) types[0] = ElementType::kPred;
      Instruction op{.opcode = info.opcode};
      const absl::StatusOr<Shape> shape =
          InferShape(op, std::vector<Shape>(types.begin(), types.end()));
      if (!shape.ok()) continue;
      op.shape = *shape;
      Check(op, types);
    }
  }
  EXPECT_GT(checked_, 900);
}

TEST_F(Elementwise, Comparisons) {
  for (const ElementTypeInfo& type : ArrayElementTypes()) {
    for (const Order order : {Order::kPartial, Order::kWeak, Order::kTotal}) {
      for (int d = 0; d < 6 && (IsFloat(type.type) || order == Order::kPartial);
           ++d) {
        Instruction op{.opcode = Opcode::kCompare,
                       .shape = Shape(ElementType::kPred)};
        op.attributes.Set(attr::kDirection, static_cast<Direction>(d));
        SetOrder(order, op.attributes);
        Check(op, {type.type, type.type});
      }
    }
  }
  EXPECT_GT(checked_, 300);
}

TEST_F(Elementwise, Conversions) {
  for (const ElementTypeInfo& from : ArrayElementTypes()) {
    for (const ElementTypeInfo& to : ArrayElementTypes())
      Check({.opcode = Opcode::kConvert, .shape = Shape(to.type)}, {from.type});
    for (const int64_t bits : {0, 1, 2, 3, 5, 7, 10, 30}) {
      Instruction op{.opcode = Opcode::kReducePrecision,
                     .shape = Shape(from.type)};
      op.attributes.Set(attr::kMantissaBits, bits)
          .Set(attr::kExponentBits, bits * 7 % 11 + 1);
      if (IsFloat(from.type)) Check(op, {from.type});
    }
  }
  EXPECT_GT(checked_, 1000);
}

// On random formulas of integers: the rules keep their values, and neither way
// to solve them denies a value that they have.
TEST(Integers, NoSolutionIsLost) {
  using enum Opcode;
  constexpr Opcode kOps[] = {kAdd,
                             kAnd,
                             kCompare,
                             kConvert,
                             kDivide,
                             kMaximum,
                             kMulhi,
                             kMultiply,
                             kOr,
                             kRemainder,
                             kShiftLeft,
                             kShiftRightArithmetic,
                             kShiftRightLogical,
                             kSubtract,
                             kXor};
  constexpr ElementType kTypes[] = {
      ElementType::kS4,  ElementType::kS8,  ElementType::kU8, ElementType::kS32,
      ElementType::kU32, ElementType::kS64, ElementType::kU64};
  constexpr int kFormulas = 20000;
  constexpr int kSolvedFormulas = 2000;
  constexpr unsigned kUnits = 30000;
  Draws draws(2);
  z3::context context;
  int solved = 0;
  for (int i = 0; i < kFormulas; ++i) {
    Terms terms(INT64_MAX, /*reads_nan_bits=*/false);
    auto any_type = [&] { return kTypes[draws.Below(std::size(kTypes))]; };
    const ElementType first = any_type();
    const Lane given[] = {draws.Of(first), draws.Of(first)};
    std::vector<std::pair<Term, Lane>> made;
    for (int k = 0; k < 2; ++k)
      made.emplace_back(Array::Input(terms, Shape(first), k).At(Index()),
                        given[k]);
    auto apply = [&](const Kernel& kernel, std::pair<Term, Lane> a,
                     std::pair<Term, Lane> b) {
      const Lane* in[] = {&a.second, &b.second};
      Lane value{};
      kernel.Run(in, &value, 1);
      TermList operands = {a.first, b.first};
      operands.resize(kernel.arity);
      return std::pair(ApplyToElements(kernel, ExactPolicy(), operands), value);
    };
    auto convert = [&](std::pair<Term, Lane> x, ElementType type) {
      return apply(Kernel::Convert(x.first.type(), type), x, x);
    };
    for (int step = 0; step < 6; ++step) {
      const auto a = made.back();
      const ElementType type = a.first.type();
      const Lane constant = draws.Of(type);
      const auto b = draws.Below(3) == 0
                         ? convert(made[draws.Below(made.size())], type)
                         : std::pair(terms.Constant(type, constant), constant);
      Instruction op{.opcode = kOps[draws.Below(std::size(kOps))],
                     .shape = Shape(type)};
      op.attributes.Set(attr::kDirection,
                        static_cast<Direction>(draws.Below(6)));
      if (op.opcode == kCompare) op.shape = Shape(ElementType::kPred);
      made.push_back(
          op.opcode == kConvert
              ? convert(a, any_type())
              : convert(apply(*Kernel::For(op, {{type, type}}), a, b), type));
    }
    const auto [root, expected] = made.back();
    World world{.read = [&](Term x, int64_t) { return given[x->numbers[0]]; }};
    Valuation valuation({&root, 1}, world);
    ASSERT_TRUE(valuation.Run());
    ASSERT_EQ(valuation.ValueOf(root).bits, expected.bits) << "formula " << i;
    if (i >= kSolvedFormulas) continue;
    const Translation bits(context, root, Floats::kPrecise);
    const WholeNumbers numbers(context, root);
    z3::solver solver = i % 4 == 0 ? bits.NewSolver() : numbers.NewSolver();
    solver.set("rlimit", kUnits);
    solver.add(i % 4 == 0
                   ? bits.BitsOf(root) ==
                         context.bv_val(BitsOfLane(root.type(), expected),
                                        BitWidth(root.type()))
                   : numbers.NumberOf(root) ==
                         numbers.Number(ValueOf(root.type(), expected)));
    for (const Term x : numbers.terms()) {
      if (x.Is(Kind::kInput) && i % 2 == 1)
        solver.add(numbers.NumberOf(x) ==
                   numbers.Number(ValueOf(x.type(), given[x->numbers[0]])));
    }
    const z3::check_result result = solver.check();
    ASSERT_NE(result, z3::unsat) << "formula " << i << "\n" << solver;
    solved += result == z3::sat ? 1 : 0;
  }
  EXPECT_GT(solved, kSolvedFormulas / 2);
}

// The rules that see through a widening, against the kernels one by one.
TEST(Widening, KeepsEveryValue) {
  using enum Opcode;
  Draws draws(1);
  for (const ElementTypeInfo& narrow : ArrayElementTypes()) {
    for (const ElementType wide :
         {ElementType::kF16, ElementType::kF32, ElementType::kF64}) {
      for (const Opcode opcode :
           {kAbs, kAdd, kCeil, kDivide, kFloor, kMaximum, kMultiply, kNegate,
            kRemainder, kRoundNearestAfz, kSign, kSqrt, kSubtract}) {
        const ElementType type = narrow.type;
        if (!IsFloat(type)) continue;
        Terms terms(INT64_MAX, /*reads_nan_bits=*/false);
        TermList operands;
        for (int k = 0; k < InfoOf(opcode).arity; ++k)
          operands.push_back(
              Convert(Array::Input(terms, Shape(type), k).At(Index()), wide));
        const Term result = Convert(Apply(opcode, operands), type);
        Lane given[2];
        World world{
            .read = [&](Term x, int64_t) { return given[x->numbers[0]]; }};
        Valuation valuation({&result, 1}, world);
        const bool is_small = narrow.bits <= 8;
        const int count =
            is_small ? 1 << (narrow.bits * operands.size()) : 20000;
        const Kernel kernels[] = {Kernel::Convert(type, wide),
                                  *Kernel::For(opcode, wide),
                                  Kernel::Convert(wide, type)};
        for (int i = 0; i < count; ++i) {
          for (int k = 0; k < 2; ++k)
            given[k] = is_small ? LaneOfBits(type, i >> (k * narrow.bits))
                                : draws.Of(type);
          Lane lanes[] = {given[0], given[1]};
          const Lane* in[] = {lanes, lanes + 1};
          kernels[0].Run(in, lanes, 2);
          kernels[1].Run(in, lanes, 1);
          kernels[2].Run(in, lanes, 1);
          ASSERT_TRUE(valuation.Run() &&
                      Agree(type, valuation.ValueOf(result), lanes[0]))
              << NameOf(opcode) << " of " << narrow.name << " in "
              << NameOf(wide) << ": " << given[0].real() << ", "
              << given[1].real();
        }
      }
    }
  }
}

}  // namespace
}  // namespace hlocheck::solver
