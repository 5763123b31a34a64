#include "check/judges/solver/terms/term.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "check/judges/solver/terms/ranges.h"

namespace hlocheck::solver {
namespace {

// Terms and remembered elements, which take up to 500 MB.
constexpr int64_t kMostKept = 2'000'000;

uint64_t Mixed(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

uint64_t OutlineOf(const Node& node) {
  uint64_t own = Mixed(static_cast<int>(node.kind) + 1, BitWidth(node.type));
  if (node.kernel != nullptr)
    own = Mixed(own, static_cast<int>(node.kernel->opcode));
  if (node.kind == Kind::kVariable) {
    return Mixed(Mixed(own, std::min<int64_t>(node.numbers[0], 0)),
                 node.numbers[1]);
  }
  const bool is_linear = node.kind == Kind::kLinear;
  for (size_t i = 0; i < (is_linear ? 1 : node.numbers.size()); ++i)
    own = Mixed(own, node.numbers[i]);
  uint64_t sum = 0;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    sum +=
        Mixed(node.operands[i]->outline, is_linear ? node.numbers[i + 1] : 1);
  }
  return Mixed(own, sum);
}

}  // namespace

size_t Terms::ByContents::operator()(const Node* node) const {
  return absl::HashOf(node->kind, node->type, node->kernel, node->numbers,
                      node->operands);
}

bool Terms::ByContents::operator()(const Node* a, const Node* b) const {
  return a->kind == b->kind && a->type == b->type && a->kernel == b->kernel &&
         a->numbers == b->numbers && a->operands == b->operands;
}

Term Terms::Make(Node node) {
  Spend(1 + std::ssize(node.operands) / 4);
  node.terms = this;
  // A copy marks a NaN whose bits are not known, even if it is constant.
  const bool is_marker =
      node.kernel != nullptr && node.kernel->opcode == Opcode::kCopy;
  if (IsComputable(node.kind) && !is_marker &&
      std::ranges::all_of(node.operands, &Term::is_constant)) {
    absl::InlinedVector<Lane, 4> lanes;
    for (const Term operand : node.operands) lanes.push_back(operand.lane());
    return Constant(node.type, Compute(node, lanes));
  }
  if (const auto found = distinct_.find(&node); found != distinct_.end())
    return Term(*found);

  FindRange(node);
  if (node.lo == node.hi && IsComputable(node.kind) && !IsFloat(node.type))
    return Int(node.type, node.lo);
  Keep();
  node.id = static_cast<int32_t>(nodes_.size());
  node.has_variables = node.kind == Kind::kVariable;
  for (const Term operand : node.operands) {
    node.has_variables |= operand->has_variables;
    node.series_depth = std::max(node.series_depth, operand->series_depth);
  }
  if (node.kind == Kind::kSeries) ++node.series_depth;
  node.outline = OutlineOf(node);

  return Term(*distinct_.insert(&nodes_.emplace_back(std::move(node))).first);
}

Term Terms::Constant(ElementType type, Lane value) {
  if (IsFloat(type) && std::isnan(value.real()) && !reads_nan_bits_)
    value = Lane::Of(FormatOf(type).Round(NAN));
  return Make(
      {.kind = Kind::kConstant, .type = type, .numbers = {value.integer()}});
}

Term Terms::Int(ElementType type, Integer value) {
  return Constant(type, LaneOfBits(type, static_cast<uint64_t>(value)));
}

Term Terms::Float(ElementType type, double value) {
  return Constant(type, Lane::Of(FormatOf(type).Round(value)));
}

Term Terms::Variable(int64_t size) {
  if (size <= 1) return Index(0);
  return Make({.kind = Kind::kVariable,
               .type = ElementType::kS64,
               .numbers = {++variables_, size}});
}

const Kernel* Terms::KernelOf(const Kernel& kernel) {
  const auto key = [](auto... fields) {
    return std::vector{static_cast<double>(fields)...};
  };
  const ResultAccuracy& accuracy = kernel.accuracy;
  return &kernels_
              .try_emplace(
                  key(kernel.opcode, kernel.type, kernel.result_type,
                      kernel.gamma ? static_cast<int>(*kernel.gamma) : -1,
                      kernel.exponent_bits, kernel.mantissa_bits, accuracy.mode,
                      accuracy.atol, accuracy.rtol, accuracy.ulps),
                  kernel)
              .first->second;
}

const Kernel* Terms::KernelOf(Opcode opcode, ElementType type) {
  const Kernel*& known = plain_kernels_[{opcode, type, type}];
  if (known != nullptr) return known;
  const std::optional<Kernel> kernel =
      opcode == Opcode::kCopy
          ? Kernel{.opcode = opcode, .type = type, .result_type = type}
          : Kernel::For(opcode, type);
  return known = KernelOf(*kernel);
}

const Kernel* Terms::Conversion(ElementType from, ElementType to) {
  const Kernel*& known = plain_kernels_[{Opcode::kConvert, from, to}];
  if (known == nullptr) known = KernelOf(Kernel::Convert(from, to));
  return known;
}

int64_t Terms::TableOf(const Literal& literal) {
  const std::string_view bytes(reinterpret_cast<const char*>(literal.data()),
                               literal.byte_size());
  const auto [entry, is_new] =
      table_numbers_.try_emplace({literal.type(), bytes}, tables_.size());
  if (is_new) tables_.push_back(literal);
  return entry->second;
}

int64_t Terms::TagOf(const std::string& text) {
  const auto [entry, is_new] = tag_numbers_.try_emplace(text, tags_.size());
  if (is_new) tags_.push_back(text);
  return entry->second;
}

bool Terms::Spend(int64_t steps) {
  steps_left_ -= std::min(steps, steps_left_);
  if (steps_left_ <= 0 && ok()) Fail(kOutOfSteps);
  return ok();
}

void Terms::Keep() {
  Spend(1);
  if (++kept_ == kMostKept) Fail("too large");
}

bool Terms::is_half_full() const { return kept_ > kMostKept / 2; }

void Terms::Allow(int64_t steps) {
  steps_left_ = steps;
  if (failure_ == kOutOfSteps && steps > 0) failure_.clear();
}

void Terms::Fail(std::string reason) {
  if (ok()) failure_ = std::move(reason);
}

std::vector<Term> Subterms(std::span<const Term> roots) {
  return Subterms(roots, [](Term) { return true; });
}

std::vector<Term> Subterms(std::span<const Term> roots,
                           absl::FunctionRef<bool(Term)> enters) {
  TermSet seen;
  std::vector<Term> all;
  auto add = [&](Term term) {
    if (seen.insert(term).second) all.push_back(term);
  };
  std::ranges::for_each(roots, add);
  for (size_t i = 0; i < all.size(); ++i) {
    const Term term = all[i];
    if (enters(term)) std::ranges::for_each(term->operands, add);
  }
  std::ranges::sort(all, std::less());
  if (!all.empty()) all[0].terms().Spend(std::ssize(all) / 4);
  return all;
}

}  // namespace hlocheck::solver
