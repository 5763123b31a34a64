#include "process/process.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hlo/io/setup_error.h"
#include "process/child_process.h"
#include "process/shell.h"
#include "process/temporary_folder.h"
#include "process/worker_pool.h"

namespace hlocheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

absl::Status FailureOf(const std::string& command) {
  return RunShell(command, "", 0).value().ending.Failure();
}

absl::Status InAChild(absl::FunctionRef<void()> work) {
  return RunInChild(0,
                    [&] {
                      work();
                      return std::string();
                    })
      .status();
}

// It returns only then, so the test's own time limit is what fails.
void AwaitDeath(const std::string& pid) {
  while (true) {
    std::string number, name, state;
    std::ifstream("/proc/" + pid + "/stat") >> number >> name >> state;
    if (state.empty() || state == "Z") return;
    absl::SleepFor(absl::Milliseconds(5));
  }
}

TEST(Shell, KeepsOutputAndLogApart) {
  const std::string input(1 << 20, 'x');
  const ShellResult ran =
      RunShell("cat /dev/stdin >/dev/stdout; echo log >&2; exit 3", input, 0)
          .value();
  EXPECT_EQ(ran.output, input);
  EXPECT_EQ(ran.ending.log, "log\n");
  EXPECT_EQ(ran.ending.status(), 3);
}

TEST(Shell, EndsWhatItLeavesBehind) {
  std::string pid = RunShell("sleep 999 & echo $!", "", 0).value().output;
  pid.pop_back();
  AwaitDeath(pid);
}

TEST(Shell, BoundsAFlood) {
  EXPECT_TRUE(absl::IsResourceExhausted(RunShell("yes", "", 0).status()));
  const ShellResult ran =
      RunShell("(echo first; head -c 9999999 /dev/zero; echo last) >&2", "", 0)
          .value();
  EXPECT_LT(ran.ending.log.size(), 1 << 17);
  EXPECT_TRUE(ran.ending.log.starts_with("first\n"));
  EXPECT_TRUE(ran.ending.log.ends_with("last\n"));
}

TEST(Shell, ACommandThatHangsIsAborted) {
  for (const char* command : {"sleep 999", "exec >&- 2>&-; sleep 999"})
    EXPECT_TRUE(absl::IsAborted(RunShell(command, "", 0.05).status()));
}

TEST(Ending, OnlyAFaultOfItsOwnIsAborted) {
  EXPECT_TRUE(absl::IsAborted(FailureOf("exit 1")));
  EXPECT_TRUE(absl::IsAborted(FailureOf("kill -SEGV $$")));
  EXPECT_TRUE(absl::IsResourceExhausted(FailureOf("kill -KILL $$")));
  EXPECT_TRUE(
      absl::IsResourceExhausted(FailureOf("echo MemoryError >&2; exit 1")));
  EXPECT_TRUE(IsSetupError(FailureOf("no-such-program")));
  EXPECT_TRUE(IsSetupError(FailureOf("echo x | cat >/dev/full")));
}

TEST(Process, AProgramThatIsNotThereIsASetupError) {
  const std::string words[] = {"no-such-program"};
  const absl::Status status = Process::Spawn(words).status();
  EXPECT_TRUE(IsSetupError(status));
  EXPECT_THAT(status.message(), HasSubstr("no-such-program"));
}

TEST(Process, AKilledParentTakesAlongAllThatItsProgramStarted) {
  const auto parent =
      Process::Fork([](Channel& test) {
        const std::string words[] = {"sh", "-c", "sleep 999 & echo $!; wait"};
        const auto shell = Process::Spawn(words).value();
        shell->channel().Receive();
        test.Send(shell->channel().received);
        pause();
      }).value();
  parent->channel().Receive();
  const std::string pid = parent->channel().TakeLine().value();
  EXPECT_EQ(parent->Stop().status(), 128 + SIGKILL);
  AwaitDeath(pid);
}

