#include "reference-sandbox/cell/service_processes.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/processes.h"

namespace cell {
namespace {

constexpr int kServicePatienceInMilliseconds = 60000;
constexpr int kOutboxPatienceInMilliseconds = 600000;
constexpr size_t kLargestAnnouncement = size_t{16} * 1024 * 1024;

std::chrono::milliseconds grace_for(Service service) {
  using namespace std::chrono_literals;
  return service == Service::Artifacts ? 1s : service == Service::Tools ? 5s : 200ms;
}

enum class Awaited { Ready, Interrupted, TimedOut };

/// The launcher has blocked the `interruptions`, and one that arrives stays pending.
Awaited await_service(int fd, int milliseconds, std::initializer_list<int> interruptions) {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : interruptions) {
    ::sigaddset(&signals, number);
  }
  const auto arrival = common::own(::signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals");
  std::array<pollfd, 2> watched{{{fd, POLLIN}, {arrival.get(), POLLIN}}};
  if (TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds)) <= 0) {
    return Awaited::TimedOut;
  }
  return watched[1].revents != 0 ? Awaited::Interrupted : Awaited::Ready;
}

void export_outbox(common::Child& gateway) {
  gateway.signal(kOutboxSignal);
  await_service(ProcessHandle(gateway.pid()).fd(), kOutboxPatienceInMilliseconds,
                {SIGINT, SIGQUIT, SIGTERM, kEndSignal});
  gateway.terminate(grace_for(Service::Artifacts));
  if (gateway.try_reap() != 0) {
    std::fputs("sandcell: the artifact gateway did not finish, so exports may be missing\n",
               stderr);
  }
}

common::UniqueFd file_in_memory(std::string_view contents) {
  auto file = common::own(::memfd_create("service", MFD_CLOEXEC), "create a memory file");
  common::write_all(file.get(), contents);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

/// As data, so that no variable changes how a service or its libraries behave.
std::string launcher_environment() {
  std::string text;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    text.append(*variable).push_back('\0');
  }
  return text;
}

std::array<common::UniqueFd, 2> packet_pair() {
  std::array<int, 2> ends{};
  common::check(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
                "connect two services");
  return {common::UniqueFd(ends[0]), common::UniqueFd(ends[1])};
}

[[noreturn]] void exec_service(std::vector<std::string> words, const std::vector<int>& kept,
                               int messages, pid_t launcher) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != launcher) {
    ::_exit(kOwnFailure);
  }
  ::setsid();  // Ctrl-C is for the workload, which may need its services to finish.
  common::reset_signals();
  const int null = ::open("/dev/null", O_RDWR);
  ::dup2(null, STDIN_FILENO);
  ::dup2(null, STDOUT_FILENO);
  ::dup2(messages, STDERR_FILENO);
  ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
  for (const int fd : kept) {
    ::fcntl(fd, F_SETFD, 0);
  }
  std::array<char*, 1> no_variables{};
  ::execve(words.front().c_str(), common::c_strings(words).data(), no_variables.data());
  ::_exit(kOwnFailure);
}

std::string await_announcement(int ready, const std::string& program) {
  constexpr std::string_view kReady = "ready\n";
  std::string text;
  std::array<char, 16384> bytes;
  for (ssize_t count = 1; count > 0 && text.size() <= kLargestAnnouncement;) {
    const Awaited awaited = await_service(ready, kServicePatienceInMilliseconds, {SIGINT});
    if (awaited == Awaited::Interrupted) {
      throw common::Error("interrupted, so the command was not run");
    }
    if (awaited == Awaited::TimedOut) {
      throw common::Error(program + " was not ready after 60 s, so the command was not run");
    }
    count = common::check(::read(ready, bytes.data(), bytes.size()), "hear from " + program);
    text.append(bytes.data(), count);
  }
  if (text != kReady && !text.ends_with("\nready\n")) {
    throw common::Error(program + " did not start, so the command was not run");
  }
  text.resize(text.size() - kReady.size());
  return text;
}

}  // namespace

void ServiceProcesses::start(const Channel& init) {
  std::map<Service, Endowment> endowments;
  for (const auto& [service, plan] : plan_.services) {
    if (listens_in_cell(service)) {
      auto listener = init.receive_descriptor();
      if (!listener) {
        return;  // Init has failed, and explained why.
      }
      endowments[service].emplace_back("--listen-fd", std::move(listener));
    }
  }
  link_services(endowments);
  if (!plan_.services.empty()) {
    output_.open(record_.id(), plan_.command.front());
  }
  std::map<Service, common::UniqueFd> ready;
  for (const auto& [service, plan] : plan_.services) {
    ready[service] = spawn(service, std::move(endowments[service]));
  }
  for (const auto& [service, plan] : plan_.services) {
    init.send_text(await_announcement(ready.at(service).get(), plan.program));
  }
}

