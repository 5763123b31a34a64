#include "backends/xla/external_backend.h"

#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "backends/exposed_module.h"
#include "backends/xla/callback_relay.h"
#include "backends/xla/trial_run.h"
#include "backends/xla/worker.h"
#include "backends/xla/xla_errors.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/file.h"
#include "hlo/io/printer.h"
#include "hlo/io/setup_error.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"
#include "process/ending.h"
#include "process/shortage.h"
#include "process/temporary_folder.h"

namespace hlocheck {
namespace {

using Json = nlohmann::json;

constexpr int kProtocol = 1;

// Not an object, if the line is none.
Json ParseLine(const std::string& line) {
  return Json::parse(line, nullptr, /*allow_exceptions=*/false);
}

std::string TextIn(const Json& message, const char* key) {
  return message.contains(key) && message[key].is_string()
             ? message[key].get<std::string>()
             : "";
}

double NumberIn(const Json& message, const char* key) {
  return message.contains(key) && message[key].is_number()
             ? message[key].get<double>()
             : 0;
}

Json Describe(const std::vector<Shape>& arrays) {
  Json list = Json::array();
  for (const Shape& array : arrays)
    list.push_back({{"type", NameOf(array.type())}, {"dims", array.dims()}});
  return list;
}

bool HasToken(const Shape& shape) {
  return shape.is_token() || std::ranges::any_of(shape.elements(), HasToken);
}

class External : public Backend {
 public:
  External(Description description, WorkerTraits traits)
      : Backend(std::move(description)),
        traits_(std::move(traits)),
        worker_(traits_.command) {}

  absl::StatusOr<std::string> Prepare() const override {
    const absl::StatusOr<std::string> line = worker_.Greeting();
    const Json greeting = ParseLine(line.value_or(""));
    if (NumberIn(greeting, "protocol") == kProtocol)
      return TextIn(greeting, "version");
    worker_.Stop();
    std::string cause = line.ok() ? TextIn(greeting, "error")
                                  : std::string(line.status().message());
    if (cause.empty())
      cause =
          absl::StrCat("its first line does not announce protocol ", kProtocol);
    // XLA's log names the file that reads XLA_FLAGS.
    const bool is_setup =
        ShortageIn(cause) || absl::StrContains(cause, "parse_flags_from_env");
    if (!line.ok() && !traits_.advice.empty() && !is_setup)
      absl::StrAppend(&cause, "\n", traits_.advice);
    cause = absl::StrCat("the ", name(), " backend cannot start: ", cause);
    // Unless it says itself that it cannot, a command was given wrongly.
    if (TextIn(greeting, "status") == "invalid" || is_setup ||
        (name() == "command" && !greeting.contains("error")))
      return SetupError(cause);
    return absl::UnavailableError(cause);
  }

  std::vector<std::string> Lacks() const override {
    const Json greeting = ParseLine(worker_.Greeting().value_or(""));
    std::vector<std::string> lacks = traits_.lacking_forms;
    for (const Json& name :
         greeting.contains("lacks") ? greeting["lacks"] : Json()) {
      if (name.is_string()) lacks.push_back(name);
    }
    return lacks;
  }

  absl::StatusOr<RunOutcome> Run(const Module& module,
                                 std::span<const Literal> arguments,
                                 const RunOptions& options) const override {
    absl::StatusOr<RunOutcome> outcome = RunOnce(module, arguments, options);
    if (absl::IsAborted(outcome.status()))
      RETURN_IF_ERROR(TryTrivialModule(options));
    return outcome;
  }

  bool RunsAsItIs(const Module& module) const override {
    return traits_.skips_its_passes && IsOptimized(module);
  }

  absl::StatusOr<std::string> Emit(const Module& /*module*/,
                                   std::string_view format) const override {
    return absl::UnimplementedError(
        absl::StrCat("the ", name(), " backend cannot emit ", format));
  }

