#include "check/judges/solver/encoding/whole_ops.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "check/judges/solver/terms/folds.h"
#include "interpreter/evaluator.h"

namespace hlocheck::solver {
namespace {

// The reference takes milliseconds for any op on so many elements.
constexpr int64_t kMostConstantElements = 4096;

std::optional<Literal> AsLiteral(const Array& x) {
  const int64_t count = x.shape().element_count();
  if (count > kMostConstantElements) return std::nullopt;
  const int parts = LanesPer(x.type());
  Literal cells(ComponentType(x.type()), {count * parts});
  for (int64_t i = 0; i < count * parts; ++i) {
    const Term cell = PartOf(x.At(x.terms().Index(i / parts)), i % parts);
    if (!cell.is_constant()) return std::nullopt;
    cells.SetBits(i, BitsOfLane(cell.type(), cell.lane()));
  }
  return cells.Reinterpret(x.type(), x.dims());
}

}  // namespace

bool WholeOps::SameOp(const Instruction& a, const Instruction& b) {
  return a.opcode == b.opcode && a.attributes == b.attributes &&
         a.annotations == b.annotations && a.literal == b.literal &&
         std::ranges::equal(
             a.called, b.called,
             [&](const ComputationPtr& x, const ComputationPtr& y) {
               return SameComputation(*x, *y);
             });
}

bool WholeOps::SameComputation(const Computation& a, const Computation& b) {
  if (&a == &b) return true;
  const auto [entry, is_new] = compared_.try_emplace({&a, &b}, false);
  if (!is_new) return entry->second;
  return entry->second =
             a.root_id() == b.root_id() &&
             std::ranges::equal(
                 a.instructions(), b.instructions(),
                 [&](const Instruction& x, const Instruction& y) {
                   return x.shape == y.shape && x.operands == y.operands &&
                          x.parameter_number == y.parameter_number &&
                          SameOp(x, y);
                 });
}

Term WholeOps::CallOf(const OpToEncode& in, const Module& module) {
  const Instruction& op = in.op;
  const bool sees_layouts =
      op.opcode == Opcode::kBitcast || op.opcode == Opcode::kCustomCall;
  std::string tag = absl::StrCat(NameOf(op.opcode));
  if (op.opcode == Opcode::kCustomCall)
    absl::StrAppend(&tag, " ", op.Get(attr::kCustomCallTarget));
  std::vector<Shape> shapes = in.computation.OperandShapes(op);
  shapes.push_back(op.shape);
  const Shape all = Shape::Tuple(std::move(shapes));
  absl::StrAppend(&tag, "\n",
                  sees_layouts ? all.ToStringWithLayout() : all.ToString());
  for (const auto& [name, text] : module.annotations) {
    if (name == "replica_count" || name == "num_partitions")
      absl::StrAppend(&tag, name, text);
  }
  std::vector<const Instruction*>& alike = distinct_[tag];
  const size_t number =
      std::ranges::find_if(
          alike, [&](const Instruction* x) { return SameOp(*x, op); }) -
      alike.begin();
  if (number == alike.size()) alike.push_back(&op);

  Node call{.kind = Kind::kCall,
            .type = ElementType::kPred,
            .numbers = {in.terms.TagOf(absl::StrCat(tag, " ", number))}};
  for (const Array& x : in.operands) {
    if (x.shape().element_count() == 0) continue;
    const Term position = in.terms.Variable(x.shape().element_count());
    const Term element = x.At(position);
    for (int part = 0; part < LanesPer(x.type()); ++part)
      call.operands.push_back(Bound(position, PartOf(element, part)));
  }
  return in.terms.Make(std::move(call));
}

Value ResultsOf(Term call, const Shape& shape) {
  Terms& terms = call.terms();
  Value results;
  for (const Shape& leaf : shape.Leaves()) {
    const int64_t n = std::ssize(results);
    results.emplace_back(terms, leaf, Value(), [=, &terms](const Index& index) {
      return FromParts(leaf.type(), [&](int part) {
        return terms.Make(
            {.kind = Kind::kResult,
             .type = ComponentType(leaf.type()),
             .numbers = {n, part},
             .operands = {PositionOf(terms, index, leaf.dims()), call}});
      });
    });
  }
  return results;
}

std::optional<Value> OnConstants(const OpToEncode& in) {
  const OpFamily family = FamilyOf(in.op.opcode);
  if (family != OpFamily::kNumeric && family != OpFamily::kContraction &&
      family != OpFamily::kOrdering && family != OpFamily::kRandom)
    return std::nullopt;
  // Only a comparator that is more than arithmetic could ask for its device.
  if (!in.op.called.empty() && !ScalarProgram::From(*in.op.called[0]))
    return std::nullopt;
  for (const Shape& leaf : in.op.shape.Leaves()) {
    if (leaf.element_count() > kMostConstantElements) return std::nullopt;
  }
  std::vector<Instruction> instructions;
  Instruction op = in.op;
  op.control_predecessors.clear();
  op.operands.clear();
  for (const Array& x : in.operands) {
    std::optional<Literal> literal = AsLiteral(x);
    if (!literal) return std::nullopt;
    op.operands.push_back(static_cast<InstructionId>(instructions.size()));
    instructions.push_back(
        {.name = absl::StrCat(op.name, ".", op.operands.back()),
         .opcode = Opcode::kConstant,
         .shape = x.shape(),
         .literal = std::move(literal)});
  }
  const auto root = static_cast<InstructionId>(instructions.size());
  instructions.push_back(std::move(op));
  const absl::StatusOr<Literal> result =
      Evaluate({.module = {.entry = std::make_shared<Computation>(
                               "op", std::move(instructions), root)}});
  if (!result.ok()) return std::nullopt;
  Value arrays;
  for (const Literal& leaf : result->Leaves())
    arrays.push_back(Array::Of(in.terms, leaf));
  return arrays;
}

}  // namespace hlocheck::solver
