// Keeps track of the results that have been all NaN on every input so far. NaN
// against NaN could not have failed, so such a run is no evidence.

#ifndef CHECK_JUDGES_NAN_RESULTS_H_
#define CHECK_JUDGES_NAN_RESULTS_H_

#include <optional>
#include <vector>

#include "check/judgement.h"

namespace hlocheck {

class NanResults {
 public:
  // The reference's result on one set of inputs.
  void Add(const Literal& result);
  bool has_seen_nan() const { return has_seen_nan_; }

  // `inconclusive` if an array was all NaN every time, unless the module itself
  // holds a NaN and may mean to give one.
  std::optional<Judgement> Objection(const Module& module) const;

 private:
  bool has_seen_nan_ = false;
  std::vector<bool> was_all_nan_;  // For each array.
};

}  // namespace hlocheck

#endif  // CHECK_JUDGES_NAN_RESULTS_H_
