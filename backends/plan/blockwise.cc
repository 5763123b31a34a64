#include "backends/plan/blockwise.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "backends/plan/block_access.h"
#include "backends/plan/buffers.h"
#include "backends/plan/kernel_key.h"

namespace hlocheck {
namespace {

// Of all arrays together. Less than the first stays in the second cache anyway.
constexpr int64_t kLeastBytes = 1 << 20;
constexpr int64_t kBestBlockBytes = 128 << 10;
constexpr int64_t kMostBlockBytes = 2 << 20;
// Of the largest array, so that a call costs little beside its work.
constexpr int64_t kLeastBlockBytes = 4 << 10;
// A block of a matrix packs the whole rhs again, which only large arrays repay.
constexpr int64_t kLeastRowsOfProduct = 128;
constexpr int64_t kLeastBytesOfProduct = 8 << 20;
constexpr int64_t kMostBlocks = 1 << 16;
constexpr int64_t kBlocksForTesting = 3;
constexpr int64_t kMostBlocksForTesting = 64;
// Bounds the time of the search, and the lives that get longer.
constexpr int kMostSteps = 64;

bool IsRecord(const Step& step) {
  return std::holds_alternative<RecordStep>(step);
}

// Calls `visit` with the lists of steps inside `step`, and whether they repeat.
void ForEachList(Step& step, absl::FunctionRef<void(Steps&, bool)> visit) {
  if (auto* loop = std::get_if<WhileStep>(&step)) {
    visit(loop->condition, true);
    visit(loop->body, true);
  } else if (auto* choice = std::get_if<SwitchStep>(&step)) {
    for (Steps& branch : choice->branches) visit(branch, false);
  }
}

// Steps that can go block by block, and the numbers of blocks that suit all.
class Group {
 public:
  struct Use {
    int64_t divisions = 0;
    int mentions = 0;
    bool is_written = false;
    int element_bytes = 0;  // Of its first access.
  };

  // With `threads` at 0 any number of blocks will do, whether it pays or not.
  Group(const Plan& plan, int threads) : plan_(&plan), threads_(threads) {}

  const std::map<BufferId, Use>& uses() const { return uses_; }

  // Whether the step has to stay after those of the group.
  bool Precedes(const StepAccesses& step) const {
    return std::ranges::any_of(step.buffers, [&](const BlockAccess& access) {
      const auto use = uses_.find(access.buffer);
      return use != uses_.end() && (access.writes || use->second.is_written);
    });
  }

  bool Dwarfs(const StepAccesses& step) const {
    return 2 * LargestBytes(step) <= largest_bytes_;
  }

  void Mention(BufferId id) { ++uses_.at(id).mentions; }

  // Leaves the group as it was if the step does not fit.
  bool Add(const Step& step, const StepAccesses& accesses) {
    if (accesses.outer.empty()) return false;
    Group grown = *this;
    grown.Include(step, accesses);
    if (grown.counts_.empty()) return false;
    *this = std::move(grown);
    return true;
  }

  // 1 if blocks would gain nothing.
  int64_t BestCount() const {
    if (members_ < 2) return 1;
    return std::ranges::min(counts_, {}, [&](int64_t count) {
      const double best = threads_ == 0
                              ? kBlocksForTesting
                              : BytesOfBlock(count) * count / kBestBlockBytes;
      return std::abs(std::log(count / best));
    });
  }

  bool Pays(int64_t count) const {
    const bool is_large = BytesOfBlock(count) * count >= kLeastBytes;
    return threads_ == 0 ? !is_large : is_large;
  }

 private:
  int64_t LargestBytes(const StepAccesses& step) const {
    int64_t bytes = 0;
    for (const BlockAccess& access : step.buffers)
      bytes = std::max(bytes, plan_->buffers[access.buffer].bytes);
    return bytes;
  }

  double BytesOfBlock(int64_t count) const {
    double bytes = 0;
    for (const auto& [id, use] : uses_) {
      if (use.divisions % count == 0) bytes += plan_->buffers[id].bytes;
    }
    return bytes / count;
  }

  void Include(const Step& step, const StepAccesses& accesses) {
    largest_bytes_ = std::max(largest_bytes_, LargestBytes(accesses));
    if (members_++ == 0) ListCounts(Product(accesses.outer));
    int64_t divisions = 0;
    for (const BlockAccess& access : accesses.buffers) {
      Use& use = uses_[access.buffer];
      if (use.mentions++ == 0) use.element_bytes = access.element_bytes;
      use.divisions = std::gcd(use.divisions, access.divisions);
      use.is_written |= access.writes;
      if (use.is_written) divisions = std::gcd(divisions, use.divisions);
    }
    const auto* product = std::get_if<GemmStep>(&step);
    std::erase_if(counts_, [&](int64_t count) {
      const std::optional<Dims> block = BlockDims(accesses.outer, count);
      if (!block || divisions % count != 0) return true;
      if (threads_ == 0) return false;
      const bool cuts_matrix =
          product != nullptr && block->back() < product->rows;
      return BytesOfBlock(count) > kMostBlockBytes ||
             (cuts_matrix &&
              (block->back() < kLeastRowsOfProduct ||
               BytesOfBlock(count) * count < kLeastBytesOfProduct));
    });
  }

  void ListCounts(int64_t rows) {
    const int64_t most =
        std::min({rows, kMostBlocks,
                  threads_ == 0 ? kMostBlocksForTesting
                                : largest_bytes_ / kLeastBlockBytes});
    for (int64_t count = 2; count <= most; ++count) {
      if (rows % count == 0 &&
          (threads_ == 0 || count % threads_ == 0 || count >= 4 * threads_)) {
        counts_.push_back(count);
      }
    }
  }

