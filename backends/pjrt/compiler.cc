#include "backends/pjrt/compiler.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "backends/pjrt/signature.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/file.h"
#include "hlo/io/printer.h"
#include "hlo/status_macros.h"

namespace hlocheck::pjrt {
namespace {

// While it is armed, it keeps the optimized module and ends the compilation.
struct Stopper : Transform {
  static void Call(Transform* self, TransformCall* call) {
    auto& stopper = static_cast<Stopper&>(*self);
    if (!stopper.is_armed) return;
    stopper.module = ViewOf(call->module);
    call->has_error = true;
    call->code = static_cast<int>(absl::StatusCode::kCancelled);
    call->message = TextOf("stopped by hlocheck");
  }

  bool is_armed = false;
  std::optional<std::string> module{};
};

// A plugin's hooks belong to its process.
Stopper& TheStopper() {
  static auto* const kStopper = new Stopper{{.call = Stopper::Call}};
  return *kStopper;
}

// The arrays that a request describes, with a leading axis if it has `devices`.
Shape TupleOf(const Compiler::Json& arrays, std::optional<int64_t> devices) {
  std::vector<Shape> shapes;
  for (const Compiler::Json& array : arrays) {
    Dims dims = array.at("dims");
    if (devices) dims.insert(dims.begin(), *devices);
    shapes.emplace_back(
        ElementTypeFromName(array.at("type").get<std::string>()).value(), dims);
  }
  return Shape::Tuple(std::move(shapes));
}

// By its attributes and custom-calls. The name of a computation says nothing.
bool IsForShardy(const Module& module) {
  const std::string text = PrintModule(module);
  return absl::StrContains(text, "#sdy") ||
         absl::StrContains(text, "\"xla.sdy.");
}

Literal PartOf(const Literal& stacked, int64_t device) {
  Literal part(stacked.type(),
               Dims(stacked.dims().begin() + 1, stacked.dims().end()));
  std::copy_n(stacked.data() + device * part.byte_size(), part.byte_size(),
              part.mutable_data());
  return part;
}

Literal Stacked(const Devices::Arrays& arrays, size_t index) {
  const Literal& first = arrays[0][index];
  Literal stacked(first.type(), Joined({std::ssize(arrays)}, first.dims()));
  std::byte* next = stacked.mutable_data();
  for (const std::vector<Literal>& own : arrays)
    next = std::copy_n(own[index].data(), first.byte_size(), next);
  return stacked;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Compiler>> Compiler::Open(
    const PluginFile& file, const std::string& card) {
  ASSIGN_OR_RETURN(const Plugin plugin, Plugin::Load(file.library));
  std::unique_ptr<Compiler> compiler(new Compiler(file, card, plugin));
  std::string platform = "a described card";
  if (card.empty()) {
    ASSIGN_OR_RETURN(compiler->devices_,
                     Devices::Open(plugin, file.create_options));
    ASSIGN_OR_RETURN(platform, compiler->devices_->Platform());
  } else if (const absl::Status status = compiler->TopologyOf(1).status();
             !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the plugin does not take the --target: ", status.message()));
  }
  compiler->version_ =
      absl::StrCat(std::filesystem::path(file.library).filename().string(),
                   " with PJRT ", plugin.version(), " on ", platform);
  return compiler;
}

absl::StatusOr<const Topology*> Compiler::TopologyOf(int64_t cards) {
  if (topologies_.contains(cards)) return topologies_[cards];
  // One host has them all.
  const Json options = {{"target_config", card_},
                        {"topology", absl::StrCat("1x1x", cards)}};
  const std::vector<NamedValue> named = NamedValuesOf(options);
  ASSIGN_OR_RETURN(
      const auto created,
      plugin_.Call(TopologyDescriptionCreate{
          .name = TextOf(""), .options = {named.data(), named.size()}}));
  return topologies_[cards] = created.topology;
}

absl::StatusOr<BuildOptions> Compiler::OptionsFor(const Json& request,
                                                  const Module& module) const {
  BuildOptions options{.replicas = request.at("replicas"),
                       .partitions = request.at("partitions"),
                       .skips_passes = !request.value("optimize", true)};
  const int64_t count = options.replicas * options.partitions;
  options.uses_shardy = options.partitions > 1 && IsForShardy(module);
  if (devices_) {
    ASSIGN_OR_RETURN(options.device_ids, devices_->Ids(count));
  } else {
    options.device_ids.resize(count);
    std::iota(options.device_ids.begin(), options.device_ids.end(), 0);
    // It would time kernels on the card.
    options.overrides["xla_gpu_autotune_level"] = 0;
  }
  // As JAX does it, and so as the policies assume.
  if (file_.takes_xla_flags) {
    options.overrides.update({{"xla_cpu_enable_fast_min_max", false},
                              {"xla_gpu_enable_fast_min_max", false}});
  }
  if (file_.takes_xla_flags && request.at("dump").is_string() &&
      !request.value("last", Json()).is_string()) {
    options.overrides.update(
        {{"xla_dump_to", request["dump"]},
         {"xla_dump_hlo_pass_re", request.at("dump_unchanged") ? ".+" : ".*"},
         // Text would show a subnormal constant as zero.
         {"xla_dump_hlo_as_proto", true},
         // A filter in XLA_FLAGS would hide the pass at fault.
         {"xla_dump_hlo_module_re", ""},
         {"xla_dump_hlo_pipeline_re", ""},
         {"xla_dump_max_hlo_modules", -1}});
  }
  options.overrides.update(file_.compile_options);
  return options;
}

absl::StatusOr<std::string> Compiler::Encode(const Module& module) {
  if (!file_.takes_stablehlo) return SerializeModuleProto(module);
  ASSIGN_OR_RETURN(const std::vector<int64_t> version,
                   plugin_.Attribute("stablehlo_current_version"));
  return converter_.Export(module, absl::StrJoin(version, "."));
}

absl::StatusOr<Devices::Compiled> Compiler::Compile(
    const Module& module, const BuildOptions& options) {
  ASSIGN_OR_RETURN(const std::string code, Encode(module));
  const Program program{
      .code = TextOf(code),
      .format = TextOf(file_.takes_stablehlo ? "mlir" : "hlo")};
  const std::string serialized = Serialize(options);
  if (devices_) return devices_->Compile(program, serialized);
  ASSIGN_OR_RETURN(const Topology* topology,
                   TopologyOf(std::ssize(options.device_ids)));
  ASSIGN_OR_RETURN(const auto done,
                   plugin_.Call(pjrt::Compile{.topology = topology,
                                              .program = &program,
                                              .options = TextOf(serialized)}));
  RETURN_IF_ERROR(
      plugin_.Call(ExecutableDestroy{.executable = done.executable}).status());
  return nullptr;
}

absl::StatusOr<Compiler::Json> Compiler::Optimize(const Json& request) {
  Stopper& stopper = TheStopper();
  if (!has_hook_) RETURN_IF_ERROR(plugin_.AfterPasses(&stopper));
  has_hook_ = true;
  ASSIGN_OR_RETURN(const Module module, LoadModule(request.at("module")));
  ASSIGN_OR_RETURN(const BuildOptions options, OptionsFor(request, module));
  stopper.is_armed = true;
  const absl::Status status = Compile(module, options).status();
  stopper.is_armed = false;
  const std::optional<std::string> last =
      std::exchange(stopper.module, std::nullopt);
  if (!last) {
    RETURN_IF_ERROR(status);
    return absl::UnimplementedError(
        "the plugin never called the hook that comes after its passes");
  }
  if (request.at("last").is_string())
    RETURN_IF_ERROR(WriteFile(request["last"], *last));
  return Json::object();
}

absl::StatusOr<Compiler::Json> Compiler::Run(const Json& request) {
  if (!devices_) return absl::UnimplementedError("there is no device");
  ASSIGN_OR_RETURN(Module module, LoadModule(request.at("module")));
  if (Shape::Tuple(module.entry->ParameterShapes()).is_dynamic())
    return absl::UnimplementedError("an argument of dynamic shape");
  ASSIGN_OR_RETURN(const BuildOptions options, OptionsFor(request, module));
  const int64_t count = std::ssize(options.device_ids);
  const bool has_axis = request.at("device_axis");
  const bool is_sharded = !has_axis && options.partitions > 1;
  // It would cut the arguments and results, which we hand over whole.
  if (is_sharded && options.uses_shardy) {
    return absl::UnimplementedError(
        "a run of a module that Shardy partitions; --no-codegen judges its "
        "passes");
  }
  module = WithPlainSignature(module, is_sharded);
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const Devices::Compiled compiled, Compile(module, options));
  const double compile_ms = absl::ToDoubleMilliseconds(absl::Now() - start);

  ASSIGN_OR_RETURN(
      const Literal inputs,
      LoadResult(request.at("inputs"),
                 TupleOf(request.at("parameters"),
                         has_axis ? std::optional(count) : std::nullopt)));
  Devices::Arrays arguments(count);
  for (int64_t device = 0; device < count; ++device) {
    for (const Literal& array : inputs.elements())
      arguments[device].push_back(has_axis ? PartOf(array, device) : array);
  }
  const Shape results = TupleOf(request.at("results"), std::nullopt);
  Devices::Arrays outputs;
  double best_ms = INFINITY;
  for (int i = 0; i < request.at("repeat"); ++i) {
    double run_ms = 0;
    ASSIGN_OR_RETURN(outputs, devices_->Run(compiled, arguments,
                                            results.elements(), run_ms));
    best_ms = std::min(best_ms, run_ms);
  }
  std::vector<Literal> arrays = outputs.at(0);
  for (size_t i = 0; has_axis && i < arrays.size(); ++i)
    arrays[i] = Stacked(outputs, i);
  RETURN_IF_ERROR(SaveNpz(request.at("output"), arrays));
  return Json{{"compile_ms", compile_ms}, {"run_ms", best_ms}};
}

}  // namespace hlocheck::pjrt
