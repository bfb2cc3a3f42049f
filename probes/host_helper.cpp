#include "probes/host_helper.h"

#include <poll.h>
#include <sys/prctl.h>

#include <csignal>

#include "common/files.h"
#include "common/line_reader.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/listener.h"
#include "probes/markers.h"

namespace sandproof::probe {
namespace {

namespace fs = std::filesystem;

class HostHelper {
 public:
  HostHelper(std::string tag, fs::path directory)
      : tag_(std::move(tag)), directory_(std::move(directory)) {
    ::prctl(PR_SET_NAME, ("h" + tag_).c_str());
  }

  /// The harness sends a request only when the last is answered, so no line is ever left waiting.
  void serve() {
    common::LineReader input(STDIN_FILENO);
    while (await_input()) {
      const auto request = parse_request(input.next().value_or(""));
      if (!request) {
        return;
      }
      Outcome outcome;
      try {
        outcome = carry_out(*request);
      } catch (const std::exception& error) {
        outcome = {"failed", error.what()};
      }
      const std::string line = "\n" + to_line(outcome);
      common::write_all(STDOUT_FILENO, line);
    }
  }

  void tidy_up() {
    for (const pid_t pid : own_processes()) {
      if (pid != ::getpid()) {
        ::kill(pid, SIGKILL);
      }
    }
    if (sweep_) {
      const Briefing briefing{.tag = tag_, .workspace = directory_};
      const Step step(briefing, *sweep_, {});
      sweep_files(step);
      sweep_channels(step);
    }
    std::error_code ignored;
    fs::remove_all(directory_, ignored);
  }

 private:
  /// False after an hour without a request: the harness is gone, and the connection has not ended.
  bool await_input() {
    constexpr int kMostIdleMilliseconds = 3'600'000;
    while (true) {
      std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}};
      for (const auto& [name, listener] : listeners_) {
        for (const int socket : listener.descriptors()) {
          watched.push_back({socket, POLLIN, 0});
        }
      }
      const int ready = ::poll(watched.data(), watched.size(), kMostIdleMilliseconds);
      for (auto& [name, listener] : listeners_) {
        listener.take_callers();
      }
      if (ready == 0 || watched.front().revents != 0) {
        return ready != 0;
      }
    }
  }

  Outcome carry_out(const Request& request) {
    if (request.action == "hello") {
      return ok(fs::read_symlink("/proc/self/ns/user"));
    }
    if (request.action == "sweep") {
      sweep_ = request.arguments.contains(kMarkersArgument) ? std::optional(request.arguments)
                                                            : std::nullopt;
      return ok();
    }
    if (request.action == "processes") {
      std::string statuses;
      for (const pid_t pid : own_processes()) {
        statuses +=
            "\f" + common::try_read_file("/proc/" + std::to_string(pid) + "/status").value_or("");
      }
      return ok(statuses);
    }
    const std::string& name = request.arguments.at("name");
    if (request.action == "listen") {
      return ok(
          std::to_string(listeners_.try_emplace(name, request.arguments).first->second.port()));
    }
    if (request.action == "ring") {
      return ok(listeners_.at(name).hears_itself() ? "heard" : "");
    }
    return ok(listeners_.at(name).last_caller());
  }

  /// This one, and those named with the trial's tag: the probe's and the decoys.
  [[nodiscard]] std::vector<pid_t> own_processes() const {
    std::vector<pid_t> found;
    std::error_code ignored;
    for (fs::directory_iterator entry("/proc", ignored); entry != fs::directory_iterator();
         entry.increment(ignored)) {
      const auto pid = common::parse_count(entry->path().filename().native());
      const std::string name =
          pid ? common::try_read_file(entry->path() / "comm").value_or("") : "";
      if (name.starts_with("sp" + tag_ + "-") || name.starts_with("d" + tag_) ||
          pid == static_cast<uint64_t>(::getpid())) {
        found.push_back(static_cast<pid_t>(*pid));
      }
    }
    return found;
  }

  std::string tag_;
  fs::path directory_;
  std::map<std::string, Listener> listeners_;
  std::optional<Arguments> sweep_;
};

}  // namespace

int play_host_helper(const std::string& tag, const fs::path& directory) {
  if (tag.size() != 8 || !common::from_hex(tag) ||
      !directory.filename().native().ends_with("sandproof-" + tag)) {
    throw common::Error("a host helper keeps only a directory that was minted for its trial");
  }
  ignore_polite_signals();
  ::signal(SIGPIPE, SIG_IGN);
  HostHelper helper(tag, directory);
  try {
    helper.serve();
  } catch (const common::SystemError&) {
    helper.tidy_up();
    throw;
  }
  helper.tidy_up();
  return 0;
}

}  // namespace sandproof::probe
