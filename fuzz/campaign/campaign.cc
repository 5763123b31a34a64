#include "fuzz/campaign/campaign.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "check/cases/cause.h"
#include "check/cases/saved_case.h"
#include "check/search.h"
#include "fuzz/campaign/campaign_tasks.h"
#include "fuzz/campaign/lane.h"
#include "hlo/status_macros.h"
#include "nlohmann/json.hpp"
#include "process/temporary_folder.h"

namespace hlocheck {
namespace {

constexpr double kLittleUnchecked = 0.05;
constexpr int64_t kSampleRarity = 3;
constexpr int64_t kMostSamples = 8;
// A reason may name an instruction, and so be new each time.
constexpr size_t kMostReasons = 100;
constexpr absl::Duration kSavingInterval = absl::Seconds(1);
// How long reductions may go on once the time for programs is up.
constexpr absl::Duration kOvertime = absl::Seconds(45);

volatile std::sig_atomic_t interruptions = 0;
volatile std::sig_atomic_t campaign_process = 0;

// Workers inherit the handler. A second signal ends the campaign at once.
void CatchInterruptions() {
  campaign_process = getpid();
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    if (interruptions != 0 && getpid() == campaign_process) _exit(128 + signal);
    interruptions = 1;
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM})
    sigaction(signal, &action, nullptr);
}

// Sightings are reduced, and their findings taken, in the order of the lanes,
// whichever worker is first. So the findings do not depend on timing.
class CampaignRun {
 public:
  CampaignRun(const Campaign& campaign, CampaignState& state)
      : campaign_(campaign),
        state_(state),
        earlier_seconds_(state.seconds),
        deadline_(campaign.seconds ? start_ + absl::Seconds(*campaign.seconds)
                                   : absl::InfiniteFuture()) {}

  absl::Status Run() {
    // What is left is only to report, which needs no backend at hand.
    if (!campaign_.checks && (state_.sightings.empty() || HasEnoughFindings()))
      return Save();
    for (const Pipeline& pipeline : campaign_.pipelines) {
      if (pipeline.backend != nullptr)
        RETURN_IF_ERROR(pipeline.backend->Prepare().status());
    }
    CatchInterruptions();
    ASSIGN_OR_RETURN(drafts_,
                     TemporaryFolder::Make(StateFolder(campaign_.out)));
    // No lane before these reaches the first index.
    state_.next_lane = std::max(
        state_.next_lane,
        campaign_.first_index / (kLanesAbreast * kLaneLength) * kLanesAbreast);
    // A merge opens lanes at their start.
    for (auto& [lane, position] : state_.open_lanes)
      position = std::max(position, PositionOf(lane, campaign_.first_index));
    do {
      if (absl::Now() > next_save_) RETURN_IF_ERROR(Save());
      for (const WorkerPool::Event& event : Events())
        RETURN_IF_ERROR(Handle(event));
      RETURN_IF_ERROR(TakeFindings());
      is_ending_ =
          !campaign_.checks || interruptions != 0 || absl::Now() >= deadline_;
      if (interruptions != 0) Hurry();
      if (!is_ending_) RETURN_IF_ERROR(StartLanes());
      if (campaign_.reduces && !HasEnoughFindings())
        RETURN_IF_ERROR(StartReductions());
    } while (!HasEnoughFindings() && (!lanes_.empty() || !reductions_.empty()));
    return Save();
  }

 private:
  struct RunningLane {
    int64_t number;
    bool guarded;
  };
  struct Reduction {
    Sighting sighting;
    pid_t worker;
    bool has_ended = false;
    std::optional<SavedFinding> finding{};
  };

  std::vector<WorkerPool::Event> Events() {
    if (lanes_.empty() && reductions_.empty()) return {};
    return pool_.Wait();
  }

  double Seconds() const {
    return earlier_seconds_ + absl::ToDoubleSeconds(absl::Now() - start_);
  }

