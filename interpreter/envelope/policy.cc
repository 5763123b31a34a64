#include "interpreter/envelope/policy.h"

#include <string>
#include <vector>

#include "hlo/suggestion.h"
#include "interpreter/dot_algorithm.h"
#include "interpreter/envelope/documented_accuracy.h"
#include "interpreter/random.h"

namespace hlocheck {
namespace {

std::vector<Policy> MakePolicies() {
  const Policy ieee{.name = "ieee",
                    .summary = "IEEE 754 arithmetic, functions within one ulp",
                    .function_error = 2,
                    .open_integer_results = true,
                    .reorders_combiners = true,
                    .open_default_rng = true};
  auto like = [](Policy policy, const char* name, const char* summary) {
    policy.name = name;
    policy.summary = summary;
    return policy;
  };
  Policy hlo = like(ieee, "hlo", "what HLO leaves open to a pass");
  hlo.function_error = 16;
  hlo.contracts = hlo.excess_precision = hlo.exceeds_algorithms = true;
  Policy cpu = like(hlo, "xla-cpu", "XLA:CPU as JAX sets it up");
  // XLA's exhaustive tests allow five times the epsilon of f16.
  cpu.f16_function_error = 10;
  cpu.flushes_subnormals = cpu.rewrites = true;
  // XLA expands rng_default to Philox for CPUs and GPUs.
  cpu.open_default_rng = false;
  Policy gpu =
      like(cpu, "xla-gpu", "XLA:GPU: TF32 products, quotients within two ulps");
  gpu.division_error = 4;
  gpu.product_error = gpu.high_product_error = 0x1p-9;
  gpu.f8_sum_error = kFastAccumulationError;
  // cuBLAS, cuDNN and Triton multiply f16 and bf16 on tensor cores.
  gpu.truncates_sums = true;
  Policy tpu = cpu;
  tpu.division_error = 4;
  // One, three or six passes of bf16.
  tpu.product_error = 0x1p-6;
  tpu.high_product_error = 0x1p-13;
  tpu.highest_product_error = 0x1p-20;
  tpu.open_default_rng = true;
  // Both are as StableHLO specifies them.
  Policy iree = like(cpu, "iree", "IREE on a CPU: narrow sums, its own rng");
  iree.sums_in_result_type = true;
  iree.open_default_rng = iree.open_named_rng = true;
  auto on = [](std::initializer_list<Platform> platforms, Policy policy) {
    AddDocumentedAccuracy(platforms, policy);
    return policy;
  };
  using enum Platform;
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
           .summary = "the gpu backend: libdevice, FMA, tensor cores, atomics",
           .function_error = 9,
           .tf32_from_products = 1 << 24,
           .truncates_sums = true,
           .contracts = true,
           .reorders_combiners = true},
          on({kCpu}, cpu),
          on({kGpu}, gpu),
          on({kCpu}, iree),
          on({kTpuV5e, kTpuV5p, kTpuV6e, kTpu7x},
             like(tpu, "xla-tpu",
                  "XLA on any TPU: bf16 products, coarse functions")),
          on({kTpuV5e}, like(tpu, "xla-tpu-v5e", "the same on v2 to v5e")),
          on({kTpuV5p}, like(tpu, "xla-tpu-v5p", "the same on v5p")),
          on({kTpuV6e}, like(tpu, "xla-tpu-v6e", "the same on v6e")),
          on({kTpu7x}, like(tpu, "xla-tpu-7x", "the same on 7x"))};
}

}  // namespace

std::optional<double> FindUlps(const UlpTable& table, std::string_view function,
                               ElementType type) {
  const auto row = table.find(function);
  if (row == table.end()) return std::nullopt;
  const auto ulps = row->second.find(type);
  if (ulps == row->second.end()) return std::nullopt;
  return ulps->second;
}

bool LeavesBitsOpen(const Policy& policy, const Instruction& op) {
  return op.opcode == Opcode::kRngBitGenerator &&
         (IsDefaultRng(op) ? policy.open_default_rng : policy.open_named_rng);
}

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
