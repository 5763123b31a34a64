#include "fuzz/generate/recipe.h"

#include <rapidcheck.h>

#include <algorithm>
#include <random>
#include <utility>

namespace hlocheck {
namespace {

constexpr int kNumbersPerStep = 96;
constexpr int kNumberBits = 16;
// RapidCheck's size, which is the most steps that a recipe has.
constexpr int kMaxSteps = 14;

// RapidCheck's own shrinker would try sixteen values for each number.
rc::Seq<RecipeStep> LowerNumbers(const RecipeStep& step) {
  return rc::shrink::eachElement(step, [](uint16_t x) {
    return x == 0 ? rc::Seq<uint16_t>()
                  : rc::seq::just(uint16_t{0}, static_cast<uint16_t>(x / 2));
  });
}

rc::Seq<RecipePart> SimplerParts(const RecipePart& part) {
  auto with_steps = [part](std::vector<RecipeStep> steps) {
    return RecipePart{part.features, std::move(steps)};
  };
  return rc::seq::concat(
      rc::seq::map(rc::shrink::removeChunks(part.steps), with_steps),
      rc::seq::map(LowerNumbers(part.features),
                   [part](RecipeStep features) {
                     return RecipePart{std::move(features), part.steps};
                   }),
      rc::seq::map(rc::shrink::eachElement(part.steps, LowerNumbers),
                   with_steps));
}

rc::Seq<Recipe> Simpler(const Recipe& recipe) {
  return rc::seq::map(
      rc::seq::concat(rc::shrink::removeChunks(recipe.parts),
                      rc::shrink::eachElement(recipe.parts, SimplerParts)),
      [input_set = recipe.input_set](std::vector<RecipePart> parts) {
        return Recipe{std::move(parts), input_set};
      });
}

rc::Gen<RecipeStep> AnyStep() {
  return [](rc::Random random, int /*size*/) {
    RecipeStep step(kNumbersPerStep);
    for (uint16_t& number : step) number = static_cast<uint16_t>(random.next());
    return rc::shrinkable::just(std::move(step));
  };
}

void Cross(RecipePart& part, const RecipePart& donor) {
  std::seed_seq seed(donor.features.begin(), donor.features.end());
  std::mt19937 random(seed);
  const unsigned rarity = 4U << (random() % 3);
  auto mix = [&](RecipeStep& step, size_t kept) {
    for (size_t i = kept; i < step.size(); ++i) {
      if (random() % rarity == 0) step[i] = static_cast<uint16_t>(random());
    }
  };
  // The first two features are the menu, which gives a step's number its op.
  if (random() % 2 == 0) mix(part.features, 2);
  for (RecipeStep& step : part.steps) mix(step, 1);
  auto any_place = [&] {
    return part.steps.begin() +
           static_cast<int64_t>(random() % part.steps.size());
  };
  if (random() % 2 == 0 && part.steps.size() > 1) part.steps.erase(any_place());
  if (random() % 2 == 0 && part.steps.size() < kMaxSteps) {
    RecipeStep step = donor.steps[0];
    if (random() % 2 == 0) step[0] = (*any_place())[0];
    part.steps.insert(any_place() + 1, std::move(step));
  }
}

}  // namespace

Recipe DrawRecipe(uint64_t seed, int64_t index, int candidate, int parts) {
  const auto part = rc::gen::build<RecipePart>(
      rc::gen::set(&RecipePart::steps,
                   rc::gen::nonEmpty(
                       rc::gen::container<std::vector<RecipeStep>>(AnyStep()))),
      rc::gen::set(&RecipePart::features, AnyStep()));
  const rc::Random random({seed, static_cast<uint64_t>(index),
                           static_cast<uint64_t>(candidate), 0});
  return {rc::gen::container<std::vector<RecipePart>>(parts, part)(random,
                                                                   kMaxSteps)
              .value()};
}

Recipe Crossed(Recipe recipe, const Recipe& donor) {
  for (size_t i = 0; i < recipe.parts.size(); ++i)
    Cross(recipe.parts[i], donor.parts[i]);
  recipe.input_set = donor.parts[0].features[0];
  return recipe;
}

void ShrinkRecipe(const Recipe& recipe,
                  absl::FunctionRef<bool(const Recipe&)> accept) {
  rc::shrinkable::findLocalMin(rc::shrinkable::shrinkRecur(recipe, Simpler),
                               accept);
}

int64_t Choices::Below(int64_t count) {
  if (rest_.empty() || count <= 1) return 0;
  const int64_t number = rest_.front();
  rest_ = rest_.subspan(1);
  return number * count >> kNumberBits;
}

Dims Choices::Permutation(int64_t count) {
  Dims order = DimsExcept(count);
  for (int64_t i = 0; i < count; ++i) {
    std::swap(order[i], order[Between(i, count - 1)]);
  }
  return order;
}

Dims Choices::SubsetOfSize(int64_t count, int64_t size) {
  Dims subset = Permutation(count);
  subset.resize(size);
  std::ranges::sort(subset);
  return subset;
}

}  // namespace hlocheck