  const Plan* plan_;
  int threads_;
  int members_ = 0;
  int64_t largest_bytes_ = 0;
  std::map<BufferId, Use> uses_;
  Dims counts_;
};

class Grouping {
 public:
  Grouping(Plan& plan, int threads)
      : plan_(plan), threads_(threads), mentions_(plan.buffers.size()) {}

  std::vector<BufferIds> Run() && {
    for (BufferId id : plan_.results) ++mentions_[id];
    CountMentions(plan_.steps);
    Rewrite(plan_.steps, /*cuts_small=*/plan_.guard_bytes > 0);
    plan_.kernels = std::move(kernels_);
    return std::move(simultaneous_);
  }

 private:
  // The steps from some first one on.
  struct Found {
    Group group;
    // For each, whether it is in the group. The others go before it.
    std::vector<bool> is_inside{};
    int64_t blocks = 1;
  };

  void CountMentions(Steps& steps) {
    for (Step& step : steps) {
      for (const BlockAccess& access : AccessesOf(plan_, step).buffers)
        ++mentions_[access.buffer];
      ForEachList(step, [&](Steps& inner, bool) { CountMentions(inner); });
    }
  }

  Found Find(std::span<const Step> steps, int threads) const {
    Found found{Group(plan_, threads)};
    Group& group = found.group;
    size_t length = 0;
    for (const Step& step :
         steps.first(std::min<size_t>(steps.size(), kMostSteps))) {
      const bool is_pure = std::holds_alternative<LaunchStep>(step) ||
                           std::holds_alternative<GemmStep>(step);
      if (!is_pure && (length == 0 || !IsRecord(step))) break;
      const StepAccesses accesses = AccessesOf(plan_, step);
      const bool is_inside = length == 0 || group.Precedes(accesses);
      if (IsRecord(step)) {
        if (is_inside) group.Mention(accesses.buffers[0].buffer);
      } else if (is_inside ? !group.Add(step, accesses)
                           : !group.Dwarfs(accesses)) {
        break;
      }
      found.is_inside.push_back(is_inside);
      if (is_inside) length = found.is_inside.size();
    }
    found.is_inside.resize(length);
    if (const int64_t count = group.BestCount(); group.Pays(count))
      found.blocks = count;
    return found;
  }

  // A small loop is better compiled whole, so nothing small is cut inside one.
  void Rewrite(Steps& steps, bool cuts_small) {
    Steps rewritten;
    for (std::span rest(steps); !rest.empty();) {
      Found found = Find(rest, threads_);
      if (found.blocks == 1 && cuts_small) found = Find(rest, 0);
      if (found.blocks > 1) {
        Append(found, rest, rewritten);
        rest = rest.subspan(found.is_inside.size());
        continue;
      }
      ForEachList(rest[0], [&](Steps& inner, bool repeats) {
        Rewrite(inner, cuts_small && !repeats);
      });
      rewritten.push_back(WithKernel(std::move(rest[0]), 1));
      rest = rest.subspan(1);
    }
    steps = std::move(rewritten);
  }

  void Append(const Found& found, std::span<Step> steps, Steps& to) {
    BlockwiseStep blockwise;
    blockwise.blocks = found.blocks;
    BufferIds& in_use = simultaneous_.emplace_back();
    for (size_t i = 0; i < found.is_inside.size(); ++i) {
      if (found.is_inside[i]) {
        std::visit(
            [&](const auto& step) {
              if constexpr (requires { step.name; }) blockwise.name = step.name;
            },
            steps[i]);
        blockwise.steps.push_back(
            WithKernel(std::move(steps[i]), found.blocks));
        continue;
      }
      for (const BlockAccess& access : AccessesOf(plan_, steps[i]).buffers) {
        if (access.writes) in_use.push_back(access.buffer);
      }
      to.push_back(WithKernel(std::move(steps[i]), 1));
    }
    for (const auto& [id, use] : found.group.uses()) {
      Buffer& buffer = plan_.buffers[id];
      if (use.is_written) blockwise.written.push_back({id, use.element_bytes});
      if (use.element_bytes == 0 || use.mentions < mentions_[id]) {
        in_use.push_back(id);
        continue;
      }
      buffer.space = Buffer::Space::kBlock;
      buffer.offset = blockwise.scratch_bytes + plan_.guard_bytes;
      blockwise.scratch_bytes +=
          FootprintOf(buffer.bytes / found.blocks, plan_.guard_bytes);
    }
    to.emplace_back(std::move(blockwise));
  }

  // Kernels are listed anew, so that none is compiled that no step launches.
  Step WithKernel(Step step, int64_t blocks) {
    auto* launch = std::get_if<LaunchStep>(&step);
    if (launch == nullptr) return step;
    const auto [entry, is_new] =
        numbers_.try_emplace({launch->kernel, blocks}, kernels_.size());
    if (is_new) {
      KernelSpec& kernel = kernels_.emplace_back(plan_.kernels[launch->kernel]);
      kernel.blocks = blocks;
      if (blocks > 1) kernel.key = KeyOf(kernel);
    }
    launch->kernel = entry->second;
    return step;
  }

  Plan& plan_;
  int threads_;
  std::vector<int> mentions_;  // Of each buffer.
  std::vector<KernelSpec> kernels_;
  std::map<std::pair<int, int64_t>, int> numbers_;  // By old number and blocks.
  std::vector<BufferIds> simultaneous_;
};

}  // namespace

std::vector<BufferIds> GroupIntoBlocks(Plan& plan, int threads) {
  if (threads == 0) return {};
  return Grouping(plan, threads).Run();
}

}  // namespace hlocheck
