// Real modules as raw material for generated programs.

#ifndef FUZZ_GENERATE_CORPUS_H_
#define FUZZ_GENERATE_CORPUS_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "fuzz/generate/generator.h"

namespace hlocheck {

// Adds the modules in and below `folder`, in the order of their names. Tells
// `on_skipped` of each file that looks like a module and does not open.
absl::Status LoadCorpus(const std::string& folder, Focus& focus,
                        const std::function<void(absl::Status)>& on_skipped);

}  // namespace hlocheck

#endif  // FUZZ_GENERATE_CORPUS_H_
