// A combiner, a comparator or a mapped function, run on bounded elements.

#ifndef INTERPRETER_ENVELOPE_OPS_BOUNDED_PROGRAM_H_
#define INTERPRETER_ENVELOPE_OPS_BOUNDED_PROGRAM_H_

#include <vector>

#include "interpreter/envelope/ops/op_bounds.h"
#include "interpreter/scalar_function.h"

namespace hlocheck {

class BoundedProgram {
 public:
  BoundedProgram(const ScalarProgram& program, const Policy& policy);
  // For a computation that the op calls. One that is no ScalarProgram is walked
  // on enclosures, a call at a time.
  BoundedProgram(const OpToBound& in, const Computation& computation);

  // Null if it is walked.
  const ScalarProgram* flat() const { return flat_; }
  ElementType parameter_type(int i) const { return types_[i]; }
  ElementType result_type(int i) const { return types_[results_[i]]; }

  Bounded& argument(int i) { return registers_[i]; }
  void Run();
  const Bounded& result(int i) const { return registers_[results_[i]]; }
  // Whether a walk has failed, since when the results mean nothing.
  bool failed() const { return failed_; }

 private:
  void Load(const ScalarProgram& program);
  void Walk();

  const Policy& policy_;
  const ScalarProgram* flat_ = nullptr;
  const Computation* computation_ = nullptr;
  BoundedCall call_;
  std::vector<ElementType> types_;
  std::vector<int> results_;
  std::vector<Bounded> registers_;
  bool failed_ = false;
};

}  // namespace hlocheck

#endif  // INTERPRETER_ENVELOPE_OPS_BOUNDED_PROGRAM_H_
