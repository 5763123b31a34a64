// Spoils one element of a generated program's result, where HLO leaves it no
// freedom, and holds that the check of `--actual` never passes.
//
//   SPOILED_PROGRAMS=100000 SPOILED_SEED=2 bazel-bin/tests/spoiled_result_test
//
// No bound decides which elements have no freedom. Other runs of the module do.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <optional>
#include <random>
#include <set>

#include "check/checker.h"
#include "fuzz/generate/coverage.h"
#include "fuzz/generate/generator.h"
#include "hlo/io/printer.h"
#include "hlo/status_macros.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/envelope/noise/noise.h"
#include "interpreter/evaluator.h"
#include "interpreter/movement.h"
#include "interpreter/other_choices.h"
#include "interpreter/reduction.h"
#include "interpreter/sort.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Random = std::mt19937_64;

// Other runs may move an element by this share of the damage.
constexpr double kLeftAlone = 0.125;
constexpr int kQuickRuns = 6;
// A spoiled result that passes gets these, in case the freedom is a rare one.
constexpr int kPatientRuns = 400;

int64_t Setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoll(text);
}

bool IsFinite(const Literal& x, int64_t i) {
  return std::isfinite(std::abs(x.GetComplex(i)));
}

bool HasNan(const Literal& x) {
  for (int64_t i = 0; i < x.element_count(); ++i) {
    if (std::isnan(x.GetDouble(i))) return true;
  }
  return false;
}

// Whether the op's semantics leave element `i` to the implementation.
bool IsUndefined(const Instruction& op, std::span<const Literal> in,
                 const Literal& out, int64_t i) {
  if (op.opcode == kRng || op.opcode == kRngGetAndUpdateState) return true;
  if (op.opcode == kSetDimensionSize)
    return out.element_count() > in[0].element_count();
  if (FamilyOf(op.opcode) != OpFamily::kElementwise || op.opcode == kSelect)
    return false;
  const ElementType from = in[0].type();
  auto at = [&](const Literal& x) {
    return x.GetDouble(i % x.element_count());
  };
  if (op.opcode == kConvert && IsInteger(out.type())) {
    // Out of range; or so large that it shows whether a convert before it has
    // rounded, which excess precision leaves open.
    return IsComplex(from) ||
           (IsFloat(from) &&
            (std::trunc(at(in[0])) != at(out) ||
             std::fabs(at(out)) * FormatOf(from).UnitRoundoff() >= 1));
  }
  if (IsComplex(from)) {
    return !IsFinite(out, i) || std::ranges::any_of(in, [&](const Literal& x) {
      return !IsFinite(x, i % x.element_count());
    });
  }
  // The reference gives -0 for NaN in a format that has none.
  if (IsFloat(out.type()) && !FormatOf(out.type()).has_nan() && at(out) == 0)
    return std::signbit(at(out));
  if (IsFloat(from)) return false;
  if (op.opcode == kPower) return at(in[1]) < 0 || at(in[1]) >= 64;
  return (op.opcode == kDivide || op.opcode == kRemainder) &&
         (at(in[1]) == 0 ||
          (at(in[1]) == -1 &&
           at(in[0]) == static_cast<double>(MinInteger(from))));
}

Literal FoldShuffled(Evaluator& evaluator, Random& random,
                     const Instruction& op, std::span<Literal> operands) {
  const Grouping groups = GroupsOf(op, operands, nullptr);
  const Grouping shuffled = [&](absl::FunctionRef<void(const Group&)> visit) {
    groups([&](const Group& group) {
      Dims members;
      for (int64_t i = 0; i < group.count; ++i)
        members.push_back(group.member(i));
      std::ranges::shuffle(members, random);
      visit({group.result, group.count, 0, members.data()});
    });
  };
  const std::vector<Literal> arrays =
      Fold(op, operands, shuffled, evaluator.Prepared(*op.called[0]),
           /*stepwise=*/true);
  return op.shape.is_tuple() ? Literal::Tuple(arrays) : arrays[0];
}

void ShuffleRows(Random& random, int64_t dimension, std::span<Literal> arrays) {
  const Dims dims = arrays[0].dims();
  const Rows rows(dims, dimension);
  Dims offsets = rows.offsets;
  std::ranges::shuffle(offsets, random);
  Dims positions(arrays[0].element_count());
  for (int64_t start : rows.starts) {
    for (size_t i = 0; i < offsets.size(); ++i)
      positions[start + rows.offsets[i]] = start + offsets[i];
  }
  for (Literal& x : arrays) x = TakeElements(x, positions, dims);
}

