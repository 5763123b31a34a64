// pad, and the windows that can pad for themselves.

#include <cmath>

#include "hlo/builder/ops.h"
#include "passes/combiners.h"
#include "passes/simplifier/rules.h"

namespace hlocheck::simplifier {
namespace {

using enum Opcode;

// Whether the edges of a second padding can be added to those of the first.
// What the first cut off must not come back.
bool EdgesAdd(const PadDim& first, int64_t low, int64_t high) {
  return (first.low >= 0 || low <= 0) && (first.high >= 0 || high <= 0);
}

// Makes a window do the padding that came before it, if it can.
bool Absorb(const PadDim& padding, WindowDim& window) {
  if (padding == PadDim{}) return true;
  if (window.base_dilation != 1 ||
      !EdgesAdd(padding, window.pad_low, window.pad_high))
    return false;
  window.pad_low += padding.low;
  window.pad_high += padding.high;
  window.base_dilation = padding.interior + 1;
  return true;
}

Op WithWindow(Node n, const Window& window) {
  Attributes attributes = n.op().attributes;
  attributes.Set(attr::kWindow, window);
  return n.With({n[0][0].value(), n[1].value()}, attributes);
}

bool IsFinite(Node x) {
  if (!IsFloat(x.type())) return IsIntegerOrPred(x.type());
  if (x.filling()) return std::isfinite(x.filling()->GetDouble(0));
  const std::optional<Literal>& literal = x.op().literal;
  if (!literal) return !FormatOf(x.type()).has_nan();
  for (int64_t i = 0; i < literal->element_count(); ++i) {
    if (!std::isfinite(literal->GetDouble(i))) return false;
  }
  return true;
}

Rewrite PadToSlice(Node n) {
  SliceBounds bounds;
  for (const PadDim& padding : n.Get(attr::kPadding)) {
    if (padding.low > 0 || padding.high > 0 || padding.interior > 0)
      return std::nullopt;
    bounds.push_back({-padding.low, n[0].dims()[bounds.size()] + padding.high});
  }
  return n.dims() == n[0].dims() ? n[0].value() : Slice(n[0].value(), bounds);
}

Rewrite PadOfPad(Node n) {
  if (!n[0].Is(kPad) || !n[1].SameAs(n[0][1])) return std::nullopt;
  Padding merged = n[0].Get(attr::kPadding);
  for (size_t d = 0; d < merged.size(); ++d) {
    const PadDim& second = n.Get(attr::kPadding)[d];
    if (second.interior > 0 || !EdgesAdd(merged[d], second.low, second.high))
      return std::nullopt;
    merged[d].low += second.low;
    merged[d].high += second.high;
  }
  return Pad(n[0][0].value(), n[1].value(), merged);
}

// A window's own padding adds no term, so the pad's value must add nothing.
Rewrite PadIntoReduceWindow(Node n) {
  const Node pad = n[0];
  const std::optional<Opcode> combiner = PlainCombinerOf(n.op(), n.parent());
  if (!pad.Is(kPad) || !combiner || !pad[1].SameAs(n[1]) || n.NanBitsMatter())
    return std::nullopt;
  const bool is_zero = n[1].IsAll(0.0) || n[1].IsAll(-0.0);
  const bool adds_nothing = IsIdempotent(*combiner) ||
                            (combiner == kMultiply ? n[1].IsAll(1) : is_zero);
  if (!adds_nothing) return std::nullopt;
  Window window = n.Get(attr::kWindow);
  for (size_t d = 0; d < window.size(); ++d) {
    if (!Absorb(pad.Get(attr::kPadding)[d], window[d])) return std::nullopt;
  }
  return WithWindow(n, window);
}

// An infinite weight makes NaN of a padded zero, and nothing of a window's own
// padding.
Rewrite PadIntoConvolution(Node n) {
  const Node pad = n[0];
  if (!pad.Is(kPad) || !pad[1].IsAll(0) || !IsFinite(n[1]) ||
      pad.type() != n.type() || n[1].type() != n.type() ||
      !n.Get(attr::kAlgorithm).word.empty()) {
    return std::nullopt;
  }
  const ConvolutionDims& labels = n.Get(attr::kDimLabels);
  const Padding& padding = pad.Get(attr::kPadding);
  if (padding[labels.input_batch] != PadDim{} ||
      padding[labels.input_feature] != PadDim{})
    return std::nullopt;
  Window window = n.Get(attr::kWindow);
  for (size_t s = 0; s < window.size(); ++s) {
    if (!Absorb(padding[labels.input_spatial[s]], window[s]))
      return std::nullopt;
  }
  return WithWindow(n, window);
}

}  // namespace

std::vector<Rule> PadRules() {
  return {
      {"pad-of-pad", "two pads with one value are one", {kPad}, PadOfPad},
      {"pad-to-slice",
       "a pad that adds nothing is a slice, or its operand",
       {kPad},
       PadToSlice},
      {"pad-into-reduce-window",
       "a reduce-window takes in a pad with its initial value",
       {kReduceWindow},
       PadIntoReduceWindow},
      {"pad-into-convolution",
       "a convolution with finite weights takes in a pad with zero",
       {kConvolution},
       PadIntoConvolution},
  };
}

}  // namespace hlocheck::simplifier
