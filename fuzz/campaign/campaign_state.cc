#include "fuzz/campaign/campaign_state.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/file.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"

namespace hlocheck {

// The members' names are the file's keys.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecipePart, features, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, parts, input_set)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedFinding, cause, verdict,
                                   is_unsafe_rewrite, culprit, text, folder,
                                   instructions, index, seconds, programs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignState, settings, programs,
                                   backend_runs, seconds, cleared, inconclusive,
                                   suspects, unsupported, failures, lost, fired,
                                   rewrites, features, findings, reductions,
                                   passed_over)

// The file calls a chain a lane, and a pending failure a sighting.
template <typename Pending, typename Visit>
void VisitKeys(Pending& it, Visit visit) {
  visit("lane", it.chain);
  visit("index", it.index);
  visit("seconds", it.seconds);
  visit("programs", it.programs);
  visit("recipe", it.recipe);
  visit("signature", it.signature);
  visit("names_a_place", it.names_a_place);
  visit("ops", it.ops);
  visit("pipeline", it.pipeline);
  visit("verdict", it.verdict);
  visit("stage", it.stage);
  visit("reason", it.reason);
}

// NOLINTBEGIN(readability-identifier-naming): the library looks for these.
void to_json(Json& json, const PendingFailure& pending) {
  VisitKeys(pending,
            [&](const char* key, const auto& value) { json[key] = value; });
}

void from_json(const Json& json, PendingFailure& pending) {
  VisitKeys(pending,
            [&](const char* key, auto& value) { json.at(key).get_to(value); });
}
// NOLINTEND(readability-identifier-naming)

namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;

template <typename State, typename Visit>
void VisitRenamedKeys(State& state, Visit visit) {
  visit("next_lane", state.next_chain);
  visit("open_lanes", state.open_chains);
  visit("sightings", state.pending_failures);
}

// The first states of this format lack these.
template <typename State, typename Visit>
void VisitLaterKeys(State& state, Visit visit) {
  visit("declined", state.declined);
  visit("obligations", state.obligations);
  visit("proved", state.proved);
  visit("unproved", state.unproved);
  visit("hasty_cases", state.hasty_cases);
  visit("is_cut_short", state.is_cut_short);
  visit("inherited", state.inherited);
  visit("unrepeated", state.unrepeated);
}

// Newest first.
std::map<int64_t, fs::path, std::greater<>> NumberedFiles(
    const std::string& out) {
  std::map<int64_t, fs::path, std::greater<>> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(StateFolder(out), error)) {
    const fs::path& path = entry.path();
    int64_t number = 0;
    if (path.extension() == ".json" &&
        absl::SimpleAtoi(path.stem().string(), &number)) {
      files[number] = path;
    }
  }
  return files;
}

}  // namespace

std::string LineOf(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ToJson(const PendingFailure& pending) { return pending; }
PendingFailure PendingFailureOf(const Json& json) { return json; }
Json ToJson(const SavedFinding& finding) { return finding; }
SavedFinding SavedFindingOf(const Json& json) { return json; }

std::string StateFolder(const std::string& out) {
  return fs::path(out) / ".campaigns";
}

absl::StatusOr<std::string> NewStateFile(const std::string& out) {
  std::error_code error;
  fs::create_directories(StateFolder(out), error);
  const auto files = NumberedFiles(out);
  for (int64_t number = files.empty() ? 1 : files.begin()->first + 1; !error;
       ++number) {
    std::string path = absl::StrCat(StateFolder(out), "/", number, ".json");
    if (std::FILE* file = std::fopen(path.c_str(), "wx")) {
      std::fclose(file);
      return path;
    }
    if (errno != EEXIST) error.assign(errno, std::generic_category());
  }
  return absl::InvalidArgumentError(
      absl::StrCat("cannot save cases in ", out, ": ", error.message()));
}

absl::Status SaveState(const std::string& path, const CampaignState& state) {
  Json json = state;
  auto write = [&](const char* key, const auto& value) { json[key] = value; };
  VisitRenamedKeys(state, write);
  VisitLaterKeys(state, write);
  json["format_version"] = kFormatVersion;
  return WriteFile(path, LineOf(json) + "\n");
}

std::vector<std::string> StateFiles(const std::string& out) {
  std::vector<std::string> files;
  for (const auto& [number, file] : NumberedFiles(out)) {
    // An empty one's campaign was killed before it began.
    if (std::error_code error; !fs::is_empty(file, error))
      files.push_back(file);
  }
  return files;
}

absl::StatusOr<CampaignState> LoadState(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  try {
    const Json json = Json::parse(text);
    if (const int version = json.at("format_version");
        version != kFormatVersion) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, " has format version ", version,
                       ", and this hlocheck reads version ", kFormatVersion));
    }
    auto state = json.get<CampaignState>();
    VisitRenamedKeys(state, [&](const char* key, auto& value) {
      json.at(key).get_to(value);
    });
    VisitLaterKeys(state, [&](const char* key, auto& value) {
      value = json.value(key, value);
    });
    return state;
  } catch (const Json::exception& error) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": ", error.what()));
  }
}

absl::Status LockState(const std::string& path) {
  // A state's file is replaced as it is saved, so each locks a byte of another.
  // It stays open, and forked workers do not inherit the lock.
  const fs::path file = fs::path(path).replace_filename("locks");
  const int locks =
      open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  struct flock byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
  // Some file systems have no locks.
  if (locks < 0 ||
      !absl::SimpleAtoi(fs::path(path).stem().native(), &byte.l_start) ||
      fcntl(locks, F_SETLK, &byte) == 0 || (errno != EAGAIN && errno != EACCES))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the campaign of ", path, " is still running"));
}

absl::StatusOr<std::string> FindState(const std::string& out,
                                      const CampaignSettings& given) {
  const std::vector<std::string> files = StateFiles(out);
  for (const std::string& file : files) {
    ASSIGN_OR_RETURN(const CampaignState state, LoadState(file));
    if (std::ranges::includes(state.settings, given)) return file;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(out, " has no campaign to resume",
                   files.empty() ? "" : " that was started with these flags"));
}

}  // namespace hlocheck
