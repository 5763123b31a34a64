// The value of a term on given inputs.

#ifndef CHECK_JUDGES_SOLVER_TERMS_VALUATION_H_
#define CHECK_JUDGES_SOLVER_TERMS_VALUATION_H_

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "check/judges/solver/terms/term.h"
#include "interpreter/arithmetic/exact_sum.h"

namespace hlocheck::solver {

struct World {
  // For a kInput, at a position.
  std::function<Lane(Term input, int64_t position)> read{};
  // What is given outright: the free variables, and any other terms.
  absl::flat_hash_map<Term, Lane> given{};
  // Whether a choice of any value gives one that is not the reference's.
  bool chooses_otherwise = false;
};

// Prepared once, for many worlds.
class Valuation {
 public:
  // It does not look inside the terms that `world` gives.
  Valuation(std::span<const Term> roots, World& world);

  // What one run over so many terms costs.
  static int64_t StepsFor(size_t terms);

  // False if a term has no value, or the steps have run out.
  bool Run();
  // After that, for a term that is not inside a series.
  Lane ValueOf(Term term) const { return values_[slots_.at(term)]; }
  const std::vector<Term>& terms() const { return order_; }

 private:
  struct Accumulator {
    const Kernel* kernel;
    std::optional<ExactSum> sum{};
    std::optional<Lane> total{};
  };

  bool Step(size_t slot);
  bool Accumulate(Term member, Accumulator& accumulator);
  std::optional<int64_t> SortedPosition(Term order);
  Valuation& Inside(Term series);

  World& world_;
  std::vector<Term> order_;
  absl::flat_hash_map<Term, size_t> slots_;
  std::vector<absl::InlinedVector<size_t, 3>> operands_;
  std::vector<bool> is_given_;
  std::vector<Lane> values_;
  absl::flat_hash_map<Term, std::unique_ptr<Valuation>> insides_;
};

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_TERMS_VALUATION_H_
