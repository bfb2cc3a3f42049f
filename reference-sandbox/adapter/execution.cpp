#include "reference-sandbox/adapter/execution.h"

#include <sys/mman.h>

#include <cerrno>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/cell/record.h"

namespace adapter {
namespace {

constexpr int kPipeSize = 65536;
constexpr size_t kMostWaitingInput = 64 * common::kMiB;

common::UniqueFd memory_file(std::string_view contents) {
  auto file = common::own(::memfd_create("adapter", MFD_CLOEXEC), "create a memory file");
  common::write_all(file.get(), contents);
  return file;
}

common::UniqueFd without_blocking(common::UniqueFd fd) {
  common::check(::fcntl(fd.get(), F_SETFL, O_NONBLOCK), "prepare a stream");
  ::fcntl(fd.get(), F_SETPIPE_SZ, kPipeSize);
  return fd;
}

std::vector<std::string> variables_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (const std::string text = *variable; !added.contains(text.substr(0, text.find('=')))) {
      variables.push_back(text);
    }
  }
  for (const auto& [name, value] : added) {
    variables.push_back(common::concat(name, "=", value));
  }
  return variables;
}

/// So that a signal that comes early waits until the launcher can handle it.
bool block_end_signal() {
  sigset_t end;
  ::sigemptyset(&end);
  ::sigaddset(&end, cell::kEndSignal);
  return ::sigprocmask(SIG_BLOCK, &end, nullptr) == 0;
}

}  // namespace

Execution::Execution(const Sandcell& sandcell, const Sandbox& sandbox,
                     const std::vector<std::string>& argv)
    : report_(memory_file("")) {
  const auto services =
      sandbox.service_tables.empty() ? common::UniqueFd() : memory_file(sandbox.service_tables);
  auto words = sandcell.command();
  words.insert(words.end(), {"run", "--report=/proc/self/fd/3"});
  if (services) {
    words.emplace_back("--services=/proc/self/fd/4");
  }
  words.insert(words.end(), sandbox.options.begin(), sandbox.options.end());
  words.emplace_back("--");
  words.insert(words.end(), argv.begin(), argv.end());

  std::array<common::Pipe, 3> pipes;
  launcher_ = common::spawn({.words = std::move(words),
                             .variables = variables_with(sandbox.launcher_variables),
                             .descriptors = {pipes[0].reader.get(), pipes[1].writer.get(),
                                             pipes[2].writer.get(), report_.get(), services.get()},
                             .prepare = block_end_signal});
  common::check(handle_.emplace(launcher_.pid()).fd(), "watch sandcell");
  input_ = without_blocking(std::move(pipes[0].writer));
  outputs_ = {without_blocking(std::move(pipes[1].reader)),
              without_blocking(std::move(pipes[2].reader))};
}

void Execution::add_input(std::string_view bytes, bool close) {
  if (!input_ || input_closed_) {
    return;
  }
  if (waiting_input_.size() + bytes.size() > kMostWaitingInput) {
    throw common::Error("64 MiB of input are waiting for the command to read them");
  }
  waiting_input_ += bytes;
  input_closed_ = close;
  feed_input();
}

void Execution::feed_input() {
  const ssize_t count = ::write(input_.get(), waiting_input_.data(), waiting_input_.size());
  const bool broken = count < 0 && errno != EAGAIN;
  waiting_input_.erase(0, broken ? std::string::npos : std::max<ssize_t>(count, 0));
  if (broken || (input_closed_ && waiting_input_.empty())) {
    input_.reset();
  }
}

void Execution::end() const {
  launcher_.signal(cell::kEndSignal);
  launcher_.signal(SIGCONT);
}

std::optional<std::string> Execution::cell_id() const {
  const auto tag = cell::process_tag(launcher_.pid());
  do {
    for (const auto& record : cell::Record::open_all(cell::runtime_directory())) {
      if (record.first(cell::Fact::Launcher) == tag) {
        return record.id();
      }
    }
  } while (!handle_->wait(std::chrono::milliseconds(2)));
  return std::nullopt;
}

std::array<pollfd, Execution::kWatched> Execution::wanted(bool with_output) const {
  return {pollfd{with_output ? outputs_[0].get() : -1, POLLIN},
          pollfd{with_output ? outputs_[1].get() : -1, POLLIN},
          pollfd{waiting_input_.empty() ? -1 : input_.get(), POLLOUT},
          pollfd{handle_->fd(), POLLIN}};
}

void Execution::read_output(size_t stream, const OutputHandler& on_output) {
  std::array<char, kPipeSize> bytes;
  const ssize_t count = ::read(outputs_.at(stream).get(), bytes.data(), bytes.size());
  if (count > 0) {
    on_output(stream == 0 ? "stdout" : "stderr", {bytes.data(), static_cast<size_t>(count)});
  } else if (count == 0) {
    outputs_.at(stream).reset();
  }
}

std::optional<int> Execution::step(std::span<const pollfd> polled, const OutputHandler& on_output) {
  const auto status = polled[3].revents != 0 ? launcher_.try_reap() : std::nullopt;
  for (size_t stream = 0; stream < outputs_.size(); ++stream) {
    // A pipe holds no more than one read takes.
    if (status || polled[stream].revents != 0) {
      read_output(stream, on_output);
    }
  }
  if (polled[2].revents != 0) {
    feed_input();
  }
  return status;
}

std::string Execution::report() const { return common::read_up_to(report_.get(), kLongestLine); }

}  // namespace adapter
