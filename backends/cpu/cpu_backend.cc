#include "backends/cpu/cpu_backend.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backends/cpu/compiled_plan.h"
#include "backends/cpu/executable.h"
#include "backends/plan/device_group.h"
#include "backends/plan/running.h"
#include "backends/plan/static_shapes.h"
#include "backends/support/annotations.h"
#include "hlo/status_macros.h"
#include "llvm/Config/llvm-config.h"

namespace hlocheck {
namespace {

// Moving bf16 needs no arithmetic. A dot widens its operands itself.
Bf16Support CpuBf16Support() {
  Bf16Support support = {
      {Opcode::kSelect, {.operands = true, .results = true}},
      {Opcode::kDot, {.operands = true, .mixed_with_f32 = true}}};
  for (const OpInfo& op : AllOps()) {
    if (op.family == OpFamily::kMovement) {
      support[op.opcode] = {.operands = true, .results = true};
    }
  }
  return support;
}

absl::StatusOr<Plan> PlanFor(const Module& module, PlanOptions options) {
  options.extras = {
      .keeps_types = true, .has_more_products = true, .orders_keys = true};
  RETURN_IF_ERROR(CheckAnnotationsAreHonoured(module));
  ASSIGN_OR_RETURN(const Module padded, WithStaticShapes(module));
  return MakePlan(padded, options);
}

constexpr int kDefaultOptLevel = 2;
constexpr int64_t kGuardBytes = 256;
// In the order of InstructionSet.
constexpr std::string_view kInstructionSetNames[] = {"x86-64", "avx2",
                                                     "avx512"};

struct Settings {
  std::string Name() const {
    std::string name = "cpu";
    if (opt_level != kDefaultOptLevel) absl::StrAppend(&name, ":O", opt_level);
    if (instructions) {
      absl::StrAppend(&name, ":",
                      kInstructionSetNames[static_cast<int>(*instructions)]);
    }
    return name;
  }

  int opt_level = kDefaultOptLevel;
  std::optional<InstructionSet> instructions{};  // Else the host's best.
};

const Backend& CpuWith(const Settings& settings);

class Cpu : public IsolatedBackend {
 public:
  explicit Cpu(const Settings& settings)
      : IsolatedBackend(
            {.name = settings.Name(),
             .summary = "LLVM-compiled vector code, with a library of kernels",
             .policy = "cpu",
             .pipeline = {"call-inliner", "while-simplifier", "while-unroller",
                          "tuple-simplifier", "algebraic-simplifier",
                          "bf16-normalization", "convert-folding", "cse",
                          "transpose-folding", "fusion", "dce"},
             .target = {CpuBf16Support()}}),
        settings_(settings),
        instructions_(settings.instructions.value_or(BestInstructionSet())) {}

  absl::StatusOr<std::string> Prepare() const override {
    if (instructions_ > BestInstructionSet()) {
      return absl::UnimplementedError(
          absl::StrCat("this machine cannot run the code of ", name()));
    }
    RETURN_IF_ERROR(PrepareJit(instructions_));
    return "LLVM " LLVM_VERSION_STRING;
  }

  const Backend* Unoptimized() const override {
    return &CpuWith({0, settings_.instructions});
  }

  absl::StatusOr<std::unique_ptr<Executable>> Compile(
      const Module& module, const RunOptions& options) const override {
    return NamingTheBackend("cpu", Load(module, options));
  }

  absl::StatusOr<std::string> Emit(const Module& module,
                                   std::string_view format) const override {
    if (format != "llvm" && format != "asm") {
      return absl::InvalidArgumentError(
          absl::StrCat("the cpu backend emits llvm or asm, not ", format));
    }
    PlanOptions planning = StatedDevices(module);
    planning.blockwise_threads = 1;
    ASSIGN_OR_RETURN(Plan plan,
                     NamingTheBackend("cpu", PlanFor(module, planning)));
    return NamingTheBackend(
        "cpu",
        CompiledPlan(std::move(plan), settings_.opt_level, {instructions_})
            .Print(format == "asm"));
  }

 private:
  absl::StatusOr<std::unique_ptr<Executable>> Load(
      const Module& module, const RunOptions& options) const {
    ASSIGN_OR_RETURN(PlanOptions planning, DevicesOfRun(module, options));
    if (options.compile.checks_buffers) planning.guard_bytes = kGuardBytes;
    planning.blockwise_threads = std::max<int>(
        options.threads / (planning.replicas * planning.partitions), 1);
    ASSIGN_OR_RETURN(Plan plan, PlanFor(module, planning));
    double bytes = plan.arena_bytes;
    for (BufferId id : plan.results) bytes += plan.buffers[id].bytes;
    RETURN_IF_ERROR(CheckMemory("cpu", bytes * plan.devices, options.compile));
    auto code = std::make_unique<CompiledPlan>(
        std::move(plan), settings_.opt_level,
        JitOptions{instructions_, options.in_process, options.compile.passes});
    RETURN_IF_ERROR(code->Load(/*is_for_trace=*/false));
    return AtDynamicSizes(module, MakeCpuExecutable(std::move(code), options));
  }

  Settings settings_;
  InstructionSet instructions_;
};

const Backend& CpuWith(const Settings& settings) {
  static auto& backends = *new std::map<std::string, Cpu>();
  return backends.try_emplace(settings.Name(), settings).first->second;
}

}  // namespace

const Backend& CpuBackend() { return CpuWith({}); }

absl::StatusOr<const Backend*> FindCpuBackend(std::string_view name) {
  constexpr std::string_view kLevels[] = {"O0", "O1", "O2", "O3"};
  const std::vector<std::string_view> words = absl::StrSplit(name, ':');
  Settings settings;
  for (std::string_view word : std::span(words).subspan(1)) {
    const auto* level = std::ranges::find(kLevels, word);
    const auto* set = std::ranges::find(kInstructionSetNames, word);
    if (level != std::end(kLevels)) {
      settings.opt_level = level - kLevels;
    } else if (set != std::end(kInstructionSetNames)) {
      settings.instructions =
          static_cast<InstructionSet>(set - kInstructionSetNames);
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("unknown setting \"", word,
                       "\" of the cpu backend; there are O0 to O3, x86-64, "
                       "avx2 and avx512"));
    }
  }
  return &CpuWith(settings);
}

}  // namespace hlocheck
