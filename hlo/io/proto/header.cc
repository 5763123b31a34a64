#include "hlo/io/proto/header.h"

#include "absl/strings/str_cat.h"
#include "hlo/io/limits.h"
#include "hlo/io/proto/fields.h"
#include "hlo/io/proto/values.h"
#include "hlo/io/text/joined_text.h"
#include "hlo/io/text/value_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

absl::StatusOr<std::string> SignatureText(const pb::Signature& signature,
                                          ReadBudget& budget) {
  std::vector<Shape> parameters;
  for (const pb::Shape& parameter : signature.parameters()) {
    ASSIGN_OR_RETURN(parameters.emplace_back(),
                     ShapeFromProto(parameter, budget));
  }
  ASSIGN_OR_RETURN(const Shape result,
                   ShapeFromProto(signature.result(), budget));
  return absl::StrCat("{",
                      Shape::Tuple(std::move(parameters)).ToStringWithLayout(),
                      "->", result.ToStringWithLayout(), "}");
}

void ReadEntryLayout(Scanner& in, const Computation& entry,
                     pb::Signature& signature) {
  in.Expect("{");
  const Shape parameters = ReadShape(in);
  in.Expect("->");
  const Shape result = ReadShape(in);
  in.Expect("}");
  // An edit of the module may have left its header behind.
  if (!Compatible(parameters, Shape::Tuple(entry.ParameterShapes())) ||
      !Compatible(result, entry.root().shape)) {
    return;
  }
  signature.clear_parameters();
  signature.clear_result();
  for (const Shape& parameter : parameters.elements()) {
    in.Check(0, ShapeToProto(parameter, *signature.add_parameters()));
  }
  in.Check(0, ShapeToProto(result, *signature.mutable_result()));
}

// "(0, {1}", which is left open.
template <typename Entry>
std::string ParameterText(const Entry& entry) {
  return absl::StrCat("(", entry.parameter_number(), ", ",
                      ListText(entry.parameter_shape_index()));
}

template <typename Entry>
void ReadParameter(Scanner& in, Entry& entry) {
  in.Expect("(");
  entry.set_parameter_number(in.Integer());
  in.Expect(",");
  Assign(ReadDims(in), entry.mutable_parameter_shape_index());
}

void ReadAliases(Scanner& in, pb::Module::Aliases& aliases) {
  in.List("{", "}", [&] {
    pb::Module::Aliases::Entry& entry = *aliases.add_entries();
    Assign(ReadDims(in), entry.mutable_output_shape_index());
    in.Expect(":");
    ReadParameter(in, entry);
    const bool must = in.Accept(",") && in.Word() == "must-alias";
    entry.set_kind(must ? pb::Module::Aliases::MUST_ALIAS
                        : pb::Module::Aliases::MAY_ALIAS);
    in.Expect(")");
  });
}

void ReadDonors(Scanner& in, pb::Module::Donors& donors) {
  in.List("{", "}", [&] {
    ReadParameter(in, *donors.add_entries());
    in.Expect(")");
  });
}

