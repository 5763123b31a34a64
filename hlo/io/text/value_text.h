// Shapes and literals as HLO text.

#ifndef HLO_IO_TEXT_VALUE_TEXT_H_
#define HLO_IO_TEXT_VALUE_TEXT_H_

#include <optional>
#include <string>

#include "hlo/io/text/scanner.h"
#include "hlo/literal.h"
#include "hlo/shape.h"

namespace hlocheck {

bool AtShape(Scanner& in);
Shape ReadShape(Scanner& in);
Dims ReadDims(Scanner& in, std::string_view open = "{",
              std::string_view close = "}");

// Nothing if the text elides any of it as {...}.
std::optional<Literal> ReadLiteral(Scanner& in, const Shape& shape);

// Every element: "{ {1, 2}, {3, 4} }".
std::string PrintLiteral(const Literal& literal);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_VALUE_TEXT_H_
