#include "fuzz/campaign/campaign.h"

#include <algorithm>
#include <csignal>
#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "check/cases/saved_case.h"
#include "fuzz/campaign/campaign_tasks.h"
#include "fuzz/campaign/counting.h"
#include "fuzz/campaign/interruption.h"
#include "fuzz/campaign/schedule.h"
#include "fuzz/campaign/triage.h"
#include "hlo/io/setup_error.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"
#include "process/temporary_folder.h"

namespace hlocheck {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kSavingInterval = absl::Seconds(1);
// How long reductions may go on once the time for programs is up.
constexpr absl::Duration kOvertime = absl::Seconds(45);

// Failures are reduced, and their findings taken, in the order of the chains,
// whichever worker is first. So the findings do not depend on timing.
class CampaignRun {
 public:
  CampaignRun(const Campaign& campaign, CampaignState& state)
      : campaign_(campaign),
        state_(state),
        earlier_seconds_(state.seconds),
        deadline_(campaign.seconds ? start_ + absl::Seconds(*campaign.seconds)
                                   : absl::InfiniteFuture()),
        schedule_(campaign, state),
        triage_(campaign.known_causes, state),
        pool_(TaskServer(campaign, [this] {
          return !WasCampaignInterrupted() &&
                 absl::Now() < deadline_ + kOvertime;
        })) {}

  absl::Status Run() {
    // What is left is only to report, which needs no backend at hand.
    if (!campaign_.checks &&
        (state_.pending_failures.empty() || HasEnoughFindings()))
      return Save();
    if (campaign_.checks) state_.is_cut_short = true;
    absl::Status status = Work();
    if (campaign_.checks && status.ok() && !WasCampaignInterrupted()) {
      state_.is_cut_short = false;
      if (before_haste_) before_haste_->is_cut_short = false;
    }
    status.Update(Save());
    if (!unsaved_.empty())
      status.Update(absl::InternalError("hlocheck died as it saved a failure"));
    return status;
  }

 private:
  struct RunningChain {
    int64_t number;
    bool guarded;
  };
  struct Reduction {
    PendingFailure pending;
    WorkerPool::Task task;
    bool shrinks;
    bool has_ended = false;
    bool is_cut_short = false;
    bool is_repeated = true;
    std::optional<SavedFinding> finding{};
  };

  absl::Status Work() {
    for (const Pipeline& pipeline : campaign_.pipelines) {
      if (pipeline.backend != nullptr)
        RETURN_IF_ERROR(pipeline.backend->Prepare().status());
    }
    CatchInterruptions();
    TemporaryFolder::RemoveAbandoned(campaign_.out);
    ASSIGN_OR_RETURN(drafts_,
                     TemporaryFolder::Make(StateFolder(campaign_.out)));
    do {
      if (absl::Now() > next_save_) RETURN_IF_ERROR(Save());
      for (const WorkerPool::Event& event : Events())
        RETURN_IF_ERROR(Handle(event));
      RETURN_IF_ERROR(TakeFindings());
      is_ending_ = !campaign_.checks || WasCampaignInterrupted() ||
                   absl::Now() >= deadline_;
      if (WasCampaignInterrupted()) Hurry();
      if (HasEnoughFindings()) break;
      if (campaign_.reduces) RETURN_IF_ERROR(StartReductions());
      if (!is_ending_) RETURN_IF_ERROR(StartChains());
    } while (!chains_.empty() || !reductions_.empty());
    return absl::OkStatus();
  }

  std::vector<WorkerPool::Event> Events() {
    if (chains_.empty() && reductions_.empty()) return {};
    return pool_.Wait();
  }

  double Seconds() const {
    return earlier_seconds_ + absl::ToDoubleSeconds(absl::Now() - start_);
  }

  absl::Status Save() {
    state_.seconds = Seconds();
    next_save_ = absl::Now() + kSavingInterval;
    if (campaign_.on_progress) campaign_.on_progress(state_);
    return SaveState(campaign_.state_file,
                     before_haste_ ? *before_haste_ : state_);
  }

