#include "reference-sandbox/audit/observer.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/audit/command_record.h"
#include "reference-sandbox/cell/processes.h"

namespace audit {
namespace {

// Linux 6.6 and later can switch straight between the caller and the listener.
constexpr auto kSetListenerFlags = SECCOMP_IOW(4, uint64_t);
constexpr uint64_t kWakeOnSameProcessor = 1;

bool has_not_executed(pid_t process) {
  constexpr uint64_t kForkedWithoutExec = 0x40;
  constexpr size_t kFlagsField = 6;
  const auto status = common::try_read_file(cell::process_file(process, "stat"), 4096).value_or("");
  const auto fields = common::split(status.substr(status.rfind(')') + 1), ' ');
  return fields.size() > kFlagsField &&
         (common::parse_count(fields[kFlagsField]).value_or(0) & kForkedWithoutExec) != 0;
}

}  // namespace

Observer::Observer(common::UniqueFd listener, Journal& journal)
    : listener_(std::move(listener)), journal_(journal) {
  ::ioctl(listener_.get(), kSetListenerFlags, kWakeOnSameProcessor);
}

// The first command is started from init's memory, which is closed. The launcher has told of it.
bool Observer::is_launchers_own(pid_t process) {
  if (starting_.value_or(process) != process) {
    starting_ = 0;
    return false;
  }
  starting_ = has_not_executed(process) ? process : 0;
  return starting_ != 0;
}

void Observer::serve() {
  seccomp_notif call{};
  if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
    if (errno != ENOENT && errno != EINTR) {
      common::throw_errno("hear of the cell's system calls");
    }
    return;
  }
  const auto process = static_cast<pid_t>(call.pid);
  std::vector<nlohmann::json> records;
  if (call.data.nr != SYS_execve && call.data.nr != SYS_execveat) {
    records = network_.records_of(call);
  } else if (!is_launchers_own(process)) {
    records.push_back(command_record(call));
  }
  // If the caller is gone, its number may be another's by now, and the call will never happen.
  if (!records.empty() && ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) != 0) {
    return;
  }
  for (auto& record : records) {
    if (!journal_.observe(std::move(record), process)) {
      return;
    }
  }
  seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

}  // namespace audit
