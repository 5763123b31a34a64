#include "fuzz/campaign/merging.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "check/cases/cause.h"
#include "check/cases/saved_case.h"
#include "fuzz/campaign/chain.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostShards = 1'000'000;

struct Part {
  size_t source = 0;  // Among the folders.
  Shard shard{};
  CampaignState state{};
};

// What the shards of one campaign agree on.
auto IdentityOf(const Part& part) {
  CampaignSettings settings = part.state.settings;
  for (const char* own : {"shard", "programs", "known"}) settings.erase(own);
  return std::pair(std::move(settings), part.shard.count);
}

// In the order of the folders, and the newest first in each.
absl::StatusOr<std::vector<Part>> PartsIn(std::span<const std::string> folders,
                                          const CampaignSettings& given) {
  std::vector<Part> parts;
  for (size_t source = 0; source < folders.size(); ++source) {
    for (const std::string& file : StateFiles(folders[source])) {
      Part part{source};
      ASSIGN_OR_RETURN(part.state, LoadState(file));
      CampaignSettings& settings = part.state.settings;
      if (!std::ranges::includes(settings, given)) continue;
      if (auto shard = settings.extract("shard");
          shard && !shard.mapped().empty()) {
        ASSIGN_OR_RETURN(part.shard, Shard::Parse(shard.mapped()[0]));
      }
      // The folder may have come from another machine.
      for (SavedFinding& it : part.state.findings)
        it.folder = folders[source] / fs::path(it.folder).filename();
      parts.push_back(std::move(part));
    }
  }
  return parts;
}

template <typename List>
void Append(List& all, const List& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void AddCounts(std::map<std::string, int64_t>& all,
               const std::map<std::string, int64_t>& more) {
  for (const auto& [name, count] : more) all[name] += count;
}

void Add(CampaignState& whole, CampaignState& part) {
  auto planned = [](CampaignState& state) {
    const auto it = state.settings.find("programs");
    int64_t count = 0;
    return it != state.settings.end() && !it->second.empty() &&
                   absl::SimpleAtoi(it->second[0], &count)
               ? count
               : 0;
  };
  if (planned(part) > planned(whole))
    whole.settings["programs"] = part.settings["programs"];
  whole.programs += part.programs;
  whole.backend_runs += part.backend_runs;
  whole.seconds += part.seconds;
  whole.cleared += part.cleared;
  whole.inconclusive += part.inconclusive;
  whole.unsupported += part.unsupported;
  whole.next_chain = std::max(whole.next_chain, part.next_chain);
  Append(whole.suspects, part.suspects);
  Append(whole.failures, part.failures);
  Append(whole.lost, part.lost);
  Append(whole.findings, part.findings);
  Append(whole.pending_failures, part.pending_failures);
  AddCounts(whole.declined, part.declined);
  AddCounts(whole.fired, part.fired);
  AddCounts(whole.rewrites, part.rewrites);
  AddCounts(whole.obligations, part.obligations);
  AddCounts(whole.proved, part.proved);
  AddCounts(whole.unproved, part.unproved);
  AddCounts(whole.reductions, part.reductions);
  whole.inherited.merge(part.inherited);
  whole.unrepeated.merge(part.unrepeated);
  whole.features.merge(part.features);
  whole.passed_over.merge(part.passed_over);
  whole.open_chains.merge(part.open_chains);
}

// The first of each cause, in the order in which one process would meet them.
std::vector<SavedFinding> Grouped(std::vector<SavedFinding> findings) {
  std::ranges::sort(findings, {},
                    [](const SavedFinding& it) { return OrderOf(it.index); });
  std::vector<SavedFinding> kept;
  for (SavedFinding& it : findings) {
    if (std::ranges::none_of(kept, [&](const SavedFinding& earlier) {
          return Explains(earlier.cause, SignatureIn(it.cause),
                          OpsIn(it.cause));
        })) {
      kept.push_back(std::move(it));
    }
  }
  return kept;
}

}  // namespace

absl::StatusOr<Shard> Shard::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, '/');
  Shard shard;
  if (parts.size() == 2 && absl::SimpleAtoi(parts[0], &shard.index) &&
      absl::SimpleAtoi(parts[1], &shard.count) && shard.index >= 0 &&
      shard.index < shard.count && shard.count <= kMostShards) {
    return shard;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "--shard takes I/N with I from 0 to N - 1, such as 0/4, not ", text));
}

absl::StatusOr<MergedShards> MergeShards(std::span<const std::string> folders,
                                         const CampaignSettings& given) {
  ASSIGN_OR_RETURN(std::vector<Part> parts, PartsIn(folders, given));
  // An earlier merge may have gone into the same folder.
  std::ranges::stable_partition(
      parts, [](const Part& part) { return part.shard.count > 1; });
  if (!parts.empty()) {
    std::erase_if(parts, [wanted = IdentityOf(parts[0])](const Part& part) {
      return IdentityOf(part) != wanted;
    });
  }
  for (size_t source = 0; source < folders.size(); ++source) {
    if (std::ranges::count(parts, source, &Part::source) > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        folders[source],
        parts.empty() ? " has no campaign with these flags to merge"
                      : " has no shard of that campaign; give each shard the "
                        "same --seed, other flags and build"));
  }

  MergedShards merged{{.settings = parts[0].state.settings}};
  CampaignState& whole = merged.state;
  const int64_t count = parts[0].shard.count;
  std::map<int64_t, int64_t> next_chains;
  for (Part& part : parts) {
    if (!next_chains.emplace(part.shard.index, part.state.next_chain).second)
      continue;
    Add(whole, part.state);
    if (part.state.is_cut_short) merged.cut_short.push_back(part.shard.index);
  }
  for (int64_t index = 0; index < count; ++index) {
    if (next_chains.emplace(index, 0).second) merged.missing.push_back(index);
  }
  std::ranges::sort(merged.cut_short);
  whole.is_cut_short = !merged.missing.empty() || !merged.cut_short.empty();
  // So that --resume does what a slower shard did not get to.
  for (const auto& [index, next] : next_chains) {
    for (int64_t chain = next / count * count + index; chain < whole.next_chain;
         chain += count) {
      if (chain >= next) whole.open_chains[chain] = 0;
    }
  }
  whole.findings = Grouped(std::move(whole.findings));
  std::ranges::sort(whole.pending_failures, {},
                    [](const PendingFailure& it) { return OrderOf(it.index); });
  return merged;
}

absl::Status GatherFindings(CampaignState& state, const std::string& out) {
  for (SavedFinding& finding : state.findings) {
    std::error_code error;
    if (fs::equivalent(fs::path(finding.folder).parent_path(), out, error))
      continue;
    ASSIGN_OR_RETURN(finding.folder, CopyCase(finding.folder, out));
  }
  return absl::OkStatus();
}

}  // namespace hlocheck
