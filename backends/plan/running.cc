#include "backends/plan/running.h"

#include <utility>
#include <vector>

#include "backends/plan/static_shapes.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// Runs the static form of a module with dynamic sizes. That has other
// instructions, so it gives no trace.
class PaddedExecutable : public Executable {
 public:
  PaddedExecutable(std::unique_ptr<Executable> padded, const Computation& entry)
      : padded_(std::move(padded)),
        parameters_(Shape::Tuple(entry.ParameterShapes())),
        result_(entry.root().shape) {}

  absl::StatusOr<Literal> Run(std::span<const Literal> arguments,
                              TraceRecorder* /*trace*/) override {
    if (!parameters_.is_dynamic() && !result_.is_dynamic())
      return padded_->Run(arguments, nullptr);
    const Literal given = Literal::Tuple({arguments.begin(), arguments.end()});
    ASSIGN_OR_RETURN(
        const Literal result,
        padded_->Run(ToBounds(parameters_, given.Leaves()), nullptr));
    const std::vector<Literal> arrays = FromBounds(result_, result.Leaves());
    std::span<const Literal> leaves = arrays;
    return Literal::FromLeaves(result_, leaves);
  }

  absl::StatusOr<std::vector<Literal>> Outfeed() const override {
    return padded_->Outfeed();
  }

 private:
  std::unique_ptr<Executable> padded_;
  Shape parameters_;
  Shape result_;
};

}  // namespace

absl::Status CheckMemory(std::string_view backend, double bytes,
                         const CompileOptions& options) {
  if (bytes <= static_cast<double>(options.max_memory)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the ", backend, " backend needs ", bytes / 0x1p30,
                   " GiB, past the limit (--max-memory)"));
}

std::unique_ptr<Executable> AtDynamicSizes(const Module& module,
                                           std::unique_ptr<Executable> padded) {
  if (!HasDynamicSizes(module)) return padded;
  return std::make_unique<PaddedExecutable>(std::move(padded), *module.entry);
}

absl::StatusOr<Literal> TakeInfeed(const LibraryStep& step,
                                   std::span<const Literal> infeed,
                                   size_t& next) {
  const Shape& shape = step.shapes[0];
  Literal array;
  if (next < infeed.size()) array = infeed[next++];
  const bool stands_in = IsUnsigned(array.type()) &&
                         ByteSize(array.type()) == ByteSize(shape.type());
  if (array.dims() != shape.dims() ||
      (array.type() != shape.type() && !stands_in)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "%", step.name, " wants a ", shape.ToString(), " next (--infeed)"));
  }
  const int bits = BitWidth(shape.type());
  for (int64_t i = 0; bits < 8 && i < array.element_count(); ++i)
    array.SetBits(i, array.GetBits(i) % (1U << bits));
  return array;
}

absl::Status OutOfLoopSteps(const WhileStep& step, int64_t max_loop_steps) {
  return absl::ResourceExhaustedError(
      absl::StrCat("while %", step.name, " is still running after ",
                   max_loop_steps, " loop steps (--max-loop-steps)"));
}

}  // namespace hlocheck
