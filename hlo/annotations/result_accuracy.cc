#include "hlo/annotations/result_accuracy.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "hlo/io/text/annotation_text.h"

namespace hlocheck {
namespace {

void ReadTolerance(Scanner& in, ResultAccuracy& accuracy) {
  ReadFields(in, [&](std::string_view name) {
    double* bound = name == "atol"   ? &accuracy.atol
                    : name == "rtol" ? &accuracy.rtol
                    : name == "ulps" ? &accuracy.ulps
                                     : nullptr;
    if (bound == nullptr || !absl::SimpleAtod(in.NumberText(), bound) ||
        !(*bound >= 0)) {
      in.Fail("expected atol, rtol or ulps, from 0");
    }
  });
  // StableHLO spells the default as a tolerance of nothing.
  if (accuracy.atol + accuracy.rtol + accuracy.ulps > 0)
    accuracy.mode = ResultAccuracy::Mode::kTolerance;
}

}  // namespace

std::optional<ResultAccuracy> ResultAccuracy::Of(const Instruction& op) {
  ResultAccuracy accuracy;
  const std::string* text = FindAnnotation(op.annotations, "result_accuracy");
  if (text == nullptr) return accuracy;
  Scanner in("", *text);
  ReadFields(in, [&](std::string_view name) {
    if (name == "tolerance") {
      ReadTolerance(in, accuracy);
    } else if (name == "mode" && in.AcceptWord("highest")) {
      accuracy.mode = Mode::kHighest;
    } else if (name != "mode" || !in.AcceptWord("default")) {
      in.Fail("expected a mode or a tolerance");
    }
  });
  return in.ok() ? std::optional(accuracy) : std::nullopt;
}

// StableHLO's RFC on result accuracy takes an ulp for the machine epsilon.
double ResultAccuracy::RelativeTolerance(ElementType type) const {
  return std::max(rtol, ulps * 2 * FormatOf(type).UnitRoundoff());
}

}  // namespace hlocheck
