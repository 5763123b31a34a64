// A program before it is HLO: a list of steps, each a list of numbers.
//
// Every recipe stands for a valid module, and smaller numbers stand for simpler
// things. So RapidCheck can drop any step and lower any number as it shrinks.

#ifndef FUZZ_GENERATE_RECIPE_H_
#define FUZZ_GENERATE_RECIPE_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hlo/shape.h"

namespace hlocheck {

using RecipeStep = std::vector<uint16_t>;

struct RecipePart {
  RecipeStep features;  // Which ops, types, sizes and values the program uses.
  std::vector<RecipeStep> steps;  // The first number of each picks its op.
};

struct Recipe {
  std::vector<RecipePart> parts;  // They share a module, and no values.
  int input_set = 0;              // Changes the inputs, and not the module.
};

// Each program of a campaign has several to choose from.
Recipe DrawRecipe(uint64_t seed, int64_t index, int candidate = 0,
                  int parts = 1);

// A relative of `recipe`, with some steps and numbers from `donor`.
Recipe Crossed(Recipe recipe, const Recipe& donor);

// Moves to each simpler recipe that `accept` takes.
void ShrinkRecipe(const Recipe& recipe,
                  absl::FunctionRef<bool(const Recipe&)> accept);

// Reads the numbers of a step as decisions. Past the end they are all zero,
// which gives the first option, the lowest value, or false.
class Choices {
 public:
  explicit Choices(std::span<const uint16_t> numbers = {}) : rest_(numbers) {}

  int64_t Below(int64_t count);
  int64_t Between(int64_t lo, int64_t hi) { return lo + Below(hi - lo + 1); }
  bool OneIn(int64_t n) { return Below(n) == n - 1; }
  int64_t Seed() { return Below(1 << 16); }
  template <typename T>
  T OneOf(std::initializer_list<T> options) {
    return options.begin()[Below(std::ssize(options))];
  }
  template <typename T>
  T OneOf(const std::vector<T>& options) {
    return options[Below(std::ssize(options))];
  }

  // Of 0, 1, ..., count - 1.
  Dims Permutation(int64_t count);
  Dims SubsetOfSize(int64_t count, int64_t size);

 private:
  std::span<const uint16_t> rest_;
};

}  // namespace hlocheck

#endif  // FUZZ_GENERATE_RECIPE_H_
