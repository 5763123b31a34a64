#include "backends/xla/stablehlo_import.h"

#include "absl/strings/str_cat.h"
#include "backends/xla/scripts.h"
#include "backends/xla/worker.h"
#include "hlo/io/file.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"
#include "process/temporary_folder.h"

namespace hlocheck {
namespace {

using Json = nlohmann::json;

absl::Status LacksJax(std::string_view place, std::string_view cause) {
  return absl::UnavailableError(absl::StrCat(
      place, ": StableHLO opens through JAX, which cannot start: ", cause,
      "\npip install 'jax>=0.10.2', or set HLOCHECK_PYTHON"));
}

// python/embedded/stablehlo_import.py says what a reply holds.
absl::StatusOr<Json> ReplyIn(const absl::StatusOr<std::string>& line,
                             std::string_view place) {
  if (!line.ok()) {
    return absl::UnimplementedError(absl::StrCat(
        place, ": jaxlib cannot import it: ", line.status().message()));
  }
  Json reply = Json::parse(*line, nullptr, /*allow_exceptions=*/false);
  if (!reply.is_object()) return LacksJax(place, *line);
  const std::string status = reply.value("status", "");
  const std::string message = reply.value("message", "");
  if (status == "ok") return reply;
  return absl::Status(
      status == "invalid" ? absl::StatusCode::kInvalidArgument
                          : absl::StatusCode::kUnimplemented,
      absl::StrCat(place, message.starts_with(':') ? "" : ": ", message));
}

// Null if no size is symbolic.
absl::StatusOr<Json> SizesFor(const Json& arrays, std::string_view place,
                              const SizeSource& source) {
  std::vector<std::string> names;
  bool is_symbolic = false;
  for (const Json& array : arrays) {
    is_symbolic |= array.value("symbolic", false);
    if (is_symbolic && !source) {
      return absl::InvalidArgumentError(absl::StrCat(
          place, ": parameter ", names.size(), ", ", array.value("type", ""),
          ", has symbolic sizes; give --inputs, whose arrays decide them"));
    }
    names.push_back(array.value("name", ""));
  }
  if (!is_symbolic) return Json();
  ASSIGN_OR_RETURN(const std::vector<Dims> sizes, source(names));
  return Json(sizes);
}

}  // namespace

absl::StatusOr<std::string> ImportStableHlo(std::string_view code,
                                            std::string_view place,
                                            const SizeSource& sizes) {
  ASSIGN_OR_RETURN(const auto folder, TemporaryFolder::Make());
  const std::string input = folder->Path("module.mlir");
  const std::string output = folder->Path("module.pb");
  RETURN_IF_ERROR(WriteFile(input, code));
  Worker worker(PythonCommand(kStableHloImport, {input, output}));
  if (const absl::Status started = worker.Greeting().status(); !started.ok())
    return LacksJax(place, started.message());
  ASSIGN_OR_RETURN(Json opened, ReplyIn(worker.Ask("", 0), place));
  ASSIGN_OR_RETURN(const Json answer, SizesFor(opened["arrays"], place, sizes));
  RETURN_IF_ERROR(ReplyIn(worker.Ask(answer.dump(), 0), place).status());
  return ReadFile(output);
}

}  // namespace hlocheck
