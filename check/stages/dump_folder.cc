#include "check/stages/dump_folder.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlo/io/file.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

// XLA:CPU always dumps it, and then only hoists small loops and schedules.
constexpr char kLastOfTheCpuPipelines[] =
    ".HLO_passes_after_layout_assignment.after_copy-insertion.";

namespace fs = std::filesystem;

constexpr int64_t kFirst = -1;
constexpr int64_t kLast = INT64_MAX;

// The best first: a proto never leaves a constant out. The pictures are listed
// so that a stage that has no other file is not passed over in silence.
constexpr std::string_view kFormats[] = {".hlo.pb", ".riegeli", ".txt",
                                         ".dot",    ".html",    ".url"};

// What a file's name says before the stage.
struct Owner {
  auto operator<=>(const Owner&) const = default;

  std::string Text() const {
    std::string text;
    for (const std::string* part : {&timestamp, &id, &name}) {
      if (!part->empty())
        absl::StrAppend(&text, text.empty() ? "" : ".", *part);
    }
    return text;
  }

  std::string timestamp{};
  std::string id{};  // With "module_".
  std::string name{};
};

struct StageFile {
  Owner owner{};
  int64_t step = 0;
  std::string label{};  // All between the owner and the format.
  size_t format = 0;
  DumpedStage stage{};
  bool is_inside_a_pass = false;
};

