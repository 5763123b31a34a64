#include "fuzz/campaign/campaign_tasks.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "check/cases/cause.h"
#include "check/cases/saved_case.h"
#include "check/report/report_text.h"
#include "check/search/probes.h"
#include "check/search/search.h"
#include "check/stages/pass_command.h"
#include "fuzz/campaign/chain.h"
#include "fuzz/campaign/shrinker.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"
#include "process/shortage.h"

namespace hlocheck {
namespace {

// After this, a program gets the full timeout in a guarded worker.
constexpr unsigned kUnguardedSeconds = 8;
// Bounds what an outside compiler can leak.
constexpr int kMostTasksOfAWorker = 64;
constexpr char kNotRepeated[] = "; it did not happen a second time";
constexpr size_t kLongestReason = 160;

void SendStatus(const absl::Status& status, WorkerPool::Send send) {
  send(LineOf({{"status", status.raw_code()}, {"message", status.message()}}));
}

// Other programs have guards and timeouts of their own.
bool RunsOnlyOurCode(const Pipeline& pipeline) {
  return (pipeline.backend == nullptr ||
          !pipeline.backend->description().is_external) &&
         std::ranges::count(pipeline.passes, kPassCommand, &Pass::name) == 0;
}

PendingFailure PendingFailureIn(const Campaign& campaign, int64_t chain,
                                const CheckedProgram& checked) {
  const Failure& failure = checked.finding.failure();
  std::set<std::string> ops = OpsIn(checked.finding.program.module);
  ops.merge(TypesIn(checked.finding.program.module));
  return {.chain = chain,
          .index = checked.index,
          .recipe = checked.recipe,
          .signature = SignatureOf(failure),
          .names_a_place = NamesAPlace(failure),
          .ops = std::move(ops),
          .pipeline =
              std::ranges::find(campaign.pipelines, failure.pipeline.backend,
                                &Pipeline::backend) -
              campaign.pipelines.begin(),
          .verdict = std::string(NameOf(failure.judgement.verdict)),
          .stage = failure.stage,
          .reason = failure.judgement.reason};
}

// The stage of each, and why it is not proved. What is the same in structure
// needs no proof.
Json ObligationsOf(const Report& report) {
  Json all = Json::array();
  for (const Stage& stage : report.stages) {
    if (!stage.pass || report.failure) continue;
    for (const Settled& it : stage.pass->obligations) {
      if (it.decided_by == JudgeKind::kStructure) continue;
      all.push_back({stage.name, IsProof(it.decided_by), it.unproved});
    }
  }
  return all;
}

absl::StatusOr<Json> OutcomeOf(const Campaign& campaign, int64_t chain,
                               const CheckedProgram& checked) {
  const auto& [program, report] = checked.finding;
  const Verdict verdict = report.Worst().verdict;
  Json rewrites = Json::array();
  for (const Stage& stage : report.stages) {
    for (const auto& judgement : {stage.pass, stage.codegen}) {
      if (judgement && judgement->verdict == Verdict::kRewrite)
        rewrites.push_back(stage.name);
    }
  }
  Json outcome = {
      {"index", checked.index},          {"verdict", NameOf(verdict)},
      {"unchecked", report.Unchecked()}, {"backend_runs", report.BackendRuns()},
      {"fired", checked.fired},          {"rewrites", std::move(rewrites)},
      {"features", checked.new_features}};
  if (campaign.check.search != nullptr) {
    outcome["proofs"] = campaign.check.search->TakeProofs();
    outcome["obligations"] = ObligationsOf(report);
  }
  if (verdict == Verdict::kUnsupported) {
    const std::string reason = report.Worst().reason;
    outcome["declined"] =
        reason.substr(0, std::min(reason.find('\n'), kLongestReason));
  }
  // A generated program is small, so this may well hide a crash.
  outcome["is_lost"] = verdict == Verdict::kInconclusive &&
                       ShortageIn(report.Worst().reason).has_value();
  if (report.failure)
    outcome["failure"] = ToJson(PendingFailureIn(campaign, chain, checked));
  if (campaign.saves_undecided && !report.failure &&
      verdict > Verdict::kRewrite) {
    RETURN_IF_ERROR(SaveCase(campaign.out, program, campaign.pipelines[0],
                             report, campaign.seed)
                        .status());
  }
  return outcome;
}

absl::Status CheckPrograms(const Campaign& campaign, int64_t number,
                           int64_t first, int64_t end, bool guarded,
                           WorkerPool::Send send) {
  CheckOptions options = campaign.check;
  options.guarded = guarded;
  ProgramChain chain(campaign.seed, number, campaign.focus, campaign.pipelines,
                     options, campaign.survey_rarity);
  for (int64_t position = 0; position < end; ++position) {
    if (!options.guarded) alarm(kUnguardedSeconds);
    if (position < first) {
      RETURN_IF_ERROR(chain.SkipNext());
      continue;
    }
    ASSIGN_OR_RETURN(const CheckedProgram checked, chain.CheckNext());
    ASSIGN_OR_RETURN(const Json outcome, OutcomeOf(campaign, number, checked));
    alarm(0);
    send(LineOf(outcome));
  }
  return absl::OkStatus();
}

absl::StatusOr<SavedFinding> ReduceAndSave(
    const Campaign& campaign, const PendingFailure& pending,
    const std::string& folder, bool shrinks,
    const std::function<bool()>& goes_on) {
  Finding finding;
  Failure seen{.stage = pending.stage,
               .judgement = {.verdict = VerdictFromName(pending.verdict)
                                            .value_or(Verdict::kCrash),
                             .reason = pending.reason},
               .pipeline = campaign.pipelines.at(pending.pipeline)};
  ASSIGN_OR_RETURN(finding.program, Generate(pending.recipe, campaign.focus));
  ASSIGN_OR_RETURN(finding,
                   CheckWithWitness(finding.program, campaign.check,
                                    CheckPipelines{{&seen.pipeline, 1}}));
  bool is_unsafe_rewrite = false;
  if (finding.report.failure && shrinks) {
    finding =
        Shrink(std::move(finding), pending.recipe, campaign.focus,
               {.check = campaign.check,
                .goes_on = [&](const Program&, int64_t) { return goes_on(); }});
    is_unsafe_rewrite = IsUnsafeRewrite(finding, campaign.check);
  } else if (!finding.report.failure) {
    seen.judgement.reason += kNotRepeated;
    finding.report.stages = {{.name = seen.stage, .pass = seen.judgement}};
    finding.report.failure = std::move(seen);
  }
  const Failure& failure = finding.failure();
  SavedFinding saved{.cause = CauseOf(failure, finding.program.module),
                     .verdict = std::string(NameOf(failure.judgement.verdict)),
                     .is_unsafe_rewrite = is_unsafe_rewrite,
                     .culprit = LineOf(CulpritJson(finding.report)),
                     .text = VerdictText(finding.report),
                     .instructions = finding.program.module.InstructionCount(),
                     .index = pending.index,
                     .seconds = pending.seconds,
                     .programs = pending.programs};
  ASSIGN_OR_RETURN(saved.folder,
                   SaveCase(folder, finding.program, failure.pipeline,
                            finding.report, campaign.seed));
  return saved;
}

absl::Status SendReduced(const Campaign& campaign, const Json& request,
                         const std::function<bool()>& goes_on,
                         WorkerPool::Send send) {
  bool is_cut_short = false;
  ASSIGN_OR_RETURN(const SavedFinding saved,
                   ReduceAndSave(campaign, PendingFailureOf(request["failure"]),
                                 request["folder"], request["shrinks"], [&] {
                                   is_cut_short = !goes_on();
                                   return !is_cut_short;
                                 }));
  send(LineOf(
      {{"finding", ToJson(saved)},
       {"is_cut_short", is_cut_short},
       {"is_repeated", !absl::StrContains(saved.culprit, kNotRepeated)}}));
  return absl::OkStatus();
}

// A search remembers its decisions, which must not pass from task to task.
Campaign WithNewSearch(Campaign campaign, const Json& proofs) {
  if (campaign.search == nullptr) return campaign;
  campaign.search = std::make_shared<Search>(campaign.search->options());
  campaign.check.search = campaign.search.get();
  for (const Label key : proofs) campaign.search->AddProof(key);
  return campaign;
}

// Returns whether the worker is sound: no code under test has run in it.
bool CarryOut(const Campaign& common, const Json& request,
              const std::function<bool()>& goes_on, WorkerPool::Send send) {
  const Campaign campaign = WithNewSearch(common, request["proofs"]);
  if (request.contains("failure")) {
    SendStatus(SendReduced(campaign, request, goes_on, send), send);
    return true;
  }
  const bool guarded =
      request["guarded"].get<bool>() || campaign.search != nullptr ||
      !std::ranges::all_of(campaign.pipelines, RunsOnlyOurCode);
  SendStatus(CheckPrograms(campaign, request["chain"], request["first"],
                           request["end"], guarded, send),
             send);
  return guarded;
}

}  // namespace

std::string ChainRequest(int64_t chain, int64_t first, int64_t end,
                         bool guarded, const std::vector<Label>& proofs) {
  return LineOf({{"chain", chain},
                 {"first", first},
                 {"end", end},
                 {"guarded", guarded},
                 {"proofs", proofs}});
}

std::string ReductionRequest(const PendingFailure& pending,
                             const std::string& folder, bool shrinks,
                             const std::vector<Label>& proofs) {
  return LineOf({{"failure", ToJson(pending)},
                 {"folder", folder},
                 {"shrinks", shrinks},
                 {"proofs", proofs}});
}

WorkerPool::Serve TaskServer(const Campaign& campaign,
                             std::function<bool()> goes_on) {
  return [&campaign, goes_on = std::move(goes_on), tasks = 0](
             std::string_view request, WorkerPool::Send send) mutable {
    return CarryOut(campaign, Json::parse(request), goes_on, send) &&
           ++tasks < kMostTasksOfAWorker;
  };
}

}  // namespace hlocheck
