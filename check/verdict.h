// The answers to the one question that hlocheck asks: is every result that the
// new thing may give one that the old module may give?
//
// For a backend the new thing is the result of one run, and judges/result.h
// asks. For a pass it is a module, and judges/obligation.h states the question.
// What a module may give is up to interpreter/envelope/envelope.h, whose
// thresholds are all in thresholds.h beside it. docs/verdicts.md has the rules
// for each answer.

#ifndef CHECK_VERDICT_H_
#define CHECK_VERDICT_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace hlocheck {

// From best to worst: the verdict of a whole is the maximum over its parts.
enum class Verdict : uint8_t {
  kExact,         // Yes, with the same bits.
  kRounding,      // Yes, within what the policy allows.
  kRewrite,       // Only in real arithmetic.
  kInconclusive,  // Too much could not be checked.
  kUnsupported,   // Something could not be run.
  kSuspect,       // Probably not, but that was not shown.
  kMiscompile,    // No, and an input shows it.
  kCrash,         // What is under test died, hung or left no valid module.
};

std::string_view NameOf(Verdict verdict);
std::optional<Verdict> VerdictFromName(std::string_view name);

inline bool IsFailure(Verdict verdict) {
  return verdict >= Verdict::kMiscompile;
}

}  // namespace hlocheck

#endif  // CHECK_VERDICT_H_