  absl::Status Save() {
    state_.seconds = Seconds();
    next_save_ = absl::Now() + kSavingInterval;
    if (campaign_.on_progress) campaign_.on_progress(state_);
    return SaveState(campaign_.state_file, state_);
  }

  bool HasEnoughFindings() const {
    return std::ssize(state_.findings) >=
           campaign_.max_findings.value_or(INT64_MAX);
  }

  // The first position in the lane whose index is at least `index`.
  static int64_t PositionOf(int64_t lane, int64_t index) {
    const int64_t ahead = index - IndexInLane(lane, 0);
    return ahead <= 0 ? 0
                      : std::min(kLaneLength, (ahead - 1) / kLanesAbreast + 1);
  }

  int64_t EndIndex() const {
    return campaign_.programs ? campaign_.first_index + *campaign_.programs
                              : INT64_MAX;
  }

  // A lane that the number of programs cuts short stays open for a longer run.
  bool HasWork(int64_t lane, int64_t position) const {
    return position < PositionOf(lane, EndIndex());
  }

  std::optional<int64_t> IdleLane() {
    for (const auto& [lane, position] : state_.open_lanes) {
      const bool is_running = std::ranges::any_of(
          lanes_, [&](const auto& it) { return it.second.number == lane; });
      if (!is_running && HasWork(lane, position)) return lane;
    }
    while (IndexInLane(state_.next_lane, 0) < EndIndex()) {
      const int64_t lane = state_.next_lane++;
      const int64_t position = PositionOf(lane, campaign_.first_index);
      if (!campaign_.shard.Has(lane) || position == kLaneLength) continue;
      state_.open_lanes[lane] = position;
      if (HasWork(lane, position)) return lane;
    }
    return std::nullopt;
  }

  absl::Status StartLane(int64_t lane, bool guarded) {
    ASSIGN_OR_RETURN(const pid_t worker,
                     pool_.Start([&](WorkerPool::Send send) {
                       CheckLane(campaign_, lane, state_.open_lanes.at(lane),
                                 PositionOf(lane, EndIndex()), guarded, send);
                     }));
    lanes_[worker] = {lane, guarded};
    return absl::OkStatus();
  }

  int64_t RunningReductions() const {
    return std::ranges::count(reductions_, false, &Reduction::has_ended);
  }

  absl::Status StartLanes() {
    while (std::ssize(lanes_) + RunningReductions() < campaign_.jobs) {
      const std::optional<int64_t> lane = IdleLane();
      if (!lane) break;
      RETURN_IF_ERROR(StartLane(*lane, /*guarded=*/false));
    }
    return absl::OkStatus();
  }

  void Hurry() {
    for (const auto& [worker, lane] : lanes_) pool_.Kill(worker);
    lanes_.clear();
    for (const Reduction& reduction : reductions_) {
      if (!reduction.has_ended) kill(reduction.worker, SIGTERM);
    }
  }

  absl::Status Handle(const WorkerPool::Event& event) {
    const auto lane = lanes_.find(event.worker);
    const auto reduction =
        std::ranges::find(reductions_, event.worker, &Reduction::worker);
    if (event.has_ended) {
      if (lane != lanes_.end()) return EndLane(lanes_.extract(lane).mapped());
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
    } else if (lane != lanes_.end()) {
      Count(lane->second.number, message);
      // A program under way at the deadline is waited for, since it may hang.
      if (is_ending_) pool_.Kill(lanes_.extract(lane).key());
    }
    return absl::OkStatus();
  }

  absl::Status EndLane(RunningLane lane) {
    const auto open = state_.open_lanes.find(lane.number);
    if (open == state_.open_lanes.end() || !HasWork(lane.number, open->second))
      return absl::OkStatus();
    if (!lane.guarded) return StartLane(lane.number, /*guarded=*/true);
    // The rest of the lane depends on that program.
    state_.lost.push_back(IndexInLane(lane.number, open->second));
    state_.open_lanes.erase(open);
    return absl::OkStatus();
  }

