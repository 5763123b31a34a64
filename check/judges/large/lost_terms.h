// Inputs on which a term shows that only one side of an obligation reads.
//
// A long maximum or disjunction comes out the same without almost any one of
// its terms, so no sample that is drawn would miss it.

#ifndef CHECK_JUDGES_LARGE_LOST_TERMS_H_
#define CHECK_JUDGES_LARGE_LOST_TERMS_H_

#include <vector>

#include "check/judges/obligation.h"

namespace hlocheck {

// None if both sides read the same at the elements that it looks at, or if it
// cannot tell what they read.
std::vector<std::vector<Literal>> InputsForLostTerms(
    const Obligation& obligation);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_LOST_TERMS_H_
