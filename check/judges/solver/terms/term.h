// A term is a formula for one element, over the elements of the parameters.
//
// Equal terms are one object, so `==` proves two formulas equal. They are made
// by the functions of algebra.h and folds.h, which put them in a normal form.

#ifndef CHECK_JUDGES_SOLVER_TERMS_TERM_H_
#define CHECK_JUDGES_SOLVER_TERMS_TERM_H_

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "hlo/literal.h"
#include "interpreter/arithmetic/kernel.h"

namespace hlocheck::solver {

// Each is followed by [its numbers] and (its operands).
enum class Kind : uint8_t {
  kConstant,  // [the lane's bits]
  kVariable,  // [name, size]: an index from 0 to size - 1.
  kInput,     // [array, part] (position), among the parameters' arrays.
  kTable,     // [table, part] (position), in a constant.
  kLinear,    // [offset, coefficients...] (integers...), wrapping.
  kQuotient,  // [divisor] (index), rounded down.
  kResidue,   // [divisor] (index), what that leaves.
  kOp,        // [part] (operands...): the kernel. A complex operand is two.
  kLess,      // (a, b)
  kEqual,     // (a, b)
  kSame,      // (a, b): floats with the same bits, or both NaN.
  kSelect,    // (condition, on true, on false)
  kComplex,   // (real, imaginary). Every complex term is one of these.
  kFold,      // [accumulator, inexactness] (members...), by the kernel's op.
  kProduct,   // (a, b): a member that is not rounded.
  kGuarded,   // (condition, member): a member that may be missing.
  kSeries,    // (variable, member): one for each value of the variable.
  kRounded,   // [exponent bits, mantissa bits] (x), to a dot's format.
  kChoice,    // [ChoiceField...] (condition, the reference's value, keys...)
  kOrder,     // [is stable] (position, series of series of "p before q")
  kCall,      // [tag] (series for each operand...): an op that is not encoded.
  kResult,    // [array, part] (position, call)
};

// Where a kChoice has what Choice() was given.
enum ChoiceField : uint8_t { kTag, kIsAny, kPart, kWiderTag, kMayBeLastKey };

struct Node;
class Terms;

class Term {
 public:
  Term() = default;
  explicit Term(const Node* node) : node_(node) {}

  const Node* operator->() const { return node_; }
  const Node& operator*() const { return *node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Term&) const = default;
  // By age, so operands come before their users.
  bool operator<(const Term& other) const;
  template <typename H>
  friend H AbslHashValue(H hash, Term term) {
    return H::combine(std::move(hash), term.node_);
  }

  Terms& terms() const;
  ElementType type() const;
  Term operator[](size_t i) const;
  bool Is(Kind kind) const;
  bool Is(Opcode opcode) const;  // A kOp on real operands.
  bool is_constant() const { return Is(Kind::kConstant); }
  Lane lane() const;  // Of a constant.

 private:
  const Node* node_ = nullptr;
};

using Integer = __int128;
using TermList = absl::InlinedVector<Term, 4>;
using Numbers = absl::InlinedVector<int64_t, 3>;
using TermSet = absl::flat_hash_set<Term>;
using TermMap = absl::flat_hash_map<Term, Term>;

struct Node {
  Kind kind;
  ElementType type;
  const Kernel* kernel = nullptr;
  Numbers numbers{};
  TermList operands{};

  // The rest follows from those.
  Terms* terms = nullptr;
  int32_t id = 0;
  int32_t series_depth = 0;
  bool has_variables = false;
  // For kLinear: whether its sum is its value, with no wrapping.
  bool never_wraps = false;
  // A hash that ignores the names of variables and the order of operands.
  uint64_t outline = 0;
  // An integer or a pred lies between these.
  Integer lo = 0;
  Integer hi = 0;
};

// Owns terms, and counts the steps that are spent on them.
class Terms {
 public:
  // Unless `reads_nan_bits`, nothing tells one NaN from another.
  Terms(int64_t steps, bool reads_nan_bits)
      : steps_left_(steps), reads_nan_bits_(reads_nan_bits) {}
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;