// The proto has the counts only as part of an assignment of devices.
absl::Status AssignDevices(int64_t replicas, int64_t partitions,
                           pb::Module& proto) {
  if (replicas < 1 || partitions < 1 ||
      replicas > kMaxGridDevices / partitions) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a module must have from 1 to ", kMaxGridDevices, " devices"));
  }
  if (replicas * partitions == 1) return absl::OkStatus();
  pb::Module::Devices& devices = *proto.mutable_device_assignment();
  devices.set_replica_count(replicas);
  devices.set_computation_count(partitions);
  for (int64_t p = 0; p < partitions; ++p) {
    pb::Module::Devices::Partition& partition =
        *devices.add_computation_devices();
    for (int64_t r = 0; r < replicas; ++r) {
      partition.add_replica_device_ids(p * replicas + r);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Annotations> HeaderFromProto(const pb::Module& proto,
                                            ReadBudget& budget) {
  Annotations header;
  auto add_list = [&](std::string_view name, const std::string& items) {
    if (!items.empty()) {
      header.emplace_back(name, absl::StrCat("{ ", items, " }"));
    }
  };
  auto add_count = [&](std::string_view name, int64_t count) {
    if (count > 1) header.emplace_back(name, absl::StrCat(count));
  };
  if (proto.has_schedule()) header.emplace_back("is_scheduled", "true");
  add_list("input_output_alias",
           JoinText(proto.input_output_alias().entries(), ", ",
                    [](const auto& entry) {
                      return absl::StrCat(
                          ListText(entry.output_shape_index()), ": ",
                          ParameterText(entry),
                          entry.kind() == pb::Module::Aliases::MUST_ALIAS
                              ? ", must-alias)"
                              : ", may-alias)");
                    }));
  add_list("buffer_donor", JoinText(proto.buffer_donor().entries(), ", ",
                                    [](const auto& entry) {
                                      return ParameterText(entry) + ")";
                                    }));
  ASSIGN_OR_RETURN(const std::string signature,
                   SignatureText(proto.host_program_shape(), budget));
  header.emplace_back("entry_computation_layout", signature);
  add_count("replica_count", proto.device_assignment().replica_count());
  add_count("num_partitions", proto.device_assignment().computation_count());
  if (!proto.frontend_attributes().map().empty()) {
    header.emplace_back("frontend_attributes",
                        FrontendAttributesText(proto.frontend_attributes()));
  }
  return header;
}

absl::Status HeaderToProto(const Module& module, pb::Module& proto) {
  int64_t replicas = 1;
  int64_t partitions = 1;
  for (const auto& [name, text] : module.annotations) {
    Scanner in(name, text);
    if (name == "is_scheduled" && text == "true") proto.mutable_schedule();
    if (name == "input_output_alias") {
      ReadAliases(in, *proto.mutable_input_output_alias());
    }
    if (name == "buffer_donor") ReadDonors(in, *proto.mutable_buffer_donor());
    if (name == "entry_computation_layout") {
      ReadEntryLayout(in, *module.entry, *proto.mutable_host_program_shape());
    }
    if (name == "replica_count") replicas = in.Integer();
    if (name == "num_partitions") partitions = in.Integer();
    if (name == "frontend_attributes") {
      ReadFrontendAttributes(in, *proto.mutable_frontend_attributes());
    }
    RETURN_IF_ERROR(in.status());
  }
  return AssignDevices(replicas, partitions, proto);
}

std::shared_ptr<const StackFrames> StackFramesFromProto(
    const pb::Module& proto) {
  if (!proto.has_stack_frame_index()) return nullptr;
  const pb::StackFrames& index = proto.stack_frame_index();
  auto tables = std::make_shared<StackFrames>();
  tables->file_names.assign(index.file_names().begin(),
                            index.file_names().end());
  tables->function_names.assign(index.function_names().begin(),
                                index.function_names().end());
  for (const auto& at : index.file_locations()) {
    tables->locations.push_back({at.file_name_id(), at.function_name_id(),
                                 at.line(), at.end_line(), at.column(),
                                 at.end_column()});
  }
  for (const auto& frame : index.stack_frames()) {
    tables->frames.push_back(
        {frame.file_location_id(),
         std::clamp<int64_t>(frame.parent_frame_id(), 0, INT64_MAX - 1)});
  }
  return tables;
}

void StackFramesToProto(const StackFrames& tables, pb::StackFrames& proto) {
  for (const std::string& name : tables.file_names) proto.add_file_names(name);
  for (const std::string& name : tables.function_names) {
    proto.add_function_names(name);
  }
  for (const StackFrames::Location& location : tables.locations) {
    pb::StackFrames::Location& at = *proto.add_file_locations();
    at.set_file_name_id(location.file_name_id);
    at.set_function_name_id(location.function_name_id);
    at.set_line(location.line);
    at.set_end_line(location.end_line);
    at.set_column(location.column);
    at.set_end_column(location.end_column);
  }
  for (const StackFrames::Frame& frame : tables.frames) {
    pb::StackFrames::Frame& entry = *proto.add_stack_frames();
    entry.set_file_location_id(frame.file_location_id);
    entry.set_parent_frame_id(frame.parent_frame_id);
  }
}

}  // namespace hlocheck
