// Makes a module and its inputs from a recipe, which is a list of random
// numbers.
//
//   const Recipe recipe = DrawRecipe(/*seed=*/1, /*index=*/0);
//   absl::StatusOr<Program> program =
//       Generate(recipe, {.ops = {Opcode::kPad}});
//
// The same recipe and focus always give the same program. menu.h lists the
// steps that it is made of.

#ifndef FUZZ_GENERATE_GENERATOR_H_
#define FUZZ_GENERATE_GENERATOR_H_

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "fuzz/generate/recipe.h"
#include "interpreter/program.h"

namespace hlocheck {

struct Focus {
  bool Excludes(Opcode opcode) const {
    return std::ranges::count(excluded_ops, opcode) > 0;
  }
  bool Excludes(ElementType type) const {
    return std::ranges::count(excluded_types, type) > 0;
  }
  bool Excludes(std::string_view form) const {
    return std::ranges::count(excluded_forms, form) > 0;
  }

  // Half of the steps make one of these, and the rest their surroundings.
  std::vector<Opcode> ops{};
  // For the data. Indices and predicates have types of their own.
  std::vector<ElementType> types{};
  // Real computations, whose parts are taken and changed.
  std::vector<ComputationPtr> corpus{};
  // One program in so many is sharded. Few, unless there is a partitioner.
  int sharding_rarity = 40;

  // What a backend under test is known to decline.
  std::vector<Opcode> excluded_ops{};
  std::vector<ElementType> excluded_types{};
  std::vector<std::string> excluded_forms{};  // As Backend::Lacks names them.
};

// InvalidArgument if it asks for what is excluded or cannot be made.
absl::Status CheckFocus(const Focus& focus);

// An error is a fault of the generator: every recipe should give a program.
absl::StatusOr<Program> Generate(const Recipe& recipe, const Focus& focus = {});

}  // namespace hlocheck

#endif  // FUZZ_GENERATE_GENERATOR_H_
