// A campaign's programs come in chains. Within a chain, what the earlier
// programs covered and which passes they made fire steers the next; chains know
// nothing of each other. So a program depends on the seed and its index, and
// not on the workers, the shards or an interruption.

#ifndef FUZZ_CAMPAIGN_CHAIN_H_
#define FUZZ_CAMPAIGN_CHAIN_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "check/reduce/reducer.h"
#include "check/stages/last_stage.h"
#include "fuzz/generate/generator.h"

namespace hlocheck {

// Neighbouring indices are in different chains, so that a short campaign has
// work for several processes.
inline constexpr int64_t kChainsAbreast = 16;
inline constexpr int64_t kChainLength = 256;

constexpr int64_t IndexInChain(int64_t chain, int64_t position) {
  return (chain / kChainsAbreast * kChainLength + position) * kChainsAbreast +
         chain % kChainsAbreast;
}

// Failures are taken by their chain, and then by their index.
constexpr std::pair<int64_t, int64_t> OrderOf(int64_t index) {
  return {index / (kChainsAbreast * kChainLength) * kChainsAbreast +
              index % kChainsAbreast,
          index};
}

struct CheckedProgram {
  int64_t index = 0;
  Recipe recipe{};
  Finding finding{};
  std::set<std::string> fired{};            // The passes that changed it.
  std::vector<std::string> new_features{};  // New to the chain.
};

class ProgramChain {
 public:
  // Another compiler's passes are surveyed on one program in `survey_rarity`.
  ProgramChain(uint64_t seed, int64_t number, const Focus& focus,
               std::span<const Pipeline> pipelines, const CheckOptions& options,
               int survey_rarity = 1);

  absl::StatusOr<CheckedProgram> CheckNext();
  // Does only what later programs depend on.
  absl::Status SkipNext();

 private:
  struct Firings {
    int64_t count = 0;
    std::vector<Recipe> recipes;
  };

  // Whether programs are compiled in packs. They are drawn ahead for that,
  // which is possible if no check steers them.
  bool Packs() const;
  absl::StatusOr<CheckedProgram> DrawNext();
  // Draws and surveys the next pack, or the next program, if the last is done.
  absl::Status Refill();
  void DoubtAnUnexplainedCrash(Finding& finding);
  // A recipe that made a seldom firing pass fire, or null.
  const Recipe* ChooseParent(Choices choose) const;
  absl::StatusOr<Report> CheckPassesAlone(const Program& program) const;
  void Learn(const Report& report, CheckedProgram& checked);
  void Survey(CheckedProgram& checked);
  void NoteFiring(const std::string& pass, int64_t programs,
                  CheckedProgram& checked);

  uint64_t seed_;
  int64_t number_;
  const Focus& focus_;
  std::span<const Pipeline> pipelines_;
  const CheckOptions& options_;
  int survey_rarity_;

  std::vector<CheckedProgram> drawn_;
  size_t taken_ = 0;                    // Of those.
  std::optional<PackedStages> packed_;  // Once those are compiled.

  int64_t position_ = 0;  // Of the next to be drawn.
  bool is_offspring_ = false;
  // By whether the program was sharded, for which XLA has other passes.
  bool has_listed_passes_[2] = {};
  std::unordered_set<std::string> features_;
  std::map<std::string, Firings> firings_;
};

}  // namespace hlocheck

#endif  // FUZZ_CAMPAIGN_CHAIN_H_
