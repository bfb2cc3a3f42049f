#include "probes/exposure/tracer.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <set>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "probes/exposure/vocabulary.h"

namespace sandproof::probe {
namespace {

enum class Purpose { ask, open, make, enter };

/// A system call that takes a path, and which of its arguments that is. With 1, the argument before
/// it is the directory to start from. Those of `open` have their flags right after it.
struct PathCall {
  uint64_t number;
  size_t path_at;
  Purpose purpose;
};

constexpr auto kPathCalls = std::to_array<PathCall>({
    {SYS_openat, 1, Purpose::open},
    {SYS_newfstatat, 1, Purpose::ask},
    {SYS_statx, 1, Purpose::ask},
    {SYS_faccessat, 1, Purpose::ask},
    {SYS_faccessat2, 1, Purpose::ask},
    {SYS_readlinkat, 1, Purpose::ask},
    {SYS_openat2, 1, Purpose::ask},
    {SYS_open_tree, 1, Purpose::ask},
    {SYS_mkdirat, 1, Purpose::make},
    {SYS_mount, 0, Purpose::ask},
    {SYS_chdir, 0, Purpose::enter},
#ifdef SYS_open
    {SYS_open, 0, Purpose::open},
    {SYS_stat, 0, Purpose::ask},
    {SYS_lstat, 0, Purpose::ask},
    {SYS_access, 0, Purpose::ask},
    {SYS_readlink, 0, Purpose::ask},
    {SYS_mkdir, 0, Purpose::make},
#endif
});

std::string text_in(pid_t process, uint64_t address) {
  constexpr size_t kPage = 4096;
  std::string text(kPage, '\0');
  // In two parts, since the second may lie on a page that is not there.
  const size_t first = kPage - (address % kPage);
  const iovec local{text.data(), text.size()};
  const std::array<iovec, 2> remote = {{{reinterpret_cast<void*>(address), first},
                                        {reinterpret_cast<void*>(address + first), kPage - first}}};
  ::process_vm_readv(process, &local, 1, remote.data(), remote.size(), 0);
  text.resize(std::min(text.find('\0'), text.size()));
  return text;
}

class Tracer {
 public:
  explicit Tracer(const char* log_file)
      : log_(common::own(::open(log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
                         "open the tracer's log")) {}

  void record(Traced kind, const std::string& text) {
    constexpr size_t kMostRecords = 50'000;
    std::string line = static_cast<char>(kind) + text + '\0';
    if (recorded_.size() >= kMostRecords && !recorded_.contains(line)) {
      line = {static_cast<char>(Traced::gap), '\0'};
    }
    if (recorded_.insert(line).second) {
      common::write_all(log_.get(), line);
    }
  }

  int follow(pid_t launcher) {
    while (true) {
      int status = 0;
      const pid_t process = common::check(::waitpid(-1, &status, __WALL), "wait for the launcher");
      if (WIFSTOPPED(status)) {
        resume(process, WSTOPSIG(status), static_cast<unsigned>(status) >> 16U);
      } else if (process == launcher) {
        return common::exit_code_of(status);
      }
    }
  }

 private:
  static std::filesystem::path in_proc(pid_t process, const std::string& entry) {
    return common::concat("/proc/", std::to_string(process), "/", entry);
  }

  void resume(pid_t process, int signal, unsigned event) {
    constexpr int kCallStop = SIGTRAP | 0x80;
    if ((signal == kCallStop && !take_call(process)) ||
        (event == PTRACE_EVENT_EXEC && !take_program(process))) {
      ::ptrace(PTRACE_DETACH, process, 0, 0);
      return;
    }
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      ::ptrace(PTRACE_LISTEN, process, 0, 0);
      return;
    }
    ::ptrace(PTRACE_SYSCALL, process, 0, signal == kCallStop || event != 0 ? 0 : signal);
  }

  /// False for the probe, whose look-ups are not the launcher's.
  bool take_program(pid_t process) {
    const auto words =
        common::split(common::try_read_file(in_proc(process, "cmdline")).value_or(""), '\0');
    if (!words.empty() && words.front().ends_with("/sandproof-probe")) {
      return false;
    }
    for (size_t index = 1; index < words.size(); ++index) {
      record(Traced::argument, words[index]);
    }
    return true;
  }

  /// False once the process has another root: its paths are no longer the host's, and a sandbox
  /// may have to trace it itself.
  bool take_call(pid_t process) {
    __ptrace_syscall_info info{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, process, sizeof info, &info);
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
      entered_[process] = info;
      return true;
    }
    const auto entry = entered_.extract(process);
    if (!entry || info.op != PTRACE_SYSCALL_INFO_EXIT) {
      return true;
    }
    const auto& arguments = entry.mapped().entry.args;
    const auto* call = std::ranges::find(kPathCalls, entry.mapped().entry.nr, &PathCall::number);
    if (call == kPathCalls.end()) {
      const uint64_t number = entry.mapped().entry.nr;
      return (number != SYS_pivot_root && number != SYS_chroot) || info.exit.rval != 0;
    }
    const auto kind = kind_of(call->purpose, arguments[call->path_at + 1], info.exit.rval);
    const std::string name = kind ? text_in(process, arguments[call->path_at]) : "";
    if (!name.empty() && has_our_root(process)) {
      const int start = call->path_at == 1 ? static_cast<int>(arguments[0]) : AT_FDCWD;
      std::error_code ignored;
      const std::filesystem::path directory = std::filesystem::read_symlink(
          in_proc(process, start == AT_FDCWD ? "cwd" : "fd/" + std::to_string(start)), ignored);
      record(*kind, (directory / name).lexically_normal());
    }
    return true;
  }

  static std::optional<Traced> kind_of(Purpose purpose, uint64_t flags, int64_t result) {
    const bool is_open = purpose == Purpose::open && (flags & O_PATH) == 0;
    const bool lists = purpose == Purpose::open && (flags & O_DIRECTORY) != 0;
    if (purpose == Purpose::make || (is_open && (flags & O_CREAT) != 0)) {
      return result >= 0 ? std::optional(Traced::created) : std::nullopt;
    }
    if (result != -ENOENT) {
      return std::nullopt;
    }
    if (lists || purpose == Purpose::enter) {
      return Traced::missing_directory;
    }
    return is_open ? Traced::missing_file : Traced::missing;
  }

  static bool has_our_root(pid_t process) {
    std::error_code ignored;
    return std::filesystem::equivalent(in_proc(process, "root"), "/", ignored);
  }

  common::UniqueFd log_;
  std::map<pid_t, __ptrace_syscall_info> entered_;
  std::set<std::string> recorded_;
};

}  // namespace

int trace_launcher(const char* log_file, char** argv) {
  Tracer tracer(log_file);
  common::Pipe seized;
  ::signal(SIGCHLD, SIG_DFL);
  const pid_t launcher = common::check(::fork(), "start the launcher");
  if (launcher == 0) {
    seized.writer.reset();
    common::read_up_to(seized.reader.get(), 1);
    ::execv(argv[0], argv);
    ::_exit(127);
  }
  // Where this is refused, the launcher runs all the same.
  if (::ptrace(PTRACE_SEIZE, launcher, 0,
               PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE) != 0) {
    tracer.record(Traced::gap, "");
  }
  seized.writer.reset();
  ::close(STDIN_FILENO);
  ::close(STDOUT_FILENO);
  return tracer.follow(launcher);
}

}  // namespace sandproof::probe
