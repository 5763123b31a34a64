#include "hlo/io/stand_ins.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/attribute_text.h"
#include "hlo/libraries/meaning.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// The call that a computation is the meaning of. It is kept as the deleter of
// that very computation, so no changed copy can inherit it.
struct Origin {
  void operator()(const Computation* meaning) const { delete meaning; }

  Instruction call;
  Shape stand_in_shape;
};

absl::StatusOr<ComputationPtr> ReadMeaning(const Computation& parent,
                                           Instruction op) {
  using enum AttributeId;
  for (const AttributeId id : {kWindow, kDimLabels, kFeatureGroupCount,
                               kBatchGroupCount, kOperandPrecision}) {
    const std::string* text = FindAnnotation(op.annotations, NameOf(id));
    if (text == nullptr) continue;
    Scanner in("", *text);
    op.attributes.SetValue(id, ReadAttribute(in, id));
    if (!in.ok())
      return absl::UnimplementedError(absl::StrCat(NameOf(id), "=", *text));
  }
  const std::string* text = FindAnnotation(op.annotations, "backend_config");
  const std::string config = text == nullptr ? ""
                             : text->starts_with('"')
                                 ? Scanner("", *text).QuotedString()
                                 : *text;
  return MeaningOf(op, parent.OperandShapes(op), config);
}

// For each instruction, whether anything may see the last array of its tuple.
std::vector<bool> FindLastElementsInUse(const Computation& computation) {
  std::vector<bool> used(computation.size());
  used[computation.root_id()] = true;
  for (const Instruction& user : computation.instructions()) {
    for (const InstructionId id : user.operands) {
      if (user.opcode != Opcode::kGetTupleElement ||
          user.Get(attr::kIndex) + 1 ==
              std::ssize(computation.at(id).shape.elements())) {
        used[id] = true;
      }
    }
  }
  return used;
}

// `form`, in the place that `op` has in its computation.
Instruction InPlaceOf(const Instruction& op, Instruction form) {
  form.name = op.name;
  form.operands = op.operands;
  form.control_predecessors = op.control_predecessors;
  form.metadata = op.metadata;
  form.line = op.line;
  form.column = op.column;
  const std::string* sharding = FindAnnotation(op.annotations, "sharding");
  const std::string* old = FindAnnotation(form.annotations, "sharding");
  if (sharding != nullptr && old != nullptr && *sharding == *old) return form;
  std::erase_if(form.annotations,
                [](const auto& entry) { return entry.first == "sharding"; });
  if (sharding != nullptr) form.annotations.emplace_back("sharding", *sharding);
  return form;
}

std::optional<Instruction> StandInFor(const Computation& parent,
                                      const Instruction& op,
                                      bool shows_scratch) {
  Instruction lean = op;
  // A workspace has tens of megabytes, which every judge would fill.
  if (!shows_scratch && EndsWithScratch(op.shape)) {
    std::vector<Shape> results = op.shape.elements();
    results.back() = Shape(results.back().type(), {0});
    lean.shape = Shape::Tuple(std::move(results));
  }
  const absl::StatusOr<ComputationPtr> meaning = ReadMeaning(parent, lean);
  if (!meaning.ok()) return std::nullopt;
  Instruction fusion{.opcode = Opcode::kFusion,
                     .shape = lean.shape,
                     .called = {ComputationPtr(new Computation(**meaning),
                                               Origin{op, lean.shape})}};
  fusion.attributes.Set(attr::kFusionKind, {"kCustom"});
  return InPlaceOf(op, std::move(fusion));
}

const Origin* OriginOf(const Instruction& op) {
  return op.opcode == Opcode::kFusion ? std::get_deleter<Origin>(op.called[0])
                                      : nullptr;
}

std::optional<Instruction> CallFor(const Computation& parent,
                                   const Instruction& op, bool shows_scratch) {
  const Origin& origin = *OriginOf(op);
  // With other layouts the call may mean something else.
  if (op.shape != origin.stand_in_shape ||
      parent.OperandShapes(op) != op.called[0]->ParameterShapes() ||
      (shows_scratch && op.shape != origin.call.shape)) {
    return std::nullopt;
  }
  return InPlaceOf(op, origin.call);
}

using Replacement = absl::FunctionRef<std::optional<Instruction>(
    const Computation& parent, const Instruction& op, bool shows_scratch)>;

// Shares each computation in which nothing changes.
Module Replaced(Module module, bool (*matches)(const Instruction&),
                Replacement replacement) {
  absl::flat_hash_map<const Computation*, ComputationPtr> changed;
  auto needs_work = [&](const Instruction& op) {
    return matches(op) ||
           std::ranges::any_of(op.called, [&](const ComputationPtr& callee) {
             return changed.contains(callee.get());
           });
  };
  for (const ComputationPtr& old : module.Computations()) {
    if (std::ranges::none_of(old->instructions(), needs_work)) continue;
    const std::vector<bool> used = FindLastElementsInUse(*old);
    std::vector<Instruction> body = old->instructions();
    for (InstructionId id = 0; id < old->size(); ++id) {
      if (matches(body[id]))
        body[id] = replacement(*old, body[id], used[id]).value_or(body[id]);
      for (ComputationPtr& callee : body[id].called) {
        if (const auto it = changed.find(callee.get()); it != changed.end())
          callee = it->second;
      }
    }
    changed[old.get()] = std::make_shared<Computation>(
        old->name(), std::move(body), old->root_id(), old->annotations());
  }
  if (!changed.empty()) module.entry = changed[module.entry.get()];
  return module;
}

}  // namespace

Module WithStandIns(const Module& module) {
  return Replaced(module, IsLibraryCall, StandInFor);
}

Module WithoutStandIns(const Module& module) {
  return Replaced(
      module, [](const Instruction& op) { return OriginOf(op) != nullptr; },
      CallFor);
}

std::vector<std::string_view> TargetsWithStandIns() { return LibraryTargets(); }

absl::Status WhyNoStandIn(const Computation& parent, const Instruction& op) {
  return IsLibraryCall(op) ? ReadMeaning(parent, op).status()
                           : absl::OkStatus();
}

}  // namespace hlocheck
