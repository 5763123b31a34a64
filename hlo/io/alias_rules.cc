#include "hlo/io/alias_rules.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/value_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using absl::InvalidArgumentError;

// {0}: (1, {2})
struct Alias {
  Dims output_path;
  int64_t operand = 0;
  Dims operand_path;
};

std::vector<Alias> AliasesOf(const Instruction& op) {
  const std::string* text =
      FindAnnotation(op.annotations, "output_to_operand_aliasing");
  if (text == nullptr) return {};
  std::vector<Alias> aliases;
  Scanner in("", *text);
  in.List("{", "}", [&] {
    Alias& alias = aliases.emplace_back();
    alias.output_path = ReadDims(in);
    in.Expect(":");
    in.Expect("(");
    alias.operand = in.Integer();
    in.Expect(",");
    alias.operand_path = ReadDims(in);
    in.Expect(")");
  });
  if (!in.ok()) aliases.clear();
  return aliases;
}

// Null if there is none.
const Shape* PartOf(const Shape& whole, std::span<const int64_t> path) {
  const Shape* part = &whole;
  for (int64_t index : path) {
    if (index < 0 || index >= std::ssize(part->elements())) return nullptr;
    part = &part->element(index);
  }
  return part;
}

// An async op may state its operands and result late, but its callee has them.
std::pair<const Shape*, const Shape*> AliasedParts(
    const Computation& computation, const Instruction& op, const Alias& alias) {
  const bool is_async = op.opcode == Opcode::kAsyncStart;
  const Computation& owner = is_async ? *op.called[0] : computation;
  const auto& inputs = is_async ? owner.parameters() : op.operands;
  if (alias.operand < 0 || alias.operand >= std::ssize(inputs)) return {};
  const std::span<const int64_t> path = alias.output_path;
  const bool is_result = is_async && !path.empty() && path[0] == 1;
  return {is_result ? PartOf(owner.root().shape, path.subspan(1))
                    : PartOf(op.shape, path),
          PartOf(owner.at(inputs[alias.operand]).shape, alias.operand_path)};
}

int64_t CountBuffers(const Shape& shape) {
  int64_t count = shape.is_buffer() ? 1 : 0;
  for (const Shape& element : shape.elements()) count += CountBuffers(element);
  return count;
}

// Each buffer goes in once and comes out once, but for the targets that make
// and end one.
absl::Status CheckBufferCall(const Computation& computation,
                             const Instruction& op, int64_t buffers_in) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  if (target == "CreateBuffer") return absl::OkStatus();
  std::map<Dims, int64_t> outputs;
  std::map<std::pair<int64_t, Dims>, int64_t> inputs;
  for (const Alias& alias : AliasesOf(op)) {
    const auto [output, input] = AliasedParts(computation, op, alias);
    if ((output->is_buffer() && ++outputs[alias.output_path] > 1) ||
        (input->is_buffer() &&
         ++inputs[{alias.operand, alias.operand_path}] > 1)) {
      return InvalidArgumentError("aliases a buffer twice");
    }
    if (output->is_buffer() != input->is_buffer() &&
        target != (output->is_buffer() ? "Pin" : "Unpin")) {
      return InvalidArgumentError(
          "only Pin makes a buffer of an array, and only Unpin the reverse");
    }
  }
  if (std::ssize(outputs) == CountBuffers(op.shape) &&
      std::ssize(inputs) == buffers_in) {
    return absl::OkStatus();
  }
  return InvalidArgumentError(
      "output_to_operand_aliasing must name each buffer");
}

// Follows each buffer through tuples to the one instruction that may write it.
class BufferTracker {
 public:
  BufferTracker(const Computation& computation, bool is_entry)
      : computation_(computation),
        is_entry_(is_entry),
        held_(computation.size()) {}

