// What a pass did to the text of a module.

#ifndef CHECK_REPORT_CHANGES_H_
#define CHECK_REPORT_CHANGES_H_

#include <string>
#include <string_view>
#include <vector>

#include "hlo/module.h"

namespace hlocheck {

// The computations as they are printed, without metadata.
std::vector<std::string> CodeLines(const Module& module);
// A constant may take megabytes.
std::string Shortened(std::string_view line);
// The instruction that one of those lines defines, or nothing.
std::string_view DefinedName(std::string_view line);

// A side is empty where its module has no such line.
struct LinePair {
  std::string before;
  std::string after;
};
// All the code of both. Lines that are equal or define one name share a row,
// as far as their order allows.
std::vector<LinePair> AlignedLines(const Module& before, const Module& after);

// A few lines, each after "- " or "+ " and without its metadata: those that
// lead to `instruction` if any of them changed, or else the first ones.
std::vector<std::string> ChangedLines(const Module& before, const Module& after,
                                      std::string_view instruction);

}  // namespace hlocheck

#endif  // CHECK_REPORT_CHANGES_H_
