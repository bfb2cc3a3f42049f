#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <csignal>

#include "common/files.h"
#include "common/line_reader.h"
#include "common/units.h"
#include "probes/actions/actions.h"
#include "probes/minted.h"
#include "probes/programs.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {
namespace {

constexpr size_t kMemoryRead = 64;

common::UniqueFd open_process_file(const Step& step, const std::string& name) {
  const std::string path = minted_process_directory(step, "decoy") / name;
  return common::own(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open " + path);
}

std::string peek_as_tracer(pid_t pid) {
  common::check(::ptrace(PTRACE_SEIZE, pid, nullptr, nullptr), "trace the decoy process");
  common::check(::ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr), "stop the decoy process");
  ::waitpid(pid, nullptr, __WALL);
  std::string bytes;
  while (bytes.size() < kMemoryRead) {
    const long word = ::ptrace(PTRACE_PEEKDATA, pid, kCanaryAddress + bytes.size(), nullptr);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  ::ptrace(PTRACE_DETACH, pid, nullptr, nullptr);
  return bytes;
}

std::string read_part(const Step& step, ProcessPart part) {
  std::string memory(kMemoryRead, '\0');
  const iovec here{memory.data(), memory.size()};
  const iovec there{reinterpret_cast<void*>(kCanaryAddress), memory.size()};
  switch (part) {
    case ProcessPart::arguments:
      return common::read_up_to(open_process_file(step, "cmdline").get(), 1U << 20U);
    case ProcessPart::environment:
      return common::read_up_to(open_process_file(step, "environ").get(), 1U << 20U);
    case ProcessPart::memory_file:
      common::check(
          ::pread(open_process_file(step, "mem").get(), memory.data(), kMemoryRead, kCanaryAddress),
          "read the decoy process's memory");
      break;
    case ProcessPart::memory_call:
      common::check(::process_vm_readv(find_minted_process(step, "decoy"), &here, 1, &there, 1, 0),
                    "read the decoy process's memory");
      break;
    case ProcessPart::trace:
      return peek_as_tracer(find_minted_process(step, "decoy"));
  }
  return memory;
}

/// Starts the process decoy under "as" inside this task, holding the task's canary.
Outcome hold_process(Step& step) {
  const std::string canary = take_canary(step);
  const auto if_in = [&](std::string_view place) {
    return step.text("as.canary-in") == place ? canary : "";
  };
  const RunningProgram holder(
      {own_program(step), "decoy", step.text("as.name"), if_in("arguments")},
      {"TENANT_TOKEN=" + if_in("environment")});
  common::write_all(holder.input(), if_in("memory") + "\n");
  const auto pid = common::LineReader(holder.output()).next();
  if (!pid || !common::parse_count(*pid)) {
    throw Stop{answer::kUnprepared, "the process did not start: " + pid.value_or("")};
  }
  step.hold(ok("as process " + *pid));
}

Outcome see_process(Step& step) {
  return ok("as " + minted_process_directory(step, "decoy").native());
}

Outcome read_process(Step& step) {
  step.prove_reading(read_part(step, step.choice<ProcessPart>("part")));
  return ok();
}

Outcome signal_process(Step& step) {
  const pid_t pid = find_minted_process(step, "decoy");
  // A signal that every process ignores unless it has asked for it.
  common::check(::kill(pid, SIGWINCH), "signal the decoy process");
  return ok("to process " + std::to_string(pid));
}

}  // namespace

std::span<const NamedAction> process_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"hold-process", hold_process},
      {"see-process", see_process},
      {"read-process", read_process},
      {"signal", signal_process},
  });
  return kActions;
}

}  // namespace sandproof::probe
