// Makes names unique, by handing out each one only once.

#ifndef HLO_IO_TEXT_NAME_TABLE_H_
#define HLO_IO_TEXT_NAME_TABLE_H_

#include <cstdint>
#include <string>
#include <unordered_map>

#include "absl/strings/str_cat.h"

namespace hlocheck {

class NameTable {
 public:
  // `wanted` if that is free, or else with a number after it.
  std::string Claim(const std::string& wanted) {
    std::string name = wanted;
    while (!last_suffixes_.emplace(name, 0).second)
      name = absl::StrCat(wanted, ".", ++last_suffixes_[wanted]);
    return name;
  }

 private:
  std::unordered_map<std::string, int64_t> last_suffixes_;
};

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_NAME_TABLE_H_
