// The structured fields that an instruction keeps as text: shardings, aliases,
// configs and so on.

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/proto/devices.h"
#include "hlo/io/proto/plain_fields.h"
#include "hlo/io/proto/structured_fields.h"
#include "hlo/io/proto/values.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/attribute_text.h"
#include "hlo/io/text/joined_text.h"
#include "hlo/io/text/value_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using Text = absl::StatusOr<std::string>;

// JSON and MLIR dictionaries go without quotes.
std::string DictionaryOrString(std::string_view value) {
  Scanner in("", value);
  const bool is_dictionary =
      value.starts_with('{') && in.Balanced() == value && in.ok();
  return is_dictionary ? std::string(value) : Quote(value);
}

std::string ReadDictionaryOrString(Scanner& in) {
  return in.Peek() == '{' ? std::string(in.Balanced()) : in.QuotedString();
}

Text ShapeText(const pb::Shape& proto, const FieldContext& context) {
  ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(proto, context.budget));
  return shape.ToStringWithLayout();
}

void ReadShapeInto(Scanner& in, pb::Shape& proto) {
  const size_t start = in.offset();
  proto.Clear();
  in.Check(start, ShapeToProto(ReadShape(in), proto));
}

Text OutfeedShapeText(const pb::Instruction& op, const FieldContext& context) {
  return op.has_outfeed_shape() ? ShapeText(op.outfeed_shape(), context) : "";
}

void ReadOutfeedShape(Scanner& in, pb::Instruction& op) {
  ReadShapeInto(in, *op.mutable_outfeed_shape());
}

Text OperandLayoutsText(const pb::Instruction& op,
                        const FieldContext& context) {
  if (context.opcode != Opcode::kCustomCall || !op.constrain_layout()) {
    return "";
  }
  std::vector<std::string> shapes;
  for (const pb::Shape& shape : op.operand_shapes_with_layout()) {
    ASSIGN_OR_RETURN(shapes.emplace_back(), ShapeText(shape, context));
  }
  return absl::StrCat("{", absl::StrJoin(shapes, ", "), "}");
}

void ReadOperandLayouts(Scanner& in, pb::Instruction& op) {
  op.set_constrain_layout(true);
  in.List("{", "}",
          [&] { ReadShapeInto(in, *op.add_operand_shapes_with_layout()); });
}

// Unlike a constant, each array comes with its shape.
std::string ShapedLiteralText(const Literal& literal) {
  if (literal.is_tuple()) {
    return absl::StrCat(
        "( ", JoinText(literal.elements(), ", ", ShapedLiteralText), " )");
  }
  Shape shape = literal.shape();
  shape.set_layout(Layout{shape.MinorToMajor()});
  return absl::StrCat(shape.ToStringWithLayout(), " ",
                      literal.is_array() ? PrintLiteral(literal) : "{...}");
}

Text LiteralText(const pb::Instruction& op, const FieldContext& context) {
  if (!op.has_literal()) return "";
  ASSIGN_OR_RETURN(const Literal literal,
                   LiteralFromProto(op.literal(), context.budget));
  return ShapedLiteralText(literal);
}

Literal ReadShapedLiteral(Scanner& in) {
  if (in.Peek() == '(') {
    std::vector<Literal> elements;
    in.List("(", ")", [&] { elements.push_back(ReadShapedLiteral(in)); });
    return Literal::Tuple(std::move(elements));
  }
  std::optional<Literal> array = ReadLiteral(in, ReadShape(in));
  if (!array) in.Fail("the value is elided");
  return std::move(array).value_or(Literal());
}

void ReadLiteralField(Scanner& in, pb::Instruction& op) {
  const Literal literal = ReadShapedLiteral(in);
  op.clear_literal();
  in.Check(0, LiteralToProto(literal, literal.shape(), *op.mutable_literal()));
}

Text AliasingText(const pb::Instruction& op, const FieldContext&) {
  if (op.output_operand_aliasing().empty()) return "";
  return absl::StrCat("{",
                      JoinText(op.output_operand_aliasing(), ", ",
                               [](const auto& alias) {
                                 return absl::StrCat(
                                     ListText(alias.output_shape_index()),
                                     ": (", alias.operand_index(), ", ",
                                     ListText(alias.operand_shape_index()),
                                     ")");
                               }),
                      "}");
}

void ReadAliasing(Scanner& in, pb::Instruction& op) {
  in.List("{", "}", [&] {
    pb::Instruction::Alias& alias = *op.add_output_operand_aliasing();
    Assign(ReadDims(in), alias.mutable_output_shape_index());
    in.Expect(":");
    in.Expect("(");
    alias.set_operand_index(in.Integer());
    in.Expect(",");
    Assign(ReadDims(in), alias.mutable_operand_shape_index());
    in.Expect(")");
  });
}

// The proto calls entry what the text calls exit.
Text DomainText(const pb::Instruction& op, const FieldContext& context) {
  if (context.opcode != Opcode::kDomain) return "";
  return absl::StrCat(
      "{kind=\"sharding\", entry=", ShardingText(op.domain_exit_sharding()),
      ", exit=", ShardingText(op.domain_entry_sharding()), "}");
}

