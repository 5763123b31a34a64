#include "interpreter/envelope/policy.h"

#include <string>
#include <vector>

#include "hlo/suggestion.h"

namespace hlocheck {
namespace {

std::vector<Policy> MakePolicies() {
  const Policy ieee{.name = "ieee",
                    .summary = "IEEE 754 arithmetic, functions within one ulp",
                    .function_error = 2,
                    .open_integer_results = true,
                    .reorders_combiners = true};
  auto like = [](Policy policy, const char* name, const char* summary) {
    policy.name = name;
    policy.summary = summary;
    return policy;
  };
  Policy hlo = like(ieee, "hlo", "what HLO leaves open to a pass");
  hlo.function_error = 16;
  hlo.contracts = hlo.excess_precision = true;
  Policy cpu = like(hlo, "xla-cpu", "XLA:CPU as JAX sets it up");
  // XLA's exhaustive tests allow five times the epsilon of f16.
  cpu.f16_function_error = 10;
  cpu.flushes_subnormals = cpu.rewrites = true;
  Policy gpu =
      like(cpu, "xla-gpu", "XLA:GPU: TF32 products, quotients within two ulps");
  gpu.division_error = 4;
  gpu.product_error = 0x1p-9;
  Policy tpu = like(gpu, "xla-tpu", "XLA:TPU: bf16 products");
  tpu.product_error = 0x1p-6;
  return {{.name = "exact",
           .summary = "the reference's result, bit for bit",
           .exact = true},
          ieee,
          hlo,
          // The C library documents at most 4 ulps for the functions that it
          // calls, and its own are closer (docs/backends.md).
          {.name = "cpu", .summary = "the cpu backend", .function_error = 8},
          // libdevice's functions are within 4 ulps of the rounded result.
          {.name = "gpu",
           .summary = "the gpu backend: libdevice, FMA, atomics in any order",
           .function_error = 9,
           .contracts = true,
           .reorders_combiners = true},
          cpu,
          gpu,
          tpu};
}

}  // namespace

std::span<const Policy> AllPolicies() {
  static const auto* const kPolicies = new auto(MakePolicies());
  return *kPolicies;
}

const Policy& ExactPolicy() { return **FindPolicy("exact"); }
const Policy& HloPolicy() { return **FindPolicy("hlo"); }

absl::StatusOr<const Policy*> FindPolicy(std::string_view name) {
  std::vector<std::string> names;
  for (const Policy& policy : AllPolicies()) {
    if (policy.name == name) return &policy;
    names.emplace_back(policy.name);
  }
  return UnknownName("policy", name, names);
}

}  // namespace hlocheck