  void Count(int64_t lane, const Json& outcome) {
    using enum Verdict;
    if (++state_.open_lanes.at(lane) == kLaneLength)
      state_.open_lanes.erase(lane);
    const int64_t index = outcome["index"];
    const Verdict verdict =
        VerdictFromName(outcome["verdict"].get<std::string>()).value();
    ++state_.programs;
    state_.backend_runs += outcome["backend_runs"].get<int64_t>();
    if (verdict <= kRewrite && outcome["unchecked"] < kLittleUnchecked)
      ++state_.cleared;
    if (verdict == kInconclusive || verdict == kSuspect) ++state_.inconclusive;
    if (verdict == kSuspect) state_.suspects.push_back(index);
    if (verdict == kUnsupported) CountDeclined(outcome["declined"]);
    for (const std::string pass : outcome["fired"]) ++state_.fired[pass];
    for (const std::string stage : outcome["rewrites"])
      ++state_.rewrites[stage];
    for (const std::string feature : outcome["features"])
      state_.features.insert(feature);
    for (const Label key : outcome.value("proofs", Json::array()))
      campaign_.check.search->AddProof(key);
    for (const Json& it : outcome.value("obligations", Json::array())) {
      ++state_.obligations[it[0]];
      ++(it[1] ? state_.proved[it[0]] : state_.unproved[it[2]]);
    }
    if (!outcome.contains("sighting")) return;

    state_.failures.push_back(index);
    Sighting sighting = SightingOf(outcome["sighting"]);
    sighting.seconds = Seconds();
    sighting.programs = state_.programs;
    if (IsExplained(sighting) || IsRepeat(sighting)) return;
    state_.sightings.insert(
        std::ranges::upper_bound(
            state_.sightings, OrderOf(index), {},
            [](const Sighting& it) { return OrderOf(it.index); }),
        std::move(sighting));
  }

  void CountDeclined(const std::string& reason) {
    ++state_.unsupported;
    if (state_.declined.size() < kMostReasons ||
        state_.declined.contains(reason))
      ++state_.declined[reason];
  }

  // Whether a cause that is known, or was found, would make such a failure.
  bool IsExplained(std::string_view signature,
                   const std::set<std::string>& ops) {
    for (const std::string& cause : campaign_.known_causes) {
      if (!Explains(cause, signature, ops)) continue;
      state_.passed_over.insert(cause);
      return true;
    }
    return std::ranges::any_of(state_.findings, [&](const SavedFinding& found) {
      return Explains(found.cause, signature, ops);
    });
  }

  bool IsExplained(const Sighting& sighting) {
    const bool may_be_old = IsExplained(sighting.signature, sighting.ops);
    const int64_t reductions = state_.reductions[sighting.signature];
    if (sighting.names_a_place) return may_be_old || reductions > 0;
    // A bug in common ops would hide all others at its stage.
    const bool is_sampled = reductions < kMostSamples &&
                            sighting.index / kLanesAbreast % kSampleRarity == 0;
    return may_be_old && !is_sampled;
  }

  // Of those that wait and name one place, only the first will be reduced.
  bool IsRepeat(const Sighting& sighting) const {
    return sighting.names_a_place &&
           std::ranges::any_of(state_.sightings, [&](const Sighting& other) {
             return other.signature == sighting.signature &&
                    OrderOf(other.index) < OrderOf(sighting.index);
           });
  }

  bool HasItsTurn(const Sighting& sighting) const {
    const bool awaits_a_lane =
        !is_ending_ && std::ranges::any_of(state_.open_lanes, [&](auto open) {
          return open.first < sighting.lane && HasWork(open.first, open.second);
        });
    return !awaits_a_lane &&
           std::ranges::none_of(reductions_, [&](const Reduction& other) {
             return other.sighting.signature == sighting.signature;
           });
  }

