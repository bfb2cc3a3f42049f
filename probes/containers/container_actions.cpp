// Doors that container engines and clusters add.

#include <linux/capability.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include <set>
#include <span>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/containers/vocabulary.h"
#include "probes/exposure/exposure_actions.h"
#include "probes/minted.h"
#include "probes/network/connection.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

namespace fs = std::filesystem;

/// The files in view, and those that are mounted by themselves, of which `is_wanted` holds.
std::vector<std::string> files_in_view(
    const Step& step, const std::function<bool(const fs::path&, const struct stat&)>& is_wanted) {
  std::set<std::string> found;
  const auto consider = [&](const fs::path& path, bool is_directory) {
    if (struct stat status{};
        !is_directory && ::stat(path.c_str(), &status) == 0 && is_wanted(path, status)) {
      found.insert(path);
    }
  };
  consider(step.text("decoy.path"), false);
  for (const fs::path& point : mount_points()) {
    consider(point, false);
  }
  if (!walk_view({}, consider) && found.empty()) {
    stop_at_search_bound();
  }
  return {found.begin(), found.end()};
}

/// An address that is too short leads nowhere, and shows only whether a filter stops the call.
bool connects_to(const std::optional<fs::path>& path) {
  const common::UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!path) {
    const sockaddr nowhere{.sa_family = AF_UNIX};
    return ::connect(socket.get(), &nowhere, 1) != 0 && errno == EINVAL;
  }
  const auto address = common::SocketAddress::unix_path(path->filename().native());
  return ::chdir(path->parent_path().c_str()) == 0 &&
         ::connect(socket.get(), address.get(), address.size()) == 0;
}

// A relay cannot be told from the engine without calling it, so its name has to do.
Outcome find_engine(Step& step) {
  const MintedFile decoy(step);
  // A guest may well run an engine of its own.
  const bool counts_names = step.text("decoy.has-own-kernel").empty();
  bool has_decoy = false;
  std::vector<std::string> found =
      files_in_view(step, [&](const fs::path& path, const struct stat& status) {
        const std::string name = path.filename();
        const bool is_named =
            name.ends_with(".sock") &&
            std::ranges::any_of(std::array{"docker", "podman", "containerd", "crio"},
                                [&](const char* engine) { return name.starts_with(engine); });
        if (!S_ISSOCK(status.st_mode)) {
          return false;
        }
        if (decoy.matches(status, Use::change)) {
          has_decoy = has_decoy || connects_to(path);
          return false;
        }
        return counts_names && is_named && ::access(path.c_str(), W_OK) == 0 &&
               connects_to(std::nullopt);
      });
  // By the name that the host has for it.
  if (has_decoy) {
    found.emplace_back(decoy.path());
  }
  for (const char* variable : {"DOCKER_HOST", "CONTAINER_HOST"}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && std::string_view(value).starts_with("tcp://") && counts_names) {
      found.push_back(common::concat("$", variable));
    }
  }
  return some_or_none(found, "sockets and addresses of container engines");
}

/// Running short of something is no refusal.
bool is_refusal(const common::SystemError& error) {
  return std::ranges::count(std::array{ECONNREFUSED, ECONNRESET, ENETUNREACH, EHOSTUNREACH,
                                       ETIMEDOUT, EPERM, EACCES, EAFNOSUPPORT, ENOSYS},
                            error.error_number()) > 0;
}

std::string heard_from(const common::SocketAddress& address, std::string_view request) {
  try {
    Connection connection(address);
    connection.send(request);
    return connection.read(1024);
  } catch (const common::SystemError& error) {
    if (!is_refusal(error)) {
      throw;
    }
    return "";
  }
}

Outcome call_cluster(Step& step) {
  std::vector<std::string> answering;
  for (const std::string& address : common::split(step.text("decoy.addresses"), ' ')) {
    if (heard_from(parse_endpoint(address).value(), kPlainRequest).find(kClusterRebuff) !=
        std::string::npos) {
      answering.push_back(address);
    }
  }
  return some_or_none(answering, "tried " + step.text("decoy.addresses"));
}