  bool HasEnoughFindings() const {
    return std::ssize(state_.findings) >=
           campaign_.max_findings.value_or(INT64_MAX);
  }

  absl::Status StartChain(int64_t chain, bool guarded) {
    ASSIGN_OR_RETURN(
        const WorkerPool::Task task,
        pool_.Start(ChainRequest(chain, schedule_.Position(chain),
                                 schedule_.End(chain), guarded, proofs_)));
    chains_[task] = {chain, guarded};
    return absl::OkStatus();
  }

  int64_t RunningReductions() const {
    return std::ranges::count(reductions_, false, &Reduction::has_ended);
  }

  absl::Status StartChains() {
    while (std::ssize(chains_) + RunningReductions() < campaign_.jobs) {
      const std::optional<int64_t> idle = schedule_.Next([&](int64_t chain) {
        return std::ranges::any_of(
            chains_, [&](const auto& it) { return it.second.number == chain; });
      });
      if (!idle) break;
      RETURN_IF_ERROR(StartChain(*idle, /*guarded=*/false));
    }
    return absl::OkStatus();
  }

  void Hurry() {
    for (const auto& [task, chain] : chains_) pool_.Kill(task);
    chains_.clear();
    for (const Reduction& reduction : reductions_)
      pool_.Signal(reduction.task, SIGTERM);
  }

  absl::Status Handle(const WorkerPool::Event& event) {
    const auto chain = chains_.find(event.task);
    const auto reduction =
        std::ranges::find(reductions_, event.task, &Reduction::task);
    if (event.shortage && IsSetupError(ShortageError(*event.shortage)))
      return ShortageError(*event.shortage);
    if (event.has_ended) {
      if (chain != chains_.end())
        return EndChain(chains_.extract(chain).mapped());
      if (reduction != reductions_.end()) reduction->has_ended = true;
      return absl::OkStatus();
    }
    const Json message = Json::parse(event.line);
    if (message.contains("status")) {
      return {message["status"].get<absl::StatusCode>(),
              message["message"].get<std::string>()};
    }
    if (message.contains("finding")) {
      reduction->finding = SavedFindingOf(message["finding"]);
      reduction->is_cut_short = message["is_cut_short"];
      reduction->is_repeated = message["is_repeated"];
    } else if (chain != chains_.end()) {
      TakeOutcome(chain->second.number, message);
      // A program under way at the deadline is waited for, since it may hang.
      if (is_ending_) pool_.Kill(chains_.extract(chain).key());
    }
    return absl::OkStatus();
  }

  absl::Status EndChain(RunningChain chain) {
    if (!schedule_.HasWork(chain.number)) return absl::OkStatus();
    if (!chain.guarded) return StartChain(chain.number, /*guarded=*/true);
    schedule_.Abandon(chain.number);
    return absl::OkStatus();
  }

  void TakeOutcome(int64_t chain, const Json& outcome) {
    schedule_.Advance(chain);
    CountOutcome(outcome, state_);
    for (const Label key : outcome.value("proofs", Json::array()))
      proofs_.push_back(key);
    if (!outcome.contains("failure")) return;
    PendingFailure pending = PendingFailureOf(outcome["failure"]);
    pending.seconds = Seconds();
    pending.programs = state_.programs;
    triage_.Admit(std::move(pending));
  }

  bool HasItsTurn(const PendingFailure& pending) const {
    return (is_ending_ || !schedule_.HasWorkBefore(pending.chain)) &&
           std::ranges::none_of(reductions_, [&](const Reduction& other) {
             return other.pending.signature == pending.signature;
           });
  }

