// Whether the elements of a module's result may be made in different ways.
//
// Chosen elements may miss one of those ways, and a skeleton knows nothing of
// arithmetic. So together they cannot clear such a module.

#ifndef CHECK_JUDGES_LARGE_FORMULAS_H_
#define CHECK_JUDGES_LARGE_FORMULAS_H_

#include "hlo/module.h"

namespace hlocheck {

// For a module as ExcerptOf takes it.
bool HasSeveralFormulas(const Module& module);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_FORMULAS_H_