  // The term as it is written, or its value if that is constant.
  Term Make(Node node);
  Term Constant(ElementType type, Lane value);
  Term Int(ElementType type, Integer value);   // Wraps.
  Term Float(ElementType type, double value);  // Rounds.
  Term Index(int64_t value) { return Int(ElementType::kS64, value); }
  Term Bool(bool value) { return Int(ElementType::kPred, value ? 1 : 0); }
  // A new one, or the constant 0 if `size` is 1.
  Term Variable(int64_t size);

  const Kernel* KernelOf(const Kernel& kernel);
  const Kernel* KernelOf(Opcode opcode, ElementType type);
  const Kernel* Conversion(ElementType from, ElementType to);
  // The same number for the same contents. The empty text is tag 0.
  int64_t TableOf(const Literal& literal);
  int64_t TagOf(const std::string& text);
  const Literal& table(int64_t i) const { return tables_[i]; }
  const std::string& tag(int64_t i) const { return tags_[i]; }
  bool reads_nan_bits() const { return reads_nan_bits_; }

  // After a failure, terms are still made but mean nothing.
  bool Spend(int64_t steps);
  // Counts something that stays in memory.
  void Keep();
  bool is_half_full() const;
  void Fail(std::string reason);
  // Only valid around work that makes no terms: sets the steps that are left,
  // and forgets that they ran out.
  void Allow(int64_t steps);
  bool ok() const { return failure_.empty(); }
  const std::string& failure() const { return failure_; }
  int64_t steps_left() const { return steps_left_; }

 private:
  struct ByContents {
    size_t operator()(const Node* node) const;
    bool operator()(const Node* a, const Node* b) const;
  };

  int64_t steps_left_;
  bool reads_nan_bits_;
  std::string failure_;
  int64_t kept_ = 0;
  int64_t variables_ = 0;
  std::deque<Node> nodes_;
  absl::flat_hash_set<const Node*, ByContents, ByContents> distinct_;
  std::map<std::vector<double>, Kernel> kernels_;
  absl::flat_hash_map<std::tuple<Opcode, ElementType, ElementType>,
                      const Kernel*>
      plain_kernels_;
  std::vector<Literal> tables_;
  absl::flat_hash_map<std::pair<ElementType, std::string_view>, int64_t>
      table_numbers_;
  std::vector<std::string> tags_ = {""};
  absl::flat_hash_map<std::string, int64_t> tag_numbers_ = {{"", 0}};
};

inline constexpr char kOutOfSteps[] = "out of steps";

// All that the roots are made of, operands first. It does not look inside a
// term unless `enters` it.
std::vector<Term> Subterms(std::span<const Term> roots);
std::vector<Term> Subterms(std::span<const Term> roots,
                           absl::FunctionRef<bool(Term)> enters);

// Whether Compute knows the kind: it needs nothing but the operands' values.
bool IsComputable(Kind kind);
Lane Compute(const Node& node, std::span<const Lane> operands);

// Of an integer or a pred.
Integer ValueOf(ElementType type, Lane lane);
Lane LaneOfBits(ElementType type, uint64_t bits);
uint64_t BitsOfLane(ElementType type, Lane lane);

inline bool Term::operator<(const Term& other) const {
  return node_->id < other->id;
}
inline Terms& Term::terms() const { return *node_->terms; }
inline ElementType Term::type() const { return node_->type; }
inline Term Term::operator[](size_t i) const { return node_->operands[i]; }
inline bool Term::Is(Kind kind) const { return node_->kind == kind; }
inline bool Term::Is(Opcode opcode) const {
  return Is(Kind::kOp) && node_->kernel->opcode == opcode &&
         !IsComplex(node_->kernel->type);
}
inline Lane Term::lane() const {
  return {static_cast<uint64_t>(node_->numbers[0])};
}

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_TERMS_TERM_H_