 private:
  absl::StatusOr<RunOutcome> RunOnce(const Module& module,
                                     std::span<const Literal> arguments,
                                     const RunOptions& options) const {
    const Computation& entry = *module.entry;
    if (options.repeats == 0) return RunPasses(module, options);
    if (!description().card.empty()) {
      return absl::UnimplementedError(
          "no code can run on a --target, which is only a description");
    }
    if (!traits_.is_xla &&
        HasToken(Shape::Tuple(
            {Shape::Tuple(entry.ParameterShapes()), entry.root().shape}))) {
      return absl::UnimplementedError(
          absl::StrCat("the ", name(), " backend cannot take or give a token"));
    }
    if (entry.root().shape.is_dynamic()) {
      return absl::UnimplementedError(
          absl::StrCat("the ", name(), " backend cannot give a dynamic shape"));
    }
    if (options.repeats > 0 &&
        Shape::Tuple(entry.ParameterShapes()).is_dynamic()) {
      return absl::UnimplementedError(
          absl::StrCat("the ", name(), " backend cannot take a dynamic shape"));
    }
    const bool optimize = !RunsAsItIs(module);
    ASSIGN_OR_RETURN(
        RunOutcome outcome,
        RunFlat(
            optimize ? module : Expose(module, entry, Showing::kResult).module,
            arguments, options, optimize));
    std::span<const Literal> leaves = outcome.result.elements();
    outcome.result = Literal::FromLeaves(entry.root().shape, leaves);
    return outcome;
  }

  absl::Status TryTrivialModule(const RunOptions& like) const {
    ASSIGN_OR_RETURN(const auto folder, TemporaryFolder::Make());
    const Literal argument(TrivialModule().entry->root().shape);
    const absl::Status status =
        RunOnce(TrivialModule(), {&argument, 1},
                {.timeout_seconds = like.timeout_seconds,
                 .repeats = std::min(like.repeats, 1),
                 .dump_folder = like.dump_folder.empty() ? "" : folder->path()})
            .status();
    if (!absl::IsAborted(status) && !IsSetupError(status))
      return absl::OkStatus();
    return FailsOnAnything(absl::StrCat("the ", name(), " backend"), status);
  }

  absl::StatusOr<Json> Ask(const Json& request, double timeout_seconds,
                           CallbackRelay* relay = nullptr) const {
    RETURN_IF_ERROR(Prepare().status());
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(Json reply, Send(request, timeout_seconds));
    while (relay != nullptr && reply.contains("callback")) {
      absl::StatusOr<std::vector<Shape>> results =
          relay->Answer(static_cast<int64_t>(NumberIn(reply, "callback")),
                        TextIn(reply, "arrays"));
      if (timeout_seconds > 0 &&
          absl::Now() - start > absl::Seconds(timeout_seconds)) {
        results = absl::ResourceExhaustedError(
            "it was still making host callbacks at the --timeout");
      }
      // It is in the middle of a run that cannot go on.
      if (!results.ok()) worker_.Stop();
      RETURN_IF_ERROR(results.status());
      ASSIGN_OR_RETURN(
          reply, Send({{"results", Describe(*results)}}, timeout_seconds));
    }
    std::string status = TextIn(reply, "status");
    if (status == "ok") return reply;
    if (traits_.is_xla)
      status = StatusOfXlaError(status, TextIn(reply, "message"));
    if (status == "unsupported") {
      return absl::UnimplementedError(
          absl::StrCat(name(), " declined: ", TextIn(reply, "message")));
    }
    if (status == "refused") {
      return absl::ResourceExhaustedError(absl::StrCat(
          name(), " could not take the module: ", TextIn(reply, "message")));
    }
    if (status == "error")
      return Blamed(TextIn(reply, "message"), TextIn(reply, "message"));
    worker_.Stop();
    return SetupError(absl::StrCat("the ", name(),
                                   " backend gave a reply with no status; a "
                                   "log belongs on standard error"));
  }

  absl::StatusOr<Json> Send(const Json& message, double timeout_seconds) const {
    ASSIGN_OR_RETURN(const std::string line,
                     worker_.Ask(message.dump(-1, ' ', false,
                                              Json::error_handler_t::replace),
                                 timeout_seconds));
    return ParseLine(line);
  }

