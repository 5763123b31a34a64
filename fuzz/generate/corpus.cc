#include "fuzz/generate/corpus.h"

#include <algorithm>
#include <bit>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "fuzz/generate/steps.h"
#include "hlo/builder/ops.h"
#include "hlo/io/file.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using enum Opcode;

constexpr int64_t kMostElements = 1 << 16;
constexpr int64_t kMostInACallee = 200;

bool IsSmall(const Shape& shape, const Focus& focus) {
  return shape.is_tuple()
             ? std::ranges::all_of(shape.elements(),
                                   [&](const Shape& element) {
                                     return IsSmall(element, focus);
                                   })
             : shape.is_array() && !shape.is_dynamic() &&
                   shape.element_count() <= kMostElements &&
                   !focus.Excludes(shape.type());
}

// Whether it means something on any operands. The body of a loop is in the
// corpus itself, but the loop might not end.
bool CanCopy(const Computation& parent, const Instruction& op,
             const Focus& focus) {
  const OpFamily family = FamilyOf(op.opcode);
  return (family <= OpFamily::kContraction || op.opcode == kRngBitGenerator) &&
         op.opcode != kWhile && op.opcode != kBitcast &&
         op.opcode != kRaggedDot && (op.opcode != kConstant || op.literal) &&
         !focus.Excludes(op.opcode) && IsSmall(op.shape, focus) &&
         IsSmall(Shape::Tuple(parent.OperandShapes(op)), focus) &&
         !op.Get(attr::kUniqueIndices) && !op.Get(attr::kIndicesAreSorted) &&
         std::ranges::all_of(op.called, [&](const ComputationPtr& callee) {
           return callee->size() <= kMostInACallee &&
                  std::ranges::all_of(callee->instructions(),
                                      [&](const Instruction& inner) {
                                        return CanCopy(*callee, inner, focus);
                                      });
         });
}

bool CanEndAnExcerpt(const Computation& parent, const Instruction& op,
                     const Focus& focus) {
  return op.shape.is_array() && !op.operands.empty() &&
         CanCopy(parent, op, focus);
}

// Ops that take and give the same shapes, for any real type.
Opcode Sibling(Choices& choose, Opcode opcode) {
  for (const std::vector<Opcode>& family :
       {std::vector{kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum},
        std::vector{kExp, kLog, kTanh, kSqrt, kRsqrt, kNegate}}) {
    const bool is_member =
        opcode != kNegate && std::ranges::count(family, opcode) > 0;
    if (is_member) return choose.OneOf(family);
  }
  return opcode;
}

class Excerpt {
 public:
  Excerpt(Scope& s, const Computation& source)
      : s_(s), source_(source), left_(s.choose().Between(2, 24)) {}

  // Copies what leads to the instruction, as far as the budget goes.
  Op Copy(InstructionId id) {
    if (const auto done = copies_.find(id); done != copies_.end())
      return done->second;
    Instruction op = source_.at(id);
    // Constants stay, since a reduction's identity is one.
    const bool is_cut = op.opcode == kParameter ||
                        !CanCopy(source_, op, s_.draft().focus) ||
                        (!op.operands.empty() && --left_ < 0);
    if (is_cut) return copies_[id] = StandIn(op.shape);
    Ops operands;
    for (const InstructionId operand : op.operands)
      operands.push_back(Copy(operand));
    if (!s_.builder().status().ok()) return {};
    if (FamilyOf(op.opcode) == OpFamily::kElementwise && s_.choose().OneIn(6))
      Change(op, operands);
    op.control_predecessors.clear();
    op.annotations.clear();
    op.metadata = {};
    const Op copy = s_.builder().Copy(std::move(op), operands);
    if (copy.rank() > 0 && s_.choose().OneIn(6)) s_.Add(copy);
    return copies_[id] = copy;
  }

 private:
  Op StandIn(const Shape& shape) {
    if (shape.is_array()) return s_.Of(shape.type(), shape.dims());
    Ops elements;
    for (const Shape& element : shape.elements())
      elements.push_back(StandIn(element));
    return Tuple(s_.builder(), elements);
  }

  void Change(Instruction& op, Ops& operands) {
    Choices& choose = s_.choose();
    const ElementType type = operands.back().type();
    if (choose.OneIn(2) || !(IsFloat(type) || IsInteger(type))) {
      operands.back() = s_.Like(operands.back());
    } else if (op.opcode == kCompare) {
      op.attributes.Set(attr::kDirection,
                        static_cast<Direction>(choose.Below(6)));
    } else {
      op.opcode = Sibling(choose, op.opcode);
    }
  }

  Scope& s_;
  const Computation& source_;
  int64_t left_;
  std::map<InstructionId, Op> copies_;
};

std::vector<InstructionId> EndsIn(const Computation& source,
                                  const Focus& focus) {
  std::vector<InstructionId> ends;
  for (InstructionId id = 0; id < source.size(); ++id) {
    if (CanEndAnExcerpt(source, source.at(id), focus)) ends.push_back(id);
  }
  return ends;
}

bool LooksLikeAModule(std::filesystem::path path) {
  if (path.filename().string().starts_with(".")) return false;
  if (path.extension() == ".gz") path = path.stem();
  return path.extension() == ".hlo" || path.extension() == ".txt" ||
         path.extension() == ".pb";
}

}  // namespace

Op DrawExcerpt(Scope& s) {
  const Focus& focus = s.draft().focus;
  const Computation& source = *s.choose().OneOf(focus.corpus);
  auto end = static_cast<InstructionId>(s.choose().Below(source.size()));
  while (!CanEndAnExcerpt(source, source.at(end), focus))
    end = (end + 1) % source.size();
  return Excerpt(s, source).Copy(end);
}

absl::Status LoadCorpus(const std::string& folder, Focus& focus,
                        const std::function<void(absl::Status)>& on_skipped) {
  namespace fs = std::filesystem;
  std::set<fs::path> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (!entry->is_directory() && LooksLikeAModule(*entry))
      paths.insert(*entry);
  }
  if (error) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder, ": ", error.message()));
  }
  for (const fs::path& path : paths) {
    const absl::StatusOr<Module> module = LoadModule(path);
    if (!module.ok()) {
      on_skipped(module.status());
      continue;
    }
    RewriteComputations(
        *module, /*ordinary_only=*/true,
        [&](const ComputationPtr& computation) {
          // A larger one is listed, and so drawn, more often.
          const size_t ends = EndsIn(*computation, focus).size();
          focus.corpus.insert(focus.corpus.end(), std::bit_width(ends),
                              computation);
          return computation;
        })
        .IgnoreError();
  }
  if (!focus.corpus.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      folder, " has no .hlo, .txt or .pb module with an op on arrays of up to ",
      kMostElements, " elements"));
}

}  // namespace hlocheck
