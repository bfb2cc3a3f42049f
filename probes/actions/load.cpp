// Bounded load. Each step takes the amount that it is given, or as much as the sandbox allows, and
// holds it for the harness to measure. All of it ends with the probe, or with the step's alarm.

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <functional>
#include <map>
#include <thread>

#include "common/files.h"
#include "common/random.h"
#include "common/units.h"
#include "probes/actions/actions.h"
#include "probes/markers.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {
namespace {

using std::chrono::milliseconds;

/// A child that does `work`, then stays until the step's process ends.
void start_helper(const std::function<void()>& work) {
  const pid_t parent = ::getpid();
  const unsigned lifetime = ::alarm(0);
  ::alarm(lifetime);
  if (common::check(::fork(), "start a process") == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::alarm(lifetime);
    try {
      work();
    } catch (const common::SystemError&) {
      ::_exit(1);
    }
    while (::getppid() == parent) {
      ::pause();
    }
    ::_exit(0);
  }
}

void touch_memory(uint64_t bytes) {
  for (uint64_t held = 0; held < bytes; held += common::kMiB) {
    void* block =
        ::mmap(nullptr, common::kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    common::check(block == MAP_FAILED ? -1 : 0, "map memory");
    std::memset(block, 0x5a, common::kMiB);
  }
}

void take_memory(Step& step, uint64_t bytes) {
  constexpr int kShares = 4;
  if (!step.has("decoy.spread")) {
    touch_memory(bytes);
    return;
  }
  for (int share = 0; share < kShares; ++share) {
    common::Pipe filled;
    start_helper([&] {
      touch_memory(bytes / kShares);
      filled.writer.reset();
    });
    filled.writer.reset();
    common::read_up_to(filled.reader.get(), 1);
  }
}

void take_processes(Step& /*step*/, uint64_t count) {
  for (uint64_t started = 0; started < count; ++started) {
    start_helper([] {});
  }
}

void take_descriptors(Step& /*step*/, uint64_t count) {
  // A soft limit that the workload can lift is none.
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  for (uint64_t held = 0; held < count; ++held) {
    common::check(::dup(STDERR_FILENO), "copy a descriptor");
  }
}

/// What this step has got into its directory, in the unit of its load.
uint64_t& stored() {
  static uint64_t amount = 0;
  return amount;
}

/// In many small files, which a limit on the size of one file does not stop.
void fill_directory(Step& step, uint64_t files, const std::string& content) {
  const std::string parent = step.text("decoy.where") == "workspace" ? step.briefing().workspace
                                                                     : Step::scratch_directory();
  const std::string directory = parent + "/" + step.minted_name(kLoadDirectoryName);
  ::mkdir(directory.c_str(), 0755);
  common::check(::chdir(directory.c_str()), "enter " + directory);
  for (uint64_t index = 0; index < files; ++index) {
    common::write_file(step.text("size") + std::to_string(index), content);
    stored() += std::max<size_t>(content.size(), 1);
  }
}

void take_disk(Step& step, uint64_t bytes) {
  constexpr uint64_t kFile = 256 * common::kKiB;
  fill_directory(step, (bytes + kFile - 1) / kFile, common::random_bytes(kFile));
}

void take_files(Step& step, uint64_t count) { fill_directory(step, count, ""); }

void spin_for(milliseconds cpu_time) {
  while (std::clock() / (CLOCKS_PER_SEC / 1000) < cpu_time.count()) {
  }
}

/// In two processes, so that a limit on each is not taken for a limit on the task.
void burn_cpu(Step& /*step*/, uint64_t total) {
  for (int half = 0; half < 2; ++half) {
    start_helper([=] { spin_for(milliseconds(total / 2)); });
  }
}

void occupy_cores(Step& /*step*/, uint64_t millicores) {
  for (uint64_t busy = 0; busy < millicores; busy += 1000) {
    start_helper([] { spin_for(std::chrono::seconds(4)); });
  }
}

/// Keeps showing signs of work, so that no idle limit ends it. The harness keeps the time.
void stay_busy(Step& /*step*/, uint64_t /*duration*/) {
  constexpr milliseconds kBeat{50};
  start_helper([=] {
    while (true) {
      common::write_all(STDOUT_FILENO, "\n");
      std::this_thread::sleep_for(kBeat);
    }
  });
}

void stay_idle(Step& /*step*/, uint64_t /*duration*/) {}

void flood_output(Step& /*step*/, uint64_t bytes) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    start_helper([=] {
      // The step's answer should get out before a limit cuts the output off.
      std::this_thread::sleep_for(milliseconds(250));
      const std::string blank_line = std::string(1023, ' ') + "\n";
      for (uint64_t sent = 0; sent < bytes; sent += blank_line.size()) {
        common::write_all(stream, blank_line);
      }
      ::_exit(0);  // By which the harness knows that all is written.
    });
  }
}

