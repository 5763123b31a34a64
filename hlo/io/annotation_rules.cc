#include "hlo/io/annotation_rules.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/alias_rules.h"
#include "hlo/io/proto/devices.h"
#include "hlo/io/proto/fields.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using absl::InvalidArgumentError;

// An empty tuple counts as a leaf.
void CollectLeaves(const Shape& shape, std::vector<const Shape*>& leaves) {
  if (shape.elements().empty()) leaves.push_back(&shape);
  for (const Shape& element : shape.elements()) CollectLeaves(element, leaves);
}

std::optional<pb::Sharding> ShardingOf(const Instruction& op) {
  const std::string* text = FindAnnotation(op.annotations, "sharding");
  if (text == nullptr) return std::nullopt;
  Scanner in("", *text);
  pb::Sharding sharding;
  ReadSharding(in, sharding);
  if (!in.ok()) return std::nullopt;
  return sharding;
}

absl::Status CheckTiles(const pb::Sharding& sharding, const Shape& shape) {
  if (std::ranges::any_of(sharding.tile_assignment_devices(),
                          [](int64_t device) { return device < 0; })) {
    return InvalidArgumentError("a sharding names a negative device");
  }
  if (sharding.type() != pb::Sharding::OTHER || !shape.is_array() ||
      std::ranges::all_of(sharding.tile_assignment_dimensions(),
                          [](int64_t tiles) { return tiles == 1; })) {
    return absl::OkStatus();
  }
  const int64_t rank = sharding.tile_assignment_dimensions_size() -
                       sharding.last_tile_dims_size() -
                       (sharding.replicate_on_last_tile_dim() ? 1 : 0);
  if (rank == shape.rank()) return absl::OkStatus();
  return InvalidArgumentError(absl::StrCat("a sharding of rank ", rank,
                                           " does not fit ", shape.ToString()));
}

absl::Status CheckSharding(const Instruction& op) {
  const std::optional<pb::Sharding> sharding = ShardingOf(op);
  // An outfeed's sharding is that of its operands.
  if (!sharding || op.shape.is_token()) return absl::OkStatus();
  const auto& parts = sharding->tuple_shardings();
  if (parts.empty()) return CheckTiles(*sharding, op.shape);
  std::vector<const Shape*> leaves;
  CollectLeaves(op.shape, leaves);
  if (std::ssize(leaves) != parts.size()) {
    std::erase_if(leaves, [](const Shape* leaf) { return leaf->is_tuple(); });
  }
  if (std::ssize(leaves) != parts.size()) {
    return InvalidArgumentError(absl::StrCat(
        "has ", parts.size(), " shardings for ", leaves.size(), " leaves"));
  }
  for (int i = 0; i < parts.size(); ++i) {
    RETURN_IF_ERROR(CheckTiles(parts[i], *leaves[i]));
  }
  return absl::OkStatus();
}

// One tiling has many spellings, so only the other kinds are told apart.
bool SurelyDiffer(const pb::Sharding& a, const pb::Sharding& b) {
  auto is_whole = [](const pb::Sharding& sharding) {
    return !sharding.has_named_sharding() &&
           (sharding.type() == pb::Sharding::REPLICATED ||
            sharding.type() == pb::Sharding::MAXIMAL);
  };
  return is_whole(a) && is_whole(b) &&
         !std::ranges::equal(a.tile_assignment_devices(),
                             b.tile_assignment_devices());
}

// The instructions that stand for one value must shard it alike.
absl::Status CheckControlShardings(const Instruction& op) {
  std::vector<const Instruction*> same = {&op};
  if (op.opcode == Opcode::kWhile) {
    same.push_back(&op.called[1]->root());
    for (const ComputationPtr& callee : op.called) {
      same.push_back(&callee->at(callee->parameters()[0]));
    }
  } else if (op.opcode == Opcode::kConditional) {
    for (const ComputationPtr& branch : op.called) {
      same.push_back(&branch->root());
    }
  } else {
    return absl::OkStatus();
  }
  std::optional<pb::Sharding> first;
  for (const Instruction* other : same) {
    const std::optional<pb::Sharding> sharding = ShardingOf(*other);
    if (!first) first = sharding;
    if (sharding && SurelyDiffer(*first, *sharding)) {
      return InvalidArgumentError(absl::StrCat(
          "%", other->name, " gives the same value another sharding"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckComposite(const Instruction& op) {
  const std::string* flag = FindAnnotation(op.annotations, "is_composite");
  if (flag == nullptr || *flag != "true") return absl::OkStatus();
  const std::string* text =
      FindAnnotation(op.annotations, "frontend_attributes");
  Scanner in("", text != nullptr ? std::string_view(*text) : "{}");
  pb::FrontendAttributes attributes;
  ReadFrontendAttributes(in, attributes);
  bool is_named = !in.ok();
  for (const auto& entry : attributes.map()) {
    is_named |= entry.key() == "composite.name" && !entry.value().empty();
    uint64_t version = 0;
    if (entry.key() == "composite.version" &&
        !absl::SimpleAtoi(entry.value(), &version)) {
      return InvalidArgumentError("composite.version must be a number from 0");
    }
  }
  return is_named ? absl::OkStatus()
                  : InvalidArgumentError("a composite needs a composite.name");
}

// Only an async op moves work to another thread. A computation that names no
// thread may get one from such an op.
absl::Status CheckThreads(const Instruction& op, const std::string* thread) {
  if (thread == nullptr ||
      (op.opcode != Opcode::kWhile && op.opcode != Opcode::kConditional &&
       op.opcode != Opcode::kFusion)) {
    return absl::OkStatus();
  }
  for (const ComputationPtr& callee : op.called) {
    const std::string* other =
        FindAnnotation(callee->annotations(), "execution_thread");
    if (other != nullptr && *other != *thread) {
      return InvalidArgumentError(
          absl::StrCat("%", callee->name(),
                       " has another execution_thread than its caller"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckAnnotations(const Computation& computation,
                              const Instruction& op,
                              const std::string* thread) {
  RETURN_IF_ERROR(CheckSharding(op));
  RETURN_IF_ERROR(CheckControlShardings(op));
  RETURN_IF_ERROR(CheckComposite(op));
  RETURN_IF_ERROR(CheckAliases(computation, op));
  return CheckThreads(op, thread);
}

}  // namespace

std::optional<Violation> FindViolationInSaved(const Module& module) {
  if (auto violation = FindViolation(module)) return violation;
  const std::string main_thread = Quote("main");
  std::optional<bool> constrains_layouts;
  for (const ComputationPtr& computation : module.Computations()) {
    const std::string* thread =
        FindAnnotation(computation->annotations(), "execution_thread");
    if (thread == nullptr && computation == module.entry) thread = &main_thread;
    for (const Instruction& op : computation->instructions()) {
      const absl::Status status = CheckAnnotations(*computation, op, thread);
      if (!status.ok()) return ViolationAt(op, status.message());
      if (op.opcode != Opcode::kAllReduce &&
          op.opcode != Opcode::kAllReduceStart) {
        continue;
      }
      const std::string* flag =
          FindAnnotation(op.annotations, "constrain_layout");
      const bool constrains = flag != nullptr && *flag == "true";
      if (constrains_layouts == !constrains) {
        return ViolationAt(
            op, "every all-reduce must have constrain_layout, or none");
      }
      constrains_layouts = constrains;
    }
  }
  return FindMisusedBuffer(module);
}

}  // namespace hlocheck