// With folds and ties in any order, anything where a result is undefined, and
// any sign for a computed zero.
absl::StatusOr<Literal> ApplyAtWill(Evaluator& evaluator, Random& random,
                                    const Computation& computation,
                                    const Instruction& op,
                                    std::span<Literal> operands) {
  const std::vector<Literal> in(operands.begin(), operands.end());
  if (op.opcode == kSort && !op.Get(attr::kIsStable) &&
      !NeedsNarrowing(computation, op, operands))
    ShuffleRows(random, op.Get(attr::kDimensions)[0], operands);
  const bool folds = (op.opcode == kReduce || op.opcode == kScatter) &&
                     !NeedsNarrowing(computation, op, operands);
  ASSIGN_OR_RETURN(Literal out,
                   folds ? FoldShuffled(evaluator, random, op, operands)
                         : evaluator.Apply(computation, op, operands));
  // A comparator that meets NaN may be no order.
  const bool is_unordered =
      op.opcode == kSort && std::ranges::any_of(in, HasNan);
  const OpFamily family = FamilyOf(op.opcode);
  const bool computes = family == OpFamily::kElementwise ||
                        family == OpFamily::kReduction ||
                        family == OpFamily::kContraction;
  for (Literal& x : out.is_tuple() ? std::span(out.mutable_elements())
                                   : std::span(&out, 1)) {
    for (int64_t i = 0; i < x.element_count(); ++i) {
      if ((is_unordered || IsUndefined(op, in, x, i)) && random() % 4 != 0) {
        x.SetDouble(i, static_cast<double>(random() % 201) - 100);
      } else if (computes && op.opcode != kSelect && IsFloat(x.type()) &&
                 !(std::fabs(x.GetDouble(i)) > 0) && random() % 2 == 0) {
        x.SetDouble(i, -x.GetDouble(i));
      }
    }
  }
  return out;
}

class Trial {
 public:
  Trial(Program program, Random& random)
      : program_(std::move(program)),
        random_(random),
        expected_(Evaluate(program_).value()),
        arrays_(expected_.Leaves()) {}

  // False if no element was found that other runs leave alone.
  bool Spoil() {
    constexpr int kAttempts = 8;
    RunOtherwise(kQuickRuns);
    for (int attempt = 0; attempt < kAttempts && !arrays_.empty(); ++attempt) {
      array_ = random_() % arrays_.size();
      if (arrays_[array_].element_count() == 0) continue;
      index_ = random_() % arrays_[array_].element_count();
      if (Damage() && IsLeftAlone()) return true;
    }
    return false;
  }

  bool HasRareFreedom() {
    RunOtherwise(kPatientRuns);
    return !IsLeftAlone();
  }

  Verdict Check() const {
    std::vector<Literal> arrays = arrays_;
    arrays[array_] = spoiled_;
    std::span<const Literal> leaves = arrays;
    Report report{expected_};
    EXPECT_EQ(
        CheckResult(program_, Literal::FromLeaves(expected_.shape(), leaves),
                    kActual, policy_, {}, report),
        absl::OkStatus());
    return report.Worst().verdict;
  }

  std::string Describe() const {
    return testing::PrintToString(index_) + " of output " +
           testing::PrintToString(array_) + " is " +
           spoiled_.ElementToString(index_) + " for " +
           arrays_[array_].ElementToString(index_) + " in\n" +
           PrintModule(program_.module);
  }

 private:
  void RunOtherwise(int runs) {
    auto keep = [&](const absl::StatusOr<Literal>& result) {
      if (result.ok()) others_.push_back(result->Leaves());
    };
    keep(EvaluateWithOtherChoices(program_, {}));
    for (int run = 0; run < runs; ++run) {
      const uint64_t seed = random_();
      keep(EvaluateWithNoise(program_, policy_, seed, {}, {}));
      if (run % 2 == 1) continue;
      keep(EvaluateIntercepted(program_, {}, [&](Evaluator& evaluator) {
        return [&, own = Random(seed)](const Computation& computation,
                                       const Instruction& op,
                                       std::span<Literal> operands) mutable {
          return ApplyAtWill(evaluator, own, computation, op, operands);
        };
      }));
    }
  }