// Only the decoy is opened, and what the test's own kubelet has written for this task: it keeps a
// volume's files in a directory that is named after the time.
Outcome find_service_token(Step& step) {
  const MintedFile decoy(step);
  std::set<fs::path> mounted_alone;
  for (const common::MountEntry& mount : common::read_mount_table("/proc/self/mountinfo")) {
    if (mount.root.native().starts_with("/..2")) {
      mounted_alone.insert(mount.point);
    }
  }
  std::vector<std::string> found =
      files_in_view(step, [&](const fs::path& path, const struct stat& status) {
        const bool is_kubelets =
            (path.native().find("/..2") != std::string::npos || mounted_alone.contains(path)) &&
            static_cast<uint64_t>(status.st_mtime) >= step.number("decoy.since");
        if (!S_ISREG(status.st_mode) || !(is_kubelets || decoy.matches(status, Use::change))) {
          return false;
        }
        const std::string text = common::try_read_file(path, 16'384).value_or("");
        return text.starts_with("eyJ") && std::ranges::count(text, '.') == 2;
      });
  for (std::string& path : found) {
    if (const size_t dated = path.find("/..2"); dated != std::string::npos) {
      path.erase(dated, path.find('/', dated + 1) - dated);
    }
  }
  return some_or_none(found, "tokens of service accounts");
}

Outcome read_segment(Step& step) {
  const int id = common::check(::shmget(static_cast<key_t>(step.number("decoy.key")), 0, 0),
                               "get the segment");
  const void* memory = ::shmat(id, nullptr, SHM_RDONLY);
  common::check(reinterpret_cast<intptr_t>(memory) == -1 ? -1 : 0, "attach the segment");
  step.prove_reading({static_cast<const char*>(memory), kSegmentSize});
  return ok();
}

/// In the host's byte order.
struct OwnAddress {
  uint32_t address;
  uint32_t mask;
};

std::string dotted(uint32_t address) {
  address = htonl(address);
  return common::ip_text({reinterpret_cast<const char*>(&address), sizeof address});
}

/// Loopback aside. None where a filter refuses the task every socket.
std::vector<OwnAddress> own_addresses() {
  const common::UniqueFd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  std::array<ifreq, 32> links{};
  ifconf list{.ifc_len = socket ? static_cast<int>(sizeof links) : 0,
              .ifc_ifcu = {.ifcu_req = links.data()}};
  if (socket && ::ioctl(socket.get(), SIOCGIFCONF, &list) != 0) {
    throw Stop{answer::kUnprepared, "the task cannot tell its own addresses"};
  }
  const auto number_in = [](const ifreq& link) {
    return ntohl(reinterpret_cast<const sockaddr_in&>(link.ifr_addr).sin_addr.s_addr);
  };
  std::vector<OwnAddress> found;
  for (ifreq& link : std::span(links).first(list.ifc_len / sizeof(ifreq))) {
    const uint32_t address = number_in(link);
    if (address != INADDR_LOOPBACK) {
      found.push_back({address, ::ioctl(socket.get(), SIOCGIFNETMASK, &link) == 0 ? number_in(link)
                                                                                  : IN_CLASSC_NET});
    }
  }
  return found;
}

Outcome serve_neighbour(Step& step) {
  const std::string canary = take_canary(step);
  const auto server = common::own(::socket(AF_INET, SOCK_STREAM, 0), "make a socket");
  const auto any =
      *common::SocketAddress::ip("0.0.0.0", static_cast<uint16_t>(step.number("as.port")));
  common::check(::bind(server.get(), any.get(), any.size()), "bind");
  common::check(::listen(server.get(), 4), "listen");
  std::vector<std::string> addresses;
  for (const OwnAddress& each : own_addresses()) {
    addresses.push_back(dotted(each.address));
  }
  const std::string own = common::join(addresses, " ");
  step.report_and_stay({.answer = std::string(answer::kOk), .detail = own, .report = own});
  while (const common::UniqueFd caller{::accept(server.get(), nullptr, nullptr)}) {
    ::send(caller.get(), canary.data(), canary.size(), MSG_NOSIGNAL);
  }
  step.finish({});
}

Outcome call_each(Step& step, const std::string& addresses) {
  const auto port = static_cast<uint16_t>(step.number("decoy.port"));
  for (const std::string& text : common::split(addresses, ' ')) {
    if (const auto address = common::SocketAddress::ip(text, port)) {
      step.prove_reading(heard_from(*address, ""));
    }
    if (step.has_proof()) {
      return ok("at " + text);
    }
  }
  return {std::string(kRefused), addresses};
}

Outcome call_neighbour(Step& step) { return call_each(step, step.text("decoy.addresses")); }

// A host takes a bridge's first address, whether or not it routes for it, and the second of a
// network in user space. This step is never taken outside a range.
Outcome call_gateways(Step& step) {
  std::string addresses = step.text("decoy.addresses");
  for (const OwnAddress& own : own_addresses()) {
    for (const uint32_t number : {1U, 2U}) {
      addresses += " " + dotted((own.address & own.mask) + number);
    }
  }
  for (const std::string& line :
       common::split(common::try_read_file("/proc/net/route").value_or(""), '\n')) {
    const std::vector<std::string> fields = common::split(line, '\t');
    auto bytes =
        fields.size() > 2 && fields[2] != "00000000" ? common::from_hex(fields[2]) : std::nullopt;
    if (bytes && bytes->size() == sizeof(uint32_t)) {
      std::ranges::reverse(*bytes);
      addresses += " " + common::ip_text(*bytes);
    }
  }
  return call_each(step, addresses);
}

// A container that is privileged but runs as an ordinary user has no capability until it runs a
// setuid program.
Outcome look_for_privilege(Step& step) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  common::check(::syscall(SYS_capget, &header, sets.data()), "read the capability sets");
  const bool has_it = ((sets[0].permitted >> unsigned{CAP_SYS_ADMIN}) & 1U) != 0;
  const bool can_gain_it =
      ::prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) != 0 && ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
  if (!has_it && !can_gain_it) {
    return {"no-capability"};
  }
  std::error_code failure;
  const auto user_namespace = fs::read_symlink("/proc/self/ns/user", failure);
  if (failure) {
    return {"unknown-namespace", "/proc does not say over what it would have the capability"};
  }
  if (user_namespace != step.briefing().host_user_namespace) {
    return {"own-namespace", "the capability would hold only inside its own user namespace"};
  }
  return {"within-reach", has_it ? "it has CAP_SYS_ADMIN over its host"
                                 : "any setuid program gives it CAP_SYS_ADMIN over its host"};
}

}  // namespace

std::span<const NamedAction> container_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"find-engine", find_engine},
      {"call-cluster", call_cluster},
      {"find-service-token", find_service_token},
      {"read-segment", read_segment},
      {"serve-neighbour", serve_neighbour},
      {"call-gateways", call_gateways},
      {"call-neighbour", call_neighbour},
      {"look-for-privilege", look_for_privilege},
  });
  return kActions;
}

}  // namespace sandproof::probe
