// From a generated program that fails to a small one that fails alike.

#ifndef FUZZ_CAMPAIGN_SHRINKER_H_
#define FUZZ_CAMPAIGN_SHRINKER_H_

#include "check/reduce/reducer.h"
#include "fuzz/generate/generator.h"

namespace hlocheck {

// `finding` must be from the recipe. RapidCheck shrinks that, which makes
// shapes and attributes simpler, and then the reducer takes out the
// instructions that the generator cannot do without.
Finding Shrink(Finding finding, const Recipe& recipe, const Focus& focus,
               ReduceOptions options);

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_SHRINKER_H_
