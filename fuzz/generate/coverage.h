// Describes what a module exercises as a set of short phrases, by which a
// campaign tells whether a program brings anything new.

#ifndef FUZZ_GENERATE_COVERAGE_H_
#define FUZZ_GENERATE_COVERAGE_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "hlo/module.h"

namespace hlocheck {

// "op pad", "type pad f32", "form pad padding negative", "pair slice pad".
std::vector<std::string> FeaturesOf(const Module& module);
std::string TypeFeature(std::string_view op, std::string_view operand_type);
// That another compiler has this pass.
std::string PassFeature(std::string_view pass);

struct CoverageSummary {
  explicit CoverageSummary(const std::set<std::string>& features);
  std::string Text() const;

  int64_t ops = 0;
  int64_t op_types = 0;
  int64_t op_forms = 0;  // An op with one form of one attribute.
  int64_t op_pairs = 0;  // An op that feeds another.
  std::vector<std::string> missed_ops;
  std::vector<std::string> passes;
};

}  // namespace hlocheck

#endif  // FUZZ_GENERATE_COVERAGE_H_
