// Looks for inputs on which a pass fails, or for a proof that there are none.
//
// The modules are swept for obligations, and each is judged on free inputs. A
// pass may rely on what it knows of an operand, so a refutation counts only
// once its cut has been moved up to the modules' own parameters, and the
// modules themselves fail there.

#ifndef CHECK_SEARCH_SEARCH_H_
#define CHECK_SEARCH_SEARCH_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "check/correspond/labels.h"
#include "check/judges/obligation.h"
#include "check/search/search_options.h"

namespace hlocheck {

// Remembers its decisions, so that equal obligations are judged once.
class Search {
 public:
  explicit Search(SearchOptions options) : options_(options) {}

  // The arguments are the probe. With `has_tied_devices`, they are tiles of
  // whole arrays, and no others can be made up.
  Decision Run(const Obligation& whole, const JudgingRules& rules,
               bool has_tied_devices);

  const SearchOptions& options() const { return options_; }

  // The keys of what was proved since the last call, for a search in another
  // process to start from.
  std::vector<Label> TakeProofs() { return std::exchange(new_proofs_, {}); }
  void AddProof(Label key) { proofs_.insert(key); }

 private:
  class PairDecider;

  SearchOptions options_;
  Labels labels_;  // Of the modules at hand.
  absl::flat_hash_map<Label, Decision> decisions_;
  absl::flat_hash_set<Label> proofs_;  // Of other processes.
  std::vector<Label> new_proofs_;
  int64_t unproved_tries_ = 0;
};

// JudgeRewrite, and then the search unless that is null. If the search finds
// other inputs that fail, the judgement has them as its witness.
absl::StatusOr<Judgement> JudgePass(const Evaluated& before, Evaluated& after,
                                    const JudgingRules& rules, Search* search);

}  // namespace hlocheck

#endif  // CHECK_SEARCH_SEARCH_H_
