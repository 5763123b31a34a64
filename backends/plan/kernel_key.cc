#include "backends/plan/kernel_key.h"

#include <bit>
#include <type_traits>
#include <unordered_map>

namespace hlocheck {
namespace {

class KeyWriter {
 public:
  template <typename... Parts>
  void Write(const Parts&... parts) {
    (Add(parts), ...);
  }

  std::string key() && { return std::move(key_); }

 private:
  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void Add(T value) {
    auto bits = static_cast<uint64_t>(value);
    for (; bits >= 0x80; bits >>= 7) key_ += static_cast<char>(bits | 0x80);
    key_ += static_cast<char>(bits);
  }

  template <typename T>
  void Add(const std::array<T, 2>& pair) {
    Write(pair[0], pair[1]);
  }

  template <typename T>
  void Add(const std::vector<T>& list) {
    Add(list.size());
    for (const T& item : list) Add(item);
  }

  void Add(double value) { Add(std::bit_cast<uint64_t>(value)); }
  void Add(const Keyword& keyword) { Add(keyword.word); }
  void Add(const PadDim& d) { Write(d.low, d.high, d.interior); }
  void Add(const SliceDim& d) { Write(d.start, d.limit, d.stride); }

  void Add(std::string_view text) {
    Add(text.size());
    key_ += text;
  }

  void Add(const WindowDim& d) {
    Write(d.size, d.stride, d.pad_low, d.pad_high, d.base_dilation,
          d.window_dilation, d.reversed);
  }

  void Add(const ConvolutionDims& d) {
    Write(d.input_batch, d.input_feature, d.input_spatial,
          d.kernel_input_feature, d.kernel_output_feature, d.kernel_spatial,
          d.output_batch, d.output_feature, d.output_spatial);
  }

  void Add(const OperandScaling& x) {
    Write(x.scales, x.zero_points, x.strides, x.steps, x.block_sizes);
  }

  void Add(const OperandSparsity& x) {
    Write(x.kept, x.group, x.dimension, x.stride, x.slots);
  }

  void Add(const Shape& shape) {
    Write(shape.type(), shape.dims(), shape.elements());
    if (shape.rank() > 1) Add(shape.MinorToMajor());
    Add(shape.layout() ? std::string_view(shape.layout()->details) : "");
  }

  void Add(const Literal& array) {
    Add(std::string_view(reinterpret_cast<const char*>(array.data()),
                         array.byte_size()));
  }

  void Add(const Attributes::Entry& entry) {
    Add(entry.first);
    std::visit([this](const auto& value) { Add(value); }, entry.second);
  }

  void Add(const Instruction& op) {
    Write(op.opcode, op.shape, op.operands, op.parameter_number,
          op.attributes.entries(), op.called);
    if (op.literal) Add(op.literal->Leaves());
  }

  // Once each, as nested calls would make the key exponential.
  void Add(const ComputationPtr& computation) {
    const auto [entry, is_new] =
        numbers_.try_emplace(computation.get(), numbers_.size());
    Add(entry->second);
    if (is_new) Write(computation->instructions(), computation->root_id());
  }

  std::string key_;
  std::unordered_map<const Computation*, size_t> numbers_;
};

}  // namespace

std::string KeyOf(const KernelSpec& kernel) {
  KeyWriter writer;
  writer.Write(kernel.body, kernel.overwritten, kernel.parts, kernel.blocks);
  return std::move(writer).key();
}

}  // namespace hlocheck
