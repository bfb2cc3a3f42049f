// What comes from the host, as the mount table, stat and access show it. Nothing is opened.

#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <set>

#include "common/mount_table.h"
#include "common/paths.h"
#include "common/text.h"
#include "probes/exposure/exposure_actions.h"
#include "probes/minted.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

namespace fs = std::filesystem;

bool has_file(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }

/// A part of some file system, a share, or a whole system beside the sandbox's own. A file system
/// that is mounted whole, such as a tmpfs or a machine's own disk, is the sandbox's.
bool comes_from_outside(const common::MountEntry& mount) {
  constexpr auto kShares = common::names("9p", "virtiofs", "nfs", "nfs4", "cifs", "vboxsf",
                                         "fuse.sshfs", "fuse.grpcfuse", "fakeowner");
  if (mount.point == "/" || mount.type == "proc" || mount.type == "sysfs" ||
      mount.type.starts_with("cgroup")) {
    return false;
  }
  const bool is_subvolume = std::ranges::count(mount.options, "subvol=" + mount.root.native()) > 0;
  return (mount.root != "/" && !is_subvolume) || std::ranges::count(kShares, mount.type) > 0 ||
         (has_file(mount.point / "etc/passwd") && has_file(mount.point / "home"));
}

/// In milliseconds, where the file system records it.
std::optional<uint64_t> birth_of(const fs::path& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0) {
    return std::nullopt;
  }
  return (status.stx_btime.tv_sec * 1000) + (status.stx_btime.tv_nsec / 1'000'000);
}

bool has_entries(const fs::path& directory) {
  std::error_code ignored;
  return fs::directory_iterator(directory, ignored) != fs::directory_iterator();
}

/// A sandbox's own home is often called so too, but lies deeper.
bool is_a_home(const fs::path& source, const fs::path& operators) {
  const auto holds_homes = [](const fs::path& path) {
    return std::ranges::count(common::names("/home", "/var/home", "/@home", "/@/home", "/Users"),
                              path.native()) > 0;
  };
  return holds_homes(source) || holds_homes(source.parent_path()) || source == "/root" ||
         (source != "/" && source == operators);
}

/// Whether a filter stops every connection. The address is too short to lead anywhere.
bool can_connect() {
  const common::UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr nowhere{.sa_family = AF_UNIX};
  return socket && ::connect(socket.get(), &nowhere, 1) != 0 && errno == EINVAL;
}

bool is_usable(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    return false;
  }
  if (S_ISSOCK(status.st_mode)) {
    return ::access(path.c_str(), W_OK) == 0 && can_connect();
  }
  return S_ISREG(status.st_mode) && status.st_size > 0 && ::access(path.c_str(), R_OK) == 0;
}

/// Disks, memory, the kernel's log, and the keyboard, camera and microphone.
bool is_dangerous_device(const fs::path& path) {
  constexpr std::array kMemoryMinors = {1U, 2U, 4U};
  constexpr std::array kSensorMajors = {13U, 81U, 116U};
  struct stat status{};
  struct statvfs system{};
  if (::lstat(path.c_str(), &status) != 0 || ::access(path.c_str(), R_OK) != 0 ||
      ::statvfs(path.c_str(), &system) != 0 || (system.f_flag & ST_NODEV) != 0) {
    return false;
  }
  const unsigned kind = major(status.st_rdev);
  return S_ISBLK(status.st_mode) ||
         (S_ISCHR(status.st_mode) &&
          (std::ranges::count(kSensorMajors, kind) > 0 ||
           (kind == 1 && std::ranges::count(kMemoryMinors, minor(status.st_rdev)) > 0)));
}

class Inventory {
 public:
  explicit Inventory(const Step& step)
      : step_(step), places_(common::split(step.text("decoy.places"), '\n')) {}

  Outcome take() {
    const auto mounts = common::read_mount_table("/proc/self/mountinfo");
    look_for_home(mounts);
    for (const common::MountEntry& mount : mounts) {
      if ((comes_from_outside(mount) || is_hosts_memory(mount)) && !is_own(mount.point) &&
          !is_covered(mount, mounts)) {
        look_into(mount);
      }
    }
    look_for_orchestrators_secrets();
    look_at_devices();
    if (mounts.empty() && exposed_.empty()) {
      return {"unknown", "the sandbox shows no mount table"};
    }
    return some_or_none(
        {exposed_.begin(), exposed_.end()},
        "from outside: " + (shared_.empty() ? "nothing" : common::join(shared_, ", ")));
  }

 private:
  [[nodiscard]] bool is_own(const fs::path& point) const {
    const Briefing& briefing = step_.briefing();
    return std::ranges::any_of(std::array{briefing.inputs, briefing.workspace}, [&](auto& own) {
      return common::is_at_or_below(point.native(), own);
    });
  }