TEST(RunInChild, GivesWhatTheWorkDoes) {
  EXPECT_EQ(RunInChild(0, [] { return std::string(1 << 20, 'x'); }).value(),
            std::string(1 << 20, 'x'));
  EXPECT_EQ(
      RunInChild(0, [] { return absl::UnimplementedError("no"); }).status(),
      absl::UnimplementedError("no"));
  EXPECT_TRUE(absl::IsAborted(InAChild([] { std::abort(); })));
}

TEST(RunInChild, AShortageIsNoCrash) {
  EXPECT_TRUE(
      absl::IsResourceExhausted(InAChild([] { std::get_new_handler()(); })));
  EXPECT_TRUE(absl::IsResourceExhausted(InAChild([] {
    errno = ENOMEM;
    std::abort();
  })));
  EXPECT_TRUE(IsSetupError(RunInChild(0, [] {
                             const rlimit none{0, 0};
                             setrlimit(RLIMIT_NOFILE, &none);
                             return RunInChild(0, [] { return std::string(); });
                           }).status()));
}

TEST(WorkerPool, AWorkerGoesOnUntilItIsUnfitOrDies) {
  WorkerPool pool(
      [served = 0](std::string_view request, WorkerPool::Send send) mutable {
        send(absl::StrCat(++served));
        if (request == "die") std::abort();
        return request != "spoil";
      });
  std::vector<std::string> lines;
  for (const char* request : {"a", "b", "spoil", "c", "die", "d"}) {
    const WorkerPool::Task task = pool.Start(request).value();
    for (bool has_ended = false; !has_ended;) {
      for (const WorkerPool::Event& event : pool.Wait()) {
        EXPECT_EQ(event.task, task);
        has_ended = event.has_ended;
        if (!has_ended) lines.push_back(event.line);
      }
    }
  }
  EXPECT_THAT(lines, ElementsAre("1", "2", "3", "1", "2", "1"));
}

TEST(WorkerPool, AWorkerThatDiedWhileIdleCostsNoTask) {
  WorkerPool pool([](std::string_view, WorkerPool::Send send) {
    send(absl::StrCat(getpid()));
    return true;
  });
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(pool.Start("request").ok());
    pid_t worker = 0;
    for (bool has_ended = false; !has_ended;) {
      for (const WorkerPool::Event& event : pool.Wait()) {
        has_ended = event.has_ended;
        if (!has_ended) worker = std::stoi(event.line);
      }
    }
    ASSERT_GT(worker, 0);
    kill(worker, SIGKILL);
  }
}

TEST(TemporaryFolder, GoesWithAllThatIsInItButNotWhatThatLinksTo) {
  namespace fs = std::filesystem;
  const auto outside = TemporaryFolder::Make(testing::TempDir()).value();
  std::ofstream(outside->Path("kept")) << "x";
  auto folder = TemporaryFolder::Make(testing::TempDir()).value();
  const std::string path = folder->path();
  for (int i = 0; i < 200; ++i)
    fs::create_directories(absl::StrCat(path, "/", i, "/inner"));
  fs::create_directory_symlink(outside->path(), folder->Path("link"));
  folder.reset();
  EXPECT_FALSE(fs::exists(path));
  EXPECT_TRUE(fs::exists(outside->Path("kept")));
}

TEST(TemporaryFolder, OnlyThatOfADeadProcessIsAbandoned) {
  const auto parent = TemporaryFolder::Make(testing::TempDir()).value();
  const auto live = TemporaryFolder::Make(parent->path()).value();
  const std::string dead = RunInChild(0, [&] {
                             static const auto kLeft =
                                 TemporaryFolder::Make(parent->path()).value();
                             return kLeft->path();
                           }).value();
  ASSERT_TRUE(std::filesystem::exists(dead));
  TemporaryFolder::RemoveAbandoned(parent->path());
  EXPECT_FALSE(std::filesystem::exists(dead));
  EXPECT_TRUE(std::filesystem::exists(live->path()));
}

}  // namespace
}  // namespace hlocheck
