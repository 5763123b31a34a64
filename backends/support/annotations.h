// What our backends decline on account of an instruction's annotations: a form
// whose value we do not know, or more accuracy than their functions have.

#ifndef BACKENDS_SUPPORT_ANNOTATIONS_H_
#define BACKENDS_SUPPORT_ANNOTATIONS_H_

#include "absl/status/status.h"
#include "hlo/module.h"

namespace hlocheck {

// Unimplemented names the first that is not honoured.
absl::Status CheckAnnotationsAreHonoured(const Module& module);

}  // namespace hlocheck

#endif  // BACKENDS_SUPPORT_ANNOTATIONS_H_
