// Fuzzes a registered pass from a GoogleTest:
//
//   TEST(MyPass, KeepsMeaning) { EXPECT_TRUE(SurvivesFuzzing("my-pass")); }

#ifndef FUZZ_PASS_PROPERTY_H_
#define FUZZ_PASS_PROPERTY_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "fuzz/generate/generator.h"

namespace hlocheck {

struct PropertyOptions {
  int64_t programs = 2000;
  uint64_t seed = 0;
  Focus focus{};
};

// Fails with the shrunk counterexample, or if the pass never fired.
testing::AssertionResult SurvivesFuzzing(const std::string& pass,
                                         const PropertyOptions& options = {});

}  // namespace hlocheck

#endif  // FUZZ_PASS_PROPERTY_H_
