// Attribute values as HLO text.

#ifndef HLO_IO_TEXT_ATTRIBUTE_TEXT_H_
#define HLO_IO_TEXT_ATTRIBUTE_TEXT_H_

#include <string>

#include "hlo/attributes.h"
#include "hlo/io/text/scanner.h"

namespace hlocheck {

AttributeValue ReadAttribute(Scanner& in, AttributeId id);
// After reading a `compare`: leaves `order` only where `type` cannot say it.
void RespellOrder(ElementType compared, Attributes& compare);
std::string PrintAttribute(const AttributeValue& value);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_ATTRIBUTE_TEXT_H_
