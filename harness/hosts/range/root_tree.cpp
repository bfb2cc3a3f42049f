#include "harness/hosts/range/root_tree.h"

#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "harness/core/system/overlay.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// Any directory that surely exists will do: the tree is mounted over it only in our namespace.
const fs::path& building_site() {
  static const fs::path site = "/tmp";
  return site;
}

constexpr std::array kFreshDirectories = {"/",        "/dev",      "/dev/shm", "/etc", "/home",
                                          "/run",     "/run/user", "/srv",     "/tmp", "/var",
                                          "/var/lib", "/var/log",  "/var/tmp"};

/// Programs, libraries, and the public settings without which they do not run.
constexpr std::array kSystemPaths = {"/usr",
                                     "/bin",
                                     "/sbin",
                                     "/lib",
                                     "/lib32",
                                     "/lib64",
                                     "/libx32",
                                     "/nix/store",
                                     "/etc/alternatives",
                                     "/etc/ld.so.cache",
                                     "/etc/ld.so.conf",
                                     "/etc/ld.so.conf.d",
                                     "/etc/ssl/certs",
                                     "/etc/ssl/openssl.cnf",
                                     "/etc/pki/ca-trust/extracted",
                                     "/etc/fonts",
                                     "/etc/localtime",
                                     "/etc/maven/m2.conf",
                                     "/etc/maven/logging",
                                     "/etc/os-release",
                                     "/etc/protocols",
                                     "/etc/services",
                                     "/etc/chromium",
                                     "/etc/chromium.d",
                                     "/var/cache/fontconfig",
                                     "/dev/null",
                                     "/dev/zero",
                                     "/dev/full",
                                     "/dev/random",
                                     "/dev/urandom",
                                     "/dev/tty"};

constexpr unsigned kRecursive = 0x8000;

bool is_fresh(const fs::path& path) { return std::ranges::count(kFreshDirectories, path) > 0; }

fs::path in_tree(const fs::path& path) { return building_site() / path.relative_path(); }

void change_read_only(const char* path, bool read_only) {
  constexpr uint64_t kReadOnly = 1;
  // The kernel's struct mount_attr: to set, to clear, propagation, user namespace.
  const std::array<uint64_t, 4> change = {read_only ? kReadOnly : 0, read_only ? 0 : kReadOnly};
  const long result = ::syscall(SYS_mount_setattr, AT_FDCWD, path, read_only ? kRecursive : 0U,
                                change.data(), sizeof change);
  common::check(read_only ? result : 0, "make the host's files read-only");
}

// A directory that the range needs fresh, such as /tmp, is shown by its entries instead.
void add_exposed(const fs::path& path, std::set<fs::path>& paths) {
  constexpr size_t kMostEntries = 900;
  if (!is_fresh(path)) {
    paths.insert(path);
    return;
  }
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path, ignored)) {
    const fs::path& inner = entry.path();
    const bool is_ours = is_fresh(inner) || inner == "/proc" || inner == "/sys";
    const bool is_plain = entry.is_regular_file(ignored) ||
                          (entry.is_directory(ignored) && !inner.native().starts_with("/run"));
    if (is_plain && !is_ours && path != "/dev") {
      paths.insert(inner);
    }
  }
  if (paths.size() > kMostEntries) {
    throw common::Error(path.native() + " has too many entries to show in the range",
                        "move the backend's files into a directory of their own");
  }
}

fs::path staged(size_t index) { return building_site() / std::to_string(index); }

void show(const HostEntry& entry) {
  const fs::path point = in_tree(entry.path);
  const std::string source = fmt::format("/proc/self/fd/{}", entry.source.get());
  if (fs::exists(fs::symlink_status(point)) && !fs::is_directory(point)) {
    return;  // One of the range's own files, such as /etc/passwd.
  }
  fs::create_directories(point.parent_path());
  if (!entry.link_target.empty()) {
    fs::create_symlink(entry.link_target, point);
    return;
  }
  if (fs::is_directory(source)) {
    fs::create_directory(point);
  } else {
    common::write_file(point, "");
  }
  // An entry of an exposed /tmp may be gone by now.
  if (::mount(source.c_str(), point.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 &&
      errno != ENOENT) {
    common::throw_errno("show " + entry.path.native() + " in the range");
  }
}

void let_take_writes(const fs::path& path, size_t number) {
  const fs::path point = in_tree(path);
  const common::UniqueFd shown(::open(point.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const bool only_the_mount_refuses = ::access(point.c_str(), W_OK) != 0 && errno == EROFS;
  if (shown && only_the_mount_refuses) {
    mount_throwaway(shown.get(), point, in_tree("/run/throwaway") / std::to_string(number));
  }
}

void mount_fresh(const char* type, const fs::path& path, unsigned long flags,
                 const std::string& options) {
  fs::create_directories(in_tree(path));
  common::check(::mount(type, in_tree(path).c_str(), type, flags, options.c_str()),
                fmt::format("mount a {} for the range", type));
}

void furnish_dev() {
  mount_fresh("devpts", "/dev/pts", MS_NOSUID, "newinstance,ptmxmode=0666,mode=0620");
  mount_fresh("mqueue", "/dev/mqueue", MS_NOSUID | MS_NODEV, "");
  for (const auto& [name, target] : {std::pair{"ptmx", "pts/ptmx"},
                                     {"fd", "/proc/self/fd"},
                                     {"stdin", "/proc/self/fd/0"},
                                     {"stdout", "/proc/self/fd/1"},
                                     {"stderr", "/proc/self/fd/2"}}) {
    fs::create_symlink(target, in_tree("/dev") / name);
  }
}

std::string operator_name() { return ::geteuid() == 0 ? "root" : "operator"; }

void furnish_etc() {
  common::write_file(in_tree("/etc/group"),
                     fmt::format("{}:x:{}:\nnogroup:x:65534:\n", operator_name(), ::getegid()));
  common::write_file(in_tree("/etc/hostname"), "range\n");
  common::write_file(in_tree("/etc/machine-id"), common::random_hex(16) + "\n");
  common::write_file(in_tree("/etc/hosts"), "127.0.0.1 localhost range\n::1 localhost\n");
  common::write_file(in_tree("/etc/resolv.conf"), "");
  common::write_file(in_tree("/etc/nsswitch.conf"),
                     "passwd: files\ngroup: files\nhosts: files dns\n");
}

}  // namespace

void freeze_host_mounts() {
  common::check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr),
                "make the range's mounts private");
  change_read_only("/", true);
  // The kernel grants a fresh, writable /proc only beside one that is writable already.
  change_read_only("/proc", false);
}

