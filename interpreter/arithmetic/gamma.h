// lgamma and digamma, correctly rounded. They have no opcodes: JAX emits a
// custom-call for each.

#ifndef INTERPRETER_ARITHMETIC_GAMMA_H_
#define INTERPRETER_ARITHMETIC_GAMMA_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "hlo/float_format.h"

namespace hlocheck {

enum class GammaFunction : uint8_t { kLgamma, kDigamma };

inline constexpr std::pair<std::string_view, GammaFunction> kGammaTargets[] = {
    {"cpu_digamma_ffi", GammaFunction::kDigamma},
    {"cpu_lgamma_ffi", GammaFunction::kLgamma},
    {"cu_digamma_ffi", GammaFunction::kDigamma},
    {"cu_lgamma_ffi", GammaFunction::kLgamma},
    {"hip_digamma_ffi", GammaFunction::kDigamma},
    {"hip_lgamma_ffi", GammaFunction::kLgamma}};

std::optional<GammaFunction> GammaFunctionOf(std::string_view target);

double EvaluateGamma(GammaFunction function, const FloatFormat& format,
                     double x);
// Within `relative_error` of the true value, which must be 2^-62 or more.
long double EstimateGamma(GammaFunction function, double x,
                          long double relative_error);

}  // namespace hlocheck

#endif  // INTERPRETER_ARITHMETIC_GAMMA_H_
