#include "fuzz/pass_property.h"

#include "check/report/report_text.h"
#include "fuzz/campaign/chain.h"
#include "fuzz/campaign/shrinker.h"
#include "hlo/io/printer.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {

testing::AssertionResult SurvivesFuzzing(const std::string& pass,
                                         const PropertyOptions& options) {
  using testing::AssertionFailure;
  const absl::StatusOr<Pipeline> pipeline =
      Pipeline::Named("reference", {{pass}});
  const absl::Status usable =
      pipeline.ok() ? CheckFocus(options.focus) : pipeline.status();
  if (!usable.ok()) return AssertionFailure() << usable.message();

  const CheckOptions check{.has_drawn_inputs = true};
  bool has_fired = false;
  for (int64_t done = 0; done < options.programs;) {
    ProgramChain chain(options.seed, done / kChainLength, options.focus,
                       {&*pipeline, 1}, check);
    for (int64_t i = 0; i < kChainLength && done < options.programs;
         ++i, ++done) {
      const absl::StatusOr<CheckedProgram> checked = chain.CheckNext();
      if (!checked.ok())
        return AssertionFailure() << checked.status().message();
      has_fired |= !checked->fired.empty();
      if (!checked->finding.report.failure) continue;
      const auto [program, report] =
          Shrink(checked->finding, checked->recipe, options.focus, {check});
      return AssertionFailure()
             << "program " << checked->index << " of seed " << options.seed
             << " shrinks to\n\n"
             << PrintModule(program.module)
             << "\ninputs: " << PrintLiteral(Literal::Tuple(program.arguments))
             << "\n"
             << VerdictText(report);
    }
  }
  if (has_fired) return testing::AssertionSuccess();
  return AssertionFailure() << pass << " never fired in " << options.programs
                            << " programs; name its ops in `focus`";
}

}  // namespace hlocheck
