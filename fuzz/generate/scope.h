// The computation that is being generated, and the values that it has so far.

#ifndef FUZZ_GENERATE_SCOPE_H_
#define FUZZ_GENERATE_SCOPE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "check/judges/inputs.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/mesh.h"
#include "fuzz/generate/recipe.h"
#include "hlo/builder/builder.h"

namespace hlocheck {

inline constexpr Kinds kReals = kIntegers | kFloats;
inline constexpr Kinds kOrdered = kReals | kPreds;

// The most elements in an operand of an op whose cost is not linear in them.
inline constexpr int64_t kFewElements = 1200;

struct StepKind;
struct MenuEntry {
  const StepKind* kind;
  int weight;
};

// What the parts of a program share.
struct ProgramInputs {
  int64_t devices = 0;       // Replicas.
  std::optional<Mesh> mesh;  // Of a sharded program, which has no replicas.
  int64_t channels = 0;
  std::vector<Literal> arguments;
  Dims pointed;  // Those to draw again from the finished module's constants.
  std::vector<Literal> infeed;
};

// What the computations of one part share.
struct ProgramDraft {
  const Focus& focus;
  ProgramInputs& inputs;
  int input_set = 0;
  std::vector<MenuEntry> menu{};
  std::vector<ElementType> types{};
  int64_t max_size = 1;   // Of a dimension,
  int64_t long_size = 0;  // but for those of this size.
  ValueStyle style = ValueStyle::kDyadic;
  ValueStyle constant_style = ValueStyle::kDyadic;
  int constant_rarity = 1;  // One new array in so many is a constant.
  int notable_tenths = 0;   // Of second operands.
  bool is_pointed = false;
  bool has_empty_arrays = false;
  bool has_layouts = false;

  std::span<const RecipeStep> steps{};  // Those that are left.
};

class Scope {
 public:
  // How the devices run a callee.
  enum class Devices : uint8_t {
    kInStep,  // All together, whenever they run its caller together.
    kApart,   // Each may take another branch.
    kEachOnItsTile,
  };

  // For the entry, where new values can be parameters.
  Scope(Builder& builder, ProgramDraft& draft);
  // For a callee. It reads the caller's choices until it runs a step.
  Scope(Builder& builder, Scope& caller, Devices devices);

  Builder& builder() { return builder_; }
  Choices& choose() { return *choices_; }
  ProgramDraft& draft() { return draft_; }
  int depth() const { return depth_; }
  // How many devices a collective here would be among; 0 if there can be none.
  int64_t peers() const { return peers_; }
  // Whether its arrays are whole, and a partitioner is to cut them.
  bool is_sharded() const { return is_sharded_; }

  // Takes the next step of the recipe, or gives false if none is left.
  bool NextStep();
  void BeginStep(Opcode opcode, Kinds kinds);
  // What this step is to make.
  Opcode opcode() const { return opcode_; }

  ElementType Type(Kinds kinds);
  ElementType Type() { return Type(kinds_); }
  ElementType IndexType();
  // For floats: one that orders NaN too.
  Order FullOrder();
  // Never the long size.
  int64_t Size();
  Dims Sizes(int64_t min_rank, int64_t max_elements = INT64_MAX);

  // An earlier value, mostly a recent one, or a new one.
  Op Any(Kinds kinds, int64_t min_rank = 0, int64_t max_elements = INT64_MAX);
  // The same, of the kinds that this step takes.
  Op Operand(int64_t min_rank = 0, int64_t max_elements = INT64_MAX) {
    return Any(kinds_, min_rank, max_elements);
  }
  // An earlier value, converted or resized if need be, or a new one.
  Op Of(ElementType type, const Dims& dims);
  // A second operand for `x`: often a notable constant, at times `x` itself.
  Op Like(Op x);
  Op Fresh(ElementType type, const Dims& dims);
  // A scalar constant that rewrites look for: 0, 1, a power of two, an extreme.
  Op Notable(ElementType type);
  // Made from the elements of `x`. Not valid if it has none to give.
  static Op Fitted(Op x, ElementType type, const Dims& dims);
  // Mostly around the range from 0 to `last`.
  Op Indices(ElementType type, const Dims& dims, int64_t last);
  // A parameter or constant whose value keeps a promise, on every device and in
  // every set of inputs.
  Op Fixed(Literal value);

  // Makes an array, or each array of a tuple, available to later steps.
  void Add(Op value);
  // The same, and a likely index.
  void AddCounter(Op counter);
  Ops Values() const;
  // The values that no step has taken, oldest first.
  Ops Unused() const;

 private:
  struct Value {
    Op op;
    bool used = false;
  };

  int64_t MostElements() const;
  // Not valid if no value fits, and now and then even if one does.
  Op Reuse(absl::FunctionRef<bool(const Shape&)> fits);
  bool ChoosesConstant(const Shape& shape);
  Op Parameter(const Shape& shape,
               absl::FunctionRef<Literal(const Shape&, uint64_t seed)> draw);

  Builder& builder_;
  ProgramDraft& draft_;
  int depth_ = 0;
  int64_t peers_;
  bool is_sharded_;
  Choices own_choices_;
  Choices* choices_ = &own_choices_;
  Opcode opcode_ = Opcode::kAdd;
  Kinds kinds_ = kAnyKind;
  std::vector<Value> values_;
  Op counter_;
};

}  // namespace hlocheck

#endif  // FUZZ_GENERATE_SCOPE_H_
