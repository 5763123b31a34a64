#include "check/reduce/reductions.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "check/judges/explanation.h"
#include "check/reduce/editing.h"
#include "check/reduce/extraction.h"
#include "check/reduce/loop_reductions.h"
#include "check/reduce/resizing.h"
#include "interpreter/devices/device.h"
#include "interpreter/evaluator.h"
#include "interpreter/walk/control_flow.h"
#include "passes/builtin.h"
#include "passes/rewriter.h"

namespace hlocheck {
namespace {

using Cuts = std::map<InstructionId, Literal>;

// The instructions that compute something.
std::vector<InstructionId> Computed(const Computation& entry) {
  const std::vector<bool> live = FindLive(entry);
  std::vector<InstructionId> ids;
  for (InstructionId id = 0; id < entry.size(); ++id) {
    if (live[id] && !entry.at(id).operands.empty()) ids.push_back(id);
  }
  return ids;
}

bool DropDeadCode(const Program& program, const EvaluationLimits& /*limits*/,
                  Offer offer) {
  Program live = Extract(program, program.module.entry->root_id());
  return live.module.entry->size() < program.module.entry->size() &&
         offer(std::move(live));
}

// Whatever depends on a wrong value tends to be wrong too, so large steps come
// first. In a large module the steps stop at a coarse grain, and cuts go on.
bool EndEarlier(const Program& program, const EvaluationLimits& /*limits*/,
                Offer offer) {
  constexpr size_t kMostTries = 24;
  const Computation& entry = *program.module.entry;
  std::vector<InstructionId> ids = Computed(entry);
  std::erase_if(ids, [&](InstructionId id) { return id >= entry.root_id(); });
  std::vector<InstructionId> order;
  auto add = [&](InstructionId id) {
    if (!entry.at(id).operands.empty() && std::ranges::count(order, id) == 0)
      order.push_back(id);
  };
  if (entry.root().opcode == Opcode::kTuple)
    std::ranges::for_each(entry.root().operands, add);
  for (size_t count = ids.size() / 2; count > 1; count /= 2)
    add(ids[ids.size() - count]);
  std::ranges::for_each(entry.root().operands, add);
  if (ids.size() <= kMostTries) std::ranges::for_each(ids, add);
  return std::ranges::any_of(
      order, [&](InstructionId id) { return offer(Extract(program, id)); });
}

// Halves of the instructions first, then quarters, down to single ones.
bool CutToParameters(const Program& program, const EvaluationLimits& limits,
                     Offer offer) {
  const Computation& entry = *program.module.entry;
  const std::vector<Literal> values = ValuesOf(program, limits);
  if (values.empty()) return false;
  std::vector<InstructionId> ids = Computed(entry);
  // A tuple stays, so that a loop's state can be taken apart.
  std::erase_if(ids, [&](InstructionId id) {
    return id == entry.root_id() || entry.at(id).opcode == Opcode::kTuple;
  });
  for (size_t length = ids.size(); length > 0; length /= 2) {
    for (size_t first = 0; first < ids.size(); first += length) {
      Cuts cuts;
      for (size_t i = first; i < std::min(first + length, ids.size()); ++i) {
        cuts.emplace(ids[i], values[ids[i]]);
      }
      if (offer(Extract(program, entry.root_id(), cuts))) {
        return true;
      }
    }
  }
  return false;
}

// A fault that needs no collective shows on one device's inputs.
bool KeepOneDevice(const Program& program, const EvaluationLimits& /*limits*/,
                   Offer offer) {
  const auto communicates = [](const Instruction& op) {
    return FamilyOf(op.opcode) == OpFamily::kCollective ||
           FamilyOf(op.opcode) == OpFamily::kTransfer;
  };
  if (HasOp(program.module, communicates)) return false;
  for (int64_t id = 0; id < program.devices; ++id) {
    Program one{program.module};
    one.module.annotations.clear();
    for (const Literal& argument : program.arguments)
      one.arguments.push_back(PartOf(argument, id));
    if (offer(std::move(one))) return true;
  }
  return false;
}

// Makes the computation that a control op runs the entry.
bool EnterCallee(const Program& program, const EvaluationLimits& limits,
                 Offer offer) {
  constexpr int kIterationsToTry = 8;
  const Computation& entry = *program.module.entry;
  const std::vector<Literal> values = ValuesOf(program, limits);
  if (values.empty()) return false;
  Device device;
  Evaluator evaluator(limits, device);
  auto enter = [&](const ComputationPtr& callee,
                   const std::vector<Literal>& arguments) {
    Program inner{program.module, arguments};
    inner.module.entry = callee;
    return offer(Extract(inner, callee->root_id()));
  };
  for (const Instruction& op : entry.instructions()) {
    std::vector<Literal> operands;
    for (InstructionId id : op.operands) operands.push_back(values[id]);
    if (op.opcode == Opcode::kCall || op.opcode == Opcode::kFusion) {
      if (enter(op.called[0], operands)) return true;
    } else if (op.opcode == Opcode::kConditional) {
      const int64_t branch = ChosenBranch(op, operands[0]);
      if (enter(op.called[branch], {operands[branch + 1]})) return true;
    } else if (op.opcode == Opcode::kWhile) {
      for (int i = 0; i < kIterationsToTry; ++i) {
        if (enter(op.called[1], operands) || enter(op.called[0], operands)) {
          return true;
        }
        const auto goes_on = evaluator.Call(*op.called[0], operands);
        if (!goes_on.ok() || goes_on->GetBits(0) == 0) break;
        const auto next = evaluator.Call(*op.called[1], operands);
        if (!next.ok()) break;
        operands = {*next};
      }
    }
  }
  return false;
}

// A change to an integer scalar may be a change to what ends a loop, so such a
// candidate is first run for a few trips.
bool TryEditsOfValues(const Program& program, const EvaluationLimits& limits,
                      Offer offer, Edit edit) {
  const bool ends_soon = EndsSoon(program, limits);
  return TryEdits(
      program,
      [&](Program candidate) {
        return (!ends_soon || EndsSoon(candidate, limits)) &&
               offer(std::move(candidate));
      },
      [&](const Computation& computation, Instruction& op,
          size_t variant) -> Edited {
        if (!ends_soon && op.shape.is_scalar() && !IsFloat(op.shape.type()))
          return std::nullopt;
        return edit(computation, op, variant);
      });
}

bool BypassOps(const Program& program, const EvaluationLimits& limits,
               Offer offer) {
  return TryEditsOfValues(
      program, limits, offer,
      [](const Computation& computation, Instruction& op,
         size_t variant) -> Edited {
        for (InstructionId operand : op.operands) {
          if (Compatible(computation.at(operand).shape, op.shape) &&
              variant-- == 0)
            return operand;
        }
        return std::nullopt;
      });
}

// Where no cut to a parameter reaches: in loops, branches and per-device code.
bool CutToConstants(const Program& program, const EvaluationLimits& limits,
                    Offer offer) {
  return TryEditsOfValues(program, limits, offer,
                          [&](const Computation& computation, Instruction& op,
                              size_t variant) -> Edited {
                            const std::optional<Instruction> constant =
                                ConstantFor(op);
                            if (&computation == program.module.entry.get() ||
                                variant > 0 || op.operands.empty() || !constant)
                              return std::nullopt;
                            op = *constant;
                            return kItself;
                          });
}

bool DropResults(const Program& program, const EvaluationLimits& /*limits*/,
                 Offer offer) {
  const Instruction& root = program.module.entry->root();
  return TryEdits(
      program, offer,
      [&](const Computation& computation, Instruction& op,
          size_t variant) -> Edited {
        if (&computation != program.module.entry.get() ||
            op.name != root.name || op.opcode != Opcode::kTuple ||
            op.operands.size() < 2 || variant >= op.operands.size()) {
          return std::nullopt;
        }
        op.operands.erase(op.operands.begin() + static_cast<int64_t>(variant));
        op.shape = Shape::Tuple(computation.OperandShapes(op));
        op.annotations.clear();  // A sharding has a part for each result.
        return kItself;
      });
}

// Those that change no shape, and annotations.
bool DropAttributes(const Program& program, const EvaluationLimits& /*limits*/,
                    Offer offer) {
  return TryEdits(
      program, offer,
      [](const Computation&, Instruction& op, size_t variant) -> Edited {
        using enum AttributeId;
        for (AttributeId id : {kIndicesAreSorted, kUniqueIndices,
                               kOperandPrecision, kAlgorithm}) {
          if (op.opcode == Opcode::kRngBitGenerator) break;
          if (op.attributes.GetValue(id) == DefaultValue(id) || variant-- > 0)
            continue;
          op.attributes.SetValue(id, AttributeValue(DefaultValue(id)));
          return kItself;
        }
        if (op.annotations.empty() || variant > 0 ||
            op.opcode == Opcode::kCustomCall)
          return std::nullopt;
        op.annotations.clear();
        return kItself;
      });
}

// Of a variadic reduction, scatter or sort whose results do not depend on each
// other, keeps one.
bool KeepOneInput(const Program& program, const EvaluationLimits& /*limits*/,
                  Offer offer) {
  const Computation& entry = *program.module.entry;
  const Instruction& root = entry.root();
  const int64_t count = std::ssize(root.shape.elements());
  const bool is_sort = root.opcode == Opcode::kSort;
  if (!is_sort && FamilyOf(root.opcode) != OpFamily::kReduction) return false;
  for (int64_t k = 0; k < count; ++k) {
    const Computation& callee = *root.called[0];
    if (!is_sort && callee.root().opcode != Opcode::kTuple) return false;
    const std::vector<InstructionId>& all = callee.parameters();
    const std::vector<InstructionId> kept = {
        all[is_sort ? 2 * k : k], all[is_sort ? 2 * k + 1 : count + k]};
    const InstructionId result =
        is_sort ? callee.root_id() : callee.root().operands[k];
    const std::vector<InstructionId> needed =
        Frontier(callee, result, [](InstructionId) { return false; });
    if (!std::ranges::all_of(needed, [&](InstructionId id) {
          return std::ranges::count(kept, id) > 0;
        }))
      continue;
    const Program whole{{.entry = root.called[0]}};
    const std::vector<std::pair<InstructionId, Literal>> parameters = {
        {kept[0], {}}, {kept[1], {}}};
    Body body = entry.instructions();
    Instruction& op = body[entry.root_id()];
    op.called = {Extract(whole, result, parameters).module.entry};
    op.shape = root.shape.element(k);
    op.operands = {root.operands[k]};
    if (root.opcode == Opcode::kScatter)
      op.operands.push_back(root.operands[count]);
    if (!is_sort)
      op.operands.push_back(root.operands[root.operands.size() - count + k]);
    Module module = program.module;
    module.entry = std::make_shared<Computation>(entry.name(), std::move(body),
                                                 entry.root_id());
    if (OfferModule(program, module, offer)) return true;
  }
  return false;
}

bool Inline(const Program& program, const EvaluationLimits& /*limits*/,
            Offer offer) {
  return OfferModule(program, InlineCalls(program.module, {}), offer);
}

bool Simplify(const Program& program, const EvaluationLimits& /*limits*/,
              Offer offer) {
  constexpr const char* kPasses[] = {"tuple-simplifier", "while-simplifier",
                                     "cse", "constant-folding"};
  return std::ranges::any_of(kPasses, [&](const char* pass) {
    return OfferSimplified(program, program.module, pass, offer);
  });
}

bool ShrinkDimensions(const Program& program,
                      const EvaluationLimits& /*limits*/, Offer offer) {
  std::set<int64_t, std::greater<>> sizes;
  for (const Instruction& op : program.module.entry->instructions()) {
    for (const Shape& leaf : op.shape.Leaves())
      sizes.insert(leaf.dims().begin(), leaf.dims().end());
  }
  for (int64_t from : sizes) {
    for (int64_t to :
         std::set<int64_t>{1, 2, from / 8, from / 2, from * 3 / 4}) {
      for (const bool keeps_last : {false, true}) {
        const std::optional<Program> smaller =
            to > 0 && to < from ? Resize(program, from, to, keeps_last)
                                : std::nullopt;
        if (smaller &&
            offer(Extract(*smaller, smaller->module.entry->root_id())))
          return true;
      }
    }
  }
  return false;
}

// Each argument is tried as small whole numbers, which are easier to follow.
bool SimplifyInputs(const Program& program, const EvaluationLimits& /*limits*/,
                    Offer offer) {
  for (size_t k = 0; k < program.arguments.size(); ++k) {
    const Literal& argument = program.arguments[k];
    // A scalar may be the identity of a reduction, or a loop's bound.
    if (argument.dims().empty()) continue;
    Program simpler = program;
    for (int64_t i = 0; i < argument.element_count(); ++i) {
      simpler.arguments[k].SetDouble(
          i,
          static_cast<double>(IsFloat(argument.type()) ? 1 + (i + k) % 4 : i));
    }
    if (simpler.arguments[k] != argument && offer(std::move(simpler)))
      return true;
  }
  return false;
}

constexpr Reduction kReductions[] = {
    {"drop dead code", DropDeadCode},
    {"end earlier", EndEarlier},
    {"keep one device", KeepOneDevice},
    {"cut to parameters", CutToParameters},
    {"enter a callee", EnterCallee},
    {"inline calls", Inline},
    {"drop results", DropResults},
    {"keep one input", KeepOneInput},
    {"take one result", TakeOneResult},
    {"simplify", Simplify},
    {"drop loop state", DropLoopState},
    {"cut to constants", CutToConstants},
    {"shorten loops", ShortenLoops},
    {"bypass ops", BypassOps},
    {"shrink dimensions", ShrinkDimensions},
    {"drop attributes", DropAttributes},
    {"simplify inputs", SimplifyInputs},
};

}  // namespace

std::span<const Reduction> AllReductions() { return kReductions; }

}  // namespace hlocheck
