#include "cli/campaign_setup.h"

#include <algorithm>
#include <filesystem>
#include <random>
#include <type_traits>
#include <utility>

#include "absl/crc/crc32c.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "backends/pjrt/cards.h"
#include "backends/xla/stablehlo.h"
#include "check/cases/cause.h"
#include "check/report/report_text.h"
#include "check/search/search.h"
#include "check/version.h"
#include "cli/output.h"
#include "cli/setup.h"
#include "cli/terminal.h"
#include "fuzz/campaign/exclusion.h"
#include "fuzz/generate/corpus.h"
#include "hlo/status_macros.h"
#include "hlo/suggestion.h"

namespace hlocheck {
namespace {

constexpr double kFuzzTimeout = 20;
constexpr double kFuzzSeconds = 60;
// It is one pass among many, and a sharded program costs several plain ones.
constexpr int kShardingRarityForAPartitioner = 8;
constexpr char kPluginSetting[] = "backend pjrt:PLUGIN";

using Words = std::vector<std::string>;

// Calls `visit` with each flag that a campaign keeps.
template <typename Visit>
void VisitSettings(Flags& flags, Visit visit) {
  visit("seed", flags.seed);
  visit("first", flags.first);
  visit("shard", flags.shard);
  visit("backend", flags.backends);
  visit("target", flags.target);
  visit("opt-level", flags.opt_level);
  visit("cpu", flags.cpu);
  visit("passes", flags.passes);
  visit("pass-format", flags.pass_format);
  visit("preserves", flags.preserves);
  visit("removes", flags.removes);
  visit("policy", flags.policy);
  visit("strict", flags.strict);
  visit("prove", flags.prove);
  visit("no-codegen", flags.no_codegen);
  visit("ops", flags.ops);
  visit("types", flags.types);
  visit("lacks", flags.lacks);
  visit("corpus", flags.corpus);
  visit("sharded", flags.sharded);
  visit("steer", flags.steer);
}

// Nothing for a flag that was not given.
std::optional<Words> WordsOf(const std::optional<Words>& words) {
  return words;
}
std::optional<Words> WordsOf(const Words& words) {
  return words.empty() ? std::nullopt : std::optional(words);
}
std::optional<Words> WordsOf(bool is_set) {
  return is_set ? std::optional(Words{}) : std::nullopt;
}
template <typename T>
std::optional<Words> WordsOf(const std::optional<T>& value) {
  return value ? std::optional(Words{absl::StrCat(*value)}) : std::nullopt;
}

void Set(const Words& words, std::optional<Words>& flag) { flag = words; }
void Set(const Words& words, Words& flag) { flag = words; }
void Set(const Words& /*words*/, bool& flag) { flag = true; }
void Set(const Words& words, std::optional<std::string>& flag) {
  if (!words.empty()) flag = words[0];
}
template <typename T>
void Set(const Words& words, std::optional<T>& flag) {
  if (T number = 0; !words.empty() && absl::SimpleAtoi(words[0], &number))
    flag = number;
}

CampaignSettings SettingsOf(Flags flags) {
  CampaignSettings settings;
  VisitSettings(flags, [&](const char* name, const auto& flag) {
    if (const std::optional<Words> words = WordsOf(flag))
      settings[name] = *words;
  });
  auto mark = [](const std::string& command) {
    return Words{
        absl::StrCat(static_cast<uint32_t>(absl::ComputeCrc32c(command)))};
  };
  if (flags.pass_command) settings["pass-command"] = mark(*flags.pass_command);
  if (flags.backend_command)
    settings["backend-command"] = mark(*flags.backend_command);
  if (flags.plugin) settings[kPluginSetting] = mark(*flags.plugin);
  return settings;
}

absl::Status Restore(const CampaignSettings& settings, Flags& flags) {
  VisitSettings(flags, [&](const char* name, auto& flag) {
    if (settings.contains(name)) Set(settings.at(name), flag);
  });
  // Unlike the others, these may change from run to run.
  if (!flags.programs && !flags.seconds && settings.contains("programs"))
    Set(settings.at("programs"), flags.programs);
  if (flags.known.empty() && settings.contains("known"))
    flags.known = settings.at("known");
  for (const char* command :
       {"pass-command", "backend-command", kPluginSetting}) {
    if (settings.contains(command) && !SettingsOf(flags).contains(command)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the campaign needs its --", command, " again"));
    }
  }
  return absl::OkStatus();
}

absl::Status Exclude(const std::string& name, Focus& focus) {
  if (const std::optional<ElementType> type = ElementTypeFromName(name)) {
    focus.excluded_types.push_back(*type);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(focus.excluded_ops.emplace_back(), FindOpcode(name));
  return absl::OkStatus();
}

void ExcludeWhatStableHloLacks(Focus& focus) {
  for (const std::string& name : LackingInStableHlo()) {
    if (!Exclude(name, focus).ok()) focus.excluded_forms.push_back(name);
  }
}

absl::StatusOr<Focus> FocusOf(const Flags& flags,
                              std::span<const Pipeline> pipelines) {
  Focus focus;
  ExcludeWhatIsLacking(pipelines, focus);
  if (flags.pass_format == "stablehlo") ExcludeWhatStableHloLacks(focus);
  for (const std::string& name : flags.lacks)
    RETURN_IF_ERROR(Exclude(name, focus));
  if (std::ranges::all_of(ArrayElementTypes(), [&](const ElementTypeInfo& it) {
        return focus.Excludes(it.type);
      })) {
    return absl::InvalidArgumentError("--lacks leaves no element type");
  }
  for (const std::string& name : flags.ops) {
    ASSIGN_OR_RETURN(focus.ops.emplace_back(), FindOpcode(name));
  }
  for (const std::string& name : flags.types) {
    const std::optional<ElementType> type = ElementTypeFromName(name);
    if (!type || KindOf(*type) == TypeKind::kNotArray) {
      Words known;
      for (const ElementTypeInfo& it : ArrayElementTypes())
        known.emplace_back(it.name);
      return UnknownName("element type", name, known,
                         "write it as HLO does, such as f32 or s8");
    }
    focus.types.push_back(*type);
  }
  const Backend* backend = pipelines[0].backend;
  if (backend != nullptr && backend->description().is_external)
    focus.sharding_rarity = kShardingRarityForAPartitioner;
  if (flags.sharded) focus.sharding_rarity = 1;
  RETURN_IF_ERROR(CheckFocus(focus));
  if (flags.corpus) {
    RETURN_IF_ERROR(
        LoadCorpus(*flags.corpus, focus, [](const absl::Status& error) {
          Tell(absl::StrCat(
              "skipped ", error.message().substr(0, error.message().find('\n')),
              "\n"));
        }));
  }
  return focus;
}

}  // namespace

std::string ProgramCommandLine(Flags flags, int64_t index) {
  flags.first = index;
  flags.shard.reset();
  std::string line = "hlocheck fuzz";
  VisitSettings(flags, [&](std::string_view name, const auto& flag) {
    std::optional<Words> words = WordsOf(flag);
    if (!words) return;
    if (name != "backend") words = Words{absl::StrJoin(*words, ",")};
    for (const std::string& word : *words) {
      absl::StrAppend(&line, " --", name);
      if (!std::is_same_v<decltype(flag), const bool&>)
        absl::StrAppend(&line, " ", ShellWord(word));
    }
  });
  return absl::StrCat(line, CommandFlags(flags), " --programs 1 --save");
}

absl::StatusOr<CampaignSetup> SetUpCampaign(const Flags& given) {
  CampaignSetup setup{given};
  Flags& flags = setup.flags;
  Campaign& campaign = setup.campaign;
  CampaignState& state = setup.state;
  // It may be resumed from another folder.
  auto anchor = [](std::string& path) {
    std::error_code error;
    path = std::filesystem::absolute(path, error).lexically_normal();
  };
  if (flags.corpus) anchor(*flags.corpus);
  if (flags.target && !IsBuiltInCard(*flags.target)) anchor(*flags.target);
  std::ranges::for_each(flags.known, anchor);
  if (flags.resume) {
    ASSIGN_OR_RETURN(campaign.state_file,
                     FindState(flags.out, SettingsOf(flags)));
    RETURN_IF_ERROR(LockState(campaign.state_file));
    ASSIGN_OR_RETURN(state, LoadState(campaign.state_file));
  } else if (!flags.merge.empty()) {
    ASSIGN_OR_RETURN(MergedShards merged,
                     MergeShards(flags.merge, SettingsOf(flags)));
    state = std::move(merged.state);
    setup.missing_shards = std::move(merged.missing);
    setup.cut_shards = std::move(merged.cut_short);
  }
  RETURN_IF_ERROR(Restore(state.settings, flags));
  if (!flags.seed) flags.seed = std::random_device()();
  ASSIGN_OR_RETURN(campaign.pipelines, PipelinesOf(flags));
  for (Pipeline& pipeline : campaign.pipelines) {
    pipeline.strict = flags.strict;
    pipeline.policy.rewrites &= !flags.strict;
  }
  campaign.check = CheckOptionsOf(flags, kFuzzTimeout);
  campaign.check.has_drawn_inputs = true;
  if (flags.prove) {
    campaign.search = std::make_shared<Search>(SearchOptions{
        .unsafe = SearchOptions::Unsafe::kFailsIfShown, .is_patient = true});
    campaign.check.search = campaign.search.get();
  }
  ASSIGN_OR_RETURN(campaign.focus, FocusOf(flags, campaign.pipelines));
  if (flags.steer) campaign.survey_rarity = 1;
  campaign.seed = *flags.seed;
  campaign.first_index = flags.first.value_or(0);
  ASSIGN_OR_RETURN(campaign.shard, Shard::Parse(flags.shard.value_or("0/1")));
  campaign.checks = flags.merge.empty();
  campaign.reduces = !flags.defer;
  campaign.programs = flags.programs;
  if (campaign.checks)
    campaign.seconds =
        flags.programs ? flags.seconds : flags.seconds.value_or(kFuzzSeconds);
  campaign.max_findings = flags.max_findings;
  campaign.jobs = flags.jobs;
  campaign.out = flags.out;
  campaign.saves_undecided = flags.save;
  for (const std::string& path : flags.known) {
    ASSIGN_OR_RETURN(std::set<std::string> causes, LoadCauses(path));
    campaign.known_causes.merge(causes);
  }

  if (state.settings["build"] != Words{VersionLine()}) {
    for (const PendingFailure& it : state.pending_failures)
      state.inherited.insert(it.index);
  }
  state.settings = SettingsOf(flags);
  // Shards must agree on it, but a campaign may go on with another.
  state.settings["build"] = {VersionLine()};
  if (flags.programs) state.settings["programs"] = *WordsOf(flags.programs);
  if (!flags.known.empty()) state.settings["known"] = flags.known;
  if (!flags.resume) {
    ASSIGN_OR_RETURN(campaign.state_file, NewStateFile(flags.out));
    RETURN_IF_ERROR(LockState(campaign.state_file));
  }
  if (!flags.merge.empty()) RETURN_IF_ERROR(GatherFindings(state, flags.out));
  return setup;
}

}  // namespace hlocheck
