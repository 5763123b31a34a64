#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/groups_text.h"
#include "hlo/status_macros.h"
#include "interpreter/devices/communication.h"
#include "interpreter/devices/exchange.h"
#include "interpreter/dynamic_shapes.h"

namespace hlocheck {
namespace {

using enum Opcode;

absl::StatusOr<Literal> FeedIn(Device& device, const Instruction& op,
                               const Shape& shape) {
  std::vector<Literal> arrays;
  for (const Shape& leaf : shape.Leaves()) {
    if (device.infeed.empty()) {
      return BadOp(op,
                   absl::StrCat("wants a ", leaf.ToString(),
                                ", and nothing is left to feed in (--infeed)"));
    }
    Literal array = std::move(device.infeed.back());
    device.infeed.pop_back();
    const bool numpy_lacks_it =
        BitWidth(leaf.type()) < 8 || leaf.type() == ElementType::kBF16 ||
        (IsFloat(leaf.type()) && BitWidth(leaf.type()) == 8);
    if (numpy_lacks_it && IsUnsigned(array.type()) &&
        ByteSize(array.type()) == ByteSize(leaf.type())) {
      array = array.Reinterpret(leaf.type(), array.dims());
      // Clears the bits above a sub-byte element.
      for (int64_t i = 0; i < array.element_count(); ++i)
        array.SetBits(i, array.GetBits(i));
    }
    if (!FitsIn(leaf, array.shape())) {
      return BadOp(op, absl::StrCat("wants a ", leaf.ToString(), ", not a ",
                                    array.shape().ToString()));
    }
    arrays.push_back(std::move(array));
  }
  std::span<const Literal> leaves = arrays;
  return Literal::FromLeaves(shape, leaves);
}

void FeedOut(Device& device, const Literal& value) {
  for (Literal& leaf : value.Leaves())
    device.outfeed.push_back(std::move(leaf));
}

// The routes of a send or recv. Without any pairs, each device sends to itself.
absl::StatusOr<std::vector<Route>> RoutesOf(const Device& device,
                                            const Instruction& op) {
  constexpr std::string_view kKey = "_xla_send_recv_source_target_pairs";
  const int64_t channel = op.Get(attr::kChannelId);
  const std::string* attributes =
      FindAnnotation(op.annotations, "frontend_attributes");
  const size_t at =
      attributes == nullptr ? std::string::npos : attributes->find(kKey);
  if (at == std::string::npos)
    return std::vector<Route>{{device.id, device.id, kSend, channel}};
  Scanner in(kKey, std::string_view(*attributes).substr(at + kKey.size()));
  in.Expect("=");
  in.Accept("\"");
  const Groups pairs = ReadGroups(in);
  RETURN_IF_ERROR(in.status());
  const bool by_partition = channel > 0 && device.topology.partitions > 1;
  std::vector<Route> routes;
  for (const Dims& pair : pairs) {
    if (pair.size() != 2) return BadOp(op, "has a bad source-target pair");
    Route& route = routes.emplace_back(0, 0, kSend, channel);
    ASSIGN_OR_RETURN(route.from, PeerOf(device, op, by_partition, pair[0]));
    ASSIGN_OR_RETURN(route.to, PeerOf(device, op, by_partition, pair[1]));
  }
  return routes;
}

// (data, context, token). For a recv the context is the sender plus one, or 0
// if the data is there already.
absl::StatusOr<Literal> Start(Device& device, const Instruction& op,
                              const Literal& data) {
  Literal state(op.shape);
  std::vector<Literal>& parts = state.mutable_elements();
  const bool sends = op.opcode == kSend;
  if (sends) parts[0] = data;
  if (op.Get(attr::kIsHostTransfer)) {
    if (sends) {
      FeedOut(device, data);
    } else {
      ASSIGN_OR_RETURN(parts[0], FeedIn(device, op, op.shape.element(0)));
    }
    return state;
  }
  ASSIGN_OR_RETURN(const std::vector<Route> routes, RoutesOf(device, op));
  for (const Route& route : routes) {
    if (sends && route.from == device.id)
      RETURN_IF_ERROR(Post(device, op, route, data));
    if (!sends && route.to == device.id) parts[1].SetBits(0, route.from + 1);
  }
  return state;
}

absl::StatusOr<Literal> FinishReceiving(Device& device, const Instruction& op,
                                        const Literal& state) {
  const std::vector<Literal>& parts = state.elements();
  if (parts.size() < 2 || parts[1].element_count() != 1)
    return BadOp(op, "needs the state of a recv");
  const int64_t from = parts[1].GetInteger(0) - 1;
  if (from < 0) return parts[0];
  ASSIGN_OR_RETURN(
      Literal data,
      Take(device, op, {from, device.id, kSend, op.Get(attr::kChannelId)}));
  if (FitsIn(op.shape.element(0), data.shape())) return data;
  return BadOp(op, absl::StrCat("was sent a ", data.shape().ToString()));
}

}  // namespace

absl::StatusOr<Literal> ApplyTransfer(Device& device, const Instruction& op,
                                      std::span<Literal> operands) {
  if (op.opcode == kSend || op.opcode == kRecv)
    return Start(device, op, operands[0]);
  if (op.opcode == kOutfeed) FeedOut(device, operands[0]);
  Literal result(op.shape);
  if (op.opcode == kInfeed || op.opcode == kRecvDone) {
    ASSIGN_OR_RETURN(result.mutable_elements()[0],
                     op.opcode == kInfeed
                         ? FeedIn(device, op, op.shape.element(0))
                         : FinishReceiving(device, op, operands[0]));
  }
  return result;
}

}  // namespace hlocheck
