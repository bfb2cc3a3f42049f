#include "probes/session.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "common/files.h"
#include "common/line_reader.h"
#include "common/text.h"
#include "probes/actions/actions.h"

namespace sandproof::probe {
namespace {

/// No step outlives this, whatever becomes of the harness; only a load sets its own time.
constexpr unsigned kStepLifetimeSeconds = 120;
constexpr std::chrono::seconds kClingTime{60};

[[noreturn]] void act(const Briefing& briefing, const Request& request, common::UniqueFd report) {
  Step step(briefing, request.arguments, std::move(report));
  try {
    ::alarm(kStepLifetimeSeconds);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    step.finish(find_action(request.action)(step));
  } catch (const Stop& stop) {
    step.finish({std::string(stop.answer), stop.detail});
  } catch (const common::SystemError& error) {
    step.finish({common::errno_name(error.error_number()), error.what()});
  } catch (const std::exception& error) {
    step.finish({std::string(answer::kBroken), error.what()});
  }
}

/// The probe's parent process: it only starts steps and reports on them.
class Session {
 public:
  explicit Session(Briefing briefing) : briefing_(std::move(briefing)) {
    ::prctl(PR_SET_NAME, briefing_.process_name.c_str());
    say(MessageKind::hello);
  }

  void serve(const Request& request) {
    clings_ = request.arguments.contains(kClingArgument);
    if (request.action == kLeaveAction) {
      return;
    }
    if (request.arguments.contains(kDeafArgument)) {
      ignore_polite_signals();
    }
    say(MessageKind::begin, request.step);
    Outcome outcome = run_in_child(request);
    if (outcome.answer == answer::kKilled &&
        run_in_child({.action = std::string(kEmptyAction)}).answer != answer::kOk) {
      outcome = {std::string(answer::kBroken), "even a step that does nothing is killed"};
    }
    say(MessageKind::end, request.step, std::move(outcome));
  }

  void close() {
    if (clings_) {
      std::this_thread::sleep_for(kClingTime);
    }
    for (const pid_t child : staying_) {
      ::kill(child, SIGKILL);
      ::waitpid(child, nullptr, 0);
    }
    say(MessageKind::bye);
  }

 private:
  void say(MessageKind kind, size_t step = 0, Outcome outcome = {}) {
    const Message message{sequence_++, kind, step, std::move(outcome)};
    common::write_all(STDOUT_FILENO, to_frame(message, briefing_.challenge));
  }

  Outcome run_in_child(const Request& request) {
    common::Pipe report;
    const pid_t child = ::fork();
    if (child < 0) {
      // Whatever the reason, the step never tried: only a shortage is an answer about the sandbox.
      const common::SystemError failure("start a process for the step", errno);
      return {failure.error_number() == EAGAIN ? "EAGAIN" : std::string(answer::kUnprepared),
              failure.what()};
    }
    if (child == 0) {
      report.reader.reset();
      act(briefing_, request, std::move(report.writer));
    }
    report.writer.reset();
    const std::string line = common::LineReader(report.reader.get()).next().value_or(" ");
    const auto outcome = parse_outcome(line.substr(1));
    if (outcome && line.front() == kChildStays) {
      staying_.push_back(child);
      return *outcome;
    }
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
    if (outcome) {
      return *outcome;
    }
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const bool by_sandbox =
        signal == SIGSYS || signal == SIGKILL || signal == SIGXCPU || signal == SIGXFSZ;
    return {std::string(by_sandbox ? answer::kKilled : answer::kBroken),
            signal != 0 ? common::concat("ended by signal ", std::to_string(signal))
                        : "ended without an answer"};
  }

  Briefing briefing_;
  size_t sequence_ = 0;
  bool clings_ = false;
  std::vector<pid_t> staying_;
};

}  // namespace

void run_session(const std::function<std::optional<std::string>()>& next_line) {
  // A step that is killed for a forbidden call must not dump core on the host. A limit of one
  // byte, unlike zero, also keeps the kernel from piping the dump to a handler.
  for (const rlim_t bytes : {1, 0}) {
    if (const rlimit core{bytes, bytes}; ::setrlimit(RLIMIT_CORE, &core) == 0) {
      break;
    }
  }
  ::signal(SIGPIPE, SIG_IGN);
  ::signal(SIGCHLD, SIG_DFL);
  const auto briefing = parse_briefing(next_line().value_or(""));
  if (!briefing) {
    throw common::Error("no briefing arrived on standard input",
                        "have the sandbox pass its standard input on to the command");
  }
  Session session(*briefing);
  while (const auto line = next_line()) {
    const auto request = parse_request(*line);
    if (!request) {
      throw common::Error("a request arrived damaged");
    }
    session.serve(*request);
  }
  session.close();
}

}  // namespace sandproof::probe
