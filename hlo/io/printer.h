// Writes a module as HLO text that XLA parses.

#ifndef HLO_IO_PRINTER_H_
#define HLO_IO_PRINTER_H_

#include <string>

#include "hlo/module.h"

namespace hlocheck {

// XLA's long form, with every constant in full. Computations that share a name
// get a suffix.
std::string PrintModule(const Module& module);
// For people: a long constant has its first elements, and a hash of all.
std::string PrintModuleBriefly(const Module& module);

}  // namespace hlocheck

#endif  // HLO_IO_PRINTER_H_
