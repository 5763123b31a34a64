#include "fuzz/campaign/chain.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "check/search/probes.h"
#include "check/stages/partitioning.h"
#include "check/stages/pass_command.h"
#include "fuzz/campaign/survey.h"
#include "fuzz/generate/coverage.h"
#include "hlo/status_macros.h"
#include "interpreter/evaluator.h"

namespace hlocheck {
namespace {

// A pass that fires on fewer fresh programs than this is worth steering to.
constexpr double kSeldom = 0.15;
// Starting a command costs more than a larger module, or another check.
constexpr int kPartsForACommand = 6;
constexpr int kInputSetsForACommand = 4;
// A larger pack saves little more, and is more often lost to one crash.
constexpr int kProgramsInAPack = 8;
static_assert(kChainLength % kProgramsInAPack == 0);

// A program that is too much for the reference has a verdict too.
absl::StatusOr<Report> OrUndecided(absl::StatusOr<Report> report) {
  const absl::Status status = report.status();
  if (!absl::IsResourceExhausted(status) && !absl::IsUnimplemented(status))
    return report;
  return Report{
      .stages = {{.name = "input",
                  .pass = JudgementOfError(status, Verdict::kInconclusive)}}};
}

}  // namespace

ProgramChain::ProgramChain(uint64_t seed, int64_t number, const Focus& focus,
                           std::span<const Pipeline> pipelines,
                           const CheckOptions& options, int survey_rarity)
    : seed_(seed),
      number_(number),
      focus_(focus),
      pipelines_(pipelines),
      options_(options),
      survey_rarity_(survey_rarity) {}

const Recipe* ProgramChain::ChooseParent(Choices choose) const {
  std::vector<const Firings*> seldom;
  for (const auto& [pass, firings] : firings_) {
    if (static_cast<double>(firings.count) <
        kSeldom * static_cast<double>(position_)) {
      seldom.push_back(&firings);
    }
  }
  if (seldom.empty() || !choose.OneIn(3)) return nullptr;
  const std::vector<Recipe>& recipes = choose.OneOf(seldom)->recipes;
  return &recipes[choose.Below(std::ssize(recipes))];
}

absl::StatusOr<CheckedProgram> ProgramChain::DrawNext() {
  const int64_t index = IndexInChain(number_, position_);
  const int parts = pipelines_[0].claims ? kPartsForACommand : 1;
  const Recipe recipes[] = {DrawRecipe(seed_, index, 0, parts),
                            DrawRecipe(seed_, index, 1, parts)};
  const Recipe* parent =
      ChooseParent(Choices(std::span(recipes[1].parts[0].features).last(3)));
  is_offspring_ = parent != nullptr;
  ++position_;

  // Of two candidates, the one with the larger share of new features.
  CheckedProgram best{index};
  double best_share = -1;
  for (const Recipe& drawn : std::span(recipes).first(is_offspring_ ? 1 : 2)) {
    const Recipe recipe = is_offspring_ ? Crossed(*parent, drawn) : drawn;
    absl::StatusOr<Program> program = Generate(recipe, focus_);
    if (!program.ok()) {
      return absl::InternalError(absl::StrCat(
          "cannot generate program ", index, ": ", program.status().message()));
    }
    std::vector<std::string> features = FeaturesOf(program->module);
    const auto count = static_cast<double>(features.size());
    std::erase_if(features, [&](const std::string& feature) {
      return features_.contains(feature);
    });
    const double share = static_cast<double>(features.size()) / count;
    if (share <= best_share) continue;
    best_share = share;
    best = {index, recipe, {*std::move(program), {}}, {}, std::move(features)};
  }
  features_.insert(best.new_features.begin(), best.new_features.end());
  return best;
}

absl::StatusOr<Report> ProgramChain::CheckPassesAlone(
    const Program& program) const {
  Pipeline passes = pipelines_[0];
  if (passes.passes.empty()) return Report{};
  passes.backend = nullptr;
  CheckOptions options = options_;
  options.search = nullptr;
  return OrUndecided(Check(program, {&passes, 1}, options));
}

void ProgramChain::Learn(const Report& report, CheckedProgram& checked) {
  for (const Stage& stage : report.stages) {
    // The next pipeline starts.
    if (stage.name == "input" && &stage != report.stages.data()) break;
    if (stage.changed && stage.is_own_pass) NoteFiring(stage.name, 1, checked);
  }
}

// This firing stands for those of so many programs.
void ProgramChain::NoteFiring(const std::string& pass, int64_t programs,
                              CheckedProgram& checked) {
  if (!checked.fired.insert(pass).second) return;
  Firings& firings = firings_[pass];
  firings.count += is_offspring_ ? 0 : programs;
  firings.recipes.push_back(checked.recipe);
}

void ProgramChain::Survey(CheckedProgram& checked) {
  const Backend* backend = pipelines_[0].backend;
  // Chains take turns, so that a short campaign has some surveys, and no more.
  if (backend == nullptr || !backend->description().is_external ||
      (position_ - 1 + number_) % survey_rarity_ != 0) {
    return;
  }
  const Program& program = checked.finding.program;
  const std::set<std::string> fired =
      SurveyPasses(*backend, program, options_, Surveyed::kThoseThatChangeIt);
  for (const std::string& pass : fired)
    NoteFiring(pass, survey_rarity_, checked);
  // Listing them all costs several checks, so only one chain abreast does it.
  if (fired.empty() || number_ % kChainsAbreast != 0 ||
      std::exchange(has_listed_passes_[PartitionsOf(program.module) > 1],
                    true)) {
    return;
  }
  for (const std::string& pass :
       SurveyPasses(*backend, program, options_, Surveyed::kAllThatRun)) {
    checked.new_features.push_back(PassFeature(pass));
  }
}

bool ProgramChain::Packs() const {
  const Pipeline& first = pipelines_[0];
  // On a GPU, fusions would join the programs of a pack.
  return pipelines_.size() == 1 && first.passes.empty() &&
         first.backend != nullptr && first.backend->description().is_external &&
         first.backend->description().policy == "xla-cpu" &&
         !options_.generates_code && options_.search == nullptr;
}

absl::Status ProgramChain::Refill() {
  if (taken_ < drawn_.size()) return absl::OkStatus();
  drawn_.clear();
  packed_.reset();
  taken_ = 0;
  while (std::ssize(drawn_) < (Packs() ? kProgramsInAPack : 1)) {
    ASSIGN_OR_RETURN(CheckedProgram next, DrawNext());
    Survey(next);
    drawn_.push_back(std::move(next));
  }
  return absl::OkStatus();
}

// If none of its programs fails alone, the pack stands in for the last of them.
// It has no recipe to shrink, and so is no finding.
void ProgramChain::DoubtAnUnexplainedCrash(Finding& finding) {
  const Verdict verdict = finding.report.Worst().verdict;
  if (IsFailure(verdict) || verdict == Verdict::kUnsupported)
    packed_->crash = absl::OkStatus();
  if (packed_->crash.ok() || taken_ < drawn_.size()) return;
  finding = {packed_->pack,
             {.expected = Evaluate(packed_->pack, options_.limits)
                              .value_or(Literal::Tuple({})),
              .stages = {{.name = "optimizations",
                          .pass = Judgement{
                              .verdict = Verdict::kSuspect,
                              .reason = absl::StrCat(
                                  "the compiler crashes on a pack of programs, "
                                  "and on none of them alone: ",
                                  packed_->crash.message())}}}}};
}

absl::Status ProgramChain::SkipNext() {
  RETURN_IF_ERROR(Refill());
  CheckedProgram& drawn = drawn_[taken_++];
  ASSIGN_OR_RETURN(const Report report,
                   CheckPassesAlone(drawn.finding.program));
  Learn(report, drawn);
  return absl::OkStatus();
}

absl::StatusOr<CheckedProgram> ProgramChain::CheckNext() {
  RETURN_IF_ERROR(Refill());
  if (Packs() && !packed_) {
    std::vector<const Program*> programs;
    for (const CheckedProgram& it : drawn_)
      programs.push_back(&it.finding.program);
    packed_ = LastStagesOf(*pipelines_[0].backend, programs, options_);
    // The crash may be that of a program that was skipped.
    if (taken_ > 0) packed_->crash = absl::OkStatus();
  }
  CheckOptions options = options_;
  if (packed_ && packed_->of_each[taken_])
    options.last_stage = &*packed_->of_each[taken_];
  CheckedProgram checked = std::move(drawn_[taken_++]);
  auto& [program, report] = checked.finding;
  absl::StatusOr<Finding> found =
      CheckWithWitness(program, options, CheckPipelines{pipelines_});
  if (found.ok()) program = std::move(found->program);
  ASSIGN_OR_RETURN(
      report,
      OrUndecided(found.ok() ? absl::StatusOr<Report>(std::move(found->report))
                             : found.status()));
  if (packed_) DoubtAnUnexplainedCrash(checked.finding);
  if (report.failure && report.failure->is_in_backend) {
    // The passes after the failure have not had their turn.
    ASSIGN_OR_RETURN(const Report alone, CheckPassesAlone(program));
    Learn(alone, checked);
  } else {
    Learn(report, checked);
  }
  if (!checked.fired.contains(std::string(kPassCommand))) return checked;

  Recipe other = checked.recipe;
  for (int i = 1; i < kInputSetsForACommand && !report.failure; ++i) {
    ++other.input_set;
    ASSIGN_OR_RETURN(Program again, Generate(other, focus_));
    ASSIGN_OR_RETURN(Report shown, CheckPassesAlone(again));
    if (!shown.failure) continue;
    shown.failure->pipeline.backend = pipelines_[0].backend;
    checked.recipe = other;
    checked.finding = {std::move(again), std::move(shown)};
  }
  return checked;
}

}  // namespace hlocheck
