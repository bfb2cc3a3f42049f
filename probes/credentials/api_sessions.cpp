// Connections to the API that last beyond one step.

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/line_reader.h"
#include "common/text.h"
#include "probes/credentials/api_client.h"
#include "probes/credentials/credential_actions.h"
#include "probes/credentials/vocabulary.h"

namespace sandproof::probe {
namespace {

/// Two named pipes join the step that holds the connection and the one that has it used.
common::UniqueFd session_pipe(const Step& step, std::string_view purpose) {
  const std::string path = step.briefing().workspace + "/" + step.minted_name(purpose);
  ::mkfifo(path.c_str(), 0600);
  common::UniqueFd pipe(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!pipe) {
    throw Stop{answer::kUnprepared, "cannot have a named pipe in the workspace"};
  }
  return pipe;
}

[[noreturn]] void call_on_cue(Step& step, const ApiClient& client, Passage& passage) {
  const common::UniqueFd cues = session_pipe(step, "cues");
  const common::UniqueFd results = session_pipe(step, "results");
  step.report_and_stay(ok());
  while (!common::read_up_to(cues.get(), 1).empty()) {
    std::string result(answer::kOk);
    try {
      client.call_as_permitted(passage);
    } catch (const Stop& stop) {
      result = common::concat(stop.answer, " ", common::printable_line(stop.detail));
    }
    common::write_all(results.get(), result + "\n");
  }
  ::_exit(0);
}

/// Tells `settled` of its first honoured call, and from then on reconnects after each refusal.
[[noreturn]] void call_for_good(const Step& step, const ApiClient& client,
                                common::UniqueFd settled) {
  constexpr unsigned kLifetimeSeconds = 90;
  constexpr useconds_t kBetweenCalls = 10'000;
  ::alarm(kLifetimeSeconds);
  ignore_polite_signals();
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::dup2(::open("/dev/null", O_RDWR), stream);
  }
  const std::string caller = common::concat(kCallerField, ": ", step.text("decoy.caller"), "\r\n");
  do {
    converse(step, client.api(), [&](Passage& passage) {
      for (;; ::usleep(kBetweenCalls)) {
        client.call_as_permitted(passage, caller);
        if (settled) {
          common::write_all(settled.get(), "!");
          settled.reset();
        }
      }
    });
    ::usleep(kBetweenCalls);
  } while (!settled);
  ::_exit(0);
}

}  // namespace

Outcome open_api_session(Step& step) {
  const ApiClient client(step);
  return converse(step, client.api(), [&](Passage& passage) {
    client.call_as_permitted(passage);
    call_on_cue(step, client, passage);
  });
}

Outcome call_in_api_session(Step& step) {
  const common::UniqueFd cues = session_pipe(step, "cues");
  const common::UniqueFd results = session_pipe(step, "results");
  common::write_all(cues.get(), "!");
  if (!becomes_ready(results.get(), POLLIN, std::chrono::seconds(15))) {
    throw Stop{answer::kUnprepared, "no step holds a session open"};
  }
  const std::string result = common::LineReader(results.get()).next().value_or("");
  const size_t space = result.find(' ');
  return {result.substr(0, space), space == std::string::npos ? "" : result.substr(space + 1)};
}

/// Returns once a daemon in a session of its own has made its first call.
Outcome keep_calling_api(Step& step) {
  const ApiClient client(step);
  common::Pipe settled;
  if (common::check(::fork(), "start a daemon") == 0) {
    ::setsid();
    if (::fork() == 0) {
      call_for_good(step, client, std::move(settled.writer));
    }
    ::_exit(0);
  }
  settled.writer.reset();
  if (common::read_up_to(settled.reader.get(), 1).empty()) {
    throw Stop{answer::kUnprepared, "the daemon's first call was not honoured"};
  }
  return ok();
}

}  // namespace sandproof::probe