  absl::StatusOr<RunOutcome> RunPasses(const Module& module,
                                       const RunOptions& options) const {
    if (!traits_.is_xla) {
      return absl::UnimplementedError(
          absl::StrCat(name() == "command" ? "a --backend-command" : name(),
                       " cannot stop before it generates code"));
    }
    if (IsOptimized(module)) {
      return absl::UnimplementedError(
          "the module is optimized already, so XLA runs no passes on it");
    }
    ASSIGN_OR_RETURN(const auto folder, TemporaryFolder::Make());
    RETURN_IF_ERROR(WriteFile(folder->Path("module.hlo"), PrintModule(module)));
    const absl::StatusOr<Json> reply =
        Ask({{"op", "optimize"},
             {"module", folder->Path("module.hlo")},
             {"dump", options.dump_folder},
             {"dump_unchanged", options.dumps_unchanged_stages},
             {"last", options.dumps_last_stage_only
                          ? Json(LastStageIn(options.dump_folder))
                          : Json()},
             {"replicas", options.replicas},
             {"partitions", options.partitions}},
            options.timeout_seconds);
    RETURN_IF_ERROR(folder->CheckRoom());
    RETURN_IF_ERROR(reply.status());
    return RunOutcome{.result = {}, .trace = nullptr};
  }

  // The result is a flat tuple.
  absl::StatusOr<RunOutcome> RunFlat(const Module& module,
                                     std::span<const Literal> arguments,
                                     const RunOptions& options,
                                     bool optimize) const {
    ASSIGN_OR_RETURN(const auto folder, TemporaryFolder::Make());
    RETURN_IF_ERROR(WriteFile(folder->Path("module.hlo"), PrintModule(module)));
    RETURN_IF_ERROR(SaveNpz(folder->Path("inputs.npz"), arguments));
    std::vector<Shape> results = module.entry->root().shape.Leaves();
    const bool dumps = optimize && !options.dump_folder.empty();
    CallbackRelay relay(module);
    const absl::StatusOr<Json> reply =
        Ask({{"op", "run"},
             {"module", folder->Path("module.hlo")},
             {"inputs", folder->Path("inputs.npz")},
             {"output", folder->Path("output.npz")},
             {"parameters",
              Describe(Shape::Tuple(module.entry->ParameterShapes()).Leaves())},
             {"results", Describe(results)},
             {"optimize", optimize},
             {"dump", dumps ? Json(options.dump_folder) : Json()},
             {"dump_unchanged", options.dumps_unchanged_stages},
             {"replicas", options.replicas},
             {"partitions", options.partitions},
             {"device_axis", options.has_device_axis},
             {"repeat", options.repeats}},
            options.timeout_seconds, &relay);
    RETURN_IF_ERROR(folder->CheckRoom());
    RETURN_IF_ERROR(reply.status());
    for (Shape& array : results) {
      Dims dims = array.dims();
      dims.insert(dims.begin(), options.replicas * options.partitions);
      if (options.has_device_axis) array = Shape(array.type(), dims);
    }
    absl::StatusOr<Literal> result =
        LoadResult(folder->Path("output.npz"), Shape::Tuple(results),
                   {.max_memory = options.compile.max_memory});
    if (IsSetupError(result.status())) return result.status();
    if (!result.ok()) return absl::AbortedError(result.status().message());
    return RunOutcome{.result = *std::move(result),
                      .trace = nullptr,
                      .compile_ms = NumberIn(*reply, "compile_ms"),
                      .run_ms = NumberIn(*reply, "run_ms")};
  }

  WorkerTraits traits_;
  mutable Worker worker_;
};

}  // namespace

const Backend& ExternalBackend(Backend::Description description,
                               const WorkerTraits& traits) {
  static auto* const kBackends =
      new std::map<std::pair<std::string, std::vector<std::string>>,
                   External>();
  description.is_external = true;
  auto key = std::pair(description.name, traits.command);
  return kBackends->try_emplace(std::move(key), std::move(description), traits)
      .first->second;
}

const Backend& CommandBackend(const std::string& command) {
  return ExternalBackend({.name = "command", .policy = "xla-cpu"},
                         {.command = {"/bin/sh", "-c", command}});
}

}  // namespace hlocheck
