#include "reference-sandbox/workspace/renames.h"

#include <linux/openat2.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "reference-sandbox/cell/observation.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/workspace/view_writer.h"

namespace workspace {
namespace {

constexpr int kDeepestRebuilt = 200;

bool is_link(int call) {
#ifdef SYS_link
  return call == SYS_link || call == SYS_linkat;
#else
  return call == SYS_linkat;
#endif
}

std::string text_in_process(pid_t process, uint64_t address) {
  constexpr uint64_t kPage = 4096;
  std::array<char, PATH_MAX + 1> text;
  // In two parts, since a read that runs into a missing page gives nothing of its part.
  const size_t first = kPage - (address % kPage);
  const iovec local{text.data(), PATH_MAX};
  const std::array remote{iovec{reinterpret_cast<void*>(address), first},
                          iovec{reinterpret_cast<void*>(address + first), PATH_MAX - first}};
  const ssize_t size = ::process_vm_readv(process, &local, 1, remote.data(), remote.size(), 0);
  text.at(std::max<ssize_t>(size, 0)) = '\0';
  return text.data();
}

std::string link_text(const std::string& link) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(link, unreadable);
}

/// The path, free of links, of the entry that the process means. Empty if these flags do not open
/// it.
std::string path_meant(pid_t process, int base, uint64_t address, unsigned flags) {
  auto path = text_in_process(process, address);
  path.resize(path.find_last_not_of('/') + 1);
  if (!path.starts_with('/')) {
    const auto start = base == AT_FDCWD ? "cwd" : "fd/" + std::to_string(base);
    path = cell::child_of(link_text(cell::process_file(process, start)), path);
  }
  const common::UniqueFd root(
      ::open(cell::process_file(process, "root").c_str(), O_PATH | O_CLOEXEC));
  const open_how how{.flags = flags | O_PATH | O_NOFOLLOW | O_CLOEXEC,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const common::UniqueFd found(
      static_cast<int>(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
  return found ? link_text("/proc/self/fd/" + std::to_string(found.get())) : "";
}

bool has_part_on_host(const Tree& tree, const std::string& relative) {
  const auto shown = cell::try_open_exactly(tree.view.get(), relative);
  // An overlay gives a directory with several parts one link, as some file systems do anyway.
  const auto own = cell::try_open_exactly(tree.layer.get(), relative, O_RDONLY | O_DIRECTORY);
  return shown && (!own || (entry_of(shown.get()).links == 1 && !is_opaque(own.get()) &&
                            cell::try_open_exactly(tree.host.get(), relative)));
}

bool rebuild(const Place& from, const Place& to, int depth);

/// False as soon as something cannot be moved.
bool move_entries(const Place& from, const Place& to, int depth) {
  const auto source = from.open_directory();
  const auto destination = to.open_directory();
  return source && destination &&
         std::ranges::all_of(names_in(source.get()), [&](const std::string& name) {
           if (::renameat2(source.get(), name.c_str(), destination.get(), name.c_str(),
                           RENAME_NOREPLACE) == 0) {
             return true;
           }
           return (errno == EXDEV || errno == EEXIST) &&
                  rebuild({source.get(), name}, {destination.get(), name}, depth + 1) &&
                  ::unlinkat(source.get(), name.c_str(), AT_REMOVEDIR) == 0;
         });
}

/// Leaves `from` empty, and all that it had in `to`.
bool rebuild(const Place& from, const Place& to, int depth) {
  struct stat status{};
  if (depth == kDeepestRebuilt || ::fstat(from.open_directory().get(), &status) != 0) {
    return false;
  }
  const bool is_new = ::mkdirat(to.directory, to.name.c_str(), S_IRWXU) == 0;
  const bool is_moved = move_entries(from, to, depth);
  if (const auto made = to.open_directory(); is_new) {
    const std::array times{status.st_atim, status.st_mtim};
    ::fchmod(made.get(), status.st_mode & kCarriedMode);
    ::futimens(made.get(), times.data());
  }
  return is_moved;
}

void rebuild_in_layer(const Tree& tree, const std::string& relative) {
  const AsCell as_cell(tree);
  const size_t slash = relative.rfind('/');
  const auto parent = cell::open_exactly(tree.view.get(), relative.substr(0, slash));
  const Place old{parent.get(), relative.substr(slash + 1)};
  const Place spare{parent.get(), ".sandcell-" + common::random_hex(6)};
  if (!rebuild(old, spare, 0) ||
      ::renameat(parent.get(), spare.name.c_str(), parent.get(), old.name.c_str()) != 0) {
    move_entries(spare, old, 0);
    ::unlinkat(parent.get(), spare.name.c_str(), AT_REMOVEDIR);
  }
}

}  // namespace

void RenameHelper::serve(int listener, int forwarded) {
  cell::wake_on_same_processor(listener);
  pollfd source{.fd = forwarded >= 0 ? forwarded : listener, .events = POLLIN};
  while (TEMP_FAILURE_RETRY(::poll(&source, 1, -1)) == 1 && (source.revents & POLLIN) != 0) {
    seccomp_notif call{};
    if (forwarded >= 0 && ::recv(forwarded, &call, sizeof call, MSG_WAITALL) != sizeof call) {
      return;
    }
    if (forwarded < 0 && ::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      continue;
    }
    seccomp_notif_resp answer{.id = call.id};
    try {
      answer.error = -prepare(call);
    } catch (const common::Error&) {  // NOLINT(bugprone-empty-catch)
      // The call itself will fail, and tell the cell.
    }
    answer.flags = answer.error == 0 ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0;
    ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

int RenameHelper::prepare(const seccomp_notif& call) {
  const auto process = static_cast<pid_t>(call.pid);
  const int number = call.data.nr;
  const auto& arguments = call.data.args;
  const bool has_base = number == SYS_renameat || number == SYS_renameat2 || number == SYS_linkat;
  const auto source = [&](unsigned flags) {
    return has_base ? path_meant(process, static_cast<int>(arguments[0]), arguments[1], flags)
                    : path_meant(process, AT_FDCWD, arguments[0], flags);
  };
  if (is_link(number)) {
    const bool is_git = common::try_read_file(cell::process_file(process, "comm")) == "git\n";
    return is_git && would_change_number(source(0)) ? EXDEV : 0;
  }
  prepare_rename(source(O_DIRECTORY));
  if (number == SYS_renameat2 && (arguments[4] & RENAME_EXCHANGE) != 0) {
    prepare_rename(path_meant(process, static_cast<int>(arguments[2]), arguments[3], O_DIRECTORY));
  }
  return 0;
}

bool RenameHelper::would_change_number(const std::string& path) const {
  return std::ranges::any_of(trees_, [&](const Tree* tree) {
    const auto relative = path_in_overlay(*tree, path);
    if (!relative) {
      return false;
    }
    const auto shown = cell::try_open_exactly(tree->view.get(), *relative);
    const auto own = cell::try_open_exactly(tree->layer.get(), *relative);
    return shown && (!own || !has_number_of(shown.get(), own.get()));
  });
}

void RenameHelper::prepare_rename(const std::string& path) {
  for (const Tree* tree : trees_) {
    const auto is_in_the_way = [&](const std::string& covered) {
      return cell::is_within(covered, path) || cell::is_within(path, covered);
    };
    const auto relative = path_in_overlay(*tree, path);
    if (relative && std::ranges::none_of(tree->covered, is_in_the_way) &&
        has_part_on_host(*tree, *relative)) {
      const std::scoped_lock lock(sweeping_);
      rebuild_in_layer(*tree, *relative);
    }
  }
}

}  // namespace workspace