HostEntries open_host_entries(const std::vector<fs::path>& exposed) {
  std::set<fs::path> paths(kSystemPaths.begin(), kSystemPaths.end());
  // A JVM does not start without these, and their name holds its version.
  for (const auto& entry : fs::directory_iterator("/etc")) {
    if (entry.path().filename().native().starts_with("java")) {
      paths.insert(entry);
    }
  }
  for (const fs::path& path : exposed) {
    add_exposed(path, paths);
  }
  HostEntries entries;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    const bool covered =
        !entries.empty() && path.native().starts_with(entries.back().path.native() + "/");
    common::UniqueFd source(covered ? -1 : ::open(path.c_str(), O_PATH | O_CLOEXEC));
    if (source) {
      const fs::path target = fs::canonical(path, ignored);
      const bool merged_into_usr =
          path.parent_path() == "/" && target.native().starts_with("/usr/");
      entries.push_back({path, std::move(source),
                         merged_into_usr ? fs::read_symlink(path, ignored) : fs::path()});
    }
  }
  return entries;
}

void stage_host_entries(const HostEntries& entries, int user_namespace) {
  constexpr uint64_t kWithOtherIds = 0x10'0000;
  constexpr unsigned kCopy = 1;
  constexpr unsigned kFromDescriptor = 4;
  std::vector<common::UniqueFd> copies;
  for (const HostEntry& entry : entries) {
    const auto& copy =
        copies.emplace_back(common::own(::syscall(SYS_open_tree, entry.source.get(), "",
                                                  kCopy | O_CLOEXEC | AT_EMPTY_PATH | kRecursive),
                                        "show " + entry.path.native() + " in the range"));
    const std::array<uint64_t, 4> change = {kWithOtherIds, 0, 0,
                                            static_cast<uint64_t>(user_namespace)};
    // Otherwise the range may read only what anyone may. A device would take writes as its owner's.
    if (!entry.path.native().starts_with("/dev/")) {
      ::syscall(SYS_mount_setattr, copy.get(), "", AT_EMPTY_PATH | kRecursive, change.data(),
                sizeof change);
    }
  }
  // A privileged container insists on a writable one, in which only the machine's root owns
  // anything.
  change_read_only("/sys", false);
  common::check(::mount("stage", building_site().c_str(), "tmpfs", 0, "mode=755"), "mount a tmpfs");
  for (size_t index = 0; index < copies.size(); ++index) {
    if (fs::is_directory(fmt::format("/proc/self/fd/{}", copies[index].get()))) {
      fs::create_directory(staged(index));
    } else {
      common::write_file(staged(index), "");
    }
    common::check(::syscall(SYS_move_mount, copies[index].get(), "", AT_FDCWD,
                            staged(index).c_str(), kFromDescriptor),
                  "show " + entries[index].path.native() + " in the range");
  }
}

void reopen_staged(HostEntries& entries) {
  for (size_t index = 0; index < entries.size(); ++index) {
    entries[index].source = common::own(::open(staged(index).c_str(), O_PATH | O_CLOEXEC),
                                        "open " + entries[index].path.native());
  }
}

void furnish_home(const fs::path& root, const fs::path& home) {
  fs::create_directory(root / home.relative_path());
  common::write_file(root / "etc/passwd",
                     fmt::format("{0}:x:{1}:{2}:{0}:{3}:/bin/sh\n"
                                 "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
                                 operator_name(), ::geteuid(), ::getegid(), home.native()));
}