  absl::Status Visit(InstructionId id) {
    const Instruction& op = computation_.at(id);
    if (op.opcode == Opcode::kGetTupleElement) {
      TakeElement(op, held_[id]);
      return absl::OkStatus();
    }
    Dims used;
    for (InstructionId operand : op.operands) {
      used.insert(used.end(), held_[operand].begin(), held_[operand].end());
    }
    if (op.opcode == Opcode::kTuple) {
      held_[id] = std::move(used);
      // The caller goes on to write what it gets back.
      return id == computation_.root_id() ? Write(held_[id]) : absl::OkStatus();
    }
    held_[id].resize(CountBuffers(op.shape));
    for (int64_t& buffer : held_[id]) buffer = next_buffer_++;
    if (used.empty() && held_[id].empty()) return absl::OkStatus();
    if (FamilyOf(op.opcode) == OpFamily::kAsync) return absl::OkStatus();
    RETURN_IF_ERROR(Write(used));
    if (op.opcode == Opcode::kCustomCall) {
      return CheckBufferCall(computation_, op, std::ssize(used));
    }
    const bool takes_buffers = op.opcode == Opcode::kWhile ||
                               op.opcode == Opcode::kCall ||
                               op.opcode == Opcode::kDynamicUpdateSlice ||
                               (op.opcode == Opcode::kParameter && !is_entry_);
    return takes_buffers ? absl::OkStatus()
                         : InvalidArgumentError("cannot have a buffer here");
  }

 private:
  absl::Status Write(const Dims& buffers) {
    for (int64_t buffer : buffers) {
      if (!written_.insert(buffer).second) {
        return InvalidArgumentError("writes a buffer that has another writer");
      }
    }
    return absl::OkStatus();
  }

  void TakeElement(const Instruction& op, Dims& taken) {
    const Dims& all = held_[op.operands[0]];
    if (all.empty()) return;
    Dims& starts = element_starts_[op.operands[0]];
    if (starts.empty()) {
      starts = {0};
      for (const Shape& element :
           computation_.operand(op, 0).shape.elements()) {
        // A tuple's declared shape may mark more buffers than it was given.
        starts.push_back(
            std::min(starts.back() + CountBuffers(element), std::ssize(all)));
      }
    }
    const int64_t index = op.Get(attr::kIndex);
    taken.assign(all.begin() + starts[index], all.begin() + starts[index + 1]);
  }

  const Computation& computation_;
  bool is_entry_;
  std::vector<Dims> held_;  // By instruction, its buffers, depth-first.
  std::map<InstructionId, Dims> element_starts_;  // Into held_.
  std::unordered_set<int64_t> written_;
  int64_t next_buffer_ = 0;
};

}  // namespace

absl::Status CheckAliases(const Computation& computation,
                          const Instruction& op) {
  if (op.opcode != Opcode::kCustomCall && op.opcode != Opcode::kFusion &&
      op.opcode != Opcode::kAsyncStart) {
    return absl::OkStatus();
  }
  const std::string* hints =
      FindAnnotation(op.annotations, "frontend_attributes");
  const bool any_shapes =
      hints != nullptr &&
      absl::StrContains(*hints, "xla_skip_custom_call_alias_shape_check");
  for (const Alias& alias : AliasesOf(op)) {
    const auto [output, input] = AliasedParts(computation, op, alias);
    if (output == nullptr || input == nullptr) {
      return InvalidArgumentError(
          "output_to_operand_aliasing names a part that does not exist");
    }
    if (!any_shapes && !Compatible(*output, *input)) {
      return InvalidArgumentError(absl::StrCat(
          "cannot alias ", output->ToString(), " with ", input->ToString()));
    }
  }
  return absl::OkStatus();
}

std::optional<Violation> FindMisusedBuffer(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    BufferTracker tracker(*computation, computation == module.entry);
    for (InstructionId id = 0; id < computation->size(); ++id) {
      if (const absl::Status status = tracker.Visit(id); !status.ok()) {
        return ViolationAt(computation->at(id), status.message());
      }
    }
  }
  return std::nullopt;
}

}  // namespace hlocheck
