// What a passing verdict rests on, in words.

#ifndef CHECK_REPORT_EVIDENCE_H_
#define CHECK_REPORT_EVIDENCE_H_

#include <string>
#include <vector>

#include "check/report/report.h"

namespace hlocheck {

// Such as "2 of 3 proved". Empty if no proof was looked for.
std::string ProofCount(const Stage& stage);
// Why the first of its obligations that is not proved is not; or empty.
std::string WhyUnproved(const Stage& stage);

// A sentence or two. None unless the report passes.
std::vector<std::string> EvidenceOf(const Report& report);

// Such as "divide %q, model.py:3", or "the whole module".
std::string PlaceOf(const Settled& obligation);
// Such as "proved by solver", or "on these inputs, by bounds".
std::string HowSettled(const Settled& obligation);

}  // namespace hlocheck

#endif  // CHECK_REPORT_EVIDENCE_H_