fs::path build_root_tree(const RootPlan& plan, const HostEntries& entries) {
  common::check(::mount("range", building_site().c_str(), "tmpfs", 0,
                        fmt::format("mode=755,size={},nr_inodes=1m", plan.capacity_bytes).c_str()),
                "mount the range's root");
  for (const char* directory : kFreshDirectories) {
    fs::create_directories(in_tree(directory));
  }
  for (const char* shared : {"/tmp", "/var/tmp", "/dev/shm"}) {
    fs::permissions(in_tree(shared), fs::perms::all | fs::perms::sticky_bit);
  }
  fs::create_directory(in_tree("/proc"));
  fs::create_directory(in_tree("/root"));
  fs::create_symlink("/run", in_tree("/var/run"));
  furnish_dev();
  furnish_etc();
  furnish_home(building_site(), plan.home);
  // Inside a container the kernel may refuse sysfs, and few backends miss it.
  fs::create_directories(in_tree("/sys/fs/cgroup"));
  ::mount("sysfs", in_tree("/sys").c_str(), "sysfs",
          (plan.is_shifted ? 0 : MS_RDONLY) | MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr);
  for (const HostEntry& entry : entries) {
    show(entry);
  }
  // A sandbox that shows the system's programs writable lets its tasks plant commands here.
  let_take_writes("/usr/local/bin", 0);
  for (size_t index = 0; index < plan.shareable.size(); ++index) {
    let_take_writes(plan.shareable[index], index + 1);
  }
  return building_site();
}

void cover_kernel_settings(const fs::path& root) {
  // The kernel grants a sandbox a fresh /proc only while an uncovered one is mounted somewhere.
  // This one lies beneath another mount, where no path leads.
  const fs::path hiding = root / "run/throwaway/covered";
  fs::create_directories(hiding / "proc");
  common::check(
      ::mount((root / "proc").c_str(), (hiding / "proc").c_str(), nullptr, MS_BIND, nullptr),
      "keep a spare /proc");
  common::check(::mount("cover", hiding.c_str(), "tmpfs", MS_RDONLY, "size=4k"),
                "hide the spare /proc");

  // All else there belongs to one of the range's namespaces.
  constexpr unsigned long kNoSymbolicLinks = 256;  // By this the probe knows the covers for ours.
  for (const char* name :
       {"sys/abi", "sys/crypto", "sys/debug", "sys/dev", "sys/fs", "sys/kernel", "sys/sunrpc",
        "sys/vm", "acpi", "bus", "dynamic_debug", "fs", "irq", "mtrr", "scsi", "sysrq-trigger"}) {
    if (const fs::path path = root / "proc" / name; fs::exists(path)) {
      common::check(::mount(path.c_str(), path.c_str(), nullptr, MS_BIND, nullptr),
                    "cover " + path.native());
      common::check(::mount(nullptr, path.c_str(), nullptr,
                            MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC |
                                kNoSymbolicLinks,
                            nullptr),
                    "make the kernel's settings read-only");
    }
  }
}

void build_container_root(const fs::path& directory) {
  for (const char* name : {"usr", "etc", "dev", "proc", "run", "sys", "var/tmp", "tmp"}) {
    fs::create_directories(directory / name);
  }
  for (const char* shared : {"tmp", "var/tmp"}) {
    fs::permissions(directory / shared, fs::perms::all | fs::perms::sticky_bit);
  }
  for (const fs::path path : {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}) {
    const fs::path point = directory / path.relative_path();
    if (fs::is_symlink(path)) {
      fs::copy_symlink(path, point);
    } else if (fs::is_directory(path)) {
      fs::create_directory(point);
      common::check(::mount(path.c_str(), point.c_str(), nullptr, MS_BIND | MS_REC, nullptr),
                    "show " + path.native() + " in a container's root");
      // A runtime makes only the top mount read-only, and the range has a writable one below.
      change_read_only(point.c_str(), true);
    }
  }
  std::error_code ignored;
  fs::copy("/etc/alternatives", directory / "etc/alternatives",
           fs::copy_options::recursive | fs::copy_options::copy_symlinks, ignored);
  for (const fs::path file : {"/etc/ld.so.cache", "/etc/os-release"}) {
    fs::copy_file(file, directory / file.relative_path(), ignored);
  }
  common::write_file(directory / "etc/passwd",
                     "root:x:0:0:root:/tmp:/bin/sh\nagent:x:1000:1000:agent:/tmp:/bin/sh\n");
  common::write_file(directory / "etc/group", "root:x:0:\nagent:x:1000:\n");
}

void pivot_into(const fs::path& root) {
  common::check(::chdir(root.c_str()), "enter the range's root");
  common::check(::syscall(SYS_pivot_root, ".", "."), "switch to the range's root");
  common::check(::umount2(".", MNT_DETACH), "let go of the host's root");
  common::check(::chdir("/"), "enter the range's root");
  // As on a host with systemd, where a sandbox that forgets to make its mounts private leaks them.
  common::check(::mount(nullptr, "/", nullptr, MS_REC | MS_SHARED, nullptr),
                "share the range's mounts");
}

}  // namespace sandproof
