// Says where in its modules a claim lies.

#ifndef CHECK_CORRESPOND_NAMING_H_
#define CHECK_CORRESPOND_NAMING_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "check/correspond/node.h"
#include "check/judges/obligation.h"

namespace hlocheck {

class Naming {
 public:
  // The modules must outlive it.
  explicit Naming(const Obligation& whole) : whole_(whole) {}

  // Makes the claim the decision's one obligation, and points at it if the
  // verdict needs a place.
  void Name(const Node& before, const Node& after, int64_t size,
            Decision& decision);

  // For a claim that is refuted where no values can show the first wrong op.
  // Also names the nearest parameters, which tell one layer from the next.
  void NameChange(const Node& before, const Node& after, Judgement& judgement);

 private:
  // As it is when the fault was found inside a loop or a branch.
  bool IsNamed(const Judgement& judgement) const;
  const Module& ModuleOf(const Node& node) const {
    return (node.is_after ? whole_.after : whole_.before).module;
  }
  void PointAt(const Node& node, Judgement& judgement);

  const Obligation& whole_;
  absl::flat_hash_map<const Computation*, ComputationPtr> owners_;
};

}  // namespace hlocheck

#endif  // CHECK_CORRESPOND_NAMING_H_
