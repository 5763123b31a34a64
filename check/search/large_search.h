// Judges a pass on a module that is too large to run at each stage.
//
// The modules are swept with sketches in place of values, and each distinct
// obligation is judged once, on free inputs. So a pass costs what it changed,
// and needs neither the weights nor the memory for them.

#ifndef CHECK_SEARCH_LARGE_SEARCH_H_
#define CHECK_SEARCH_LARGE_SEARCH_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "check/correspond/labels.h"
#include "check/judges/obligation.h"
#include "check/search/search_options.h"

namespace hlocheck {

// In the reason of each refutation.
inline constexpr char kModulesWereNotRun[] = "the modules were not run";

// Remembers its decisions, across layers and stages.
class LargeSearch {
 public:
  explicit LargeSearch(SearchOptions options) : options_(options) {}

  // It reads no arguments.
  Decision Run(const Obligation& whole, const JudgingRules& rules);

 private:
  class PairDecider;

  SearchOptions options_;
  Labels labels_;  // Of the modules at hand.
  absl::flat_hash_map<Label, Decision> decisions_;
  absl::flat_hash_set<Label> final_;  // Those that were not given in haste.
  int64_t unproved_tries_ = 0;
};

}  // namespace hlocheck

#endif  // CHECK_SEARCH_LARGE_SEARCH_H_
