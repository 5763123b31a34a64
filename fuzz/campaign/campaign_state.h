// How far a campaign has come, and the file that keeps it. docs/fuzzing.md
// gives the format.

#ifndef FUZZ_CAMPAIGN_CAMPAIGN_STATE_H_
#define FUZZ_CAMPAIGN_CAMPAIGN_STATE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "check/report/report_json.h"
#include "fuzz/generate/recipe.h"

namespace hlocheck {

// The flags that decide which programs there are and how they are judged, each
// as its words. A command is there only as its checksum.
using CampaignSettings = std::map<std::string, std::vector<std::string>>;

// A program that failed, and has not yet been reduced.
struct PendingFailure {
  int64_t chain = 0;
  int64_t index = 0;
  double seconds = 0;
  int64_t programs = 0;
  Recipe recipe{};
  std::string signature{};
  bool names_a_place = false;
  std::set<std::string> ops{};

  // For a failure that does not happen again.
  int64_t pipeline = 0;
  std::string verdict{};
  std::string stage{};
  std::string reason{};
};

struct SavedFinding {
  std::string cause{};
  std::string verdict{};
  bool is_unsafe_rewrite = false;
  std::string culprit{};  // As JSON.
  std::string text{};     // The verdict, for a person.
  std::string folder{};
  int64_t instructions = 0;
  int64_t index = 0;  // Of the program that it was reduced from.
  // How far the campaign had come when that program failed.
  double seconds = 0;
  int64_t programs = 0;
};

struct CampaignState {
  CampaignSettings settings{};

  int64_t programs = 0;
  int64_t backend_runs = 0;
  double seconds = 0;
  // Programs by their verdict.
  int64_t cleared = 0;  // Passed, with under 5% unchecked.
  int64_t inconclusive = 0;
  std::vector<int64_t> suspects{};  // Among the inconclusive, by index.
  int64_t unsupported = 0;
  std::map<std::string, int64_t> declined{};  // Those, by the first reasons.
  std::vector<int64_t> failures{};
  // Those on which hlocheck died, or a compiler was killed or out of memory.
  std::vector<int64_t> lost{};

  std::map<std::string, int64_t> fired{};     // Programs, by pass.
  std::map<std::string, int64_t> rewrites{};  // That verdict, by stage.
  // With --prove: by stage, by stage, and by the reason.
  std::map<std::string, int64_t> obligations{};
  std::map<std::string, int64_t> proved{};
  std::map<std::string, int64_t> unproved{};
  std::set<std::string> features{};
  std::vector<SavedFinding> findings{};

  int64_t next_chain = 0;
  // Each chain that has begun and not ended, with its next position.
  std::map<int64_t, int64_t> open_chains{};
  // By chain, then by index.
  std::deque<PendingFailure> pending_failures{};
  std::map<std::string, int64_t> reductions{};  // By signature.
  std::set<std::string> passed_over{};  // The known causes that came up.
  // The names of cases that were saved before their reduction had ended. Their
  // failures are still pending.
  std::vector<std::string> hasty_cases{};
  // Whether its last run is still going on, or ended before its time or its
  // programs were up. After a merge, whether that is so of any shard.
  bool is_cut_short = false;
  // By index, the pending failures of another build, whose recipes may stand
  // for other programs here; and those of them that did not fail again.
  std::set<int64_t> inherited{};
  std::set<int64_t> unrepeated{};
};

// As one line.
std::string LineOf(const Json& json);
Json ToJson(const PendingFailure& pending);
PendingFailure PendingFailureOf(const Json& json);
Json ToJson(const SavedFinding& finding);
SavedFinding SavedFindingOf(const Json& json);

// Where the states of the campaigns that save into `out` are.
std::string StateFolder(const std::string& out);

// Makes a file that no other campaign has, and gives its path.
absl::StatusOr<std::string> NewStateFile(const std::string& out);
absl::Status SaveState(const std::string& path, const CampaignState& state);
// Those in `out`, the newest first.
std::vector<std::string> StateFiles(const std::string& out);
absl::StatusOr<CampaignState> LoadState(const std::string& path);

// The file of the newest state in `out` that has each of the `given` settings.
absl::StatusOr<std::string> FindState(const std::string& out,
                                      const CampaignSettings& given);

// Claims a state for as long as this process lives. Fails if another has.
absl::Status LockState(const std::string& path);

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_CAMPAIGN_STATE_H_