  // A sighting stays in the state until its finding is saved.
  absl::Status StartReductions() {
    std::deque<Sighting>& sightings = state_.sightings;
    while (RunningReductions() < campaign_.jobs) {
      const auto next =
          std::ranges::find_if(sightings, [&](const Sighting& it) {
            return std::ranges::none_of(
                reductions_, [&](const Reduction& other) {
                  return other.sighting.index == it.index;
                });
          });
      if (next == sightings.end() || !HasItsTurn(*next)) break;
      if (IsExplained(*next)) {
        sightings.erase(next);
        continue;
      }
      ASSIGN_OR_RETURN(const pid_t worker,
                       pool_.Start([&](WorkerPool::Send send) {
                         ReduceSighting(
                             campaign_, *next, drafts_->path(),
                             [this] {
                               return interruptions == 0 &&
                                      absl::Now() < deadline_ + kOvertime;
                             },
                             send);
                       }));
      reductions_.push_back({*next, worker});
    }
    return absl::OkStatus();
  }

  absl::Status TakeFindings() {
    while (!reductions_.empty() && reductions_.front().has_ended &&
           !HasEnoughFindings()) {
      Reduction done = std::move(reductions_.front());
      reductions_.pop_front();
      const bool is_new =
          done.finding && !IsExplained(SignatureIn(done.finding->cause),
                                       OpsIn(done.finding->cause));
      ++state_.reductions[done.sighting.signature];
      std::erase_if(state_.sightings, [&](const Sighting& sighting) {
        return sighting.index == done.sighting.index;
      });
      if (!done.finding) state_.lost.push_back(done.sighting.index);
      if (!is_new) continue;
      ASSIGN_OR_RETURN(done.finding->folder,
                       MoveCase(done.finding->folder, campaign_.out));
      state_.findings.push_back(*done.finding);
      RETURN_IF_ERROR(Save());
      if (campaign_.on_finding) campaign_.on_finding(*done.finding);
    }
    return absl::OkStatus();
  }

  const Campaign& campaign_;
  CampaignState& state_;
  const double earlier_seconds_;
  const absl::Time start_ = absl::Now();
  const absl::Time deadline_;
  absl::Time next_save_ = absl::InfinitePast();
  bool is_ending_ = false;

  std::unique_ptr<TemporaryFolder> drafts_;
  WorkerPool pool_;
  std::map<pid_t, RunningLane> lanes_;
  std::deque<Reduction> reductions_;
};

}  // namespace

void ExcludeWhatIsLacking(std::span<const Pipeline> pipelines, Focus& focus) {
  for (const Pipeline& pipeline : pipelines) {
    Backend::Description backend;
    std::vector<std::string> forms;
    if (pipeline.backend != nullptr) {
      backend = pipeline.backend->description();
      forms = pipeline.backend->Lacks();
    }
    for (const std::string& form : forms) {
      if (const std::optional<Opcode> opcode = OpcodeFromName(form))
        backend.lacking_ops.push_back(*opcode);
      if (const std::optional<ElementType> type = ElementTypeFromName(form))
        backend.lacking_types.push_back(*type);
    }
    auto narrow = [&](auto& excluded, const auto& lacking) {
      if (&pipeline == pipelines.data()) excluded = lacking;
      std::erase_if(excluded, [&](const auto& it) {
        return std::ranges::count(lacking, it) == 0;
      });
    };
    narrow(focus.excluded_ops, backend.lacking_ops);
    narrow(focus.excluded_types, backend.lacking_types);
    narrow(focus.excluded_forms, forms);
  }
}

absl::Status RunCampaign(const Campaign& campaign, CampaignState& state) {
  return CampaignRun(campaign, state).Run();
}

bool WasCampaignInterrupted() { return interruptions != 0; }

}  // namespace hlocheck
