// Gets the intermediate values of a run from any backend. One that can only
// give results is run again, on modules that have those values as their
// results.

#ifndef CHECK_JUDGES_TRACING_H_
#define CHECK_JUDGES_TRACING_H_

#include <memory>

#include "backends/backend.h"
#include "hlo/trace.h"
#include "interpreter/program.h"

namespace hlocheck {

// Runs the entry with all its values as results, and then each computation that
// it calls, on the values that it had. A part is kept only if it leads to the
// same bits as the whole did; null if the entry does not lead to `result`.
// `options` are those of the run that gave it.
std::unique_ptr<TraceFrame> TraceThroughResults(const Backend& backend,
                                                const Program& program,
                                                const Literal& result,
                                                RunOptions options);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_TRACING_H_