bool IsNumber(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

std::pair<std::string_view, std::string_view> SplitAtDot(
    std::string_view text) {
  return absl::StrSplit(text, absl::MaxSplits('.', 1));
}

Owner ParseOwner(std::string_view text) {
  const auto [first, others] = SplitAtDot(text);
  const bool has_timestamp = IsNumber(first);
  const auto [id, name] = SplitAtDot(has_timestamp ? others : text);
  if (!id.starts_with("module_") || !IsNumber(absl::StripPrefix(id, "module_")))
    return {.name = std::string(text)};
  return {std::string(has_timestamp ? first : ""), std::string(id),
          std::string(name)};
}

// Takes `mark` and what follows it off the end, and gives the latter.
std::optional<std::string_view> TakeLast(std::string_view& text,
                                         std::string_view mark) {
  const size_t at = text.rfind(mark);
  if (at == text.npos) return std::nullopt;
  const std::string_view taken = text.substr(at + mark.size());
  text = text.substr(0, at);
  return taken;
}

// Each of these takes a stage off the end of `name`, which leaves the owner.
// Reading from the right is what keeps a NAME such as "Graph.1234" whole.
std::optional<StageFile> TakeStep(std::string_view& name) {
  StageFile file;
  if (!absl::StrContains(name, ".after_")) return std::nullopt;
  std::string_view pass = TakeLast(name, ".after_").value_or("");
  const std::optional<std::string_view> next = TakeLast(pass, ".before_");
  const std::string_view with_pipeline = name;
  std::optional<std::string_view> step = TakeLast(name, ".");
  do {
    step = TakeLast(name, ".");
    if (!step) return std::nullopt;
  } while (step->size() < 4 || !IsNumber(*step) ||
           !absl::SimpleAtoi(*step, &file.step));
  const std::string_view pipeline =
      with_pipeline.substr(name.size() + step->size() + 2);
  file.is_inside_a_pass = !next;
  file.stage.next_pass = next.value_or("");
  file.stage.pass = next ? pass : pipeline;
  // A change at the start of a pipeline is one that no pass reported.
  if (pass == "pipeline-start") {
    // The partitioner ends by running this pipeline on what it made.
    file.stage.pass = pipeline == "spmd-cleanup"
                          ? "spmd-partitioning"
                          : absl::StrCat("before-", pipeline);
  }
  return file;
}

std::optional<StageFile> TakeStage(std::string_view& name) {
  if (absl::ConsumeSuffix(&name, ".before_optimizations"))
    return StageFile{.step = kFirst, .stage = {std::string(kImport)}};
  if (!name.ends_with("after_optimizations")) return TakeStep(name);
  const std::optional<std::string_view> device = TakeLast(name, ".");
  if (!device) return std::nullopt;
  // A GPU's name has a dot of its own: sm_9.0a_gpu.
  if (absl::ascii_isdigit(device->front())) TakeLast(name, ".sm_");
  return StageFile{.step = kLast, .stage = {"scheduling"}};
}

std::optional<StageFile> ParseStageFile(const fs::path& path) {
  const std::string whole = path.filename();
  std::string_view name = whole;
  for (const std::string_view packing : {".gz", ".zst", ".xz", ".bz2"})
    absl::ConsumeSuffix(&name, packing);
  const auto* format = std::ranges::find_if(
      kFormats, [&](std::string_view it) { return name.ends_with(it); });
  // macOS leaves a "._" twin of each file in an archive.
  if (format == std::end(kFormats) || name.starts_with("._"))
    return std::nullopt;
  name.remove_suffix(format->size());
  if (name.ends_with(".top_level")) return std::nullopt;
  std::string_view owner = name;
  std::optional<StageFile> file = TakeStage(owner);
  if (!file) return std::nullopt;
  file->owner = ParseOwner(owner);
  file->label = name.substr(owner.size());
  file->format = format - kFormats;
  file->stage.path = path;
  return file;
}

// By whole words, since "output" has "tpu" in it.
Platform PlatformNamedIn(std::string_view label) {
  for (const std::string_view word :
       absl::StrSplit(label, absl::ByAnyChar("._-"))) {
    if (absl::EqualsIgnoreCase(word, "cpu")) return Platform::kCpu;
    if (absl::EqualsIgnoreCase(word, "tpu")) return Platform::kTpu;
    for (const std::string_view gpu :
         {"gpu", "cudnn", "cublas", "triton", "nvptx"}) {
      if (absl::EqualsIgnoreCase(word, gpu)) return Platform::kGpu;
    }
  }
  return Platform::kUnknown;
}

// The files of one folder, sorted into compilations.
class Sorter {
 public:
  void Add(const fs::path& path) {
    const std::string whole = path.filename();
    std::string_view name = absl::StripSuffix(whole, ".gz");
    if (absl::ConsumeSuffix(&name, ".debug_options")) {
      options_[Named(ParseOwner(name))] = path;
    } else if (absl::ConsumeSuffix(&name, ".tpu_comp_env.txt")) {
      on_tpu_.insert(Untimed(ParseOwner(name)));
    } else if (std::optional<StageFile> file = ParseStageFile(path)) {
      if (!file->is_inside_a_pass) Named(file->owner);
      files_.push_back(*std::move(file));
    }
  }

  absl::Status Finish(const fs::path& subfolder, std::vector<Dump>& dumps) && {
    for (auto& [owner, files] : Compilations()) {
      Dump& dump = dumps.emplace_back(DumpOf(files));
      dump.name = subfolder / owner.Text();
      for (const Owner& it : {Untimed(owner), Owner{.id = owner.id}}) {
        if (on_tpu_.contains(it)) dump.platform = Platform::kTpu;
        if (const auto path = options_.find(it);
            path != options_.end() && dump.options.empty()) {
          ASSIGN_OR_RETURN(dump.options, ReadUnzipped(path->second));
        }
      }
      MarkFiltered(dump);
    }
    return absl::OkStatus();
  }

 private:
  static Owner Untimed(const Owner& owner) {
    return {"", owner.id, owner.name};
  }

  // Notes the name, and gives the owner as the file of options has it.
  Owner Named(const Owner& owner) {
    if (!owner.name.empty()) names_[owner.id].insert(owner.name);
    return Untimed(owner);
  }

  // Ids start afresh in each run, so a folder may have several names for one.
  // The name that was left out is then the longest.
  void RestoreName(Owner& owner) {
    const std::set<std::string>& names = names_[owner.id];
    if (owner.name.empty() && !names.empty())
      owner.name = std::ranges::max(names, {}, &std::string::size);
  }

  std::map<Owner, std::vector<StageFile>> Compilations() {
    std::map<Owner, std::vector<StageFile>> by_owner;
    for (StageFile& file : files_) {
      RestoreName(file.owner);
      // Else it is no step, but such as "Graph.1234.cl_5.after_codegen".
      const std::set<std::string>& names = names_[file.owner.id];
      if (!file.is_inside_a_pass || names.empty() ||
          names.contains(file.owner.name))
        by_owner[file.owner].push_back(std::move(file));
    }
    // The TPU's compiler may go on with a copy of the module, under a later id.
    std::map<std::string, std::vector<StageFile>*> unfinished;
    for (auto& [owner, files] : by_owner) {
      auto has = [&](int64_t step) {
        return std::ranges::count(files, step, &StageFile::step) > 0;
      };
      const bool is_finished = has(kLast);
      std::vector<StageFile>*& earlier = unfinished[owner.name];
      if (has(kFirst)) {
        earlier = &files;
      } else if (earlier != nullptr && !owner.name.empty()) {
        std::ranges::move(files, std::back_inserter(*earlier));
        files.clear();
      }
      if (is_finished) earlier = nullptr;
    }
    std::erase_if(by_owner, [](const auto& it) { return it.second.empty(); });
    return by_owner;
  }

  static Dump DumpOf(std::vector<StageFile>& files) {
    std::ranges::sort(files, {}, [](const StageFile& it) {
      return std::tie(it.owner, it.step, it.format, it.label);
    });
    Dump dump;
    const StageFile* last = nullptr;
    for (const StageFile& file : files) {
      const Platform named = PlatformNamedIn(file.label);
      if (named != Platform::kUnknown &&
          (dump.platform == Platform::kUnknown || file.step == kLast)) {
        dump.platform = named;
      }
      const bool goes_on = last != nullptr && last->owner == file.owner;
      if (goes_on && last->step == file.step) {
        // One compiler may leave its last stage with and without its name.
        const bool is_twin =
            file.step == kLast &&
            (named == Platform::kUnknown ||
             PlatformNamedIn(last->label) == Platform::kUnknown);
        if (!is_twin && file.label != last->label) {
          dump.conflict = absl::StrCat(
              fs::path(last->stage.path).filename().string(), " and ",
              fs::path(file.stage.path).filename().string());
        }
        continue;
      }
      DumpedStage& stage = dump.stages.emplace_back(file.stage);
      if (file.step == kLast) {
        dump.is_complete = true;
        if (last != nullptr && last->step == kFirst)
          stage.pass = "optimizations";
      } else {
        stage.follows_a_gap = file.step > (goes_on ? last->step + 1 : 0);
      }
      dump.ends_before_scheduling =
          file.step != kLast &&
          (dump.ends_before_scheduling ||
           absl::StrContains(file.stage.path, kLastOfTheCpuPipelines));
      last = &file;
    }
    return dump;
  }

  // With a filter on passes, the steps are counted without the others.
  static void MarkFiltered(Dump& dump) {
    const bool has_all = dump.Says("xla_dump_hlo_pass_re", "\".*\"") ||
                         dump.Says("xla_dump_hlo_pass_re", "\".+\"") ||
                         !dump.Says("xla_dump_hlo_pass_re", "");
    const bool has_all_pipelines =
        !dump.Says("xla_dump_hlo_pipeline_re", "") ||
        dump.Says("xla_dump_hlo_pipeline_re", "\"\"");
    if (has_all && has_all_pipelines) return;
    for (size_t i = 1; i < dump.stages.size(); ++i)
      dump.stages[i].follows_a_gap |=
          dump.stages[i - 1].next_pass != dump.stages[i].pass;
  }

  std::vector<StageFile> files_;
  std::map<std::string, std::set<std::string>> names_;  // By id.
  std::map<Owner, fs::path> options_;
  std::set<Owner> on_tpu_;
};

// `seen` keeps a link from leading in a circle.
absl::Status Search(const fs::path& root, const fs::path& subfolder,
                    std::set<fs::path>& seen, std::vector<Dump>& dumps) {
  const fs::path folder = subfolder.empty() ? root : root / subfolder;
  std::error_code error;
  if (!seen.insert(fs::canonical(folder, error)).second)
    return absl::OkStatus();
  std::vector<fs::directory_entry> entries(
      fs::directory_iterator(folder, error), {});
  if (error) {
    return absl::InvalidArgumentError(absl::StrCat(
        folder.string(), ": ", error.message(),
        error == std::errc::not_a_directory
            ? "; give the folder of --xla_dump_to, unpacked if it is an archive"
            : ""));
  }
  std::ranges::sort(entries);
  Sorter sorter;
  std::vector<fs::path> inner;
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory(error)) {
      inner.push_back(subfolder / entry.path().filename());
    } else {
      sorter.Add(entry.path());
    }
  }
  RETURN_IF_ERROR(std::move(sorter).Finish(subfolder, dumps));
  for (const fs::path& it : inner)
    RETURN_IF_ERROR(Search(root, it, seen, dumps));
  return absl::OkStatus();
}

}  // namespace

bool Dump::Says(std::string_view option, std::string_view value) const {
  return absl::StrContains(options, absl::StrCat(option, ": ", value));
}

absl::StatusOr<std::vector<Dump>> FindDumps(const std::string& folder) {
  std::set<fs::path> seen;
  std::vector<Dump> dumps;
  RETURN_IF_ERROR(Search(folder, "", seen, dumps));
  return dumps;
}

}  // namespace hlocheck