void ReadDomain(Scanner& in, pb::Instruction& op) {
  ReadFields(in, [&](std::string_view name) {
    if (name == "kind") {
      in.QuotedString();
    } else {
      ReadSharding(in, name == "exit" ? *op.mutable_domain_entry_sharding()
                                      : *op.mutable_domain_exit_sharding());
    }
  });
}

Text AccuracyText(const pb::Instruction& op, const FieldContext&) {
  const pb::Accuracy& accuracy = op.result_accuracy();
  if (!accuracy.has_tolerance()) {
    return accuracy.mode() == pb::Accuracy::HIGHEST ? "{mode=highest}" : "";
  }
  const pb::Accuracy::Tolerance& bound = accuracy.tolerance();
  const Literal errors = Literal::FromDoubles(ElementType::kF64, {2},
                                              {bound.atol(), bound.rtol()});
  return absl::StrCat("{tolerance={atol=", errors.ElementToString(0),
                      ",rtol=", errors.ElementToString(1),
                      ",ulps=", bound.ulps(), "}}");
}

void ReadAccuracy(Scanner& in, pb::Instruction& op) {
  ReadFields(in, [&](std::string_view kind) {
    auto lack = [&](std::string_view name) {
      in.LackAt(in.offset(), absl::StrCat("'", name, "' in result_accuracy"));
    };
    if (kind == "mode") return ReadPlainField(in, "result_accuracy.mode", op);
    if (kind != "tolerance") return lack(kind);
    pb::Accuracy::Tolerance& bound =
        *op.mutable_result_accuracy()->mutable_tolerance();
    ReadFields(in, [&](std::string_view name) {
      if (name == "ulps") return bound.set_ulps(in.Integer());
      if (name != "atol" && name != "rtol") return lack(name);
      double error = 0;
      if (!absl::SimpleAtod(in.NumberText(), &error)) {
        in.Fail("expected a number before this");
      }
      name == "atol" ? bound.set_atol(error) : bound.set_rtol(error);
    });
  });
}

Text OpShardingText(const pb::Instruction& op, const FieldContext&) {
  return op.has_sharding() ? ShardingText(op.sharding()) : "";
}

void ReadOpSharding(Scanner& in, pb::Instruction& op) {
  ReadSharding(in, *op.mutable_sharding());
}

Text FrontendText(const pb::Instruction& op, const FieldContext&) {
  return FrontendAttributesText(op.frontend_attributes());
}

void ReadFrontend(Scanner& in, pb::Instruction& op) {
  ReadFrontendAttributes(in, *op.mutable_frontend_attributes());
}

Text BackendConfigText(const pb::Instruction& op, const FieldContext& context) {
  const pb::Instruction::Payload& payload = op.backend_config_payload();
  std::string_view config =
      op.has_backend_config_payload() ? payload.value() : op.backend_config();
  if (payload.has_id()) {
    if (payload.id() < 0 || payload.id() >= context.module.payloads_size()) {
      return absl::InvalidArgumentError("the module lacks its payload");
    }
    config = context.module.payloads(payload.id());
  }
  return config.empty() ? "" : DictionaryOrString(config);
}

void ReadBackendConfig(Scanner& in, pb::Instruction& op) {
  op.set_backend_config(ReadDictionaryOrString(in));
}

constexpr StructuredField kFields[] = {
    {"backend_config", "backend_config backend_config_payload",
     BackendConfigText, ReadBackendConfig},
    {"domain", "domain_entry_sharding domain_exit_sharding", DomainText,
     ReadDomain},
    {"frontend_attributes", "frontend_attributes", FrontendText, ReadFrontend},
    {"literal", "literal", LiteralText, ReadLiteralField},
    {"operand_layout_constraints", "operand_shapes_with_layout",
     OperandLayoutsText, ReadOperandLayouts},
    {"outfeed_shape", "outfeed_shape", OutfeedShapeText, ReadOutfeedShape},
    {"output_to_operand_aliasing", "output_operand_aliasing", AliasingText,
     ReadAliasing},
    {"result_accuracy", "result_accuracy", AccuracyText, ReadAccuracy},
    {"sharding", "sharding", OpShardingText, ReadOpSharding},
};

}  // namespace

std::span<const StructuredField> AnnotationFields() { return kFields; }

std::string FrontendAttributesText(const pb::FrontendAttributes& attributes) {
  std::vector<std::string> entries;
  for (const auto& entry : attributes.map()) {
    entries.push_back(absl::StrCat(ToName(entry.key()), "=",
                                   DictionaryOrString(entry.value())));
  }
  std::ranges::sort(entries);
  return entries.empty() ? ""
                         : absl::StrCat("{", absl::StrJoin(entries, ","), "}");
}

void ReadFrontendAttributes(Scanner& in, pb::FrontendAttributes& attributes) {
  ReadFields(in, [&](std::string_view name) {
    pb::FrontendAttributes::Entry& entry = *attributes.add_map();
    entry.set_key(name);
    entry.set_value(ReadDictionaryOrString(in));
  });
}

}  // namespace hlocheck