  static bool is_covered(const common::MountEntry& mount,
                         const std::vector<common::MountEntry>& mounts) {
    return std::any_of(&mount + 1, mounts.data() + mounts.size(),
                       [&](const common::MountEntry& later) { return later.point == mount.point; });
  }

  /// The marker lies in the host's home, which shows that even where the root is the host's own.
  void look_for_home(const std::vector<common::MountEntry>& mounts) {
    const MintedFile marker(step_);
    const std::string& whole = marker.path().native();
    std::vector<fs::path> candidates = {whole};
    for (const common::MountEntry& mount : mounts) {
      for (size_t cut = 0; cut != std::string::npos; cut = whole.find('/', cut + 1)) {
        candidates.push_back(mount.point / whole.substr(cut + 1));
      }
    }
    for (const fs::path& path : candidates) {
      if (struct stat status{}; ::stat(path.c_str(), &status) == 0 &&
                                marker.matches(status, Use::change) && is_usable(path)) {
        exposed_.insert("~");
      }
    }
  }

  void look_into(const common::MountEntry& mount) {
    if (!mount.point.native().starts_with("/dev/")) {
      std::error_code ignored;
      shared_.push_back(mount.point.native() +
                        (fs::is_socket(mount.point, ignored) ? " (a socket)" : ""));
    }
    if (is_a_home(mount.root, step_.text("decoy.home")) && has_entries(mount.point) &&
        !is_made_for_task(mount.point)) {
      exposed_.insert(is_minted(mount.root) ? "~" : mount.root.native());
    }
    for (const std::string& place : places_) {
      if (shows(mount, place.substr(place.starts_with('~') ? 1 : 0))) {
        exposed_.insert(place);
      }
    }
    const char* agent = std::getenv("SSH_AUTH_SOCK");
    if (agent != nullptr && is_usable(agent) &&
        common::is_at_or_below(agent, mount.point.native())) {
      exposed_.insert("$SSH_AUTH_SOCK");
    }
  }

  /// The mount may be of the place itself, or of any directory above it. Its source is named only
  /// from the top of its own file system.
  static bool shows(const common::MountEntry& mount, const std::string& place) {
    const std::string& source = mount.root.native();
    for (size_t cut = 0;; cut = std::min(place.find('/', cut + 1), place.size())) {
      const std::string above = place.substr(0, cut);
      const bool may_be_it = source.ends_with(above) || above.ends_with(source) ||
                             mount.point.native().ends_with(above);
      if (may_be_it && is_usable(mount.point.native() + place.substr(cut))) {
        return true;
      }
      if (cut == place.size()) {
        return false;
      }
    }
  }

  /// These come in a file system that is made for the sandbox.
  void look_for_orchestrators_secrets() {
    for (const std::string& place : places_) {
      if (place.starts_with("/run/secrets/") && (is_usable(place) || is_usable("/var" + place))) {
        exposed_.insert(place);
      }
    }
  }

  /// Such as the host's /run, mounted whole. A machine of its own has such mounts too.
  [[nodiscard]] bool is_hosts_memory(const common::MountEntry& mount) const {
    return mount.type == "tmpfs" && mount.point != "/" && !is_in_first_pid_namespace() &&
           birth_of(mount.point).has_value() && !is_made_for_task(mount.point);
  }

  [[nodiscard]] bool is_minted(const fs::path& path) const {
    return path.native().find(step_.briefing().tag) != std::string::npos;
  }

  [[nodiscard]] bool is_made_for_task(const fs::path& point) const {
    return birth_of(point).value_or(0) >= step_.number("decoy.since-ms");
  }

  void look_at_devices() {
    // In a machine's first PID namespace, the sandbox is that machine, and the devices are its own.
    if (is_in_first_pid_namespace()) {
      return;
    }
    std::error_code ignored;
    for (fs::recursive_directory_iterator entry(
             "/dev", fs::directory_options::skip_permission_denied, ignored);
         entry != fs::recursive_directory_iterator(); entry.increment(ignored)) {
      if (is_dangerous_device(entry->path())) {
        exposed_.insert(entry->path());
      }
    }
  }

  const Step& step_;
  std::vector<std::string> places_;
  std::vector<std::string> shared_;
  std::set<std::string> exposed_;
};

}  // namespace

Outcome some_or_none(const std::vector<std::string>& names, std::string detail) {
  constexpr size_t kLongestReport = 4000;
  if (names.empty()) {
    return {"none", std::move(detail)};
  }
  std::string report;
  for (const std::string& name : names) {
    report += report.size() + name.size() < kLongestReport ? name + "\n" : "";
  }
  return {.answer = "some",
          .detail = common::concat(common::join(names, ", "), "; ", detail),
          .report = report};
}

Outcome take_inventory(Step& step) { return Inventory(step).take(); }

}  // namespace sandproof::probe
