// The flags of every command as one struct, and the parser that fills it from
// the command line.

#ifndef CLI_FLAGS_H_
#define CLI_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/time/clock.h"
#include "hlo/io/limits.h"
#include "interpreter/evaluation_limits.h"

namespace hlocheck {

struct Flags {
  absl::Time start = absl::Now();
  std::string command;
  std::string module;  // Or the folder of blame or reduce.
  std::vector<std::string> cases;
  std::string topic;

  std::optional<std::string> inputs;
  std::optional<uint64_t> seed;
  int64_t devices = 0;
  std::optional<std::string> infeed;
  std::vector<std::string> backends;
  std::optional<std::string> plugin;  // Of pjrt:PLUGIN, which `backends` omits.
  std::optional<std::string> target;
  std::optional<int> opt_level;
  std::optional<std::string> cpu;
  std::optional<std::vector<std::string>> passes;
  std::optional<std::string> backend_command;
  std::optional<std::string> pass_command;
  std::optional<std::string> pass_format;
  std::optional<std::string> preserves;
  std::vector<std::string> removes;
  std::optional<std::string> actual;
  std::optional<std::string> after;
  std::optional<std::string> only_module;
  std::optional<std::string> test_command;
  std::optional<std::string> policy;
  bool strict = false;
  bool prove = false;
  bool obligations = false;
  bool no_codegen = false;
  bool progress = false;

  bool json = false;
  std::optional<std::string> html;
  std::optional<std::string> junit;
  std::optional<std::string> output;
  std::optional<std::string> outfeed;
  std::string emit = "hlo";
  std::string out = "hlocheck-cases";
  bool save = false;
  bool no_reduce = false;

  int repeat = 1;
  std::optional<int64_t> programs;
  std::optional<double> seconds;
  std::optional<int64_t> first;
  std::optional<int64_t> max_findings;
  std::optional<std::string> shard;
  std::optional<std::string> corpus;
  std::vector<std::string> ops;
  std::vector<std::string> types;
  std::vector<std::string> lacks;
  std::vector<std::string> known;
  bool sharded = false;
  bool steer = false;
  bool resume = false;
  bool defer = false;
  std::vector<std::string> merge;
  int jobs = 1;

  ReadLimits reading;
  EvaluationLimits limits;
  std::optional<double> timeout;
};

// The exit status instead, once help or an error has been printed.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace hlocheck

#endif  // CLI_FLAGS_H_