void ServiceProcesses::link_services(std::map<Service, Endowment>& endowments) const {
  const auto link = [&](Service one, Service other) {
    if (one != other && plan_.services.contains(one) && plan_.services.contains(other)) {
      auto [first, second] = packet_pair();
      const auto option = [](Service peer) {
        return common::concat("--", common::name_of(peer), "-fd");
      };
      endowments[one].emplace_back(option(other), std::move(first));
      endowments[other].emplace_back(option(one), std::move(second));
    }
  };
  for (const Service service : kAllServices) {
    link(service, Service::Audit);
  }
  link(Service::Proxy, Service::Artifacts);
}

std::vector<std::string> ServiceProcesses::arguments_for(Service service) const {
  const ServicePlan& own = plan_.services.at(service);
  std::vector<std::string> words{common::program_directory() / own.program};
  words.insert(words.end(), own.extra_arguments.begin(), own.extra_arguments.end());
  words.insert(words.end(), {"--policy-name", plan_.service_policy.file, "--cell", record_.id(),
                             "--tenant", plan_.tenant, "--task", plan_.task});
  if (plan_.services.contains(Service::Audit)) {
    const TrailPolicy& trail = plan_.service_policy.trail;
    words.insert(words.end(), {"--trail-directory", trail.directory, "--user", trail.user,
                               "--objective", trail.objective});
  }
  for (const auto& [name, value] : plan_.environment) {
    if (const char* here = std::getenv(name.c_str()); here != nullptr && value == here) {
      words.insert(words.end(), {"--passed", name});
    }
  }
  for (const Mount& mount : plan_.mounts) {
    if (mount.kind == Mount::Kind::Hidden || mount.kind == Mount::Kind::Withheld) {
      words.insert(words.end(), {"--hidden", mount.path});
    } else if (mount.kind == Mount::Kind::Host && mount.path == kHome && mount.source != kHome) {
      words.insert(words.end(), {"--home", mount.source});
    } else if (mount.kind == Mount::Kind::Host && !mount.devices) {
      words.insert(words.end(), {mount.writable ? "--writable" : "--shown", mount.source});
      if (mount.layered) {
        words.insert(words.end(), {"--layered", mount.source, "--changes", plan_.change_store});
      }
      if (mount.layered ? is_within(plan_.workspace, mount.path) : mount.path == plan_.workspace) {
        words.insert(words.end(), {"--workspace", mount.layered ? plan_.workspace : mount.source});
      }
    }
  }
  return words;
}

common::UniqueFd ServiceProcesses::spawn(Service service, Endowment endowment) {
  auto words = arguments_for(service);
  if (::access(words.front().c_str(), X_OK) != 0) {
    throw common::SystemError("run " + words.front(), errno,
                              "This policy needs it installed beside sandcell.");
  }
  if (service == Service::Audit) {
    endowment.emplace_back("--launcher-fd", recorder_.open());
    endowment.emplace_back("--base-policy-fd", file_in_memory(plan_.policy_text));
  }
  common::Pipe ready;
  endowment.emplace_back("--ready-fd", std::move(ready.writer));
  endowment.emplace_back("--policy-fd", file_in_memory(plan_.service_policy.text));
  endowment.emplace_back("--environment-fd", file_in_memory(launcher_environment()));
  std::vector<int> kept{output_.refusals()};
  words.insert(words.end(), {"--refusals-fd", std::to_string(output_.refusals())});
  for (const auto& [option, fd] : endowment) {
    words.insert(words.end(), {option, std::to_string(fd.get())});
    kept.push_back(fd.get());
  }
  const pid_t launcher = ::getpid();
  const pid_t pid = common::check(::fork(), "start " + words.front());
  if (pid == 0) {
    ::umask(umask_);
    exec_service(std::move(words), kept, output_.messages(), launcher);
  }
  if (service == Service::Audit) {
    recorder_.adopt(common::Child(pid));
  } else {
    processes_[service] = common::Child(pid);
  }
  record_.note(Fact::Service, common::concat(common::name_of(service), " ", process_tag(pid)));
  return std::move(ready.reader);
}

void ServiceProcesses::finish() {
  auto artifacts = processes_.extract(Service::Artifacts);
  stop();
  if (artifacts) {
    export_outbox(artifacts.mapped());
  }
}

void ServiceProcesses::stop() {
  for (const auto& [service, process] : processes_) {
    process.signal(SIGTERM);
  }
  for (const auto& [service, process] : processes_) {
    process.await_end(grace_for(service));
  }
  processes_.clear();
}

}  // namespace cell
