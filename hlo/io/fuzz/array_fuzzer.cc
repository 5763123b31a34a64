// A shape as HLO text, a newline, and then an .npy or .npz file for that shape.

#include "absl/log/check.h"
#include "hlo/io/arrays/npy.h"
#include "hlo/io/arrays/npz.h"
#include "hlo/io/fuzz/checks.h"
#include "hlo/io/text/value_text.h"

namespace hlocheck {
namespace {

void ReadArrays(std::string_view input) {
  const size_t newline = input.find('\n');
  if (newline == std::string_view::npos) return;
  Scanner in("shape", input.substr(0, newline), kFuzzLimits);
  const Shape shape = ReadShape(in);
  if (!in.ok()) return;
  const absl::StatusOr<Literal> value =
      DecodeResult(input.substr(newline + 1), "input", shape, kFuzzLimits);
  if (!value.ok()) return;
  CHECK(Compatible(value->shape(), shape));
  for (const Literal& array : value->Leaves()) {
    CHECK(DecodeNpy(EncodeNpy(array), array.shape()).value() == array);
  }
}

}  // namespace
}  // namespace hlocheck

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  hlocheck::ReadArrays({data, size});
  return 0;
}
