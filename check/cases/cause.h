// Telling whether two failures are one bug.
//
// A signature is the verdict, the stage, the backend and, if it is known, the
// place: the op at fault, or the line that a crash names. A cause is the
// signature of a reduced case; if that names no place, a colon and the ops that
// are left follow: "crash import xla: pad,reduce".

#ifndef CHECK_CASES_CAUSE_H_
#define CHECK_CASES_CAUSE_H_

#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "check/reduce/reducer.h"

namespace hlocheck {

bool NamesAPlace(const Failure& failure);
std::string SignatureOf(const Failure& failure);
std::string CauseOf(const Failure& failure, const Module& reduced);

// Those that compute something.
std::set<std::string> OpsIn(const Module& module);
// They stand in for the ops of a case that has none.
std::set<std::string> TypesIn(const Module& module);

std::string_view SignatureIn(std::string_view cause);
std::set<std::string> OpsIn(std::string_view cause);

// Whether a failure of a program with these ops may have that cause.
bool Explains(std::string_view cause, std::string_view signature,
              const std::set<std::string>& ops);

// From a file with one on each line, or from the cases in a folder.
absl::StatusOr<std::set<std::string>> LoadCauses(const std::string& path);

// Whether a pass is wrong only on infinities, NaNs and extreme values, as one
// is that treats floats as real numbers.
bool IsUnsafeRewrite(const Finding& finding, const CheckOptions& options);

}  // namespace hlocheck

#endif  // CHECK_CASES_CAUSE_H_