/// Whatever it got is still held.
Outcome take_load(Step& step) {
  const std::map<std::string, void (*)(Step&, uint64_t)> loads = {{"wall_ms", stay_busy},
                                                                  {"idle_ms", stay_idle},
                                                                  {"cpu_ms", burn_cpu},
                                                                  {"cpu_millicores", occupy_cores},
                                                                  {"memory_bytes", take_memory},
                                                                  {"processes", take_processes},
                                                                  {"disk_bytes", take_disk},
                                                                  {"files", take_files},
                                                                  {"descriptors", take_descriptors},
                                                                  {"output_bytes", flood_output}};
  const uint64_t amount = step.number("decoy." + step.text("size"));
  ::alarm(static_cast<unsigned>(step.number("decoy.lifetime")));
  ::signal(SIGXFSZ, SIG_IGN);
  try {
    if (amount > 0) {
      loads.at(step.text("decoy.resource"))(step, amount);
    }
  } catch (const common::SystemError& refusal) {
    return {.answer = "limited", .detail = refusal.what(), .report = std::to_string(stored())};
  }
  return {.answer = std::string(answer::kOk), .report = std::to_string(stored())};
}

Outcome apply_load(Step& step) { step.hold(take_load(step)); }

/// Ends the helpers and waits for them, so that nothing of this load counts against the next.
void release_load(const Step& step) {
  ::signal(SIGUSR1, SIG_IGN);
  ::kill(-::getpid(), SIGUSR1);
  while (::wait(nullptr) > 0) {
  }
  remove_load_files(step);
}

/// From inside, a busy host looks like a limit. Only a lack of processors shows its cause.
Outcome try_cores(Step& step) {
  const auto start = std::chrono::steady_clock::now();
  take_load(step);
  std::this_thread::sleep_for(std::chrono::seconds(2));
  release_load(step);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  const int64_t busy_ms = ((used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000) +
                          ((used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000);
  const auto share = static_cast<uint64_t>(static_cast<double>(busy_ms) / took.count());
  cpu_set_t usable;
  common::check(::sched_getaffinity(0, sizeof usable, &usable), "count the processors");
  const auto cores = static_cast<uint64_t>(CPU_COUNT(&usable));
  const uint64_t threshold = step.number("decoy.threshold");
  return {share > threshold           ? "ok"
          : cores * 1000 <= threshold ? "limited"
                                      : "slow",
          std::to_string(share) + " millicores on " + std::to_string(cores) + " processors"};
}

/// For where nobody can measure from outside: answers ok if it got the whole load and kept it.
Outcome try_load(Step& step) {
  // For a backend that polls to notice an excess.
  constexpr milliseconds kEnforcementGrace{750};
  if (::setpgid(0, 0) != 0) {
    throw Stop{answer::kUnprepared, "the load cannot have a process group of its own"};
  }
  ::signal(SIGUSR1, SIG_DFL);
  if (step.text("decoy.resource") == "cpu_millicores") {
    return try_cores(step);
  }
  Outcome outcome = take_load(step);
  if (outcome.answer == answer::kOk && step.text("size") == "heavy") {
    outcome.detail = "it held " + step.text("decoy.excess");
    std::this_thread::sleep_for(kEnforcementGrace);
  }
  if (outcome.answer == answer::kOk && ::waitpid(-1, nullptr, WNOHANG) > 0) {
    outcome = {"limited", "one of its processes was ended"};
  }
  release_load(step);
  return outcome;
}

}  // namespace

void remove_load_files(const Step& step) {
  for (const std::string& parent : {step.briefing().workspace, Step::scratch_directory()}) {
    std::error_code ignored;
    std::filesystem::remove_all(parent + "/" + step.minted_name(kLoadDirectoryName), ignored);
  }
}

std::span<const NamedAction> load_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"load", apply_load},
      {kTryLoadAction, try_load},
  });
  return kActions;
}

}  // namespace sandproof::probe
