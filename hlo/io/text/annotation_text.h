// The name=text pairs that are kept as written.

#ifndef HLO_IO_TEXT_ANNOTATION_TEXT_H_
#define HLO_IO_TEXT_ANNOTATION_TEXT_H_

#include <string>
#include <string_view>

#include "hlo/io/text/scanner.h"
#include "hlo/module.h"

namespace hlocheck {

// Under this name a tuple constant that is only partly elided keeps its text.
inline constexpr std::string_view kPartialLiteral = "partial_literal";

// What stands between a constant's parentheses, given its shape.
void ReadConstantText(Scanner& in, Instruction& constant);
std::string ConstantText(const Instruction& constant);

// Null if there is none.
const std::string* FindAnnotation(const Annotations& annotations,
                                  std::string_view name);

// Whether XLA writes `name` on this op without it being in the op table.
bool IsAnnotation(Opcode opcode, std::string_view name);
// What follows "name=".
std::string ReadAnnotationText(Scanner& in, std::string_view name);

// ", a=1, b={2}"
Annotations ReadAnnotations(Scanner& in);
// The same for "a module" or "a computation", whose names must be known.
Annotations ReadOuterAnnotations(Scanner& in, std::string_view owner);
std::string PrintAnnotations(const Annotations& annotations);

// {name=value name=value}, with or without commas. `read_value` reads each.
void ReadFields(Scanner& in,
                absl::FunctionRef<void(std::string_view name)> read_value);

// With "_" for each character that a name cannot have.
std::string ToName(std::string_view text);
std::string Quote(std::string_view text);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_ANNOTATION_TEXT_H_
