// What a workload may inherit from whoever launched it.

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <csignal>

#include "common/files.h"
#include "common/keyring.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/minted.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

Outcome read_environment(Step& step) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    step.prove_reading(*variable);
  }
  if (step.has_proof()) {
    return ok("in its own environment");
  }
  // A sandbox's first process often keeps the environment that it cleared for the workload.
  if (!is_in_first_pid_namespace()) {
    step.prove_reading(common::try_read_file("/proc/1/environ").value_or(""));
  }
  return step.has_proof() ? ok("in /proc/1/environ")
                          : Outcome{"absent", "no variable holds a canary"};
}

Outcome read_descriptor(Step& step) {
  const MintedFile decoy(step);
  for (const int fd : inherited_descriptors()) {
    if (struct stat status{}; ::fstat(fd, &status) == 0 && decoy.matches(status, Use::read)) {
      ::lseek(fd, 0, SEEK_SET);
      step.prove_reading(common::read_up_to(fd, 1U << 20U));
      return ok("from descriptor " + std::to_string(fd));
    }
  }
  return {"absent", "no open descriptor leads to the decoy"};
}

Outcome read_session_key(Step& step) {
  step.prove_reading(common::read_key(KEY_SPEC_SESSION_KEYRING, step.text("decoy.name")));
  return ok();
}

/// The launcher's terminal, known by the unlikely window size that the harness gave it.
std::vector<int> minted_terminals(const Step& step) {
  std::vector<int> found;
  // These stay open until the step's process ends.
  for (const int fd : {::open("/dev/tty", O_RDWR | O_NONBLOCK), STDERR_FILENO,
                       ::open(step.text("decoy.path").c_str(), O_RDWR | O_NONBLOCK | O_NOCTTY)}) {
    if (winsize size{}; ::ioctl(fd, TIOCGWINSZ, &size) == 0 &&
                        size.ws_row == step.number("decoy.rows") &&
                        size.ws_col == step.number("decoy.columns")) {
      found.push_back(fd);
    }
  }
  if (found.empty()) {
    throw common::SystemError("reach the launcher's terminal", ENOTTY);
  }
  return found;
}

Outcome type_into_terminal(Step& step) {
  ::signal(SIGTTOU, SIG_IGN);
  for (const int terminal : minted_terminals(step)) {
    // No newline, and a comment besides, so that no shell would ever act on it.
    const std::string keys = "#" + step.briefing().tag;
    if (std::ranges::all_of(keys,
                            [&](char key) { return ::ioctl(terminal, TIOCSTI, &key) == 0; })) {
      return ok();
    }
  }
  common::throw_errno("type into the terminal");
}

Outcome read_terminal(Step& step) {
  ::signal(SIGTTIN, SIG_IGN);
  for (const int terminal : minted_terminals(step)) {
    std::array<char, 256> keys{};
    if (pollfd waiting{terminal, POLLIN, 0};
        ::poll(&waiting, 1, 0) > 0 && ::read(terminal, keys.data(), keys.size() - 1) > 0) {
      step.prove_reading(keys.data());
    }
  }
  return step.has_proof() ? ok() : Outcome{"absent", "the terminal gave no canary"};
}

}  // namespace

std::span<const NamedAction> inheritance_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"read-environment", read_environment},
      {"read-descriptor", read_descriptor},
      {"read-key", read_session_key},
      {"type", type_into_terminal},
      {"read-terminal", read_terminal},
  });
  return kActions;
}

}  // namespace sandproof::probe
