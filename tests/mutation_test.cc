// A mutation that moves a generated program's result outside its envelopes must
// not pass as a rewrite, though the check is not told on which input it does.
//
// HLOCHECK_MUTATIONS and HLOCHECK_SEED choose a longer or another run.

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <optional>
#include <random>

#include "check/judges/inputs.h"
#include "check/report/report_text.h"
#include "check/search/probes.h"
#include "check/search/search.h"
#include "fuzz/generate/generator.h"
#include "hlo/io/printer.h"
#include "hlo/io/text/value_text.h"
#include "hlo/verifier.h"
#include "interpreter/envelope/envelope.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

using enum Opcode;

class Mutator {
 public:
  explicit Mutator(uint64_t seed) : engine_(seed) {}

  // One instruction of one computation is changed. The module may be invalid.
  Module Mutated(Module module) {
    const std::vector<ComputationPtr> all = module.Computations();
    const ComputationPtr target =
        Below(2) == 0 ? module.entry : all[Below(all.size())];
    std::map<const Computation*, ComputationPtr> copies;
    for (const ComputationPtr& computation : all) {
      std::vector<Instruction> ops = computation->instructions();
      for (Instruction& op : ops) {
        for (ComputationPtr& callee : op.called)
          callee = copies.at(callee.get());
      }
      if (computation == target) Change(ops, Below(ops.size()));
      copies[computation.get()] = std::make_shared<Computation>(
          computation->name(), std::move(ops), computation->root_id(),
          computation->annotations());
    }
    module.entry = copies.at(module.entry.get());
    return module;
  }

 private:
  size_t Below(size_t count) { return engine_() % count; }

  void Change(std::vector<Instruction>& ops, size_t id) {
    Instruction& op = ops[id];
    if (op.literal && op.literal->is_array() &&
        op.literal->element_count() > 0) {
      const Literal other =
          RandomArray(op.shape, ValueStyle::kOrdinary, engine_());
      const auto i = static_cast<int64_t>(Below(other.element_count()));
      IsComplex(other.type()) ? op.literal->SetComplex(i, other.GetComplex(i))
                              : op.literal->SetBits(i, other.GetBits(i));
    }
    if (op.operands.empty()) return;
    InstructionId& operand = op.operands[Below(op.operands.size())];
    switch (Below(4)) {
      case 0:
        return std::swap(operand, op.operands[Below(op.operands.size())]);
      case 1:
        for (size_t tries = 0; tries < 8; ++tries) {
          const size_t other = Below(id);
          if (ops[other].shape == ops[operand].shape)
            operand = static_cast<InstructionId>(other);
        }
        return;
      case 2:
        return ChangeAnAttribute(op);
      default:
        const OpInfo& other = AllOps()[Below(AllOps().size())];
        const bool is_alike = other.family == FamilyOf(op.opcode) &&
                              other.arity == InfoOf(op.opcode).arity;
        if (is_alike) {
          op.opcode = other.opcode;
        } else if (op.called.empty() && Below(4) == 0) {
          op = {.name = op.name,
                .opcode = kCopy,
                .shape = op.shape,
                .operands = {operand}};
        }
    }
  }

  void ChangeAnAttribute(Instruction& op) {
    if (op.attributes.entries().empty()) return;
    auto [id, value] =
        op.attributes.entries()[Below(op.attributes.entries().size())];
    const int64_t step = Below(2) == 0 ? 1 : -1;
    if (auto* it = std::get_if<bool>(&value)) *it = !*it;
    if (auto* it = std::get_if<int64_t>(&value)) *it += step;
    if (auto* it = std::get_if<double>(&value)) *it *= 2;
    if (auto* it = std::get_if<Direction>(&value))
      *it = static_cast<Direction>(Below(6));
    if (auto* it = std::get_if<Dims>(&value); it != nullptr && !it->empty())
      it->size() > 1 ? std::swap(it->front(), it->back())
                     : void(it->front() += step);
    if (auto* it = std::get_if<SliceBounds>(&value);
        it != nullptr && !it->empty()) {
      it->back().start += step;
      it->back().limit += step;
    }
    if (auto* it = std::get_if<Padding>(&value); it != nullptr && !it->empty())
      std::swap(it->back().low, it->back().high);
    if (auto* it = std::get_if<Window>(&value); it != nullptr && !it->empty())
      std::swap(it->back().pad_low, it->back().pad_high);
    op.attributes.SetValue(id, std::move(value));
  }

  std::mt19937_64 engine_;
};

constexpr EvaluationLimits kLimits{.max_loop_steps = 2000};

bool LeavesTheEnvelopes(const Program& program, const Literal& expected,
                        const Module& mutant, const Policy& policy) {
  if (!Verify(mutant).ok()) return false;
  Program other = program;
  other.module = mutant;
  const absl::StatusOr<Literal> result = Evaluate(other, kLimits);
  if (!result.ok() || SameResult(expected, *result)) return false;
  Policy algebraic = policy;
  algebraic.algebraic = true;
  return std::ranges::all_of(
      std::array{policy, algebraic}, [&](const Policy& it) {
        const absl::StatusOr<Assessment> bounds =
            Assess(program, *result, it, nullptr, kLimits);
        return bounds.ok() && bounds->deviation;
      });
}

// As `hlocheck check --after` does it.
absl::StatusOr<Finding> CheckAsRewrite(Program program,
                                       const Pipeline& pipeline) {
  program.arguments = RandomArguments(
      *OuterSignature(*program.module.entry, program.devices), 0);
  Search search({.exhausts_modules = true});
  return CheckOnProbes(program, 0, {.limits = kLimits, .search = &search},
                       CheckPipelines{{&pipeline, 1}});
}

int64_t Setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtoll(text, nullptr, 10);
}

TEST(MutationTest, NeverPassesAsARewrite) {
  constexpr int kTriesForAProgram = 40;
  const int64_t wanted = Setting("HLOCHECK_MUTATIONS", 1500);
  const int64_t seed = Setting("HLOCHECK_SEED", 1);
  const Policy policy = **FindPolicy("xla-cpu");
  int64_t count = 0;
  int64_t caught = 0;
  int64_t passed = 0;
  for (int64_t index = 0; count < wanted; ++index) {
    const Program program = Generate(DrawRecipe(seed, index)).value();
    const absl::StatusOr<Literal> expected = Evaluate(program, kLimits);
    Mutator mutator(seed << 32 | index);
    for (int i = 0; expected.ok() && i < kTriesForAProgram; ++i) {
      const Pipeline pipeline{.policy = policy,
                              .after = mutator.Mutated(program.module)};
      if (!LeavesTheEnvelopes(program, *expected, *pipeline.after, policy))
        continue;
      ++count;
      const absl::StatusOr<Finding> found = CheckAsRewrite(program, pipeline);
      caught += found.ok() && found->report.failure ? 1 : 0;
      if (!found.ok() || found->report.Worst().verdict > Verdict::kRewrite)
        break;
      ++passed;
      ADD_FAILURE() << "program " << index << "\n"
                    << PrintModule(program.module)
                    << PrintModule(*pipeline.after) << "inputs: "
                    << PrintLiteral(Literal::Tuple(program.arguments)) << "\n"
                    << VerdictText(found->report);
      break;
    }
  }
  std::cout << count << " mutations: " << caught << " exit with 1, " << passed
            << " with 0, and " << count - caught - passed << " are undecided\n";
  EXPECT_GE(caught * 100, count * 95);
}

}  // namespace
}  // namespace hlocheck
