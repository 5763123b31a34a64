// Instructions, computations and modules.
//
// A computation never changes once it is made. A pass builds new computations
// and shares the rest, so keeping every stage of a pipeline costs little and
// "changed" is a comparison of pointers.
//
//   for (const Instruction& op : module.entry->instructions()) {
//     if (op.opcode == Opcode::kTranspose)
//       use(module.entry->operand(op, 0).shape, op.Get(attr::kDimensions));
//   }
//
// io/parser.h reads a module from text, and builder/builder.h makes one in C++.

#ifndef HLO_MODULE_H_
#define HLO_MODULE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hlo/attributes.h"
#include "hlo/literal.h"
#include "hlo/opcode.h"
#include "hlo/shape.h"

namespace hlocheck {

class Computation;
using ComputationPtr = std::shared_ptr<const Computation>;

// An instruction's position in its computation.
using InstructionId = int32_t;

// name=text pairs that decide no value and are kept as written.
using Annotations = std::vector<std::pair<std::string, std::string>>;

// Where in the user's program an instruction came from.
struct Metadata {
  std::string op_name{};
  std::string source_file{};
  int64_t source_line = 0;
  int64_t stack_frame_id = 0;  // Into Module::stack_frames, from 1.
  Annotations other{};
};

struct Instruction {
  // Unique within the computation.
  std::string name{};
  Opcode opcode = Opcode::kParameter;
  Shape shape{};
  // Each is earlier in the computation, as is each control predecessor.
  std::vector<InstructionId> operands{};
  // while: condition, body. select-and-scatter: select, scatter.
  // conditional: the branches, the true one first for a pred selector.
  std::vector<ComputationPtr> called{};
  Attributes attributes{};
  int64_t parameter_number = 0;
  // A constant's value. Absent if the text elided it as {...}.
  std::optional<Literal> literal{};

  std::vector<InstructionId> control_predecessors{};
  Metadata metadata{};
  Annotations annotations{};  // sharding, backend_config and the like.
  // In the text that it was parsed from; 0 if it was built.
  int32_t line = 0;
  int32_t column = 0;

  template <typename T>
  const T& Get(AttributeKey<T> key) const {
    return attributes.Get(key);
  }
};

class Computation {
 public:
  Computation(std::string name, std::vector<Instruction> instructions,
              InstructionId root, Annotations annotations = {});
  ~Computation();

  const std::string& name() const { return name_; }
  const Annotations& annotations() const { return annotations_; }

  // Operands come before their users. Dead instructions may follow the root.
  const std::vector<Instruction>& instructions() const { return instructions_; }
  InstructionId size() const { return instructions_.size(); }
  const Instruction& at(InstructionId id) const { return instructions_[id]; }
  const Instruction& operand(const Instruction& user, int64_t i) const {
    return at(user.operands[i]);
  }
  InstructionId root_id() const { return root_; }
  const Instruction& root() const { return at(root_); }

  // Ordered by parameter number.
  const std::vector<InstructionId>& parameters() const { return parameters_; }
  std::vector<Shape> ParameterShapes() const;
  std::vector<Shape> OperandShapes(const Instruction& user) const;

  // Whether it, or anything that it calls, does more than give a value.
  bool has_side_effect() const { return has_side_effect_; }

 private:
  std::string name_;
  std::vector<Instruction> instructions_;
  InstructionId root_;
  Annotations annotations_;
  std::vector<InstructionId> parameters_;
  bool has_side_effect_ = false;
};

// Whether removing the instruction, or merging it with an equal one, could be
// noticed even though every value stays the same.
bool HasSideEffect(const Instruction& instruction);

// For each instruction, whether the root or a side effect depends on it.
std::vector<bool> FindLive(const Computation& computation);

// The tables that stack_frame_id refers to. Ids count from 1; 0 means none.
struct StackFrames {
  struct Location {
    int64_t file_name_id = 0;
    int64_t function_name_id = 0;
    int64_t line = 0;
    int64_t end_line = 0;
    int64_t column = 0;
    int64_t end_column = 0;
  };
  struct Frame {
    int64_t file_location_id = 0;
    int64_t parent_frame_id = 0;
  };

  std::vector<std::string> file_names;
  std::vector<std::string> function_names;
  std::vector<Location> locations;
  std::vector<Frame> frames;
};

struct Module {
  std::string name{};
  ComputationPtr entry{};
  Annotations annotations{};  // The rest of the HloModule line.
  std::shared_ptr<const StackFrames> stack_frames{};  // May be null.

  // The entry and all that it calls, each once, callees before their callers.
  std::vector<ComputationPtr> Computations() const;
  int64_t InstructionCount() const;

  // "model.py:21", or empty if the metadata does not say.
  std::string SourceOf(const Instruction& instruction) const;
};

}  // namespace hlocheck

#endif  // HLO_MODULE_H_
