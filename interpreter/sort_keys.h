// A comparator that only compares one key from each side needs no comparisons:
// the keys are computed once, and sorted by their digits.

#ifndef INTERPRETER_SORT_KEYS_H_
#define INTERPRETER_SORT_KEYS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hlo/literal.h"
#include "interpreter/scalar_function.h"

namespace hlocheck {

// For each element, a number that is lower exactly if the element is less.
// Nothing if the comparator is of another form, or meets a NaN without a total
// order.
std::optional<std::vector<uint64_t>> FindSortKeys(
    std::span<const Literal> operands, ScalarFunction& less);

// Rearranges `positions`, which are those of some keys, into stable, ascending
// order of the keys.
void SortByKeys(std::span<const uint64_t> keys, std::span<int64_t> positions);

}  // namespace hlocheck

#endif  // INTERPRETER_SORT_KEYS_H_
