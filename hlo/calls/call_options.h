// The settings of a custom-call, which JAX writes in its backend_config:
//
//   {uplo = 76 : ui8, left = true, index = 3 : ui64}

#ifndef HLO_CALLS_CALL_OPTIONS_H_
#define HLO_CALLS_CALL_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "hlo/module.h"

namespace hlocheck {

class CallOptions {
 public:
  explicit CallOptions(const Instruction& custom_call);

  std::optional<int64_t> Integer(std::string_view name) const;
  // LAPACK's options are letters, written as their codes.
  bool Says(std::string_view name, char letter) const {
    return Integer(name) == letter;
  }
  bool IsTrue(std::string_view name) const { return Value(name) == "true"; }

  // All of it, without blanks and quotes.
  const std::string& text() const { return text_; }

 private:
  std::string_view Value(std::string_view name) const;

  std::string text_;
};

}  // namespace hlocheck

#endif  // HLO_CALLS_CALL_OPTIONS_H_
