#include "cli/setup.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "backends/pjrt/cards.h"
#include "backends/pjrt/pjrt_backend.h"
#include "backends/registry.h"
#include "check/cases/loading.h"
#include "check/cases/policy_file.h"
#include "check/judges/inputs.h"
#include "check/stages/run_budget.h"
#include "cli/terminal.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/status_macros.h"
#include "interpreter/support.h"

namespace hlocheck {
namespace {

absl::StatusOr<std::vector<const Backend*>> BackendsOf(
    const Flags& flags, std::string_view default_backend) {
  std::vector<std::string> names = flags.backends;
  if (names.empty() && !flags.backend_command && !flags.plugin)
    names.emplace_back(default_backend);
  std::vector<const Backend*> backends;
  std::string settings;
  if (flags.opt_level) absl::StrAppend(&settings, ":O", *flags.opt_level);
  if (flags.cpu) absl::StrAppend(&settings, ":", *flags.cpu);
  if (!settings.empty() && std::ranges::count(names, "cpu") == 0)
    return absl::InvalidArgumentError(
        "--opt-level and --cpu need --backend cpu");
  std::string card;
  if (flags.target) {
    if (!flags.plugin && std::ranges::count(names, kXlaCuda) == 0)
      return absl::InvalidArgumentError(
          "--target needs --backend xla:cuda or pjrt:PLUGIN");
    ASSIGN_OR_RETURN(card, FindCard(*flags.target));
    if (flags.command == "fuzz")
      Tell("with --target, no code is generated or run\n");
  }
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(backends.emplace_back(),
                     FindBackend(name == "cpu" ? name + settings : name, card));
  }
  if (flags.command != "opt" && std::ranges::count(names, "gpu-sim") > 0)
    Complain("gpu-sim is simulated; nothing runs on a GPU");
  if (flags.plugin) {
    ASSIGN_OR_RETURN(backends.emplace_back(), PjrtBackend(*flags.plugin, card));
  }
  if (flags.backend_command)
    backends.push_back(&BackendOfCommand(*flags.backend_command));
  return backends;
}

}  // namespace

absl::StatusOr<LoadedProgram> LoadProgram(const Flags& flags,
                                          bool needs_a_run) {
  ASSIGN_OR_RETURN(SavedModule saved, OpenModule(flags.module, flags.reading,
                                                 flags.inputs, flags.devices));
  LoadedProgram loaded;
  Program& program = loaded.program;
  program.module = std::move(saved.module);
  program.devices = flags.devices;
  if (!needs_a_run && !flags.inputs && !saved.arguments &&
      IsTooLargeToRun(program, flags.limits)) {
    loaded.has_drawn_inputs = true;
    return loaded;
  }
  // Before the inputs, which may be too large to make.
  RETURN_IF_ERROR(CheckEvaluable(program, flags.limits.max_memory).status());
  const ComputationPtr entry =
      OuterSignature(*program.module.entry, flags.devices);
  if (flags.inputs) {
    ASSIGN_OR_RETURN(program.arguments,
                     LoadArguments(*flags.inputs, *entry, flags.reading));
  } else if (saved.arguments && !flags.seed && flags.devices == 0) {
    program.arguments = *std::move(saved.arguments);
    loaded.recorded_result = std::move(saved.result);
  } else {
    program.arguments = RandomArguments(*entry, flags.seed.value_or(0));
    loaded.has_drawn_inputs = !program.arguments.empty();
  }
  if (flags.infeed) {
    ASSIGN_OR_RETURN(program.infeed, LoadArrays(*flags.infeed, flags.reading));
  }
  return loaded;
}

absl::StatusOr<std::vector<Pipeline>> PipelinesOf(
    const Flags& flags, std::string_view default_backend) {
  ASSIGN_OR_RETURN(const std::vector<const Backend*> backends,
                   BackendsOf(flags, default_backend));
  const PassClaims claims{flags.preserves.value_or(PassClaims().preserves),
                          flags.removes,
                          flags.pass_format.value_or(PassClaims().format)};
  std::vector<Pipeline> pipelines;
  for (const Backend* backend : backends) {
    ASSIGN_OR_RETURN(
        pipelines.emplace_back(),
        flags.pass_command
            ? Pipeline::WithCommand(backend, *flags.pass_command, claims)
            : Pipeline::For(backend, flags.passes));
    if (!flags.policy) continue;
    ASSIGN_OR_RETURN(pipelines.back().policy, LoadPolicy(*flags.policy));
  }
  return pipelines;
}

absl::StatusOr<Pipeline> PipelineOf(const Flags& flags,
                                    std::string_view default_backend) {
  ASSIGN_OR_RETURN(const std::vector<Pipeline> pipelines,
                   PipelinesOf(flags, default_backend));
  if (pipelines.size() == 1) return pipelines[0];
  return absl::InvalidArgumentError(
      absl::StrCat(flags.command, " takes one --backend"));
}

CheckOptions CheckOptionsOf(const Flags& flags, double default_timeout) {
  return {.limits = flags.limits,
          .timeout_seconds = flags.timeout.value_or(default_timeout),
          .checks_buffers = flags.command != "run",
          .generates_code = !flags.no_codegen};
}

}  // namespace hlocheck