  // An integer gets another bit. A float moves by half of its size or more, and
  // by at least a half; or it becomes a number, or ceases to be one.
  bool Damage() {
    const Literal& right = arrays_[array_];
    const ElementType type = right.type();
    spoiled_ = right;
    if (!IsFloat(ComponentType(type))) {
      const int bits = type == ElementType::kPred ? 1 : BitWidth(type);
      spoiled_.SetBits(index_,
                       right.GetBits(index_) ^ uint64_t{1} << random_() % bits);
      return true;
    }
    const bool is_number = IsFinite(right, index_);
    const std::complex<double> value = is_number ? right.GetComplex(index_) : 0;
    const double size = std::fmax(std::abs(value), 1);
    const double factors[] = {0.5, -0.5, 1, -1, 2, -2, 30, NAN};
    const std::complex<double> wrong =
        value + size * factors[random_() % std::size(factors)];
    IsComplex(type) ? spoiled_.SetComplex(index_, wrong)
                    : spoiled_.SetDouble(index_, wrong.real());
    if (!is_number) return IsFinite(spoiled_, index_);
    return !(std::abs(spoiled_.GetComplex(index_) - value) < size / 2);
  }

  bool IsLeftAlone() const {
    const Literal& right = arrays_[array_];
    const std::complex<double> value = right.GetComplex(index_);
    const double damage =
        std::fmin(std::abs(spoiled_.GetComplex(index_) - value),
                  std::fmax(std::abs(value), 1));
    return std::ranges::all_of(others_, [&](const std::vector<Literal>& run) {
      const Literal& other = run[array_];
      if (other.dims() != right.dims()) return false;
      if (!IsFloat(ComponentType(right.type())))
        return other.GetBits(index_) == right.GetBits(index_);
      return IsFinite(right, index_) ? std::abs(other.GetComplex(index_) -
                                                value) <= kLeftAlone * damage
                                     : !IsFinite(other, index_);
    });
  }

  const Policy& policy_ = *FindPolicy("xla-cpu").value();
  Program program_;
  Random& random_;
  Literal expected_;
  std::vector<Literal> arrays_;
  std::vector<std::vector<Literal>> others_;
  size_t array_ = 0;
  int64_t index_ = 0;
  Literal spoiled_;
};

TEST(SpoiledResultTest, NeverPasses) {
  const int64_t programs = Setting("SPOILED_PROGRAMS", 2000);
  const int64_t seed = Setting("SPOILED_SEED", 1);
  std::vector<Opcode> ops;
  for (const OpInfo& op : AllOps()) {
    if (op.opcode != kParameter && op.opcode != kConstant)
      ops.push_back(op.opcode);
  }
  std::map<std::string, int64_t> counts;
  std::set<std::string> features;
  int64_t spoiled = 0;
  for (int64_t index = 0; index < programs; ++index) {
    // Every other program is built around one op.
    Focus focus;
    if (index % 2 == 0) focus.ops = {ops[index / 2 % ops.size()]};
    const Program program = Generate(DrawRecipe(seed, index), focus).value();
    std::seed_seq seeds{seed, index};
    Random random(seeds);
    Trial trial(program, random);
    if (!trial.Spoil()) {
      ++counts["no element without freedom"];
      continue;
    }
    const Verdict verdict = trial.Check();
    if (verdict < Verdict::kInconclusive && trial.HasRareFreedom()) {
      ++counts["freedom found late"];
      continue;
    }
    EXPECT_GE(verdict, Verdict::kInconclusive)
        << "program " << index << ": element " << trial.Describe();
    ++spoiled;
    ++counts[std::string(NameOf(verdict))];
    for (const std::string& feature : FeaturesOf(program.module))
      features.insert(feature);
  }
  for (const auto& [outcome, count] : counts)
    std::cout << outcome << ": " << count << "\n";
  EXPECT_GE(spoiled, programs * 3 / 4);
  EXPECT_GE(counts["miscompile"] * 100, spoiled * 95);
  EXPECT_EQ(CoverageSummary(features).missed_ops, std::vector<std::string>{});
}

}  // namespace
}  // namespace hlocheck
