#include "check/judges/nan_results.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "absl/strings/str_cat.h"

namespace hlocheck {
namespace {

int64_t NansIn(const Literal& array) {
  if (!IsFloat(ComponentType(array.type()))) return 0;
  int64_t count = 0;
  for (int64_t i = 0; i < array.element_count(); ++i) {
    const std::complex<double> value = array.GetComplex(i);
    count += std::isnan(value.real()) || std::isnan(value.imag()) ? 1 : 0;
  }
  return count;
}

// As a result, that is. JAX selects a NaN wherever an input is out of range.
bool GivesItsOwnNan(const Computation& computation) {
  return std::ranges::any_of(
      computation.instructions(), [&](const Instruction& op) {
        return op.opcode != Opcode::kSelect &&
               op.opcode != Opcode::kBroadcast &&
               std::ranges::any_of(op.operands, [&](InstructionId id) {
                 const Instruction* source = &computation.at(id);
                 if (source->opcode == Opcode::kBroadcast)
                   source = &computation.operand(*source, 0);
                 return source->literal && source->literal->is_array() &&
                        NansIn(*source->literal) > 0;
               });
      });
}

}  // namespace

void NanResults::Add(const Literal& result) {
  const std::vector<Literal> arrays = result.Leaves();
  was_all_nan_.resize(arrays.size(), true);
  for (size_t i = 0; i < arrays.size(); ++i) {
    const int64_t nans = NansIn(arrays[i]);
    has_seen_nan_ |= nans > 0;
    if (nans == 0 || nans < arrays[i].element_count()) was_all_nan_[i] = false;
  }
}

std::optional<Judgement> NanResults::Objection(const Module& module) const {
  const auto found = std::ranges::find(was_all_nan_, true);
  if (found == was_all_nan_.end() || module.entry->parameters().empty() ||
      std::ranges::any_of(module.Computations(), [](const ComputationPtr& it) {
        return GivesItsOwnNan(*it);
      })) {
    return std::nullopt;
  }
  return Judgement{
      .verdict = Verdict::kInconclusive,
      .unchecked = 1,
      .reason = absl::StrCat("output ", found - was_all_nan_.begin(),
                             " is NaN on all the inputs that were drawn; give "
                             "--inputs on which it is a number")};
}

}  // namespace hlocheck
