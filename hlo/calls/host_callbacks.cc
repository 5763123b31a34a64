#include "hlo/calls/host_callbacks.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "hlo/calls/call_options.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

using Json = nlohmann::json;

// The last two are from before JAX numbered its callbacks.
constexpr std::string_view kTargets[] = {
    "xla_ffi_partitioned_python_cpu_callback",
    "xla_ffi_partitioned_python_gpu_callback",
    "xla_ffi_python_cpu_callback",
    "xla_ffi_python_gpu_callback",
    "xla_python_cpu_callback",
    "xla_python_gpu_callback"};

std::atomic<bool> runs_no_more = false;

const char* Address() { return std::getenv("HLOCHECK_CALLBACKS"); }

std::string Title(const Instruction& op) {
  return absl::StrCat("the host callback %", op.name, " (custom-call \"",
                      op.Get(attr::kCustomCallTarget), "\")");
}

// An ordered callback takes a token first, and gives one.
bool HasToken(const Shape& result) {
  return result.is_token() ||
         (!result.elements().empty() && result.element(0).is_token());
}

Json Encode(std::span<const Literal> arrays) {
  Json list = Json::array();
  for (const Literal& array : arrays) {
    const std::string_view bytes(reinterpret_cast<const char*>(array.data()),
                                 array.byte_size());
    list.push_back({{"type", NameOf(array.type())},
                    {"dims", array.dims()},
                    {"data", absl::Base64Escape(bytes)}});
  }
  return list;
}

std::optional<std::vector<Literal>> Decode(const Json& list,
                                           const std::vector<Shape>& shapes) {
  if (list.size() != shapes.size()) return std::nullopt;
  std::vector<Literal> arrays;
  for (const Json& text : list) {
    Literal& array = arrays.emplace_back(shapes[arrays.size()]);
    std::string bytes;
    if (!absl::Base64Unescape(text.get<std::string>(), &bytes) ||
        std::ssize(bytes) != array.byte_size()) {
      return std::nullopt;
    }
    std::ranges::copy(std::as_bytes(std::span(bytes)), array.mutable_data());
  }
  return arrays;
}

}  // namespace

std::span<const std::string_view> HostCallbackTargets() { return kTargets; }

bool IsHostCallback(const Instruction& op) {
  return op.opcode == Opcode::kCustomCall &&
         std::ranges::count(kTargets, op.Get(attr::kCustomCallTarget)) > 0;
}

void HostCallbacks::RunNoMore() { runs_no_more = true; }

absl::StatusOr<std::vector<Literal>> HostCallbacks::Call(
    const Instruction& op, std::span<const Literal> arrays) {
  const std::vector<Shape> results = op.shape.Leaves();
  const bool has_side_effect = op.Get(attr::kHasSideEffect);
  const bool may_run =
      !runs_no_more &&
      (runs_ == Runs::kAll || (runs_ == Runs::kPureOnes && !has_side_effect));
  const std::optional<int64_t> index = CallOptions(op).Integer("index");
  const bool is_served = Address() != nullptr && index;
  if (results.empty() && (!is_served || !may_run || skips_reports_))
    return std::vector<Literal>();
  if (!is_served) {
    return absl::UnimplementedError(absl::StrCat(
        Title(op),
        " was reached, and only its Python function knows the result; give "
        "the JAX function to hlocheck.check or hlocheck.evaluate"));
  }

  const Json request = {{"index", *index},
                        {"device", device_},
                        {"has_token", HasToken(op.shape)},
                        {"has_side_effect", has_side_effect},
                        {"has_results", !results.empty()},
                        {"may_run", may_run},
                        {"operands", Encode(arrays)}};
  ASSIGN_OR_RETURN(const std::string line, Ask(request.dump() + "\n"));
  const Json reply = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (reply.contains("raised")) {
    return absl::CancelledError(absl::StrCat(
        Title(op), " raised ", reply["raised"].get<std::string>()));
  }
  if (!reply.contains("results")) {
    if (results.empty()) {
      skips_reports_ = true;
      return std::vector<Literal>();
    }
    return absl::UnimplementedError(
        absl::StrCat(Title(op), " is not run again on other operands"));
  }
  if (auto decoded = Decode(reply["results"], results))
    return *std::move(decoded);
  return absl::UnimplementedError(
      absl::StrCat(Title(op), " does not give ", op.shape.ToString()));
}

absl::StatusOr<std::string> HostCallbacks::Ask(const std::string& request) {
  auto failure = [] {
    return absl::UnavailableError(absl::StrCat(
        "the Python that serves the host callbacks does not answer at ",
        Address()));
  };
  if (socket_ == nullptr) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    std::string_view(Address()).copy(address.sun_path,
                                     sizeof address.sun_path - 1);
    socket_.reset(fdopen(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "r"));
    if (socket_ == nullptr ||
        connect(fileno(socket_.get()), reinterpret_cast<sockaddr*>(&address),
                sizeof address) != 0) {
      return failure();
    }
  }
  for (std::string_view rest = request; !rest.empty();) {
    const ssize_t sent =
        send(fileno(socket_.get()), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent <= 0) return failure();
    rest.remove_prefix(sent);
  }
  char* line = nullptr;
  size_t capacity = 0;
  const ssize_t size = getline(&line, &capacity, socket_.get());
  const std::unique_ptr<char, void (*)(void*)> owner(line, std::free);
  if (size <= 0) return failure();
  return std::string(line, size);
}

}  // namespace hlocheck
