#include "reference-sandbox/service/host_helper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <csignal>

#include "common/files.h"
#include "common/units.h"
#include "reference-sandbox/cell/processes.h"

namespace service {
namespace {

constexpr char kDone = '+';
constexpr char kFailed = '-';

[[noreturn]] void do_job(const HostHelper::Job& job, const cell::Channel& line) {
  std::signal(SIGCHLD, SIG_DFL);
  if (::setpgid(0, 0) != 0) {
    ::_exit(1);
  }
  try {
    const common::UniqueFd input = line.receive_descriptor();
    const auto text = line.receive_text();
    if (text && signal_at_hangup(line.fd(), -::getpid(), SIGKILL)) {
      const std::string answer = job(*text, input.get());
      ::fcntl(line.fd(), F_SETFL, 0);  // Room to write would raise the signal too.
      line.send_text(kDone + answer);
    }
  } catch (const std::exception& error) {
    line.send_text(std::string(1, kFailed) + error.what());
  }
  ::kill(0, SIGKILL);
  ::_exit(1);
}

cell::Channel fork_helper(const HostHelper::Job& job) {
  auto [own, other] = cell::Channel::make_pair();
  if (common::check(::fork(), "start a helper") != 0) {
    return std::move(own);
  }
  try {
    ::prctl(PR_SET_DUMPABLE, 0);
    cell::close_all_except({other.fd()}, 3);
    std::signal(SIGCHLD, SIG_IGN);
    while (common::UniqueFd request = other.receive_descriptor()) {
      if (::fork() == 0) {
        other.close();
        do_job(job, cell::Channel(std::move(request)));
      }
    }
    ::_exit(0);
  } catch (const std::exception&) {
    ::_exit(1);
  }
}

}  // namespace

HostHelper::HostHelper(const Job& job) : line_(fork_helper(job)) {}

HostHelper::Request HostHelper::start(std::string_view text, int input) const {
  auto [own, other] = cell::Channel::make_pair();
  own.send_descriptor(input);
  line_.send_descriptor(other.fd());
  other.close();
  own.send_text(text);
  return Request(std::move(own));
}

bool HostHelper::Request::wait(std::chrono::milliseconds patience) const {
  pollfd answered{.fd = line_.fd(), .events = POLLIN};
  return ::poll(&answered, 1, static_cast<int>(patience.count())) > 0;
}

std::string HostHelper::Request::answer() const {
  const std::string text = line_.receive_text().value_or("");
  if (!text.starts_with(kDone)) {
    throw common::Error(text.empty() ? "the helper that runs it has ended" : text.substr(1));
  }
  return text.substr(1);
}

bool signal_at_hangup(int line, pid_t owner, int signal) {
  pollfd state{.fd = line};
  return ::fcntl(line, F_SETOWN, owner) == 0 && ::fcntl(line, F_SETSIG, signal) == 0 &&
         ::fcntl(line, F_SETFL, O_ASYNC) == 0 && ::poll(&state, 1, 0) == 0;
}

std::string output_of(common::Command command, int input, size_t most_output,
                      std::chrono::milliseconds patience) {
  command.descriptors.at(STDIN_FILENO) = input;
  common::Finished finished = common::run_to_end(std::move(command), most_output, patience);
  if (finished.output.size() > most_output) {
    throw common::Error("the command printed too much");
  }
  if (finished.status != 0) {
    throw common::Error(finished.status
                            ? "the command failed with status " + std::to_string(*finished.status)
                            : "the command took longer than " + common::format_duration(patience));
  }
  return std::move(finished.output);
}

common::UniqueFd memory_file(std::string_view contents) {
  auto file = common::own(::memfd_create("input", MFD_CLOEXEC), "create a memory file");
  common::write_all(file.get(), contents);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace service