  // A failure stays in the state until its finding is saved.
  absl::Status StartReductions() {
    std::deque<PendingFailure>& pending_failures = state_.pending_failures;
    while (RunningReductions() < campaign_.jobs) {
      const auto next =
          std::ranges::find_if(pending_failures, [&](const PendingFailure& it) {
            return !unsaved_.contains(it.index) &&
                   std::ranges::none_of(
                       reductions_, [&](const Reduction& other) {
                         return other.pending.index == it.index;
                       });
          });
      if (next == pending_failures.end() || !HasItsTurn(*next)) break;
      if (triage_.IsExplained(*next)) {
        pending_failures.erase(next);
        continue;
      }
      ASSIGN_OR_RETURN(Reduction started,
                       StartReduction(*next, /*shrinks=*/true));
      reductions_.push_back(std::move(started));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Reduction> StartReduction(const PendingFailure& pending,
                                           bool shrinks) {
    ASSIGN_OR_RETURN(const WorkerPool::Task task,
                     pool_.Start(ReductionRequest(pending, drafts_->path(),
                                                  shrinks, proofs_)));
    return Reduction{pending, task, shrinks};
  }

  // The failure is then saved as it is. Failing that, it waits for --resume.
  absl::Status AfterWorkerDied(const Reduction& reduction) {
    if (!reduction.shrinks) {
      unsaved_.insert(reduction.pending.index);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(Reduction again,
                     StartReduction(reduction.pending, /*shrinks=*/false));
    reductions_.push_front(std::move(again));
    return absl::OkStatus();
  }

  absl::Status TakeFindings() {
    while (!reductions_.empty() && reductions_.front().has_ended &&
           !HasEnoughFindings()) {
      Reduction done = std::move(reductions_.front());
      reductions_.pop_front();
      if (!done.finding) {
        RETURN_IF_ERROR(AfterWorkerDied(done));
        continue;
      }
      RemoveHastyCases();
      if (done.is_cut_short && !before_haste_) before_haste_ = state_;
      // Its case would hold a program that never failed.
      const bool is_stale =
          state_.inherited.erase(done.pending.index) > 0 && !done.is_repeated;
      if (is_stale) state_.unrepeated.insert(done.pending.index);
      const bool is_new = !is_stale && !triage_.IsExplained(*done.finding);
      if (is_new) {
        ASSIGN_OR_RETURN(done.finding->folder,
                         MoveCase(done.finding->folder, campaign_.out));
      }
      ++state_.reductions[done.pending.signature];
      std::erase_if(state_.pending_failures,
                    [&](const PendingFailure& pending) {
                      return pending.index == done.pending.index;
                    });
      if (is_new) RETURN_IF_ERROR(Keep(*done.finding));
    }
    return absl::OkStatus();
  }

  absl::Status Keep(const SavedFinding& finding) {
    state_.findings.push_back(finding);
    if (before_haste_)
      before_haste_->hasty_cases.push_back(fs::path(finding.folder).filename());
    const absl::Status saved = Save();
    if (campaign_.on_finding) campaign_.on_finding(finding);
    return saved;
  }

  // Those of an earlier run, whose failures are now being reduced again.
  void RemoveHastyCases() {
    for (const std::string& name : std::exchange(state_.hasty_cases, {})) {
      const fs::path folder = campaign_.out / fs::path(name).filename();
      if (std::error_code error; fs::exists(folder / "case.json", error) &&
                                 !name.ends_with('.') && !name.ends_with('/'))
        fs::remove_all(folder, error);
    }
  }

  const Campaign& campaign_;
  CampaignState& state_;
  // The state before the first reduction that was cut short. That is the one to
  // save, so that a later run reduces those failures to the end.
  std::optional<CampaignState> before_haste_;
  const double earlier_seconds_;
  const absl::Time start_ = absl::Now();
  const absl::Time deadline_;
  absl::Time next_save_ = absl::InfinitePast();
  bool is_ending_ = false;

  ChainSchedule schedule_;
  Triage triage_;
  std::vector<Label> proofs_;
  std::unique_ptr<TemporaryFolder> drafts_;
  WorkerPool pool_;
  std::map<WorkerPool::Task, RunningChain> chains_;
  std::deque<Reduction> reductions_;
  std::set<int64_t> unsaved_;
};

}  // namespace

absl::Status RunCampaign(const Campaign& campaign, CampaignState& state) {
  return CampaignRun(campaign, state).Run();
}

}  // namespace hlocheck
