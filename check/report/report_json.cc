#include "check/report/report_json.h"

#include "check/report/evidence.h"
#include "check/report/report_text.h"
#include "nlohmann/json.hpp"

namespace hlocheck {
namespace {

Json OrNull(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json ObligationsJson(const Judgement& judgement) {
  Json all = Json::array();
  for (const Settled& it : judgement.obligations) {
    all.push_back({{"instruction", OrNull(it.instruction)},
                   {"opcode", OrNull(it.opcode)},
                   {"source", OrNull(it.source)},
                   {"size", it.size},
                   {"count", it.count},
                   {"verdict", NameOf(it.verdict)},
                   {"judge", NameOf(it.decided_by)},
                   {"proved", IsProof(it.decided_by)},
                   {"why_unproved", OrNull(it.unproved)}});
  }
  return all;
}

Json JudgementJson(const std::optional<Judgement>& judgement) {
  if (!judgement) return nullptr;
  return {{"verdict", NameOf(judgement->verdict)},
          {"unchecked", judgement->unchecked},
          {"reason", OrNull(judgement->reason)},
          {"differing", judgement->difference.differing},
          {"error", judgement->difference.relative},
          {"proved", judgement->is_proved()},
          {"obligations", ObligationsJson(*judgement)}};
}

}  // namespace

Json CulpritJson(const Report& report) {
  if (!report.failure) return nullptr;
  const Judgement& judgement = report.failure->judgement;
  return {{"stage", report.failure->stage},
          {"instruction", OrNull(judgement.instruction)},
          {"opcode", OrNull(judgement.opcode)},
          {"source", OrNull(judgement.source)},
          {"op_name", OrNull(judgement.op_name)},
          {"reason", judgement.reason}};
}

Json ReportJson(const Conclusion& conclusion) {
  const Report& report = conclusion.report;
  Json stages = Json::array();
  for (const Stage& stage : report.stages) {
    stages.push_back({{"name", stage.name},
                      {"backend", OrNull(stage.backend)},
                      {"changed", stage.changed},
                      {"skipped", OrNull(stage.skipped)},
                      {"instructions", stage.instructions},
                      {"pass", JudgementJson(stage.pass)},
                      {"codegen", JudgementJson(stage.codegen)}});
  }
  const Judgement worst = report.Worst();
  return {
      {"verdict", NameOf(worst.verdict)},
      {"reason", OrNull(worst.reason)},
      {"unchecked", report.Unchecked()},
      {"exhaustive", report.AllInputs() ? Json(*report.AllInputs()) : Json()},
      {"proved", report.IsProved()},
      {"codegen_skipped", report.has_skipped_code},
      {"evidence", EvidenceOf(report)},
      {"culprit", CulpritJson(report)},
      {"case", OrNull(conclusion.saved_case)},
      {"text", Printable(VerdictText(report))},
      {"stages", std::move(stages)}};
}

Json ShapeJson(const Shape& shape) {
  if (!shape.is_tuple())
    return {{"type", NameOf(shape.type())}, {"dims", shape.dims()}};
  Json elements = Json::array();
  for (const Shape& element : shape.elements())
    elements.push_back(ShapeJson(element));
  return elements;
}

std::string JsonText(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace hlocheck
