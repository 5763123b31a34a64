// Making the arrays of a program smaller.

#ifndef CHECK_REDUCE_RESIZING_H_
#define CHECK_REDUCE_RESIZING_H_

#include <cstdint>
#include <optional>

#include "interpreter/program.h"

namespace hlocheck {

// With every dimension of size `from` cut to `to`, if the shapes still fit.
// Arguments and constants keep their first elements, or else their last.
std::optional<Program> Resize(const Program& program, int64_t from, int64_t to,
                              bool keeps_last);

}  // namespace hlocheck

#endif  // CHECK_REDUCE_RESIZING_H_
