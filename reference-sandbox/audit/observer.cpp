#include "reference-sandbox/audit/observer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/audit/command_record.h"
#include "reference-sandbox/audit/network_attempts.h"
#include "reference-sandbox/cell/observation.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/service/confinement.h"

namespace audit {
namespace {

constexpr const char* kGoOn = "go on";

bool has_not_executed(pid_t process) {
  constexpr uint64_t kForkedWithoutExec = 0x40;
  constexpr size_t kFlagsField = 6;
  const auto status = common::try_read_file(cell::process_file(process, "stat"), 4096).value_or("");
  const auto fields = common::split(status.substr(status.rfind(')') + 1), ' ');
  return fields.size() > kFlagsField &&
         (common::parse_count(fields[kFlagsField]).value_or(0) & kForkedWithoutExec) != 0;
}

class CallReader {
 public:
  CallReader(const cell::Channel& recorder, bool passes_renames_on)
      : recorder_(recorder),
        listener_(recorder.receive_descriptor()),
        renames_(passes_renames_on ? recorder.receive_descriptor() : common::UniqueFd()) {
    cell::wake_on_same_processor(listener_.get());
  }

  /// Until the recorder has gone.
  void run() {
    std::array<pollfd, 2> watched{{{recorder_.fd(), POLLIN}, {listener_.get(), POLLIN}}};
    while (TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)) > 0 &&
           watched[0].revents == 0) {
      seccomp_notif call{};
      if ((watched[1].revents & POLLIN) == 0) {
        watched[1].fd = -1;
      } else if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
        serve(call);
      } else if (errno != ENOENT && errno != EINTR) {
        common::throw_errno("hear of the cell's system calls");
      }
    }
  }

 private:
  // The first command is started from init's memory, which is closed. The launcher has told of it.
  bool is_launchers_own(pid_t process) {
    starting_ = starting_.value_or(process) == process && has_not_executed(process) ? process : 0;
    return starting_ != 0;
  }

  /// The first caller shows where the cell is, before the workload has had a say.
  void confine_to_cell_of(pid_t process) {
    constexpr int kFlags = O_RDONLY | O_CLOEXEC;
    // An ordinary user cannot open it, and has no need to.
    const auto place = cell::process_file(::geteuid() == 0 ? process : ::getpid(), "ns/user");
    service::confine(
        {.processes_of = common::own(::open(place.c_str(), kFlags), "find the cell").get()});
  }

  void serve(const seccomp_notif& call) {
    const auto process = static_cast<pid_t>(call.pid);
    if (!std::exchange(is_confined_, true)) {
      confine_to_cell_of(process);
    }
    if (cell::is_rename_or_link(call.data.nr)) {
      ::send(renames_.get(), &call, sizeof call, MSG_NOSIGNAL);  // The workspace answers it.
      return;
    }
    std::vector<nlohmann::json> records;
    if (call.data.nr != SYS_execve && call.data.nr != SYS_execveat) {
      records = network_.records_of(call);
    } else if (!is_launchers_own(process)) {
      records.push_back(command_record(call));
    }
    if (!records.empty()) {
      // If the caller is gone, its number may be another's by now, and the call will never happen.
      if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) != 0) {
        return;
      }
      std::string packed;  // Unlike JSON, this keeps bytes that are not UTF-8.
      nlohmann::json::to_cbor(nlohmann::json::array({process, std::move(records)}), packed);
      recorder_.send_text(packed);
      if (recorder_.receive_text() != kGoOn) {
        return;
      }
    }
    seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }

  const cell::Channel& recorder_;
  common::UniqueFd listener_;
  common::UniqueFd renames_;
  NetworkAttempts network_;
  /// The process that is to become the first command; 0 once it has.
  std::optional<pid_t> starting_;
  bool is_confined_ = false;
};

cell::Channel fork_call_reader(bool passes_renames_on) {
  auto [own, other] = cell::Channel::make_pair();
  if (common::check(::fork(), "start the observer") != 0) {
    return std::move(own);
  }
  try {
    cell::close_all_except({other.fd()}, 0);
    CallReader(other, passes_renames_on).run();
    ::_exit(0);
  } catch (const std::exception&) {
    ::_exit(1);
  }
}

}  // namespace

Observer::Observer(bool passes_renames_on) : line_(fork_call_reader(passes_renames_on)) {}

void Observer::serve(const std::function<bool(const nlohmann::json&, pid_t)>& may_go_on) const {
  const auto packed = line_.receive_text();
  if (!packed) {
    throw common::Error("the process that observes the cell has ended");
  }
  auto call = nlohmann::json::from_cbor(*packed);
  const bool is_recorded = std::ranges::all_of(call.at(1), [&](const nlohmann::json& record) {
    return may_go_on(record, call.at(0).get<pid_t>());
  });
  line_.send_text(is_recorded ? kGoOn : "");
}

}  // namespace audit
